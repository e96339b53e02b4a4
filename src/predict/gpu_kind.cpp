#include "predict/gpu_kind.h"

#include <algorithm>

#include "job/gpu_types.h"

namespace jobfit::predict {
namespace {

/// An A100 or H100 has seven. An A30 has four, so its slices are faster than they are taken to be.
constexpr float kSlices = 7;
/// Names do not tell speed. This is assumed of a model with less memory, and is not fitted.
constexpr double kLesserModel = 4;

}  // namespace

GpuKind gpu_kind(std::string_view type) {
  GpuKind kind;
  if (const auto size = type.empty() ? std::nullopt : size_of_gpu_type(type)) {
    kind.size = static_cast<float>(amount(*size));
  }
  if (const int slices = mig_slices(type); slices > 0) {
    kind.share = static_cast<float>(slices) / kSlices;
    kind.is_slice = true;
  }
  return kind;
}

double kernel_slowdown(const GpuKind& from, const GpuKind& to) {
  if (from.is_slice || to.is_slice) {
    return std::max(from.share / to.share, 1.0F);
  }
  return to.size < from.size ? kLesserModel : 1;
}

}  // namespace jobfit::predict
