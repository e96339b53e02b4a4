#include <algorithm>

#include "base/text.h"
#include "insight/finding_rules.h"

namespace jobfit::insight {
namespace {

/// The names that salloc, srun --pty and the portals give, and words within others.
constexpr std::string_view kInteractiveNames = "interactive bash zsh tcsh sinteractive";
constexpr std::string_view kInteractiveWords =
    "jupyter notebook rstudio rsession code-server vscode sys/dashboard";

/// How a kind of program is told its number of threads, by the start of its name.
constexpr auto kThreadSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"python",
     "OMP_NUM_THREADS, OPENBLAS_NUM_THREADS and MKL_NUM_THREADS, and the size of any pool of "
     "workers,"},
    {"java", "java's -XX:ActiveProcessorCount"},
    {"julia", "JULIA_NUM_THREADS"},
    {"MATLAB", "MATLAB's maxNumCompThreads"},
    {"Rscript", "OMP_NUM_THREADS, and the option mc.cores,"},
});

bool is_interactive(const Case& job) {
  const auto has_word = [](const std::string& name) {
    return std::ranges::any_of(split_words(kInteractiveWords), [&](std::string_view word) {
      return !std::ranges::search(name, word, {}, to_upper, to_upper).empty();
    });
  };
  const std::string& name = job.job.request.name;
  return std::ranges::count(split_words(kInteractiveNames), name) > 0 || has_word(name) ||
         std::ranges::any_of(job.nodes, [&](const NodeFacts& node) {
           return node.has_interactive_step || std::ranges::any_of(node.programs, has_word);
         });
}

bool is_idle(const NodeFacts& node, double idle) {
  return node.mean(Metric::kCpu) < idle && !(node.peak_cpus > 0.5) &&
         std::ranges::all_of(node.gpus, [&](const GpuFacts& gpu) { return gpu.busy < idle; });
}

std::string busiest_of(const Case& job) {
  const NodeFacts* node = job.worst(Metric::kCpu);
  return node == nullptr || node->programs.empty() ? "the program"
                                                   : printable(node->programs.front());
}

std::string thread_setting(const Case& job, double cpus) {
  for (const auto& [name, count] : job.thread_settings) {
    if (count > cpus) {
      return fmt::format("{}, which is {:g},", printable(name), count);
    }
  }
  const std::string program = busiest_of(job);
  for (const auto& [start, setting] : kThreadSettings) {
    if (program.starts_with(start)) {
      return std::string(setting);
    }
  }
  return fmt::format("the option for threads of {}, or OMP_NUM_THREADS,", program);
}

Found uneven_memory(const Case& job) {
  const double fullest = job.peak_memory / job.node_count;
  const double others =
      (amount(job.job.usage.peak_memory).value_or(NAN) - fullest) / (job.node_count - 1);
  if (job.running || !(others < job.limits.balance / 2 * fullest) ||
      fullest - others < job.limits.memory_spare_bytes) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("Its fullest node needed {}, and the others {} on average.",
                              size_text(fullest), size_text(std::max(others, 0.0))),
      .fix =
          "Every node is given the fullest one's memory. Spread the data, which one rank may be "
          "reading or gathering whole, or give that rank a component of its own in a heterogeneous "
          "job.",
      .loss = {.memory_bytes = (fullest - others) * (job.node_count - 1) * job.seconds}};
}

}  // namespace

