#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "insight/tally.h"

namespace jobfit::insight {

/// What was held to no purpose, in seconds of each. Findings of one job may overlap.
struct Loss {
  double cpu = 0;
  double memory_bytes = 0;
  double gpu = 0;
  /// These two have no price: they cost time in the queue.
  double nodes = 0;
  double time_limit = 0;

  [[nodiscard]] double cost(const Prices& prices) const {
    return prices.cost(cpu, memory_bytes, gpu);
  }
};

/// Something to mend in a job. Its texts are sentences, and fit to print.
struct Finding {
  /// Stable: docs/reference/explaining.md lists them.
  std::string id;
  std::string title;
  std::string evidence;
  std::string fix;
  /// The part of the fix that sbatch's options can make. Of a pod, its manifest's settings in their
  /// place: "limits.cpu=2".
  std::vector<std::string> sbatch_flags;
  Loss loss;
  /// When it began, and when it is expected to kill the job.
  std::optional<Time> since;
  std::optional<Time> kill_at;
};

std::span<const std::string_view> finding_ids();

/// "3 GPU-hours, 12.5 core-hours". Empty if nothing was lost.
std::string loss_text(const Loss& loss);

}  // namespace jobfit::insight
