#pragma once

#include "insight/timeline.h"

namespace jobfit::insight {

/// Stages whose processes have one name cannot be told apart, and are one.
struct StageUse {
  std::string name;
  /// Unknown for a stage that was never among the busiest of a sample.
  std::optional<Load> load;
  /// As the script has it, or else the most that it was seen to keep busy.
  double threads = 1;
  bool scales = false;
};

struct PipeUse {
  enum class Limit : uint8_t {
    /// One stage keeps its threads busy, and the others wait for it.
    kStage,
    /// The stages together fill the job's CPUs.
    kCpus,
    /// None is busy: it waits for input, output or a GPU.
    kOther,
  };
  struct Trade {
    int64_t cpus = 0;
    double seconds = 0;
  };

  int64_t line = 0;
  /// The time for which its stages ran together.
  double seconds = 0;
  std::vector<StageUse> stages;
  Limit limit = Limit::kOther;
  /// The name of the stage, for Limit::kStage.
  std::string limiting_stage;
  /// By rising CPUs. Empty if the job's own are unknown.
  std::vector<Trade> trade;
};

/// Of the pipes that ran for long enough to be measured.
std::vector<PipeUse> measure_pipes(const Timeline& timeline, std::span<const Pipeline> pipes);

}  // namespace jobfit::insight
