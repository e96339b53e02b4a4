#include "formats/steps.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <tuple>

#include "base/text.h"
#include "formats/hostlist.h"
#include "job/gpu_types.h"

namespace jobfit::formats {
namespace {

/// Started by srun. The batch, extern and interactive steps last as long as the job.
bool is_launched(const Step& step) {
  return !step.name.empty() && is_digit(step.name.front());
}
bool is_extern(const Step& step) {
  return step.name.starts_with("ex");
}

double reported_cpu(const Step& step) {
  return std::max(amount(step.cpu_time).value_or(0),
                  amount(step.user_cpu).value_or(0) + amount(step.system_cpu).value_or(0));
}

std::optional<double> task_count(const Step& step) {
  if (step.tasks > 0) {
    return amount(step.tasks);
  }
  if (is_extern(step)) {
    return amount(step.nodes.value_or(1));
  }
  if (!is_launched(step) || step.cpus == 1) {
    return 1;
  }
  // Total over average CPU time, once the average's whole seconds are precise enough.
  if (step.average_cpu >= Seconds(10) && reported_cpu(step) > 0 &&
      step.state == State::kCompleted) {
    return std::max(1.0, std::round(reported_cpu(step) / amount(*step.average_cpu)));
  }
  return std::nullopt;
}

double cpu_seconds(const Step& step) {
  const double sampled =
      amount(step.sampled_cpu)
          .value_or(amount(step.average_cpu).value_or(0) * amount(step.tasks).value_or(1));
  // Text gives sampled time in whole seconds; only a clear lead shows children that were missed.
  return sampled > reported_cpu(step) + 1 || reported_cpu(step) == 0 ? sampled : reported_cpu(step);
}

double total_memory(const Step& step) {
  const double largest = amount(step.max_rss).value_or(0);
  if (step.total_rss > Bytes()) {
    return std::max(amount(*step.total_rss), largest);
  }
  // Slurm miscounts the extern step's tasks, and so can give an average above the maximum.
  const bool credible =
      step.average_rss > Bytes() && (largest == 0 || step.average_rss <= step.max_rss);
  const double each = credible ? amount(*step.average_rss) : largest;
  return std::max(each * task_count(step).value_or(1), largest);
}

double fullest_node_memory(const Step& step) {
  const double total = total_memory(step);
  const double nodes = amount(std::max<int64_t>(step.nodes.value_or(1), 1));
  const double tasks_on_node = std::ceil(task_count(step).value_or(1) / nodes);
  const double by_task = amount(step.max_rss).value_or(total) * tasks_on_node;
  return std::clamp(by_task, total / nodes, total);
}

/// With no times to go by, steps are taken to overlap only if they would not fit end to end.
bool fit_end_to_end(std::span<const Step> steps, const Job& job) {
  double total = 0;
  for (const Step& step : steps) {
    total += is_launched(step) ? std::max(amount(step.elapsed).value_or(0) - 1, 0.0) : 0;
  }
  return total <= amount(job.elapsed).value_or(total);
}

/// The largest sum of `measure` over steps that overlap in time.
template <class Measure>
double peak_of(std::span<const Step> steps, const Job& job, Measure measure) {
  // Times are whole seconds. Within one, steps end, instant steps come and go, then steps begin.
  enum Order { kEnd, kInstant, kBegin };
  std::vector<std::tuple<Time, Order, double>> changes;
  double throughout = 0;
  double undated_sum = 0;
  double undated_most = 0;
  for (const Step& step : steps) {
    const double value = measure(step);
    if (!is_launched(step)) {
      throughout += value;
    } else if (!step.start) {
      undated_sum += value;
      undated_most = std::max(undated_most, value);
    } else {
      const Time end = step.end       ? *step.end
                       : step.elapsed ? *step.start + std::chrono::round<Seconds>(*step.elapsed)
                                      : Time::max();
      changes.emplace_back(*step.start, end > *step.start ? kBegin : kInstant, value);
      if (end > *step.start) {
        changes.emplace_back(end, kEnd, -value);
      }
    }
  }
  std::ranges::sort(changes);
  double peak =
      undated_sum > undated_most && !fit_end_to_end(steps, job) ? undated_sum : undated_most;
  double level = 0;
  for (const auto& [time, order, change] : changes) {
    peak = std::max(peak, level + change);
    level += order == kInstant ? 0 : change;
  }
  return throughout + peak;
}

/// Work on a node where no step ran, as with ranks started over ssh, is not accounted.
bool cover_all_nodes(std::span<const Step> steps, const Job& job) {
  const int64_t nodes = job.request.nodes.value_or(1);
  const auto spans_job = [&](const Step& step) {
    // Old versions of Slurm give the batch step the job's node count.
    return is_launched(step) && step.nodes.value_or(nodes) >= nodes;
  };
  if (nodes <= 1 || std::ranges::any_of(steps, spans_job)) {
    return true;
  }
  std::set<std::string> hosts;
  std::set<std::string_view> lists;
  for (const Step& step : steps) {
    if (is_extern(step) || !lists.insert(step.node_list).second) {
      continue;
    }
    const auto named = expand_hosts(step.node_list);
    if (!named) {
      const auto width = [](const Step& other) {
        return is_launched(other) ? amount(other.nodes.value_or(1)) : is_extern(other) ? 0 : 1;
      };
      return peak_of(steps, job, width) >= amount(nodes);
    }
    hosts.insert(named->begin(), is_launched(step) ? named->end() : named->begin() + 1);
  }
  return std::ssize(hosts) >= nodes;
}

Millis to_millis(double seconds) {
  return Millis(std::llround(std::min(seconds, amount(kMaxSeconds)) * 1000));
}

void fold_memory(std::span<const Step> steps, Job& job) {
  // The extern step's few kilobytes are no measure of a job whose other steps were never sampled.
  const auto measured = [](const Step& step) { return !is_extern(step) && total_memory(step) > 0; };
  const auto adopts_work = [](const Step& step) { return total_memory(step) > 16 * kMiB; };
  if (!std::ranges::any_of(steps, measured) && !std::ranges::any_of(steps, adopts_work)) {
    return;
  }
  // Nor is the batch shell's, when the step that did the work was never sampled.
  const auto unseen_work = [&](const Step& step) {
    return is_launched(step) && !measured(step) && step.elapsed &&
           2 * amount(*step.elapsed) > amount(job.elapsed);
  };
  if (std::ranges::any_of(steps, unseen_work)) {
    return;
  }
  Usage& usage = job.usage;
  usage.peak_memory = to_bytes(peak_of(steps, job, total_memory));
  if (job.request.nodes > 1) {
    usage.peak_node_memory = to_bytes(peak_of(steps, job, fullest_node_memory));
  }
  const bool one_task_only = std::ranges::any_of(steps, [&](const Step& step) {
    const bool tasks_unknown = !step.total_rss && !task_count(step) && job.request.cpus != 1;
    // Every task holds some memory, so a total no larger than one task's has missed the others.
    const bool tasks_missed = step.tasks > 1 && amount(step.max_rss) >= total_memory(step);
    return measured(step) && (tasks_unknown || tasks_missed);
  });
  usage.memory_source = one_task_only ? Source::kLargestTask : Source::kAccounting;
}

void fold_gpus(std::span<const Step> steps, Job& job) {
  if (job.request.gpus.value_or(0) == 0) {
    return;
  }
  std::optional<double> busy;
  for (const Step& step : steps) {
    const auto span = step.elapsed ? amount(step.elapsed) : amount(job.elapsed);
    if (step.gpu_percent && span) {
      busy = busy.value_or(0) + amount(*step.gpu_percent) / 100 * *span;
    }
  }
  job.usage.peak_gpu_memory = to_bytes(
      peak_of(steps, job, [](const Step& step) { return amount(step.gpu_memory).value_or(0); }));
  // Slurm writes 0 where it cannot ask NVML, and NVML has no utilisation for a MIG instance.
  const bool may_be_blank =
      job.usage.peak_gpu_memory == Bytes(0) || mig_slices(job.request.gpu_model) > 0;
  if (busy && job.elapsed && (*busy > 0 || !may_be_blank)) {
    job.usage.gpu_time =
        to_millis(std::min(*busy, amount(*job.request.gpus) * amount(*job.elapsed)));
  }
}

/// Files joined from overlapping dumps repeat steps. The last row of each stands.
void drop_repeats(std::vector<Step>& steps) {
  if (steps.size() < 2 || (steps.size() == 2 && steps[0].name != steps[1].name)) {
    return;
  }
  std::set<std::pair<std::string, std::optional<Time>>> seen;
  std::ranges::reverse(steps);
  std::erase_if(steps, [&](const Step& step) {
    // A name that a table cut short may stand for several steps.
    return !step.name.ends_with('+') && !seen.emplace(step.name, step.start).second;
  });
  std::ranges::reverse(steps);
}

}  // namespace

bool ran_within(const Step& step, const Job& job) {
  return !(step.start && job.end && step.start > job.end) &&
         !(step.end && job.start && step.end < job.start);
}

void fold_steps(const Step& own_row, std::vector<Step>& steps, Job& job) {
  drop_repeats(steps);
  if (const auto killed = std::ranges::count(steps, State::kOutOfMemory, &Step::state)) {
    job.usage.oom_steps = killed;
  }
  if (is_active(job.state) || std::ranges::any_of(steps, &Step::damaged) ||
      (!steps.empty() && !cover_all_nodes(steps, job))) {
    return;
  }
  // Some sites' scripts copy the steps' figures onto the job's row and drop the steps.
  const std::span<const Step> measured =
      steps.empty() ? std::span(&own_row, 1) : std::span<const Step>(steps);
  fold_memory(measured, job);
  fold_gpus(measured, job);
  double cpu = 0;
  for (const Step& step : measured) {
    cpu += cpu_seconds(step);
  }
  // Exactly 0 is what `sacct -X`, and a site that gathers nothing, print.
  if (cpu = std::max(cpu, reported_cpu(own_row)); cpu > 0) {
    job.usage.cpu_time = to_millis(cpu);
    job.usage.cpu_source = Source::kAccounting;
  }
}

}  // namespace jobfit::formats
