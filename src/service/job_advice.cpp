#include "service/job_advice.h"

namespace jobfit::service {

using predict::Target;

double Plan::combined(double predict::Sizing::*chance) const {
  return 1 - (1 - advice.of(Target::kMemory).*chance) * (1 - advice.of(Target::kTime).*chance) *
                 (1 - std::fmax(advice.gpu_memory.*chance, 0));
}

}  // namespace jobfit::service
