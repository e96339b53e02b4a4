#pragma once

#include "predict/advice.h"
#include "predict/explain.h"

// The requests and limits of a pod's container. docs/reference/kubernetes.md gives the reasons.
namespace jobfit::predict {

struct ContainerSizes {
  /// For memory and CPUs, `requested` and `recommended` are the container's requests, while `safe`
  /// and the risks are of its limit. The time is as written until size_deadlines() has seen it.
  Advice advice;
  /// The limits to have. NaN is none.
  double memory_limit = kUnknown;
  double cpu_limit = kUnknown;
  /// A run may be this many times as long on the CPUs that are advised.
  double stretch = 1;
  /// From the creation of its pods to its own start.
  double usual_wait = 0;
  double longest_wait = 0;
  Outlook outlook;
  Explanation said;
};

/// Enough of its own runs have ended well to give it a limit or a deadline where it had none.
bool is_established(const Forecast& forecast);

/// The result points into `neighbours`' runs.
ContainerSizes size_container(const Request& request, const Ask& ask, const Neighbours& neighbours,
                              double risk, const Model* model);

}  // namespace jobfit::predict
