#include "campaign/progress.h"

#include <algorithm>

namespace jobfit::campaign {
namespace {

/// Each returns false for an event that is out of place.
struct Applier {
  Progress& progress;

  [[nodiscard]] Batch* open_batch(int64_t number) const {
    return number < std::ssize(progress.batches) && progress.batches[number].is_open()
               ? &progress.batches[number]
               : nullptr;
  }

  bool operator()(const Placed& event) const {
    progress.place = event;
    return true;
  }
  bool operator()(const Forgotten& event) const { return progress.records.erase(event.job) > 0; }
  bool operator()(const Globbed& event) const {
    progress.globs[event.pattern] = event.files;
    return true;
  }
  bool operator()(const Changed& event) const {
    progress.changes.push_back(event);
    if (event.job.empty()) {
      progress.told[{event.kind, event.resource}] = event.to;
    }
    return true;
  }
  bool operator()(const Fixed& event) const {
    progress.fixed.erase({event.kind, event.resource});
    if (event.value) {
      progress.fixed[{event.kind, event.resource}] = *event.value;
    }
    return true;
  }
  bool operator()(const Planned& event) const {
    const size_t number = progress.batches.size();
    Batch& batch = progress.batches.emplace_back(Batch{static_cast<int64_t>(number), event});
    batch.endings.resize(event.elements.size());
    for (size_t place = 0; place < event.elements.size(); ++place) {
      progress.records[event.elements[place].job].attempts.push_back({number, place});
    }
    return event.nodes > 0 && event.size[Resource::kCpus] > 0;
  }
  bool operator()(const Submitted& event) const {
    Batch* batch = open_batch(event.batch);
    if (batch == nullptr || event.id.empty() || !std::exchange(batch->id, event.id).empty()) {
      return false;
    }
    std::ranges::for_each(batch->plan.changes, *this);
    return true;
  }
  bool operator()(const Released& event) const {
    return event.batch < std::ssize(progress.batches) &&
           !std::exchange(progress.batches[event.batch].is_released, true);
  }
  bool operator()(const Withdrawn& event) const {
    Batch* batch = open_batch(event.batch);
    if (batch == nullptr || !batch->id.empty()) {
      return false;
    }
    batch->is_withdrawn = true;
    for (const Element& element : batch->plan.elements) {
      Record& record = progress.records[element.job];
      std::erase_if(record.attempts,
                    [&](Attempt each) { return std::cmp_equal(each.batch, event.batch); });
      record.first_counted = std::min(record.first_counted, record.attempts.size());
    }
    return true;
  }
  bool operator()(const Ended& event) const {
    Batch* batch = open_batch(event.batch);
    if (batch == nullptr || batch->id.empty() || event.element >= std::ssize(batch->endings) ||
        batch->endings[event.element]) {
      return false;
    }
    batch->endings[event.element] = event;
    ++batch->ended;
    return true;
  }
  bool operator()(const Reopened& event) const {
    Record& record = progress.records[event.job];
    record.first_counted = record.attempts.size();
    return true;
  }
};

}  // namespace

Status Progress::apply(const Event& event) {
  return std::visit(Applier{*this}, event)
             ? Status()
             : fail("the event does not fit those before it, as if two runs had written at once");
}

const Record& Progress::record_of(const std::string& job) const {
  static const Record kNone;
  const auto found = records.find(job);
  return found == records.end() ? kNone : found->second;
}

std::vector<Attempt> Progress::open_attempts() const {
  std::vector<Attempt> open;
  for (size_t batch = 0; batch < batches.size(); ++batch) {
    for (size_t element = 0; batches[batch].is_open() && element < batches[batch].endings.size();
         ++element) {
      if (!ending_of({batch, element})) {
        open.push_back({batch, element});
      }
    }
  }
  return open;
}

}  // namespace jobfit::campaign
