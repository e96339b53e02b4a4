#pragma once

#include <optional>
#include <string_view>

#include "job/job.h"

namespace jobfit {

/// The size that a type of GPU is sold as, from its name in Slurm: "2g.10gb", "a100_80gb", "t4".
/// Of a model that comes in several sizes, the smallest.
std::optional<Bytes> size_of_gpu_type(std::string_view type);

/// Of one of the job's GPUs: as measured, or else by its type.
std::optional<Bytes> card_size(const Job& job);

/// 2 for the MIG profile in "2g.10gb" or "a100_2g_10gb", and 0 for a whole card.
int mig_slices(std::string_view type);

/// The least that a job can have of a GPU that is sold as this size.
Bytes usable_gpu_memory(Bytes size);

}  // namespace jobfit
