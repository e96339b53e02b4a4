#pragma once

#include <map>
#include <unordered_map>

#include "campaign/events.h"

namespace jobfit::campaign {

struct Batch {
  int64_t number = 0;
  Planned plan;
  /// Empty until it is known to be submitted.
  std::string id;
  bool is_released = false;
  bool is_withdrawn = false;
  /// One for each element.
  std::vector<std::optional<Ended>> endings;
  size_t ended = 0;

  [[nodiscard]] bool is_open() const { return !is_withdrawn && ended < endings.size(); }
};

/// One try at a job: an element of a batch.
struct Attempt {
  size_t batch = 0;
  size_t element = 0;

  auto operator<=>(const Attempt&) const = default;
};

struct Record {
  std::vector<Attempt> attempts;
  /// Those before this place do not count against its retries, since the user asked for more.
  size_t first_counted = 0;
};

/// What a campaign's events add up to.
struct Progress {
  Placed place;
  std::map<std::string, Texts> globs;
  std::vector<Batch> batches;
  /// By the job's name.
  std::unordered_map<std::string, Record> records;
  std::vector<Changed> changes;
  /// By class and resource: what the user has set, and the last value that a change has told.
  using ByResource = std::map<std::pair<std::string, Resource>, int64_t>;
  ByResource fixed;
  ByResource told;

  /// Fails if the event cannot follow those before it.
  Status apply(const Event& event);

  /// An empty one for a job that has not been tried.
  [[nodiscard]] const Record& record_of(const std::string& job) const;
  [[nodiscard]] const Planned& plan_of(Attempt attempt) const {
    return batches[attempt.batch].plan;
  }
  [[nodiscard]] const Element& element_of(Attempt attempt) const {
    return plan_of(attempt).elements[attempt.element];
  }
  [[nodiscard]] const std::optional<Ended>& ending_of(Attempt attempt) const {
    return batches[attempt.batch].endings[attempt.element];
  }
  /// Those that have not ended, oldest first.
  [[nodiscard]] std::vector<Attempt> open_attempts() const;
};

}  // namespace jobfit::campaign
