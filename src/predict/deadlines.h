#pragma once

#include "job/workload.h"
#include "predict/container_sizes.h"

namespace jobfit::predict {

/// The activeDeadlineSeconds to have, for the Job and for each pod. NaN is none.
struct Deadlines {
  double job = kUnknown;
  double pod = kUnknown;
};

/// `containers` are the workload's, in its order. The main ones get the time's advice and risks.
Deadlines size_deadlines(const Workload& workload, std::span<ContainerSizes> containers,
                         double risk);

}  // namespace jobfit::predict
