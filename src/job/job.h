#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"
#include "job/state.h"

namespace jobfit {

/// What a pod's container has beside a Slurm job's request. See job/pod.h.
struct Container {
  /// In thousandths of a CPU. The request's `cpus` is the first, rounded up.
  std::optional<int64_t> cpu_request;
  std::optional<int64_t> cpu_limit;
  /// It is killed beyond this. The request's `memory` is only what is set aside for it.
  std::optional<Bytes> memory_limit;
  std::string image;
  /// The controller at the top: "CronJob/nightly".
  std::string owner;

  bool operator==(const Container&) const = default;
};

/// All that is known of a job when it is submitted. Empty text and nullopt mean unknown. CPUs,
/// GPUs and memory are totals for the job; for an array, for one element.
struct Request {
  std::string user;
  std::string account;
  std::string name;
  std::string partition;
  std::string qos;
  /// Node features asked for, as written for --constraint.
  std::string features;
  std::string gpu_model;
  std::optional<int64_t> cpus;
  std::optional<int64_t> nodes;
  std::optional<int64_t> gpus;
  std::optional<Bytes> memory;
  std::optional<Seconds> time_limit;
  std::optional<Bytes> input_size;
  /// What its script and code say of it, in the text form of job/traits.h.
  std::string traits;
  /// "kubernetes", or empty for any other.
  std::string scheduler;
  Container container;

  bool operator==(const Request&) const = default;
};

/// Where a usage figure comes from, from least to most trusted. Stores hold the numbers.
enum class Source : uint8_t {
  kUnknown = 0,
  /// MaxRSS of a step whose number of tasks is unknown: right for one task, else too low.
  kLargestTask = 10,
  /// Slurm's accounting: sampled, and page cache may be part of it.
  kAccounting = 20,
  /// A jobs CSV or workload trace, taken at its word.
  kTrace = 30,
  /// The series of jobfit-agent or `jobfit run`: need, apart from page cache.
  kAgent = 40,
};

std::string_view name_of(Source source);
std::optional<Source> parse_source(std::string_view name);

struct Usage {
  /// The most that the job held at one time, over all its nodes.
  std::optional<Bytes> peak_memory;
  /// The same on its fullest node. Recorded for jobs on several nodes only.
  std::optional<Bytes> peak_node_memory;
  Source memory_source = Source::kUnknown;
  std::optional<Millis> cpu_time;
  Source cpu_source = Source::kUnknown;
  /// GPU time at full utilisation.
  std::optional<Millis> gpu_time;
  /// Over all its GPUs.
  std::optional<Bytes> peak_gpu_memory;
  /// Steps that were killed for memory. The job itself may still have exited 0.
  std::optional<int64_t> oom_steps;
  /// CPU use in the busiest stretch of its series, where 100 is one CPU.
  std::optional<int64_t> peak_cpu_percent;
  /// These five are from series alone. The most that it held of one GPU, and the size of the
  /// smallest that it had.
  std::optional<Bytes> peak_card_memory;
  std::optional<Bytes> card_memory;
  /// How many of its GPUs ever did any work.
  std::optional<int64_t> gpus_used;
  std::optional<int64_t> gpu_joules;
  /// 1 if GPU memory was taken as TensorFlow and JAX take it: most of the card, at once.
  std::optional<int64_t> gpu_memory_grabbed;

  bool operator==(const Usage&) const = default;
};

/// What `jobfit sbatch` knew when the job was submitted through it.
struct Advised {
  /// The request as its owner wrote it, with the site's defaults.
  std::optional<Bytes> original_memory;
  std::optional<Seconds> original_time_limit;
  std::optional<int64_t> original_cpus;
  /// The advice, which is the request itself where that was to be kept.
  std::optional<Bytes> memory;
  std::optional<Seconds> time_limit;
  std::optional<int64_t> cpus;
  /// 1 if the job was submitted with the advice, 0 if as written.
  std::optional<int64_t> applied;

  bool operator==(const Advised&) const = default;
};

/// One attempt at a job: a requeue makes another.
struct Job {
  std::string cluster;
  /// As users know it: "123", "123_4" (array element) or "123+0" (heterogeneous component).
  std::string id;
  /// Slurm's own number for it, where that differs from `id`.
  std::string raw_id;
  /// `cpus` and `memory` are what was allocated, once the job has started.
  Request request;
  /// Where that is not what was allocated.
  std::optional<int64_t> cpus_requested;
  std::optional<Time> submit;
  std::optional<Time> start;
  std::optional<Time> end;
  /// Time spent running, which leaves out suspension. For an active job, so far.
  std::optional<Seconds> elapsed;
  State state = State::kUnknown;
  std::optional<int64_t> exit_code;
  std::optional<int64_t> exit_signal;
  std::string node_list;
  Usage usage;
  Advised advised;
  /// What its log gave as the cause of its failure: "host_oom", "gpu_oom" and so on.
  std::string failure_cause;
  /// Kubernetes' own word for why a container ended, or waits: "OOMKilled", "Evicted".
  std::string reason;

