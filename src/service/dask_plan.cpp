#include "service/dask_plan.h"

#include <algorithm>

#include "base/text.h"
#include "job/task.h"
#include "service/advise.h"
#include "service/tasks.h"

namespace jobfit::service {
namespace {

using predict::Target;

/// A worker spills to disk above this share of its memory, so its peak says no more than that.
constexpr double kSpillShare = 0.6;
constexpr Seconds kUsualWalltime(3600);
constexpr int64_t kUsualJobs = 10;
constexpr int64_t kMostCores = 1 << 16;

Result<std::vector<Job>> past_workers(store::Store& store, EmitScope scope) {
  if (scope.filter.names.empty()) {
    scope.filter.names = {"dask-worker"};
  }
  TRY_ASSIGN(const auto snapshot, store.snapshot());
  std::vector<EndAndRow> endings;
  TRY(scan_own(
      store, scope,
      [](const JobSummary& job) {
        return !is_engine(job.cluster) && !is_active(job.state) && job.elapsed > Seconds();
      },
      [&](const JobSummary& job) { endings.push_back(ending_of(job)); }));
  return latest_jobs(store, std::move(endings));
}

int64_t most_at_once(std::span<const Job> jobs) {
  int64_t most = 0;
  for (const Job& job : jobs) {
    most = std::max(most, std::ranges::count_if(jobs, [&](const Job& other) {
                      return other.start <= job.start && job.start < other.end;
                    }));
  }
  return most;
}

/// Lays the call's parameters over `job`, which is the latest worker's request.
Status read_sizes(const Call& call, Request& job) {
  const int64_t cores_then = job.cpus.value_or(1);
  TRY_ASSIGN(job.cpus, call.number("cores", cores_then, kMostCores));
  if (job.memory) {
    job.memory = to_bytes(amount(*job.memory) * amount(*job.cpus) / amount(cores_then));
  }
  if (const auto given = call.value("memory")) {
    const auto memory = parse_memory_option(*given);
    if (!memory.ok() || *memory == Bytes()) {
      return misuse("memory: {} is not a size such as 16G", quote(*given));
    }
    job.memory = *memory;
  }
  if (const auto given = call.value("walltime")) {
    const auto time = parse_time_option(*given);
    if (!time.ok() || !*time) {
      return misuse("walltime: {} is not a time such as 02:00:00", quote(*given));
    }
    job.time_limit = *time;
  }
  if (const auto given = call.value("gpus")) {
    const size_t colon = given->rfind(':');
    job.gpu_model = colon == std::string::npos ? "" : given->substr(0, colon);
    job.gpus = parse_integer(std::string_view(*given).substr(colon + 1));
    if (job.gpus < 0 || job.gpus > kMostCores) {
      return misuse("gpus: {} is not a number, or a type and a number such as a100:2",
                    quote(*given));
    }
  }
  job.gpus = job.gpus.value_or(0);
  return job.cpus > 0 ? Status() : misuse("cores: a job needs at least 1");
}

/// Sizes the memory by the workers that were like the latest.
void learn_memory(std::vector<Job> workers, double risk, DaskPlan& plan) {
  const script::Submission submission = submission_of(workers.front());
  std::erase_if(workers,
                [&](const Job& job) { return as_submitted(job).cpus != submission.request.cpus; });
  // A worker that has done its work is cancelled, or meets its time limit.
  for (Job& job : workers) {
    if (job.state == State::kCancelled || job.state == State::kTimeout) {
      job.state = State::kCompleted;
    }
  }
  const JobAdvice advice = advise_by(submission, workers, risk);
  const predict::Sizing& memory = advice.in_place.advice.of(Target::kMemory);
  plan.evidence.push_back(advice.evidence.front());
  if (memory.method == predict::Method::kNone) {
    return;
  }
  const double roomy = predict::round_up(Target::kMemory, memory.recommended / kSpillShare);
  plan.job.memory = to_bytes(std::max(std::fmin(roomy, memory.requested), memory.recommended));
  if (!(memory.requested <= roomy)) {
    plan.evidence.push_back(fmt::format("memory: sized to stay below the {} at which Dask spills",
                                        format_share(kSpillShare)));
  }
}

policy::Demand worker_demand(const Request& job) {
  return {.cpus = *job.cpus, .gpus = *job.gpus, .gpu_model = job.gpu_model, .memory = job.memory};
}

/// Where Slurm would put the job, or else the first place that takes it and that the caller has not
/// ruled out. Time decides nothing: a worker that ends is replaced.
Result<policy::Placement> place(const Site& site, const Request& fixed, const Request& job) {
  const auto asked = policy::placements_asked(site, job);
  std::vector<policy::Placement> places = policy::all_placements(site, job);
  std::erase_if(places, [&](const policy::Placement& each) {
    return each.partition->hidden ||
           (!fixed.partition.empty() && each.partition->name != fixed.partition) ||
           (!fixed.qos.empty() && !same_letters(each.qos_name(), fixed.qos));
  });
  if (asked.ok()) {
    std::ranges::stable_partition(places,
                                  [&](auto& each) { return each.qos == asked->front().qos; });
    places.insert(places.begin(), asked->begin(), asked->end());
  }
  const policy::Demand demand = worker_demand(job);
  for (const policy::Placement& each : places) {
    if (policy::room_for(site, each, demand).misfit(demand).empty()) {
      return each;
    }
  }
  return misuse("no partition or QoS that is open to you takes such a worker: {}",
                asked.ok() ? policy::room_for(site, asked->front(), demand).misfit(demand)
                           : asked.error().message);
}

/// What Slurm would give the job, or else its cores' share of the poorest node.
std::optional<Bytes> default_memory(const Partition& partition, int64_t cores) {
  if (const auto& each = partition.defaults.memory_per_cpu) {
    return to_bytes(amount(*each) * amount(cores));
  }
  std::optional<Bytes> least;
  for (const NodeShape& node : partition.nodes) {
    const Bytes share(node.memory.count() / std::max(node.cpus, cores) * cores / kMiB * kMiB);
    least = std::min(least.value_or(share), share);
  }
  return partition.defaults.memory_per_node ? partition.defaults.memory_per_node : least;
}

Status fit_workers(const Site& site, const Request& fixed, DaskPlan& plan) {
  Request& job = plan.job;
  TRY_ASSIGN(const policy::Placement placement, place(site, fixed, job));
  job.partition = placement.partition->name;
  job.qos = placement.qos_name();
  if (job.account.empty() && placement.association != nullptr) {
    job.account = placement.association->account;
  }
  if (!job.memory) {
    job.memory = default_memory(*placement.partition, *job.cpus);
    const policy::Room room = policy::room_for(site, placement, worker_demand(job));
    if (job.memory) {
      job.memory = to_bytes(
          std::min(std::max(amount(*job.memory), room.least_memory.value), room.most_memory.value));
    }
    plan.evidence.push_back("memory: what such a job is due in " + placement.name());
  }
  policy::Demand demand = worker_demand(job);
  if (const policy::Bound most = policy::room_for(site, placement, demand).most_time;
      amount(job.time_limit) > most.value) {
    job.time_limit = std::chrono::floor<std::chrono::minutes>(to_seconds(most.value));
    plan.evidence.push_back(
        fmt::format("time: {} allows at most {}", most.owner, format_duration(*job.time_limit)));
  }
  const policy::Crowd crowd = policy::crowd_for(site, placement, demand);
  for (const policy::Bound& most : {crowd.running, crowd.submitted}) {
    if (amount(plan.most_jobs) > most.value) {
      plan.most_jobs = std::max<int64_t>(static_cast<int64_t>(most.value), 1);
      plan.evidence.push_back(fmt::format("jobs: held to {} by {}", plan.most_jobs, most.owner));
    }
  }
  return {};
}

/// Dask's own choice, one a core up to 4 and then about the root of the cores, where each has 1 GB.
/// Processes would not know which GPU is theirs.
int64_t usual_processes(const Request& job) {
  const int64_t cores = *job.cpus;
  int64_t processes = cores <= 4 ? cores : static_cast<int64_t>(std::ceil(std::sqrt(cores)));
  while (processes > 1 &&
         (cores % processes != 0 || job.memory->count() / processes < kGiB || job.gpus > 0)) {
    --processes;
  }
  return processes;
}

}  // namespace

Result<DaskPlan> plan_dask(const Call& call) {
  TRY_ASSIGN(const EmitScope scope, emit_scope(call));
  TRY_ASSIGN(const std::vector<Job> workers, past_workers(call.store, scope));
  DaskPlan plan{.most_jobs = kUsualJobs};
  Request& job = plan.job;
  if (workers.empty()) {
    plan.evidence.emplace_back("there is no past worker to go by");
  } else {
    job = as_submitted(workers.front());
    plan.most_jobs = std::max<int64_t>(most_at_once(workers), 1);
    plan.evidence.push_back(fmt::format("{}, up to {} at once; the latest is job {}",
                                        count_of(std::ssize(workers), "past worker"),
                                        plan.most_jobs, workers.front().id));
    if (!call.value("memory")) {
      learn_memory(workers, call.settings.risk, plan);
    }
  }
  TRY(read_sizes(call, job));
  TRY_ASSIGN(plan.most_jobs, call.number("max_jobs", plan.most_jobs, kMaxCount));
  job.time_limit = job.time_limit.value_or(kUsualWalltime);
  for (const auto field : {&Request::partition, &Request::qos, &Request::account}) {
    job.*field = (scope.sent.*field).empty() ? job.*field : scope.sent.*field;
  }
  if (job.memory) {
    job.memory = Bytes((job.memory->count() + kMiB - 1) / kMiB * kMiB);
  }
  if (scope.site) {
    TRY(fit_workers(*scope.site, scope.sent, plan));
  } else {
    plan.warnings.emplace_back(kNoLimits);
  }
  if (!job.memory) {
    return misuse(
        "neither past workers nor the site's limits tell a worker's memory: pass --cores and "
        "--memory");
  }
  TRY_ASSIGN(plan.processes, call.number("processes", usual_processes(job), kMostCores));
  if (plan.processes == 0 || *job.cpus % plan.processes != 0) {
    return misuse("processes: {} cannot share {} evenly", plan.processes,
                  count_of(*job.cpus, "core"));
  }
  if (plan.most_jobs == 0) {
    return misuse("max_jobs: a cluster needs at least 1");
  }
  return plan;
}

}  // namespace jobfit::service
