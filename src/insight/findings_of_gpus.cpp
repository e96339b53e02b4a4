#include <algorithm>

#include "base/text.h"
#include "insight/finding_rules.h"
#include "job/gpu_types.h"

namespace jobfit::insight {
namespace {

/// A running job gets this share of `idle_s` to load its data before its GPUs count as unused.
constexpr double kGrace = 1.0 / 3;

/// Of those that ever worked.
struct Work {
  double count = NAN;
  double busy = NAN;
  /// Of the busiest GPU, in the busiest fifth of the run.
  double busiest = NAN;
};

Work work_of(const Case& job) {
  Work work{0, 0, 0};
  double seen = 0;
  for (const NodeFacts& node : job.nodes) {
    for (const GpuFacts& gpu : node.gpus) {
      seen += gpu.totals.busy.seconds >= 0.8 * job.seconds - 5 ||
                      (!job.pod && std::isnan(job.cpus) && !std::isnan(gpu.busy))
                  ? 1
                  : 0;
      if (gpu.totals.worked()) {
        work = {work.count + 1, work.busy + gpu.busy, std::fmax(work.busiest, gpu.busiest)};
      }
    }
  }
  if (const Usage& usage = job.job.usage; !job.watched || seen < job.gpus) {
    const double time = job.running ? NAN : amount(usage.gpu_time).value_or(NAN);
    work = {amount(usage.gpu_time ? usage.gpus_used : std::nullopt)
                .value_or(time == 0  ? 0
                          : time > 0 ? job.gpus
                                     : NAN),
            time / job.seconds};
  }
  work.busy /= work.count;
  return job.gpus > 0 ? work : Work();
}

bool is_settled(const Case& job) {
  return !job.running || job.seconds >= kGrace * job.limits.idle_s;
}

bool is_underused(const Case& job, const Work& work) {
  // One that ran out of GPU memory never got to its work.
  return is_settled(job) && !ran_out_of_gpu_memory(job.job) && work.busy < job.limits.gpu_used &&
         !(work.busiest > 1.5 * job.limits.gpu_used);
}

std::string use_text(const Work& work) {
  return fmt::format("Its {} busy {} of the time",
                     work.count > 1 ? whole_of(work.count, "GPU") + " were" : "GPU was",
                     format_share(work.busy));
}

Loss idle_gpu_time(const Case& job, const Work& work) {
  return {.gpu = (1 - work.busy) * work.count * job.seconds};
}

bool fell_idle(const Case& job, const GpuFacts& gpu) {
  const bool long_enough =
      gpu.idle_tail >= job.limits.idle_s ||
      (!job.running && gpu.idle_tail >= std::max(job.seconds / 2, job.limits.least_run_s));
  return gpu.busiest >= job.limits.idle && gpu.idle_tail > 0 && long_enough;
}

bool leaves_some_unused(const Case& job, const Work& work) {
  return job.gpus > work.count && is_settled(job) && (job.pod || !std::isnan(job.cpus));
}

bool fits_smaller_gpu(const Case& job, const Work& work) {
  const auto size = card_size(job.job);
  const auto peak = peak_on_one_gpu(job.job);
  return size && peak && job.smaller_gpu && !reserves_gpu_memory(job.job) &&
         *peak <= usable_gpu_memory(*job.smaller_gpu) &&
         amount(*job.smaller_gpu) <= 0.8 * amount(*size) && work.count != 0;
}

}  // namespace

Found gpu_unused(const Case& job) {
  const Work work = work_of(job);
  const double unused = job.gpus - work.count;
  if (!leaves_some_unused(job, work)) {
    return std::nullopt;
  }
  return Finding{
      .evidence = job.gpus == 1
                      ? fmt::format("No kernel ran on its GPU in {}.", span_text(job.seconds))
                      : fmt::format("No kernel ran on {} of its {} in {}.", unused,
                                    whole_of(job.gpus, "GPU"), span_text(job.seconds)),
      .fix = work.count == 0
                 ? "Check that the program is built for CUDA and told to use the GPU, as "
                   "torch.cuda.is_available() shows. If it needs none, ask for none."
                 : fmt::format("A program uses one GPU unless it is started for more, as by "
                               "torchrun{}. Else ask for {}.",
                               job.pod ? "" : " or srun with a task for each",
                               whole_of(work.count, "GPU")),
      .loss = {.gpu = unused * job.seconds}};
}

Found gpu_idle(const Case& job) {
  Loss loss;
  double longest = 0;
  double count = 0;
  for (const NodeFacts& node : job.nodes) {
    for (const GpuFacts& gpu : node.gpus) {
      if (fell_idle(job, gpu)) {
        loss.gpu += gpu.idle_tail;
        longest = std::max(longest, gpu.idle_tail);
        ++count;
      }
    }
  }
  if (count == 0) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("{} worked at first, and then not for the last {}.",
                              job.gpus > 1 ? fmt::format("{} of its GPUs", count) : "Its GPU",
                              span_text(longest)),
      .fix = job.pod ? "Run what follows the GPU's work in a pod without one."
                     : fmt::format("Run what follows the GPU's work as a job without one: jobfit "
                                   "split {} writes the chain.",
                                   printable(job.job.id)),
      .loss = loss,
      .since = job.before_end(longest)};
}