Found idle_interactive(const Case& job) {
  double quiet = NAN;
  double tail = NAN;
  for (const NodeFacts& node : job.nodes) {
    quiet = std::fmin(quiet, job.watched ? node.quiet : NAN);
    tail = std::fmin(tail, job.watched ? node.quiet_tail : NAN);
  }
  const bool by_series = quiet > 0.75 * job.seconds || tail > job.limits.idle_s;
  const bool gpus_work = amount(job.job.usage.gpu_time) > job.limits.idle * job.seconds ||
                         std::ranges::any_of(job.nodes, [&](const NodeFacts& node) {
                           return std::ranges::any_of(node.gpus, [&](const GpuFacts& gpu) {
                             return gpu.busy > job.limits.idle;
                           });
                         });
  const bool by_mean = !by_series && job.mean_cpus < job.limits.idle && !gpus_work;
  if (std::isnan(job.cpus) || !is_interactive(job) || (!by_mean && !by_series)) {
    return std::nullopt;
  }
  return Finding{
      .evidence = by_mean ? fmt::format("In {} it used {} of CPU time.", span_text(job.seconds),
                                        span_text(job.mean_cpus * job.seconds))
                          : fmt::format("Nothing ran in it for {} of its {}.", span_text(quiet),
                                        span_text(job.seconds)),
      .fix = fmt::format("{} Next time {}.",
                         job.running ? fmt::format("End it if you are done: {}.", job.stop_line())
                                     : "End a session when you leave it.",
                         job.pod ? "set activeDeadlineSeconds, and run long work as a Job"
                                 : "ask for less time, and send long work to sbatch"),
      .loss = job.everything_for(by_mean ? job.seconds * (1 - job.mean_cpus) : quiet),
      .since = tail >= job.limits.least_run_s ? std::optional(job.before_end(tail)) : std::nullopt};
}

Found idle_nodes(const Case& job) {
  std::vector<std::string> idle;
  for (const NodeFacts& node : job.nodes) {
    if (job.was_watched(node) && is_idle(node, job.limits.idle)) {
      idle.push_back(printable(node.node));
    }
  }
  // A node on which nothing starts has no series, and no accounting.
  const bool by_script = idle.empty() && job.stays_on_first_node && job.nodes.size() <= 1;
  const double count = by_script ? job.node_count - 1 : amount(std::ssize(idle));
  if (count == 0 || (!by_script && idle.size() == job.nodes.size())) {
    return std::nullopt;
  }
  Loss loss = job.everything_for(job.seconds * count / job.node_count);
  loss.nodes = count * job.seconds;
  return Finding{
      .evidence =
          by_script
              ? fmt::format("It had {}, but its script starts nothing on any but the first.",
                            whole_of(job.node_count, "node"))
              : fmt::format("Of its {}, {} did no work: {}.", whole_of(job.node_count, "node"),
                            count, shorten(join(idle, ", "), 80)),
      .fix =
          "A script runs on its first node alone. Start an MPI program with srun, and give any "
          "other program one node.",
      .sbatch_flags = {fmt::format("--nodes={}", job.node_count - count)},
      .loss = loss};
}

Found node_imbalance(const Case& job) {
  const auto load = [](const NodeFacts& node) { return node.mean(Metric::kCpu); };
  const NodeFacts* most = job.worst(load);
  const NodeFacts* least = job.worst([&](const NodeFacts& node) { return -load(node); });
  if (job.node_count < 2) {
    return std::nullopt;
  }
  // Slurm may have given the nodes unequal shares, which is no fault if all are in use.
  if (!job.watched || most == nullptr || !(load(*least) < job.limits.balance * load(*most)) ||
      !(job.mean_cpus < 0.85 * job.cpus) || load(*most) - load(*least) < 0.3) {
    return uneven_memory(job);
  }
  return Finding{
      .evidence = fmt::format("{} kept {} CPUs busy on average, and {} only {}.",
                              printable(most->node), format_number(load(*most)),
                              printable(least->node), format_number(load(*least))),
      .fix =
          "All wait for the busiest. Share the work out evenly, or in small pieces on demand, and "
          "give each node as many tasks with --ntasks-per-node.",
      .loss = {.cpu = std::min((load(*most) * job.node_count - job.mean_cpus) * job.seconds,
                               job.idle_cpu_seconds())}};
}

