#include <algorithm>

#include "base/text.h"
#include "insight/finding_rules.h"
#include "insight/pod_settings.h"

namespace jobfit::insight {
namespace {

/// Bytes and operations a second. Below both, a job's own I/O cannot fill any disk.
constexpr double kLittleIo = 1 * kMiB;
constexpr double kFewOperations = 60;
/// The rest of a full limit is the kernel's own memory.
constexpr double kAtLimit = 0.85;

double bytes_moved(const NodeFacts& node) {
  return node.mean(Metric::kReadBytes) + node.mean(Metric::kWriteBytes);
}

/// What a share of the run's time cost, as far as its CPUs were idle.
Loss lost_to(const Case& job, double share) {
  Loss loss = job.everything_for(std::min(share, 1.0) * job.seconds);
  loss.cpu = std::isnan(job.mean_cpus) ? loss.cpu : std::min(loss.cpu, job.idle_cpu_seconds());
  return loss;
}

/// What one of its programs writes, another reads.
bool is_piped(const NodeFacts& node) {
  const auto [less, more] =
      std::minmax({node.mean(Metric::kReadBytes), node.mean(Metric::kWriteBytes)});
  return node.busy_programs > 1 && less > more / 2;
}

/// The node that waited most for I/O, if that held the job up. Some threads may wait while others
/// keep every CPU or GPU busy.
const NodeFacts* held_up_by_io(const Case& job) {
  const NodeFacts* node = job.worst(&NodeFacts::io_stall);
  if (node == nullptr || node->io_stall < job.limits.pressure || job.mean_cpus > 0.8 * job.cpus) {
    return nullptr;
  }
  const bool gpus_busy = !node->gpus.empty() &&
                         std::ranges::all_of(node->gpus, [](auto& gpu) { return gpu.busy > 0.8; });
  return gpus_busy ? nullptr : node;
}

std::string elsewhere(const NodeFacts& node) {
  return fmt::format(
      "The fault is not the job's. Tell the admins of {}, and until then keep away from it.",
      printable(node.node));
}

std::vector<std::string> excluding(const Case& job, const NodeFacts& node) {
  return job.pod ? std::vector<std::string>() : std::vector{"--exclude=" + printable(node.node)};
}

}  // namespace

Found hang(const Case& job) {
  if (!job.watched || job.job.state == State::kCompleted) {
    return std::nullopt;
  }
  double quiet = INFINITY;
  double silent = INFINITY;
  double stalled = INFINITY;
  const GpuFacts* spinning = nullptr;
  for (const NodeFacts& node : job.nodes) {
    quiet = std::min(quiet, node.quiet_tail);
    silent = std::min(silent, node.silent_tail);
    for (const GpuFacts& gpu : node.gpus) {
      // The rank that the others wait for may have an idle GPU.
      stalled = std::min(stalled, std::max(gpu.spinning_tail, gpu.idle_tail));
      spinning = gpu.spinning_tail >= job.limits.hang_s ? &gpu : spinning;
    }
  }
  const std::string stop =
      job.running ? fmt::format(" If it is stuck, {} frees what it holds.", job.stop_line()) : "";
  if (const double span =
          spinning != nullptr ? std::min({stalled, silent, spinning->spinning_tail}) : 0;
      span > 0 && span >= job.limits.hang_s) {
    return Finding{.evidence = fmt::format(
                       "For the last {} its GPUs have been fully busy{}, and it has written "
                       "nothing. So looks a collective that waits for a rank that never comes.",
                       span_text(span),
                       std::isnan(spinning->spinning_watts)
                           ? " while moving no data"
                           : fmt::format(" at only {:.0f} W", spinning->spinning_watts)),
                   .fix =
                       "Look in the log for the first rank that failed or fell silent. Run with "
                       "NCCL_DEBUG=INFO, and give the process group a timeout." +
                       stop,
                   .loss = job.everything_for(span),
                   .since = job.before_end(span)};
  }
  // One that never did anything is only waiting.
  if (quiet == 0 || quiet < job.limits.hang_s || !(job.peak_cpus >= 0.5)) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format(
          "It worked at first, and for the last {} has used no CPU, GPU or I/O.", span_text(quiet)),
      .fix =
          "Look at the end of its log for a prompt, a lock, a worker that died or a server that "
          "does not answer." +
          stop,
      .loss = job.everything_for(quiet),
      .since = job.before_end(quiet)};
}

Found cpu_throttled(const Case& job) {
  const NodeFacts* node = job.worst(Metric::kThrottled);
  if (node == nullptr || node->mean(Metric::kThrottled) < job.limits.pressure) {
    return std::nullopt;
  }
  return Finding{.evidence = fmt::format(
                     "Its threads{} were stopped by their quota for {} seconds in each second.",
                     job.on(*node), format_number(node->mean(Metric::kThrottled))),
                 .fix =
                     "It works in bursts on more CPUs than its quota allows. Run fewer threads, or "
                     "ask for more CPUs.",
                 .loss = {.cpu = node->mean(Metric::kThrottled) * node->watched}};
}

Found cpu_contention(const Case& job) {
  const double cpus = job.cpus / job.node_count;
  const NodeFacts* node = job.worst(Metric::kRunQueue);
  if (node == nullptr) {
    return std::nullopt;
  }
  const double waiting = node->mean(Metric::kRunQueue);
  const double used = node->mean(Metric::kCpu);
  // Its own threads can queue only once they fill its CPUs, as they may in bursts.
  if (!(waiting >= job.limits.pressure * cpus) || !(used + waiting <= 1.1 * cpus) ||
      !(node->peak_threads <= 2 * cpus + 4)) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("Its threads{} fit its {}, yet got only {}, while on average {} "
                              "waited their turn. Processes outside the job ran there.",
                              job.on(*node), whole_of(cpus, "CPU"), format_number(used),
                              format_number(waiting)),
      .fix = "Check that the job does not bind several threads to one CPU. If it does not, " +
             fmt::format("tell the admins of {}, and until then keep away from it.",
                         printable(node->node)),
      .sbatch_flags = excluding(job, *node),
      .loss = {.cpu = waiting * node->watched}};
}

