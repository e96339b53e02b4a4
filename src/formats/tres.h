#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "formats/cells.h"
#include "job/job.h"

namespace jobfit::formats {

/// What a list of trackable resources (AllocTRES, ReqTRES) says of an allocation.
struct Tres {
  std::optional<int64_t> cpus;
  std::optional<int64_t> nodes;
  std::optional<Bytes> memory;
  std::optional<int64_t> untyped_gpus;
  std::optional<int64_t> typed_gpus;
  std::string gpu_model;
  /// The list was there in full, so what it lacks was not allocated.
  bool complete = false;

  /// Counts an entry such as "gpu" or "gpu:a100". Others, such as "gpumem", are not GPUs.
  void add_gres(std::string_view name, int64_t count);
  [[nodiscard]] std::optional<int64_t> gpus() const;
};

/// Calls `visit(key, value)` for each entry of "cpu=4,mem=8G". A list that a fixed-width table cut
/// short loses its last entry.
template <class Visit>
Status for_each_tres(std::string_view list, Visit visit) {
  if (list.ends_with('+')) {
    const size_t last = list.rfind(',');
    list = list.substr(0, last == std::string_view::npos ? 0 : last);
  }
  while (!list.empty()) {
    std::string_view value = take_until(list, ',');
    const std::string_view key = trim(take_until(value, '='));
    if (value.empty() || !visit(key, trim(value)).ok()) {
      return fail("not a list such as cpu=4,mem=8G");
    }
  }
  return {};
}

Status parse_tres(std::string_view list, Cells& cells, Tres& tres);

/// Fills in the job's resources: what was allocated, or else what was requested.
void apply_tres(const Tres& allocated, const Tres& requested, Job& job);

}  // namespace jobfit::formats