Found gpu_starved(const Case& job) {
  const Work work = work_of(job);
  const double each = job.mean_cpus / work.count;
  const double cpus = std::fmax(job.cpu_ceiling, job.cpus);
  const bool all_busy = job.mean_cpus >= 0.85 * job.cpu_ceiling;
  // One process that loads its own data keeps just one CPU busy for each GPU.
  const bool one_loader = each >= 0.85 && each <= 1.3 && cpus >= 2 * work.count;
  if (!is_underused(job, work) || !(all_busy || one_loader)) {
    return std::nullopt;
  }
  Finding finding{.evidence = fmt::format("{}, while it kept {} of its {} busy.", use_text(work),
                                          format_number(job.mean_cpus), cpus_text(cpus)),
                  .loss = idle_gpu_time(job, work)};
  if (all_busy) {
    double wanted = 2 * cpus;
    if (!job.shapes.empty()) {
      wanted = std::min(
          wanted, job.node_count * amount(std::ranges::max(job.shapes, {}, &NodeShape::cpus).cpus));
    }
    finding.fix =
        "Ask for more CPUs and start as many loader workers, or prepare the data once, beforehand.";
    finding.sbatch_flags = wanted > job.cpus ? job.cpu_options(wanted) : finding.sbatch_flags;
  } else {
    finding.fix = fmt::format(
        "One process feeds each GPU. Give its loader more workers, as with "
        "DataLoader(num_workers={}).",
        std::max(std::floor(cpus / work.count) - 1, 2.0));
  }
  return finding;
}

Found gpu_underused(const Case& job) {
  const Work work = work_of(job);
  if (!is_underused(job, work)) {
    return std::nullopt;
  }
  const bool is_full =
      !reserves_gpu_memory(job.job) &&
      amount(peak_on_one_gpu(job.job)) > 0.7 * amount(card_size(job.job)).value_or(INFINITY);
  return Finding{
      .evidence = use_text(work) + (std::isnan(work.busiest)
                                        ? "."
                                        : fmt::format(", and {} in the busiest fifth of the run.",
                                                      format_share(work.busiest))),
      .fix =
          is_full
              ? "Its memory is nearly full, so look for what it waits on: loading data, copies to "
                "and from the host, or a sync in each step."
              : "Give it more work at once: a larger batch, fewer copies to and from the host, or "
                "several runs side by side.",
      .loss = idle_gpu_time(job, work)};
}

Found gpu_oversized(const Case& job) {
  const auto size = card_size(job.job);
  const auto peak = peak_on_one_gpu(job.job);
  const Work work = work_of(job);
  if (job.job.state != State::kCompleted || !fits_smaller_gpu(job, work)) {
    return std::nullopt;
  }
  return Finding{
      .evidence =
          fmt::format("It held at most {} of a GPU of {}.{}", format_size(*peak),
                      format_size(*size), std::isnan(work.busy) ? "" : " " + use_text(work) + "."),
      .fix = fmt::format("Ask for a GPU of {}, and allow for a longer run.",
                         format_size(*job.smaller_gpu)),
      .sbatch_flags = job.smaller_gpu_flags,
      .loss = {.gpu = (1 - amount(*job.smaller_gpu) / amount(*size)) * job.gpus * job.seconds}};
}

Found gpu_too_many_cpus(const Case& job) {
  const double used = std::isnan(job.peak_cpus) ? 2 * job.mean_cpus : job.peak_cpus;
  const double enough = job.gpus * (std::ceil(used / job.gpus - 0.1) + 1);
  if (job.gpus == 0 || !is_settled(job) || !(enough <= job.limits.cpu_used * job.cpus)) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format(
          "It had {} CPUs for each GPU, and used {} on average{}.",
          format_number(job.cpus / job.gpus), format_number(job.mean_cpus / job.gpus),
          std::isnan(job.peak_cpus)
              ? ""
              : fmt::format(" and {} at its busiest", format_number(job.peak_cpus / job.gpus))),
      .fix = fmt::format(
          "Ask for {} for each GPU. A node's other GPUs stand idle once its CPUs are all taken.",
          whole_of(enough / job.gpus, "CPU")),
      .sbatch_flags = job.cpu_options(enough),
      .loss = {.cpu = job.idle_cpu_seconds()}};
}

Found gpu_too_much_memory(const Case& job) {
  Found found =
      job.gpus > 0 ? (job.pod ? pod_memory_oversized : memory_oversized)(job) : std::nullopt;
  if (found) {
    found->evidence +=
        fmt::format(" That is {} for each GPU, of which it needed {}.",
                    size_text(job.memory / job.gpus), size_text(job.peak_memory / job.gpus));
    found->fix += " A node's other GPUs stand idle once its memory is all taken.";
  }
  return found;
}

std::vector<GpuMark> gpu_marks(const Dossier& dossier, const Thresholds& thresholds) {
  const Case job(dossier, thresholds);
  const Work work = work_of(job);
  std::vector<GpuMark> marks;
  for (const NodeFacts& node : job.nodes) {
    for (const GpuFacts& gpu : node.gpus) {
      const bool worked = gpu.totals.worked();
      const std::string_view why = !worked && leaves_some_unused(job, work) ? "gpu_unused"
                                   : fell_idle(job, gpu)                    ? "gpu_idle"
                                   : worked && is_underused(job, work)      ? "gpu_underused"
                                                                            : "";
      if (!why.empty()) {
        marks.push_back({gpu.totals.uuid, "underused", why});
      }
      if (worked && is_settled(job) && fits_smaller_gpu(job, work)) {
        marks.push_back({gpu.totals.uuid, "wrong_size", "gpu_oversized"});
      }
    }
  }
  return marks;
}

}  // namespace jobfit::insight
