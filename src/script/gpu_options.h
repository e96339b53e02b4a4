#pragma once

#include <array>

#include "script/submission.h"

namespace jobfit::script {

/// The sbatch options that can ask for GPUs.
constexpr auto kGpuOptions = std::to_array<std::string_view>(
    {"gres", "gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket", "tres-per-task"});

/// The options that give the job `gpus` GPUs of `type` in all, in its own form and with its other
/// resources kept: "--gres=gpu:2g.10gb:1,scratch:10G". An empty type is any. Nullopt if its options
/// cannot say that, or only by changing its tasks or nodes.
std::optional<std::vector<std::string>> gpu_flags(const Submission& submission, int64_t gpus,
                                                  std::string_view type);

}  // namespace jobfit::script
