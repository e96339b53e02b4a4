#pragma once

#include <optional>
#include <string_view>

#include "base/units.h"

namespace jobfit {

/// The size that a type of GPU is sold as, from its name in Slurm: "2g.10gb", "a100_80gb", "t4".
/// Of a model that comes in several sizes, the smallest.
std::optional<Bytes> size_of_gpu_type(std::string_view type);

/// It has a MIG profile in its name, as "2g.10gb" and "a100_3g.20gb" do.
bool is_mig_type(std::string_view type);

/// The least that a job can have of a GPU that is sold as this size.
Bytes usable_gpu_memory(Bytes size);

}  // namespace jobfit