  bool operator==(const Job&) const = default;
};

/// Calls `visit(name, field...)` for each field, with that field of each of `jobs`. The names and
/// their order are those of the jobs CSV and of the store's columns: add at the end only.
template <class Visit, class... Jobs>
constexpr void for_each_field(Visit&& visit, Jobs&... jobs) {
  visit("id", jobs.id...);
  visit("user", jobs.request.user...);
  visit("account", jobs.request.account...);
  visit("name", jobs.request.name...);
  visit("partition", jobs.request.partition...);
  visit("submit", jobs.submit...);
  visit("start", jobs.start...);
  visit("end", jobs.end...);
  visit("state", jobs.state...);
  visit("cpus", jobs.request.cpus...);
  visit("nodes", jobs.request.nodes...);
  visit("gpus", jobs.request.gpus...);
  visit("mem_request_bytes", jobs.request.memory...);
  visit("time_limit_s", jobs.request.time_limit...);
  visit("mem_peak_bytes", jobs.usage.peak_memory...);
  visit("cpu_time_s", jobs.usage.cpu_time...);
  visit("input_bytes", jobs.request.input_size...);
  visit("cluster", jobs.cluster...);
  visit("raw_id", jobs.raw_id...);
  visit("qos", jobs.request.qos...);
  visit("features", jobs.request.features...);
  visit("gpu_model", jobs.request.gpu_model...);
  visit("node_list", jobs.node_list...);
  visit("cpus_requested", jobs.cpus_requested...);
  visit("elapsed_s", jobs.elapsed...);
  visit("exit_code", jobs.exit_code...);
  visit("exit_signal", jobs.exit_signal...);
  visit("oom_steps", jobs.usage.oom_steps...);
  visit("mem_node_peak_bytes", jobs.usage.peak_node_memory...);
  visit("mem_source", jobs.usage.memory_source...);
  visit("cpu_source", jobs.usage.cpu_source...);
  visit("gpu_time_s", jobs.usage.gpu_time...);
  visit("gpu_mem_peak_bytes", jobs.usage.peak_gpu_memory...);
  visit("original_mem_bytes", jobs.advised.original_memory...);
  visit("original_time_limit_s", jobs.advised.original_time_limit...);
  visit("original_cpus", jobs.advised.original_cpus...);
  visit("advised_mem_bytes", jobs.advised.memory...);
  visit("advised_time_limit_s", jobs.advised.time_limit...);
  visit("advised_cpus", jobs.advised.cpus...);
  visit("advice_applied", jobs.advised.applied...);
  visit("cpu_peak_percent", jobs.usage.peak_cpu_percent...);
  visit("traits", jobs.request.traits...);
  visit("gpu_card_peak_bytes", jobs.usage.peak_card_memory...);
  visit("gpu_card_bytes", jobs.usage.card_memory...);
  visit("gpus_used", jobs.usage.gpus_used...);
  visit("gpu_energy_j", jobs.usage.gpu_joules...);
  visit("gpu_mem_grabbed", jobs.usage.gpu_memory_grabbed...);
  visit("failure_cause", jobs.failure_cause...);
  visit("scheduler", jobs.request.scheduler...);
  visit("cpu_request_millis", jobs.request.container.cpu_request...);
  visit("cpu_limit_millis", jobs.request.container.cpu_limit...);
  visit("mem_limit_bytes", jobs.request.container.memory_limit...);
  visit("image", jobs.request.container.image...);
  visit("owner", jobs.request.container.owner...);
  visit("reason", jobs.reason...);
}

/// Brings a record as read into its one canonical form, so that equal jobs compare equal.
void normalise(Job& job);

/// The id of the array that a job is an element of: "123" for "123_4", else empty.
std::string_view array_of(std::string_view id);

/// The job or one of its steps was killed for memory, or its log says that it ran out.
bool ran_out_of_memory(const Job& job);
bool ran_out_of_gpu_memory(const Job& job);

/// The most that the job held of one GPU. Accounting tells that only of a job that had one.
std::optional<Bytes> peak_on_one_gpu(const Job& job);

/// Its framework takes GPU memory whether it needs it or not, so the peak says nothing of need.
bool reserves_gpu_memory(const Job& job);

/// A completed job whose accounted peak sits at its limit: page cache grows to fill a limit.
bool peak_is_probably_cache(const Job& job);

/// The CPUs that the owner answers for. With two threads a core, an odd request is rounded up,
/// and the extra thread is not waste.
std::optional<int64_t> chargeable_cpus(const Job& job);

}  // namespace jobfit
