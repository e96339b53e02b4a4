#pragma once

#include <string>
#include <vector>

#include "job/site.h"
#include "predict/history.h"

namespace jobfit::service {

struct GpuType {
  std::string name;
  predict::GpuKind kind;

  /// The memory that a job can count on. NaN is unknown.
  [[nodiscard]] double usable() const;
};

/// The sizes of GPUs, from the site's description, the user's own runs and the types' names.
struct GpuSizes {
  /// Null if there is no description.
  const Site* site;
  const predict::Neighbours& neighbours;

  [[nodiscard]] GpuType named(const std::string& name) const;
  /// The site's types that can be asked for and whose size is known, the smallest first.
  [[nodiscard]] std::vector<GpuType> on_offer() const;
  /// The smallest GPU that the request may be given.
  [[nodiscard]] GpuType least_for(const Request& request) const;
  /// The GPU that the job is used to: the type that it names, or else that of its latest run.
  [[nodiscard]] predict::GpuKind usual_for(const Request& request) const;
};

}  // namespace jobfit::service
