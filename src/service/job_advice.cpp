#include "service/job_advice.h"

#include <algorithm>

namespace jobfit::service {

using predict::Target;

std::vector<std::string> Plan::sbatch_flags() const {
  std::vector<std::string> flags;
  std::ranges::copy_if(options, std::back_inserter(flags),
                       [](const auto& option) { return !option.empty(); });
  flags.insert(flags.end(), placement.begin(), placement.end());
  return flags;
}

double Plan::combined(double predict::Sizing::*chance) const {
  return 1 - (1 - advice.of(Target::kMemory).*chance) * (1 - advice.of(Target::kTime).*chance);
}

}  // namespace jobfit::service
