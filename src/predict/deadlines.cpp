#include "predict/deadlines.h"

#include <algorithm>

#include "predict/grants.h"

namespace jobfit::predict {
namespace {

using Role = Workload::Role;

/// For the pull of an image to a node that lacks it, which past runs may never have met.
constexpr double kLeastStart = 300;
/// The API server takes no more for a pod.
constexpr double kLongest = std::numeric_limits<int32_t>::max();

/// What one pod of the workload takes.
struct PodTime {
  std::vector<ContainerSizes*> mains;
  /// All of them have a forecast from runs of their own, and all have ended well often enough.
  bool foreseen = true;
  bool established = true;
  bool to_limit = false;
  /// Before its main containers start, and from then on.
  double start = 0;
  double run = 0;
  double failure = 0;
  /// The longest deadline that has killed it, with no success since.
  double killed_at = 0;
};

PodTime pod_time(const Workload& workload, std::span<ContainerSizes> containers) {
  PodTime pod;
  double init = 0;
  for (size_t place = 0; ContainerSizes & sizes : containers) {
    const Role role = workload.containers[place++].role;
    const Forecast& time = sizes.outlook.of(Target::kTime);
    const double safe = sizes.stretch * sizes.advice.of(Target::kTime).safe;
    if (role == Role::kSidecar) {
      continue;
    }
    if (time.open_kill) {
      pod.killed_at = std::fmax(pod.killed_at, time.open_kill->run->ask.time_limit);
    }
    pod.failure = std::fmax(pod.failure, sizes.outlook.other_failure);
    if (role == Role::kInit) {
      init += known(safe) ? safe : 0;
      continue;
    }
    pod.mains.push_back(&sizes);
    pod.foreseen = pod.foreseen && known(safe) && time.like.enough();
    pod.established = pod.established && is_established(time);
    pod.to_limit = pod.to_limit || sizes.outlook.to_limit;
    pod.start = std::max(pod.start, 2 * sizes.longest_wait);
    pod.run = std::fmax(pod.run, safe);
  }
  pod.start = std::max(pod.start, kLeastStart + init);
  return pod;
}

/// One deadline, and what has to fit within it.
struct Cover {
  double now;
  double rounds;
  double retries;

  /// The chance that a run of this container, `stretch` times as long, does not fit.
  [[nodiscard]] double risk(const ContainerSizes& sizes, double deadline, double stretch) const {
    const Forecast& time = sizes.outlook.of(Target::kTime);
    const double room = (deadline / rounds - sizes.usual_wait) / stretch;
    if (!known(deadline) || sizes.outlook.to_limit) {
      return 0;
    }
    return time.method == Method::kNone ? kUnknown : room > 0 ? time.need.chance_above(room) : 1;
  }

  [[nodiscard]] double need(const PodTime& pod) const {
    // Kubernetes waits 10 s before a retry, then twice as long each time, up to six minutes.
    const double pauses =
        10 * (std::exp2(std::min(retries, 6.0)) - 1) + 360 * std::max(retries - 6, 0.0);
    return round_up(Target::kTime, (rounds + retries) * (pod.start + pod.run) + pauses);
  }
};

/// With `in_full`, a deadline may also be lowered or added.
double choose_deadline(const Cover& cover, const PodTime& pod, double risk, bool in_full) {
  if (pod.to_limit) {
    return cover.now;
  }
  const double wanted = pod.foreseen ? cover.need(pod) : kUnknown;
  const bool tight =
      pod.foreseen && std::ranges::any_of(pod.mains, [&](const ContainerSizes* sizes) {
        return cover.risk(*sizes, cover.now, sizes->stretch) > kRiskCap * risk;
      });
  if (tight || pod.killed_at >= cover.now) {
    return std::min(std::fmax(wanted, round_up(Target::kTime, 2 * cover.now)), kLongest);
  }
  const bool loose = !known(cover.now) || cover.now > 1.5 * wanted;
  return in_full && pod.established && loose ? std::min(wanted, kLongest) : cover.now;
}

}  // namespace

Deadlines size_deadlines(const Workload& workload, std::span<ContainerSizes> containers,
                         double risk) {
  const PodTime pod = pod_time(workload, containers);
  const double rounds = amount(workload.rounds.value_or(1));
  // One retry for each pod, and more where that many failures in a row are likelier than the risk.
  const double each =
      std::max(std::ceil(std::log(risk) / std::log(std::clamp(pod.failure, 1e-9, 0.9))) - 1, 1.0);
  const Cover of_job{amount(workload.job_deadline).value_or(kUnknown), rounds,
                     std::min(rounds * each, amount(workload.backoff_limit))};
  const Cover of_pod{amount(workload.pod_deadline).value_or(kUnknown), 1,
                     workload.restart_policy == "OnFailure" ? each : 0};
  const bool in_full = workload.rounds && workload.restart_policy != "Always";
  // The workload's own deadline is the Job's, unless only its pods have one.
  const bool by_job = workload.has_job() && (workload.job_deadline || !workload.pod_deadline);
  const Deadlines advised{
      by_job ? choose_deadline(of_job, pod, risk, in_full) : kUnknown,
      !by_job || workload.pod_deadline ? choose_deadline(of_pod, pod, risk, in_full) : kUnknown};
  const Cover& own = by_job ? of_job : of_pod;
  for (ContainerSizes* sizes : pod.mains) {
    Sizing& time = sizes->advice.of(Target::kTime);
    time.requested = own.now;
    time.recommended = by_job ? advised.job : advised.pod;
    if (time.method != Method::kNone) {
      time.request_risk =
          std::max(of_job.risk(*sizes, of_job.now, 1), of_pod.risk(*sizes, of_pod.now, 1));
      time.risk = std::max(of_job.risk(*sizes, advised.job, sizes->stretch),
                           of_pod.risk(*sizes, advised.pod, sizes->stretch));
    }
    if (time.changes() && pod.foreseen) {
      sizes->said.evidence.push_back(fmt::format(
          "deadline: it covers {} in turn and {} more for retries, each with {} to be scheduled, "
          "pulled and initialised, and {} to run",
          count_of(std::llround(own.rounds), "pod"), own.retries,
          format_duration(to_seconds(pod.start)), format_duration(to_seconds(pod.run))));
    }
  }
  return advised;
}

}  // namespace jobfit::predict
