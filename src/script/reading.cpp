#include "script/reading.h"

#include <algorithm>

#include "base/pack.h"
#include "base/text.h"
#include "base/worker.h"
#include "script/checks.h"
#include "script/holes.h"
#include "script/job_start.h"
#include "script/secrets.h"

namespace jobfit::script {
namespace {

using Text = std::string_view;

constexpr size_t kMostElements = 1'000;
constexpr size_t kFewestElements = 100;
constexpr int64_t kSteps = 200'000;
constexpr int64_t kStoredSteps = 30'000;
constexpr Millis kStoredPatience{2'000};
constexpr size_t kMostChecks = 20;
constexpr size_t kMostGaps = 5;
constexpr size_t kLongestSentence = 400;
/// Stands for the folder of a job whose files are not looked at.
constexpr const char* kSomeFolder = "/home/user/job";

/// What the worker sends, each followed by an index and a Reading.
enum class Message : uint8_t {
  /// Its checks always hold, and its traits until others come.
  kTextOnly,
  /// The whole job, or any element where they cannot differ.
  kWhole,
  kElement,
  kEnd,
};

std::string fit_to_show(Text text) {
  return shorten(printable(without_secrets(text.substr(0, 2 * kLongestSentence))),
                 kLongestSentence);
}

void put_notes(const Reading& reading, Packer& packer) {
  packer.number(reading.checks.size());
  for (const Check& check : reading.checks) {
    packer.number(check.line);
    for (const std::string* text : {&check.id, &check.file, &check.message, &check.fix}) {
      packer.text(fit_to_show(*text));
    }
  }
  packer.number(reading.gaps.size());
  for (const std::string& gap : reading.gaps) {
    packer.text(fit_to_show(gap));
  }
}

bool send(const Link& link, Message kind, const Reading& reading, int64_t index = 0) {
  Packer packer;
  packer.number(static_cast<uint64_t>(kind));
  packer.number(index);
  packer.text(traits_text(reading.traits));
  put_notes(reading, packer);
  return link.send(packer.bytes);
}

void take_notes(Unpacker& unpacker, Reading& reading) {
  for (size_t left = unpacker.count(); left > 0; --left) {
    Check check{.line = static_cast<int>(unpacker.number())};
    for (std::string* text : {&check.id, &check.file, &check.message, &check.fix}) {
      *text = unpacker.text();
    }
    // An array's elements find the same faults.
    if (reading.checks.size() < kMostChecks &&
        std::ranges::none_of(reading.checks, [&](const Check& other) {
          return other.id == check.id && other.file == check.file && other.line == check.line;
        })) {
      reading.checks.push_back(std::move(check));
    }
  }
  for (size_t left = unpacker.count(); left > 0; --left) {
    const Text gap = unpacker.text();
    if (reading.gaps.size() < kMostGaps && std::ranges::count(reading.gaps, gap) == 0) {
      reading.gaps.emplace_back(gap);
    }
  }
}

void drop(Traits& traits, std::span<const std::string> figures) {
  for (const std::string& name : figures) {
    traits.figures.erase(name);
  }
}

void read_and_send(const JobStart& start, std::span<const int64_t> indices, const Link& link) {
  Sources sources{Files(true)};
  Reading first;
  if (!start.name.empty()) {
    first.checks = check_text(start.text, start.name, sources.trees);
  }
  const auto index = indices.empty() ? std::nullopt : std::optional(indices.front());
  const bool reads = start.job != nullptr || !start.words.empty();
  if (reads) {
    ElementReading blind = read_element(start, index, sources);
    first.traits = std::move(blind.reading.traits);
    drop(first.traits,
         blind.used_index && index ? index_figures(start, sources) : std::vector<std::string>());
  }
  send(link, Message::kTextOnly, first);
  sources.files = Files(false);
  std::optional<std::vector<std::string>> dropped;
  for (size_t at = 0; reads && at < std::max<size_t>(indices.size(), 1); ++at) {
    auto [reading, used_index] = read_element(start, index ? indices[at] : index, sources);
    const bool differs = used_index && index;
    if (differs) {
      drop(reading.traits, dropped ? *dropped : dropped.emplace(index_figures(start, sources)));
    }
    if (!send(link, differs ? Message::kElement : Message::kWhole, reading,
              differs ? indices[at] : 0) ||
        !differs) {
      break;
    }
  }
  send(link, Message::kEnd, {});
}

void choose_largest(Reading& reading) {
  auto& elements = reading.elements;
  if (elements.empty()) {
    return;
  }
  std::ranges::sort(elements, {}, &Element::index);
  reading.traits = std::ranges::max_element(elements, {}, [](const Element& element) {
                     return element.traits.input_size();
                   })->traits;
  if (std::ranges::all_of(elements,
                          [&](const Element& each) { return each.traits == reading.traits; })) {
    elements.clear();
  }
}

/// `start` is called in the worker, since even the name of the current folder can hang.
Reading read_apart(const std::function<JobStart()>& start, std::span<const int64_t> indices,
                   Millis patience) {
  const Deadline deadline = deadline_in(patience);
  const auto worker =
      Worker::start([&](const Link& link) { read_and_send(start(), indices, link); });
  if (!worker.ok()) {
    return {.gaps = {"nothing was read: " + worker.error().message}};
  }
  Reading reading;
  Message kind = Message::kTextOnly;
  while (kind != Message::kEnd) {
    const auto message = worker->link.receive(deadline);
    if (!message) {
      break;
    }
    Unpacker unpacker(*message);
    kind = static_cast<Message>(unpacker.number());
    const auto index = static_cast<int64_t>(unpacker.number());
    Traits traits = parse_traits(unpacker.text());
    take_notes(unpacker, reading);
    if (kind == Message::kElement) {
      reading.elements.push_back({index, std::move(traits)});
    } else if (kind != Message::kEnd) {
      reading.traits = std::move(traits);
    }
  }
  if (kind != Message::kEnd) {
    const bool late = std::chrono::steady_clock::now() + Millis(1) >= deadline;
    reading.gaps.push_back(fmt::format(
        "{}{}",
        late ? fmt::format("reading stopped after {} s", amount(patience)) : "the reader crashed",
        reading.elements.empty()
            ? ""
            : fmt::format(", with {} read", count_of(std::ssize(reading.elements), "element"))));
  }
  if (kind != Message::kEnd || !wait_for(worker->pid, deadline)) {
    abandon(worker->pid);
  }
  const bool too_few = kind != Message::kEnd && !reading.elements.empty() &&
                       reading.elements.size() < kFewestElements;
  choose_largest(reading);
  // The largest of a few says little of the rest.
  if (const auto input = reading.traits.figures.find(Traits::kInput);
      too_few && input != reading.traits.figures.end()) {
    input->second.reset();
    reading.elements.clear();
  }
  return reading;
}

std::string current_folder() {
  std::error_code error;
  const std::string folder = std::filesystem::current_path(error);
  return error ? '/' + anything("PWD") : folder;
}

JobStart start_of(const CommandLine& command_line, Text text, const Submission* job,
                  const std::string& folder) {
  JobStart start{.text = std::string(text),
                 .name = command_line.script_path.value_or("stdin"),
                 .arguments = command_line.script_arguments,
                 .submit_folder = folder,
                 .folder = folder,
                 .job = job};
  for (const auto& options : command_line.components) {
    for (const Option& option : options) {
      if (option.name == "wrap") {
        start.text = option.value.value_or("");
        start.name.clear();
      }
    }
  }
  if (const Option* chdir = job != nullptr ? job->find("chdir") : nullptr) {
    start.folder = path_from(folder, chdir->value.value_or(""));
  }
  return start;
}

void sort_checks(Reading& reading) {
  std::ranges::stable_sort(reading.checks, {},
                           [](const Check& check) { return std::tie(check.file, check.line); });
}

}  // namespace

Reading read_submission(const CommandLine& command_line, Text text, const Submission* job,
                        const Environment& environment, Millis patience) {
  const auto indices =
      job != nullptr ? spread_indices(*job, kMostElements) : std::vector<int64_t>();
  Reading reading = read_apart(
      [&] {
        JobStart start = start_of(command_line, text, job, current_folder());
        start.environment = environment;
        start.budget = {kSteps};
        start.check = job != nullptr && command_line.components.size() <= 1 &&
                      text.find("hetjob") == Text::npos && text.find("packjob") == Text::npos;
        return start;
      },
      indices, patience);
  if (reading.elements.size() == kMostElements && job->array_elements > std::ssize(indices)) {
    reading.gaps.push_back(fmt::format("{} of the array's {} were read",
                                       format_number(kMostElements),
                                       count_of(job->array_elements, "element")));
  }
  sort_checks(reading);
  return reading;
}

Reading read_command(std::span<const std::string> words, const Environment& environment,
                     Millis patience) {
  if (words.empty()) {
    return {};
  }
  std::vector<int64_t> indices;
  if (const auto index = parse_integer(environment("SLURM_ARRAY_TASK_ID").value_or(""))) {
    indices.push_back(*index);
  }
  return read_apart(
      [&] {
        const std::string folder = current_folder();
        return JobStart{.words = {words.begin(), words.end()},
                        .arguments = std::vector<std::string>(),
                        .submit_folder = folder,
                        .folder = folder,
                        .environment = environment,
                        .budget = {kSteps}};
      },
      indices, patience);
}

Traits read_stored(Text script, Text submit_line, std::optional<int64_t> array_index) {
  // With its quotes lost, the text of --wrap is taken to be the rest of the line.
  const size_t wrap = std::min(submit_line.find(" --wrap="), submit_line.find(" --wrap "));
  const auto words = split_words(submit_line.substr(0, wrap));
  std::vector<std::string> arguments(words.begin() + (words.empty() ? 0 : 1), words.end());
  if (wrap != Text::npos) {
    arguments.push_back(
        fmt::format("--wrap={}", script.empty() ? submit_line.substr(wrap + 8) : script));
  }
  const auto parsed = parse_command_line(arguments);
  const CommandLine command_line = parsed.ok() ? *parsed : CommandLine();
  const auto jobs =
      resolve(command_line, script, [](const char*) { return std::optional<std::string>(); });
  JobStart start =
      start_of(command_line, script, jobs.ok() ? &jobs->front() : nullptr, kSomeFolder);
  start.budget = {kStoredSteps, deadline_in(kStoredPatience)};
  if (words.empty() || !parsed.ok()) {
    start.arguments.reset();
  }
  Sources sources{Files(true)};
  auto [reading, used_index] = read_element(start, array_index, sources);
  if (used_index) {
    drop(reading.traits, index_figures(start, sources));
  }
  return std::move(reading.traits);
}

Reading read_text(const CommandLine& command_line, Text text, const Submission* job) {
  JobStart start = start_of(command_line, text, job, kSomeFolder);
  start.budget = {kStoredSteps, deadline_in(kStoredPatience)};
  start.check = job != nullptr;
  Sources sources{Files(true)};
  Reading found = job != nullptr ? read_element(start, std::nullopt, sources).reading : Reading();
  if (!start.name.empty()) {
    const auto checks = check_text(start.text, start.name, sources.trees);
    found.checks.insert(found.checks.begin(), checks.begin(), checks.end());
  }
  // As a worker's are: few, short, printable and without secrets.
  Packer packer;
  put_notes(found, packer);
  Unpacker unpacker(packer.bytes);
  Reading reading;
  take_notes(unpacker, reading);
  sort_checks(reading);
  return reading;
}

}  // namespace jobfit::script
