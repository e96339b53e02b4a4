#pragma once

#include <vector>

#include "job/workload.h"

// Files of Kubernetes' objects, in YAML or JSON.
namespace jobfit::kube {

/// It has no "#!" line, and has `kind` or `apiVersion` as a key.
bool is_manifest(std::string_view text);

/// A Pod, a Job or a CronJob.
struct Object {
  Workload workload;
  /// As written; either may be empty.
  std::string name;
  std::string name_space;
  int line = 0;
  /// The number of its document, and then its place in the `items` of each list around it.
  std::vector<size_t> place;
  /// The keys that lead from it to its pods' spec, and to its Job's. A Pod has none of the latter.
  std::vector<std::string> pod_path;
  std::vector<std::string> job_path;
  std::vector<std::string> warnings;
};

struct Manifest {
  std::vector<Object> objects;
  /// How many objects of other kinds were passed over.
  int64_t others = 0;
};

/// `name_space` is for objects that name none, and those that do must agree with it. An error
/// names its line. There is at least one object.
Result<Manifest> read_manifest(std::string_view text, const std::optional<std::string>& name_space);

}  // namespace jobfit::kube