Found memory_pressure(const Case& job) {
  const NodeFacts* node = job.worst(&NodeFacts::memory_stall);
  if (node == nullptr || node->memory_stall < job.limits.pressure ||
      !(node->stalled_charge > kAtLimit * job.memory_ceiling / job.node_count)) {
    return std::nullopt;
  }
  // Without its own figure, a job that only streams files through its cache would look the same.
  if (std::isnan(node->mean(Metric::kMemoryPressure)) &&
      node->stalled_need < node->stalled_charge / 2) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("It stalled for memory {} of the time{}, at its own limit: it needed "
                              "{} of {}, which left too little for the files that it reads.",
                              format_share(node->memory_stall), job.on(*node),
                              size_text(node->stalled_need),
                              size_text(job.memory_ceiling / job.node_count)),
      .fix = "Give it half as much memory again, or let it hold less at once.",
      .sbatch_flags = job.pod ? std::vector{memory_setting("limits", 1.5 * job.memory_ceiling)}
                              : job.options(0, to_bytes(1.5 * job.memory)),
      .loss = lost_to(job, node->memory_stall)};
}

Found memory_contention(const Case& job) {
  const bool unlimited = job.pod && std::isnan(job.memory_ceiling);
  const double room = unlimited ? INFINITY : job.memory_ceiling / job.node_count;
  const NodeFacts* node = job.worst(&NodeFacts::memory_stall);
  if (node == nullptr || node->memory_stall < job.limits.pressure ||
      !(node->stalled_charge <= kAtLimit * room) ||
      !(node->mean(Metric::kNodeMemoryPressure) >= job.limits.pressure)) {
    return std::nullopt;
  }
  return Finding{.evidence = fmt::format(
                     "It stalled for memory {} of the time{}, though it needed only {}{}. "
                     "The node as a whole stalled {} of the time.",
                     format_share(node->memory_stall), job.on(*node), size_text(node->stalled_need),
                     unlimited ? "" : " of its " + size_text(room),
                     format_share(node->mean(Metric::kNodeMemoryPressure))),
                 .fix = elsewhere(*node),
                 .sbatch_flags = excluding(job, *node),
                 .loss = lost_to(job, node->memory_stall)};
}

Found io_contention(const Case& job) {
  const NodeFacts* node = held_up_by_io(job);
  // The node's pressure includes the job's own, so only what is beyond that speaks of others.
  if (node == nullptr || !(bytes_moved(*node) < kLittleIo) ||
      !(node->mean(Metric::kReadOps) + node->mean(Metric::kWriteOps) < kFewOperations) ||
      !(node->mean(Metric::kNodeIoPressure) >=
        std::min(node->io_stall + job.limits.pressure / 2, 0.9))) {
    return std::nullopt;
  }
  return Finding{.evidence = fmt::format("It waited for I/O {} of the time{}, though it moved only "
                                         "{}/s. The node as a whole waited {} of the time.",
                                         format_share(node->io_stall), job.on(*node),
                                         size_text(bytes_moved(*node)),
                                         format_share(node->mean(Metric::kNodeIoPressure))),
                 .fix = elsewhere(*node),
                 .sbatch_flags = excluding(job, *node),
                 .loss = lost_to(job, node->io_stall)};
}

Found io_bound(const Case& job) {
  const NodeFacts* node = held_up_by_io(job);
  if (node == nullptr || std::isnan(bytes_moved(*node))) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("It waited for I/O {} of the time{}, reading {}/s and writing {}/s.",
                              format_share(node->io_stall), job.on(*node),
                              size_text(node->mean(Metric::kReadBytes)),
                              size_text(node->mean(Metric::kWriteBytes))),
      .fix = fmt::format(
          "More CPUs will not help. Work on the node's own disk ({}) and copy the results back, "
          "pipe one step into the next, and use large blocks without a sync after each.",
          job.pod ? "an emptyDir volume" : "$TMPDIR"),
      .loss = lost_to(job, node->io_stall)};
}

Found tiny_io(const Case& job) {
  for (const auto& [bytes, calls, fix] :
       {std::tuple(Metric::kReadBytes, Metric::kReadOps,
                   "If these are small files, pack them into a tar, zip or squashfs archive, and "
                   "read that or unpack it on the node's own disk: "
                   "jobfit why --dataset DIR checks a folder. If it is one file, read it through a "
                   "buffer."),
        {Metric::kWriteBytes, Metric::kWriteOps,
         "Write through a buffer, and do not flush each line. Make small files on the node's own "
         "disk, and copy them back as one tar or zip archive."}}) {
    const NodeFacts* node = job.worst(calls);
    if (node != nullptr && !is_piped(*node) && node->mean(calls) >= job.limits.tiny_io_per_s &&
        node->mean(bytes) < job.limits.tiny_io_bytes * node->mean(calls)) {
      return Finding{.evidence = fmt::format(
                         "It made {} a second{}, of {:.0f} bytes on average. On a shared file "
                         "system each may cost a trip to a server.",
                         whole_of(node->mean(calls), calls == Metric::kReadOps ? "read" : "write"),
                         job.on(*node), node->mean(bytes) / node->mean(calls)),
                     .fix = fix,
                     .loss = lost_to(job, std::fmax(node->io_stall, 0))};
    }
  }
  return std::nullopt;
}

}  // namespace jobfit::insight