Found serial_program(const Case& job) {
  // A mean of one CPU could also be bursts on many, but seldom so exactly.
  const bool serial = std::isnan(job.peak_cpus) ? job.mean_cpus >= 0.8 && job.mean_cpus <= 1.05
                                                : job.mean_cpus >= 0.5 && job.peak_cpus <= 1.15;
  if (job.gpus > 0 || !(job.cpus >= 2) || !serial) {
    return std::nullopt;
  }
  return Finding{
      .evidence = fmt::format("It had {}, and kept {} busy on average{}.",
                              whole_of(job.cpus, "CPU"), format_number(job.mean_cpus),
                              std::isnan(job.peak_cpus)
                                  ? ""
                                  : fmt::format(", never over {}", format_number(job.peak_cpus))),
      .fix = fmt::format("More CPUs do not make {} faster unless it is told to use "
                         "them. Pass it $SLURM_CPUS_PER_TASK, or ask for one.",
                         busiest_of(job)),
      .sbatch_flags = job.cpu_options(1),
      .loss = {.cpu = job.idle_cpu_seconds()}};
}

Found low_cpu_use(const Case& job) {
  if (job.gpus > 0 || !(job.mean_cpus < job.limits.cpu_used * job.cpus)) {
    return std::nullopt;
  }
  Finding finding{
      .evidence = fmt::format("It had {}, and {}.", whole_of(job.cpus, "CPU"), job.busy_text()),
      .loss = {.cpu = job.idle_cpu_seconds()}};
  const double enough = std::max(std::ceil(job.peak_cpus - 0.1), 1.0);
  if (job.cpus == 1 && std::isnan(job.peak_cpus)) {
    finding.fix =
        "It waited for something: a disk, a crowded node, a server or a sleep. A run with jobfit "
        "sbatch --measure tells which.";
  } else if (job.cpus == 1 || job.peak_cpus < 0.5) {
    finding.fix =
        "It waited, and not mostly for a disk or a CPU. Look for a sleep, a lock, a download or a "
        "slow server.";
    finding.sbatch_flags = job.cpus > 1 ? job.cpu_options(1) : finding.sbatch_flags;
  } else if (std::isnan(job.peak_cpus)) {
    finding.fix =
        "Check the program's setting for threads, or try half the CPUs. A mean hides bursts: "
        "jobfit sbatch --measure shows them.";
    finding.sbatch_flags = job.cpu_options(std::ceil(job.cpus / 2));
  } else if (enough <= 0.75 * job.cpus) {
    finding.fix =
        "Ask for no more than its busiest stretch used, or raise the program's setting for "
        "threads.";
    finding.sbatch_flags = job.cpu_options(enough);
  } else {
    finding.fix = fmt::format(
        "It needs them for only part of its run. jobfit split {} shows its phases, and gives each "
        "a job of its own.",
        printable(job.job.id));
  }
  return finding;
}

Found too_many_threads(const Case& job) {
  const auto ready = [](const NodeFacts& node) {
    return node.mean(Metric::kCpu) + std::fmax(node.mean(Metric::kRunQueue), 0);
  };
  const NodeFacts* node = job.worst(ready);
  // Its CPUs may be spread unevenly, so the job as a whole must be over too.
  const double cpus = std::ceil(amount(job.job.request.cpus).value_or(NAN) / job.node_count);
  double all = 0;
  for (const NodeFacts& each : job.nodes) {
    all += ready(each);
  }
  const double most = job.limits.threads_per_cpu;
  if (node == nullptr || !(ready(*node) >= most * cpus) || !(all >= most * job.cpus) ||
      !(node->peak_threads > cpus)) {
    return std::nullopt;
  }
  const double used = node->mean(Metric::kCpu);
  return Finding{
      .evidence =
          fmt::format("It had up to {}{} for {}, and on average {} wanted to run. {}",
                      whole_of(node->peak_threads, "thread"), job.on(*node), whole_of(cpus, "CPU"),
                      format_number(ready(*node)),
                      used > 1.2 * cpus
                          ? fmt::format("It took {} CPUs, so from other jobs.", format_number(used))
                          : "They queued for the job's own CPUs."),
      .fix = fmt::format("Set {} to $SLURM_CPUS_PER_TASK, or ask for a CPU for each thread.",
                         thread_setting(job, cpus)),
      .loss = {.cpu = (all - std::fmin(job.mean_cpus, job.cpus)) * node->watched}};
}

}  // namespace jobfit::insight
