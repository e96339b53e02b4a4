#include "script/reading.h"

#include <algorithm>

#include "base/text.h"
#include "script/checks.h"
#include "script/holes.h"
#include "script/job_start.h"
#include "script/read_apart.h"

namespace jobfit::script {
namespace {

constexpr size_t kMostElements = 1'000;
constexpr int64_t kSteps = 200'000;
constexpr int64_t kStoredSteps = 30'000;
constexpr Millis kStoredPatience{2'000};
/// Stands for the folder of a job whose files are not looked at.
constexpr const char* kSomeFolder = "/home/user/job";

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
        start.check = job != nullptr;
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
    drop_figures(reading.traits, index_figures(start, sources));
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
  Reading reading = notes_to_show(found);
  sort_checks(reading);
  return reading;
}

}  // namespace jobfit::script
