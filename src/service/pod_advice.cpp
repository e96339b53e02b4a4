#include "service/pod_advice.h"

#include "base/calendar.h"
#include "base/text.h"
#include "kube/quantity.h"
#include "predict/deadlines.h"
#include "service/advice_notes.h"
#include "service/neighbours.h"

namespace jobfit::service {
namespace {

using predict::known;
using predict::Target;

std::vector<std::string> resource_settings(const Request& request,
                                           const predict::ContainerSizes& sizes) {
  std::vector<std::string> settings;
  const auto add_memory = [&](const char* key, std::optional<Bytes> now, double advised) {
    if (known(advised) && amount(now) != advised) {
      settings.push_back(fmt::format("{}={}", key, kube::format_bytes(to_bytes(advised))));
    }
  };
  const auto add_cpus = [&](const char* key, std::optional<int64_t> now, double advised) {
    if (known(advised) && now != std::llround(1000 * advised)) {
      settings.push_back(
          fmt::format("{}={}", key, kube::format_millis(std::llround(1000 * advised))));
    }
  };
  const Container& container = request.container;
  add_memory("requests.memory", request.memory, sizes.advice.of(Target::kMemory).recommended);
  add_memory("limits.memory", container.memory_limit, sizes.memory_limit);
  add_cpus("requests.cpu", container.cpu_request, sizes.advice.of(Target::kCpus).recommended);
  add_cpus("limits.cpu", container.cpu_limit, sizes.cpu_limit);
  return settings;
}

void add_deadlines(const Workload& workload, const predict::Deadlines& advised,
                   std::vector<std::string>& settings) {
  const auto add = [&](const char* key, std::optional<Seconds> now, double seconds) {
    if (known(seconds) && amount(now) != seconds) {
      settings.push_back(fmt::format("{}={}", key, std::llround(seconds)));
    }
  };
  add("activeDeadlineSeconds", workload.job_deadline, advised.job);
  add(workload.has_job() ? "template.activeDeadlineSeconds" : "activeDeadlineSeconds",
      workload.pod_deadline, advised.pod);
}

ContainerAdvice advice_of(const Request& request, predict::ContainerSizes& sizes) {
  ContainerAdvice result{.memory_limit = sizes.memory_limit, .cpu_limit = sizes.cpu_limit};
  JobAdvice& job = result.job;
  job.request = request;
  job.advice = sizes.advice;
  job.flags = resource_settings(request, sizes);
  job.oom = sizes.advice.of(Target::kMemory).request_risk;
  job.timeout = sizes.advice.of(Target::kTime).request_risk;
  job.other_failure = sizes.outlook.other_failure;
  job.runs_to_limit = sizes.outlook.to_limit;
  job.evidence = std::move(sizes.said.evidence);
  job.warnings = std::move(sizes.said.warnings);
  if (request.gpus > 0) {
    job.gpu = {*request.gpus, request.gpu_model};
  }
  return result;
}

}  // namespace

Result<std::vector<ContainerAdvice>> advise_workload(const PodEvidence& evidence,
                                                     const Workload& workload) {
  StoredHistory history(evidence.store, {.audience = evidence.audience});
  std::vector<predict::ContainerSizes> sizes;
  bool has_history = false;
  for (const Workload::Member& container : workload.containers) {
    predict::Ask ask = predict::ask_of(container.request, Time(Seconds(kMaxSeconds)), false);
    TRY_ASSIGN(const predict::Neighbours neighbours, history.around(ask));
    const predict::Runs& own = neighbours.finished_in(Circle::kUser);
    has_history = !own.empty();
    // The history's clock may be ahead of this one.
    ask.at = std::max(amount(current_time()), has_history ? own.front()->end + 1 : 0);
    sizes.push_back(predict::size_container(container.request, ask, neighbours, evidence.risk,
                                            evidence.model.get()));
  }
  const predict::Deadlines deadlines = predict::size_deadlines(workload, sizes, evidence.risk);
  std::vector<ContainerAdvice> result;
  for (const auto& [name, role, request] : workload.containers) {
    ContainerAdvice advice = advice_of(request, sizes[result.size()]);
    advice.job.risk = evidence.risk;
    if (role == Workload::Role::kMain) {
      add_deadlines(workload, deadlines, advice.job.flags);
    }
    note_model(evidence.model, advice.job);
    if (!has_history) {
      add_aside(fmt::format("the store has no finished pod of {} (namespace and service account): "
                            "check --namespace, or run jobfit sync --kubernetes",
                            quote(request.user)),
                advice.job);
    }
    result.push_back(std::move(advice));
  }
  return result;
}

Workload workload_of(const Request& request) {
  std::string_view owner = request.container.owner;
  Workload workload{.kind = std::string(take_until(owner, '/')),
                    .containers = {{.request = request}}};
  if (workload.has_job()) {
    workload.job_deadline = request.time_limit;
  } else {
    workload.pod_deadline = request.time_limit;
  }
  return workload;
}

}  // namespace jobfit::service
