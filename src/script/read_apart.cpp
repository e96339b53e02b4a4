#include "script/read_apart.h"

#include <algorithm>

#include "base/pack.h"
#include "base/text.h"
#include "base/worker.h"
#include "script/checks.h"
#include "script/secrets.h"

namespace jobfit::script {
namespace {

constexpr size_t kFewestElements = 100;
constexpr size_t kMostChecks = 20;
constexpr size_t kMostReportedGaps = 5;
constexpr size_t kLongestSentence = 400;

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
    if (reading.gaps.size() < kMostReportedGaps && std::ranges::count(reading.gaps, gap) == 0) {
      reading.gaps.emplace_back(gap);
    }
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
    drop_figures(first.traits, blind.used_index && index ? index_figures(start, sources)
                                                         : std::vector<std::string>());
  }
  send(link, Message::kTextOnly, first);
  sources.files = Files(false);
  std::optional<std::vector<std::string>> dropped;
  for (size_t at = 0; reads && at < std::max<size_t>(indices.size(), 1); ++at) {
    auto [reading, used_index] = read_element(start, index ? indices[at] : index, sources);
    const bool differs = used_index && index;
    if (differs) {
      drop_figures(reading.traits,
                   dropped ? *dropped : dropped.emplace(index_figures(start, sources)));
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

}  // namespace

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

Reading notes_to_show(const Reading& found) {
  Packer packer;
  put_notes(found, packer);
  Unpacker unpacker(packer.bytes);
  Reading reading;
  take_notes(unpacker, reading);
  return reading;
}

}  // namespace jobfit::script
