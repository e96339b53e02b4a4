#include "agent/metrics.h"

#include <array>

#include "base/file.h"

namespace jobfit::agent {
namespace {

using formats::PrometheusText;

/// The name says the rest: a counter's ends in "_total", and milliseconds are shown as "_seconds".
struct Family {
  Metric metric;
  std::string_view name;
  std::string_view help;
};

constexpr auto kJobFamilies = std::to_array<Family>({
    {Metric::kCpu, "jobfit_job_cpu_seconds_total", "CPU time used."},
    {Metric::kThrottled, "jobfit_job_cpu_throttled_seconds_total",
     "Time held back by a CPU quota."},
    {Metric::kRunQueue, "jobfit_job_run_queue_seconds_total",
     "Time that threads waited for a CPU."},
    {Metric::kMemory, "jobfit_job_memory_need_bytes",
     "The most memory needed in the last interval, without page cache."},
    {Metric::kCache, "jobfit_job_memory_cache_bytes", "Page cache."},
    {Metric::kKernelPeak, "jobfit_job_memory_kernel_peak_bytes",
     "The kernel's high-water mark, which includes page cache."},
    {Metric::kOomKills, "jobfit_job_oom_kills_total", "Processes killed for want of memory."},
    {Metric::kReadBytes, "jobfit_job_read_bytes_total", "Bytes read."},
    {Metric::kWriteBytes, "jobfit_job_written_bytes_total", "Bytes written."},
    {Metric::kReadOps, "jobfit_job_reads_total", "Read operations."},
    {Metric::kWriteOps, "jobfit_job_writes_total", "Write operations."},
    {Metric::kThreads, "jobfit_job_threads", "Threads."},
    {Metric::kBlocked, "jobfit_job_blocked_processes",
     "Processes in an uninterruptible wait, as for a disk or a file server."},
    {Metric::kCpuPressure, "jobfit_job_cpu_pressure_seconds_total",
     "Time in which some task of the job stalled for a CPU."},
    {Metric::kMemoryPressure, "jobfit_job_memory_pressure_seconds_total",
     "Time in which some task of the job stalled for memory."},
    {Metric::kIoPressure, "jobfit_job_io_pressure_seconds_total",
     "Time in which some task of the job stalled for I/O."},
});

constexpr auto kNodeFamilies = std::to_array<Family>({
    {Metric::kNodeCpuPressure, "jobfit_node_cpu_pressure_seconds_total",
     "Time in which some task of the node stalled for a CPU."},
    {Metric::kNodeMemoryPressure, "jobfit_node_memory_pressure_seconds_total",
     "Time in which some task of the node stalled for memory."},
    {Metric::kNodeIoPressure, "jobfit_node_io_pressure_seconds_total",
     "Time in which some task of the node stalled for I/O."},
});

void add_family(PrometheusText& text, const Family& family, const JobRows& rows) {
  if (family.name.ends_with("_total")) {
    text.counter(family.name, family.help);
  } else {
    text.gauge(family.name, family.help);
  }
  const double unit = family.name.ends_with("_seconds_total") ? 1000 : 1;
  for (const auto& [labels, sample] : rows) {
    if (const auto value = (*sample)[family.metric]) {
      text.add(amount(*value) / unit, labels);
    }
  }
}

/// Prometheus refuses a page that has one series twice.
JobRows rows_of_jobs(const Settings& settings, const Snapshot& snapshot) {
  JobRows rows;
  for (const auto& [stream, sample] : snapshot.jobs) {
    // Prometheus keeps the label "job" for itself.
    PrometheusText::Labels labels = {{"node", stream.node}, {"slurm_job", stream.job_id}};
    if (settings.name_users && stream.uid) {
      labels.emplace_back(
          "user",
          user_name(static_cast<unsigned>(*stream.uid)).value_or(std::to_string(*stream.uid)));
    }
    rows.emplace(std::move(labels), &sample);
  }
  return rows;
}

void add_programs(PrometheusText& text, const JobRows& rows) {
  std::map<PrometheusText::Labels, const ProgramUse*> programs;
  for (const auto& [of_job, sample] : rows) {
    for (const ProgramUse& program : sample->programs) {
      PrometheusText::Labels labels = of_job;
      labels.emplace_back("program", program.name);
      programs.emplace(std::move(labels), &program);
    }
  }
  text.gauge("jobfit_job_program_cpu_seconds", "CPU time of a busy program in the last interval.");
  for (const auto& [labels, program] : programs) {
    text.add(amount(program->cpu), labels);
  }
  text.gauge("jobfit_job_program_resident_bytes", "Resident memory of a busy program's processes.");
  for (const auto& [labels, program] : programs) {
    text.add(amount(program->memory), labels);
  }
}

void add_health(PrometheusText& text, const Snapshot& snapshot) {
  using Health = host::Machine::Health;
  const auto add = [&](double (*figure)(const Health&)) {
    for (const auto& [name, health] : snapshot.health) {
      text.add(figure(health), {{"collector", std::string(name)}});
    }
  };
  text.counter("jobfit_agent_collector_failures_total", "Readings that failed.");
  add([](const Health& health) { return amount(health.failures); });
  text.counter("jobfit_agent_collector_hangs_total", "Readings lost to a collector that hung.");
  add([](const Health& health) { return amount(health.hangs); });
  text.counter("jobfit_agent_collector_seconds_total", "Time spent in readings.");
  for (const auto& [name, health] : snapshot.health) {
    // Those of the GPUs run apart, and are not timed.
    if (health.spent.count() > 0) {
      text.add(amount(health.spent.count()) / 1e9, {{"collector", std::string(name)}});
    }
  }
}

void add_delivery(PrometheusText& text, const Outbox::Counts& spool, const Pusher& pusher) {
  text.gauge("jobfit_agent_spool_bytes", "What waits for the server.").add(amount(spool.bytes));
  text.counter("jobfit_agent_spool_damaged_records_total", "Records that could not be read back.")
      .add(amount(spool.damaged_records));
  text.counter("jobfit_agent_dropped_samples_total", "Samples that the server will never have.")
      .add(amount(spool.dropped_samples), {{"reason", "spool"}})
      .add(amount(pusher.refused_samples.load()), {{"reason", "refused"}});
  text.counter("jobfit_agent_pushed_samples_total", "Samples that the server has taken.")
      .add(amount(pusher.sent_samples.load()));
  text.counter("jobfit_agent_push_failures_total", "Pushes that failed, and are tried again.")
      .add(amount(pusher.failures.load()));
  if (const int64_t last = pusher.last_success; last > 0) {
    text.gauge("jobfit_agent_last_push_timestamp_seconds", "When the server last took samples.")
        .add(amount(last));
  }
}

}  // namespace

std::string metrics_text(const Settings& settings, const Snapshot& snapshot, const Outbox* outbox,
                         const Pusher* pusher) {
  PrometheusText text;
  const JobRows rows = rows_of_jobs(settings, snapshot);
  for (const Family& family : kJobFamilies) {
    add_family(text, family, rows);
  }
  if (settings.name_programs) {
    add_programs(text, rows);
  }
  for (const Family& family : kNodeFamilies) {
    add_family(text, family, {{{}, &snapshot.node}});
  }
  add_gpu_metrics(text, snapshot, rows);
  text.gauge("jobfit_agent_jobs", "Jobs being followed.").add(amount(std::ssize(snapshot.jobs)));
  add_health(text, snapshot);
  if (outbox != nullptr && pusher != nullptr) {
    add_delivery(text, outbox->counts(), *pusher);
  }
  return text.text();
}

}  // namespace jobfit::agent
