#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "job/job.h"

namespace jobfit {

/// A job name with each run of digits as '#', so that run_12 and run_13 are one kind of job.
/// Hexadecimal ids, which workflow engines put in names, count as digits.
std::string name_stem(std::string_view name);

/// Ever narrower circles of like jobs.
enum class Circle : uint8_t {
  kUser,
  /// The same user and name stem.
  kKind,
  /// The same user, name stem, CPUs, memory and time limit.
  kShape,
};
constexpr size_t kCircles = 3;

/// For each circle, a number that the jobs in it share. Stores index history by these.
using CircleKeys = std::array<uint64_t, kCircles>;
CircleKeys circle_keys(const Request& request);

/// The request as its owner wrote it, where Slurm allocated something else or advice replaced it.
Request as_submitted(const Job& job);

}  // namespace jobfit
