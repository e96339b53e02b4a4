#pragma once

#include "insight/cuts.h"
#include "insight/finding.h"
#include "job/job.h"

// The chain of smaller jobs that would do one job's work for the least.
namespace jobfit::insight {

struct Part {
  /// Its statements, from `first` up to `past`.
  size_t first = 0;
  size_t past = 0;
  std::string name;
  int64_t cpus = 0;
  int64_t gpus = 0;
  /// With margins, and not yet rounded.
  Bytes memory;
  Seconds time_limit{0};
  /// How long it should run.
  double seconds = 0;

  /// What it would be allocated.
  [[nodiscard]] Loss held() const;
};

struct ChainTerms {
  Prices prices;
  /// The least share of the cost of one right-sized job that a chain must save.
  double least_saving = 0.1;
  /// Other runs of the script may differ widely from this one, as an array's elements do.
  bool keeps_limits = false;
};

struct Chain {
  /// Why there is none; empty if there is.
  std::string declined;
  std::vector<Part> parts;
  std::vector<std::string> notes;
};

/// The job as it ran. Its CPUs, memory and run time must be known.
Part as_it_ran(const Job& job);

Chain plan_chain(const Job& job, const Timeline& timeline, std::span<const Statement> statements,
                 const ChainTerms& terms);

}  // namespace jobfit::insight
