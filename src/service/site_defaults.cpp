#include "service/site_defaults.h"

#include <algorithm>
#include <cmath>
#include "policy/room.h"
#include "service/demand.h"

namespace jobfit::service {
namespace {

using script::Submission;

/// An exclusive job has memory for each CPU of its nodes, not only for those that it asks for.
void count_whole_nodes(const Site& site, const Partition& partition, Submission& submission) {
  Request& request = submission.request;
  const double cpus = policy::allocation_of(site, partition, demand_of(submission)).at("cpu");
  if (request.memory) {
    request.memory = to_bytes(amount(*request.memory) * cpus / amount(request.cpus.value_or(1)));
  }
  request.cpus = static_cast<int64_t>(cpus);
}

}  // namespace

void add_site_defaults(const Site& site, Submission& submission) {
  Request& request = submission.request;
  const auto asked = policy::placements_asked(site, request);
  if (!asked.ok()) {
    return;
  }
  const auto& [partition, qos, association] = asked->front();
  const Defaults& defaults = partition->defaults;
  request.partition = request.partition.empty() ? partition->name : request.partition;
  request.qos = qos != nullptr ? qos->name : request.qos;
  if (request.account.empty() && association != nullptr) {
    request.account = association->account;
  }
  if (request.gpus > 0 && defaults.cpus_per_gpu &&
      !has_any(submission, {"cpus-per-task", "cpus-per-gpu"})) {
    request.cpus = std::max(request.cpus.value_or(1), *request.gpus * *defaults.cpus_per_gpu);
  }
  submission.exclusive = submission.exclusive || partition->exclusive;
  const bool has_memory = states_memory(submission);
  if (submission.exclusive && (has_memory ? submission.memory_form == script::MemoryForm::kPerCpu
                                          : defaults.memory_per_cpu.has_value())) {
    count_whole_nodes(site, *partition, submission);
  }
  const policy::Demand demand = demand_of(submission);
  if (submission.find("time") == nullptr) {
    const double most = policy::room_for(site, asked->front(), demand).most_time.value;
    const double time = amount(defaults.time).value_or(most);
    request.time_limit = std::isfinite(time) ? std::optional(to_seconds(time)) : std::nullopt;
  }
  if (has_memory) {
    return;
  }
  if (demand.gpus > 0 && defaults.memory_per_gpu) {
    request.memory = to_bytes(amount(*defaults.memory_per_gpu) * amount(demand.gpus));
  } else if (defaults.memory_per_cpu) {
    request.memory = to_bytes(amount(*defaults.memory_per_cpu) *
                              policy::allocation_of(site, *partition, demand).at("cpu"));
    if (!submission.nodes_fixed) {
      submission.memory_form = script::MemoryForm::kPerCpu;
    }
  } else if (defaults.memory_per_node) {
    request.memory = to_bytes(amount(*defaults.memory_per_node) * amount(demand.nodes));
  }
}

}  // namespace jobfit::service
