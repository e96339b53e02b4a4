#include "insight/pod_failure.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "insight/pod_settings.h"
#include "job/pod_facts.h"

namespace jobfit::insight {
namespace {

using enum FailureCause;

struct PodReason {
  /// As Kubernetes gives them, with spaces between.
  std::string_view words;
  std::string_view meaning;
  std::string_view fix;
  /// Of an attempt that ended so.
  std::optional<FailureCause> cause;
};

constexpr auto kReasons = std::to_array<PodReason>({
    {"Evicted TerminationByKubelet", "It was evicted from its node.",
     "kubelet evicts a pod that is over its limit of ephemeral storage, or a volume's sizeLimit. "
     "When the node is short of memory or disk, it evicts first those that use more than they "
     "request. Request what it uses.",
     kPreempted},
    {"EvictionByEvictionAPI", "It was evicted, as when its node is drained.",
     "Run it again, and write checkpoints. A Job's podFailurePolicy can keep such an end from "
     "counting against its backoffLimit.",
     kPreempted},
    {"DeadlineExceeded", "It reached its activeDeadlineSeconds.", "", kTimeLimit},
    {"ErrImagePull ImagePullBackOff InvalidImageName ErrImageNeverPull ImageInspectError "
     "RegistryUnavailable",
     "Its image cannot be pulled.",
     "Check the image's name and tag, the pod's imagePullSecrets and imagePullPolicy, and that the "
     "node can reach the registry.",
     kMissingSoftware},
    {"StartError ContainerCannotRun RunContainerError CreateContainerError",
     "Its container could not be started.",
     "Check that the command is in the image and can be run, and that the volumes can be mounted.",
     kMissingSoftware},
    {"CreateContainerConfigError", "Its container could not be configured.",
     "Check that the Secrets and ConfigMaps that it names exist, and that the image's user fits "
     "runAsNonRoot.",
     kMissingFile},
    {"Unschedulable", "No node has room for it, or suits it.",
     "Request less, or check its nodeSelector, affinity, tolerations and volumes."},
    {"SchedulingGated", "A scheduling gate holds it back.",
     "It starts when its queue, or whatever set spec.schedulingGates, admits it."},
    {"ContainerCreating", "Its node is pulling its image, or setting up its volumes and network.",
     "If that lasts, look for a volume that cannot be mounted."},
    {"PodInitializing", "It waits for the pod's init containers.",
     "If that lasts, read the logs of the init container that has not ended."},
    {"CrashLoopBackOff", "It has failed, and kubelet waits before it starts it again.",
     "Mend what made the attempt before fail."},
});

/// The causes whose usual fix speaks of Slurm, modules or a shared file system.
constexpr auto kFixes = std::to_array<std::pair<FailureCause, std::string_view>>({
    {kGpuOom,
     "Use a GPU or MIG profile with more memory, or a smaller batch or lower precision. "
     "resources.limits.memory does not change GPU memory."},
    {kNodeFailure, "Run it again. A Job does so itself, up to its backoffLimit."},
    {kPreempted, "Write checkpoints, or give it a higher priorityClassName."},
    {kCancelled, "The pod was deleted or told to stop. If that was not meant, run it again."},
    {kGpuFault, "Run it again, and tell the cluster's administrators which node it was on."},
    {kCommunication,
     "Check the address and port, the Service and any NetworkPolicy, and that every rank makes the "
     "same collective calls."},
    {kDiskFull, "Free some space in its volume, or give it a larger one."},
    {kMissingSoftware, "Check the container's command, and add what is missing to its image."},
    {kMissingFile, "Check the path against the container's image, workingDir and volumeMounts."},
    {kPermission,
     "Check the file's owner and mode against runAsUser, fsGroup and readOnlyRootFilesystem."},
    {kCrash,
     "Check that the image was built for this node's CPU. If it was SIGKILL, look for a liveness "
     "probe that failed, or a pod that was deleted and did not stop in time."},
});

const PodReason* find_reason(std::string_view word) {
  const auto* found = std::ranges::find_if(kReasons, [&](const PodReason& reason) {
    return std::ranges::count(split_words(reason.words), word) > 0;
  });
  return found == kReasons.end() ? nullptr : found;
}

std::vector<std::string> more_memory(const Job& job, Failure& failure) {
  const auto& limit = job.request.container.memory_limit;
  const auto known = limit ? limit : job.usage.peak_memory;
  if (!limit) {
    failure.fix =
        "It had no limit, so its node or its pod as a whole ran out. Set "
        "resources.requests.memory to what it needs, so that the node keeps that much for it.";
    return known ? std::vector{memory_setting("requests", 2 * amount(*known))}
                 : std::vector<std::string>();
  }
  const double wanted = 2 * amount(*limit);
  failure.fix = fmt::format(
      "Raise resources.limits.memory to {}, or hold less at a time. That is twice the limit, "
      "since a kill hides how much more it needed: after a run that completes, jobfit advise "
      "sizes it.",
      memory_quantity(wanted));
  // Where the two were equal, the pod keeps its QoS class.
  return {memory_setting("requests", job.request.memory == limit ? wanted : amount(*limit)),
          memory_setting("limits", wanted)};
}

std::vector<std::string> more_time(const Job& job, Failure& failure) {
  if (job.state == State::kDeadline) {
    failure.fix =
        "It never started, so more time may not help. Check that its image can be pulled, and that "
        "a node suits it.";
    return {};
  }
  failure.fix =
      "Raise activeDeadlineSeconds, or write checkpoints. This is twice the deadline; jobfit "
      "advise sizes it from the manifest, with room for retries and the queue.";
  const auto& limit = job.request.time_limit;
  return limit ? std::vector{fmt::format("activeDeadlineSeconds={}", 2 * limit->count())}
               : std::vector<std::string>();
}

}  // namespace

std::optional<Failure> failure_by_reason(const Job& job) {
  const PodReason* reason = find_reason(job.reason);
  if (reason == nullptr || !reason->cause || job.state == State::kCompleted) {
    return std::nullopt;
  }
  return Failure{.cause = *reason->cause,
                 .fix = std::string(reason->fix),
                 .summary = std::string(reason->meaning)};
}

std::vector<std::string> mend_pod(const Job& job, Failure& failure) {
  if (failure.cause == kHostOom && job.state != State::kOutOfMemory &&
      failure.fix.find("/dev/shm") != std::string::npos) {
    failure.fix =
        "A pod's /dev/shm holds 64M, whatever its limit. Mount an emptyDir with medium: Memory "
        "there.";
    return {};
  }
  if (failure.cause == kHostOom) {
    return more_memory(job, failure);
  }
  if (failure.cause == kTimeLimit) {
    return more_time(job, failure);
  }
  const auto* fix =
      std::ranges::find(kFixes, failure.cause, [](const auto& row) { return row.first; });
  if (failure.summary.empty() && fix != kFixes.end()) {
    failure.fix = fix->second;
  }
  const auto& peak = job.usage.peak_memory;
  return find_reason(job.reason) == find_reason("Evicted") && peak && peak > job.request.memory
             ? std::vector{memory_setting(
                   "requests", std::fmin(1.3 * amount(*peak),
                                         amount(memory_ceiling(job.request)).value_or(INFINITY)))}
             : std::vector<std::string>();
}

Pending explain_pending_pod(const Job& job) {
  const PodReason* reason = find_reason(job.reason);
  Pending pending{.job = {.job = job, .reason = job.reason},
                  .target = job.id,
                  .explanation = std::string(reason != nullptr ? reason->meaning
                                                               : "It has not been started yet.")};
  if (!job.request.container.image.empty()) {
    pending.details.push_back("Its image is " + job.request.container.image + '.');
  }
  if (reason != nullptr && !reason->fix.empty()) {
    pending.remedies.push_back({.advice = std::string(reason->fix)});
  }
  pending.remedies.push_back(
      {"Its events have Kubernetes' whole message.", kubectl_line(job, "describe pod")});
  return pending;
}

}  // namespace jobfit::insight
