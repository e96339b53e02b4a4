#include "service/demand.h"

#include <algorithm>

namespace jobfit::service {

policy::Demand demand_of(const Request& request) {
  return {.cpus = request.cpus.value_or(1),
          .nodes = request.nodes.value_or(1),
          .most_nodes = request.nodes.value_or(1),
          .gpus = request.gpus.value_or(0),
          .gpu_model = request.gpu_model,
          .features = request.features,
          .memory = request.memory,
          .time = request.time_limit};
}

policy::Demand demand_of(const script::Submission& submission) {
  policy::Demand demand = demand_of(submission.request);
  if (!submission.nodes_fixed && submission.memory_form != script::MemoryForm::kPerNode) {
    demand.most_nodes = std::max(submission.tasks, demand.nodes);
  }
  demand.may_spread = !submission.nodes_fixed;
  demand.exclusive = submission.exclusive;
  demand.jobs = std::max<int64_t>(submission.array_elements, 1);
  return demand;
}

bool has_any(const script::Submission& submission,
             std::initializer_list<std::string_view> options) {
  return std::ranges::any_of(options, [&](auto name) { return submission.find(name) != nullptr; });
}

bool states_memory(const script::Submission& submission) {
  return has_any(submission, {"mem", "mem-per-cpu", "mem-per-gpu"});
}

bool has_plain_nodes(const Partition& partition) {
  return std::ranges::any_of(partition.nodes,
                             [](const NodeShape& node) { return node.gpus.empty(); });
}

}  // namespace jobfit::service
