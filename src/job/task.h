#pragma once

#include <string_view>

#include "base/hash.h"
#include "job/kind.h"

// A task is a job as a workflow engine recorded it. Its cluster is the engine's name, and its name
// is that of its process or rule. The scheduler may have a record of the same work.
namespace jobfit {

constexpr std::string_view kNextflow = "nextflow";
constexpr std::string_view kSnakemake = "snakemake";

constexpr bool is_engine(std::string_view cluster) {
  return cluster == kNextflow || cluster == kSnakemake;
}

/// Circles that no scheduler's job shares. Digits count: STEP1 and STEP2 are two processes.
inline CircleKeys task_keys(const Job& task) {
  const Hash user = Hash().with(task.cluster).with(task.request.user);
  const uint64_t kind = user.with(task.request.name).value();
  return {user.value(), kind, kind};
}

}  // namespace jobfit
