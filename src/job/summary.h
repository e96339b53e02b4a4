#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/job.h"

namespace jobfit {

/// The part of a job that reports add up and filters look at. Its text is borrowed.
struct JobSummary {
  /// The job's place in the store.
  int64_t row = 0;
  std::string_view cluster;
  std::string_view user;
  std::string_view account;
  std::string_view partition;
  std::string_view name;
  std::string_view stem;
  std::string_view array;
  State state = State::kUnknown;
  /// When it was submitted or, failing that, when it started.
  std::optional<Time> date;
  std::optional<Time> start;
  std::optional<Seconds> elapsed;
  std::optional<Seconds> time_limit;
  /// See chargeable_cpus().
  std::optional<int64_t> cpus_chargeable;
  std::optional<int64_t> cpus;
  /// A pod's request, which is charged in place of whole CPUs.
  std::optional<int64_t> cpu_millis;
  std::optional<int64_t> gpus;
  std::optional<Bytes> memory;
  std::optional<Bytes> peak_memory;
  std::optional<Millis> cpu_time;
  std::optional<Millis> gpu_time;
  /// The rest are known only of a job with GPUs.
  std::string_view gpu_model;
  std::optional<int64_t> gpus_used;
  std::optional<int64_t> gpu_joules;
  std::optional<Bytes> card_memory;
  /// Of one GPU. Unknown where the job reserves it, or ran out of it.
  std::optional<Bytes> gpu_memory_need;
};

/// `stem` is the name_stem() of the job's name. It and the job must outlive the summary.
JobSummary summarise(const Job& job, std::string_view stem);

/// The jobs that someone may see: their own, and those of these accounts.
struct Audience {
  std::string user;
  std::vector<std::string> accounts;
};

/// Chooses jobs. An empty list lets all through.
struct JobFilter {
  std::optional<Audience> audience;
  std::vector<std::string> clusters;
  std::vector<std::string> users;
  std::vector<std::string> accounts;
  std::vector<std::string> partitions;
  /// A job's name, the stem that reports show, or a pattern with '*'.
  std::vector<std::string> names;
  std::vector<State> states;
  /// Words, each of which must be part of the name, user, account or partition, in any letter case.
  std::vector<std::string> words;
  /// From `since`, and before `until`.
  std::optional<Time> since;
  std::optional<Time> until;

  [[nodiscard]] bool admits(const JobSummary& job) const;
};

}  // namespace jobfit
