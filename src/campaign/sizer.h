#pragma once

#include <span>

#include "campaign/allowance.h"
#include "campaign/law.h"
#include "campaign/progress.h"

namespace jobfit::campaign {

/// Sizes a class's jobs from those of them that have ended. It refers to the class.
class Sizer {
 public:
  /// `records` are those of all the class's jobs.
  Sizer(const Class& kind, const Progress& progress, std::span<const Record* const> records,
        const Site* site, double risk);

  /// The guess, with what the user has set.
  [[nodiscard]] const Size& guess() const { return guess_; }
  /// An unknown input is taken for the largest that has run, which gives the size of the class.
  [[nodiscard]] Size size_for(std::optional<int64_t> input) const;
  [[nodiscard]] std::string evidence(Resource resource, std::optional<int64_t> input) const;
  /// The guess, until a job has completed.
  [[nodiscard]] double expected_seconds(std::optional<int64_t> input) const;
  [[nodiscard]] bool follows_input(Resource resource) const;
  /// Some job has completed, and left figures.
  [[nodiscard]] bool is_measured() const;
  /// The next try's memory or time, after the nth kill at `limit`. It is `limit` if there is no
  /// more to be had.
  [[nodiscard]] int64_t grown(Resource resource, int64_t limit, int64_t nth) const;

 private:
  struct Run;

  void count_cpus(const std::vector<Run>& runs);
  void count_gpus(const std::vector<Run>& runs);
  void fit(const std::vector<Run>& runs, double risk);
  [[nodiscard]] int64_t within_limits(Resource resource, double value) const;

  const Class* kind_;
  Size guess_;
  /// With the CPUs and GPUs that the pilots have shown.
  Size counted_;
  Allowance allowance_;
  std::array<bool, kResources.size()> is_fixed_{};
  /// For memory and time.
  std::array<std::optional<Law>, kResources.size()> laws_;
  /// For CPUs and GPUs.
  std::array<std::string, kResources.size()> reasons_;
};

}  // namespace jobfit::campaign
