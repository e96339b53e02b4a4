#pragma once

#include <limits>
#include <string_view>

namespace jobfit::predict {

/// What the name of a type of GPU says of its power. NaN is unknown.
struct GpuKind {
  /// The share of a card's SMs: 2/7 for "2g.10gb", and 1 for a whole card.
  float share = 1;
  /// Its memory, as it is sold.
  float size = std::numeric_limits<float>::quiet_NaN();
  bool is_slice = false;
};

GpuKind gpu_kind(std::string_view type);

/// How many times as long kernels may take on `to` as on `from`. At least 1.
double kernel_slowdown(const GpuKind& from, const GpuKind& to);

/// How many times as long a run is if its kernels, which took the share `busy` of it, slow down.
constexpr double run_slowdown(double busy, double kernels) {
  return 1 + busy * (kernels - 1);
}

}  // namespace jobfit::predict
