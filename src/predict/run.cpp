#include "predict/run.h"

#include "base/hash.h"
#include "job/gpu_types.h"
#include "job/pod.h"
#include "job/program_key.h"

namespace jobfit::predict {
namespace {

template <class T>
double figure(const std::optional<T>& value) {
  return amount(value).value_or(kUnknown);
}

uint64_t hashed(std::string_view text) {
  return text.empty() ? 0 : Hash().with(text).value();
}

void add_gpu_figures(const Job& job, Run& run) {
  const Usage& usage = job.usage;
  run.out_of_gpu_memory = ran_out_of_gpu_memory(job);
  run.gpu_reserved = reserves_gpu_memory(job);
  run.gpu_sampled = !usage.peak_card_memory;
  run.gpus_used = figure(usage.gpus_used);
  const double peak = figure(peak_on_one_gpu(job));
  run.gpu_peak = run.gpu_reserved ? kUnknown : peak;
  // A name gives the smallest size that the model is sold in, and a peak may show that wrong.
  const double size = std::fmax(figure(usage.card_memory), run.ask.gpu.size);
  if (known(size) && !(peak > size)) {
    run.gpu_size = size;
    run.granted[index_of(Target::kGpuMemory)] = amount(usable_gpu_memory(to_bytes(size)));
  }
  // Older stores hold the 0 that accounting gives where it cannot measure: see fold_gpus().
  const double time = figure(usage.gpu_time);
  const bool blank =
      time == 0 && !usage.gpus_used && (run.ask.gpu.is_slice || !usage.peak_gpu_memory);
  if (known(time) && !blank && run.elapsed > 0) {
    const double working = usage.gpus_used ? std::max(run.gpus_used, 1.0) : run.ask.gpus;
    run.gpu_busy = std::min(time / run.elapsed / working, 1.0);
  }
}

void add_container_limits(Run& run) {
  run.granted[index_of(Target::kMemory)] = run.ask.memory;
  run.granted[index_of(Target::kCpus)] = run.ask.cpus;
  // A deadline also counts the wait, and a Job's earlier pods.
  if (run.state == State::kTimeout && !(2 * run.elapsed > run.limit(Target::kTime))) {
    run.granted[index_of(Target::kTime)] = run.elapsed > 0 ? run.elapsed : kUnknown;
  }
  run.cache_filled = false;
  run.paired_threads = false;
}

}  // namespace

double Ask::request(Target target) const {
  return std::array{memory, time_limit, cpus, kUnknown, kUnknown}[index_of(target)];
}

Ask ask_of(const Request& request, Time at, bool in_array) {
  Traits traits = parse_traits(request.traits);
  const uint64_t program_key = program_key_of(request, traits);
  // What holds a container back is its limits, and it may have none.
  const bool pod = is_pod(request);
  return {.keys = circle_keys(request),
          .labels = {hashed(request.user), hashed(request.account), hashed(request.name),
                     hashed(name_stem(request.name)), hashed(request.partition),
                     hashed(request.qos), hashed(request.features), hashed(request.gpu_model)},
          .at = amount(at),
          .cpus = pod ? figure(request.container.cpu_limit) / 1000 : figure(request.cpus),
          .nodes = figure(request.nodes),
          .gpus = figure(request.gpus),
          .memory = figure(pod ? request.container.memory_limit : request.memory),
          .time_limit = figure(request.time_limit),
          .input_size = figure(request.input_size),
          .gpu = gpu_kind(request.gpu_model),
          .in_array = in_array,
          .traits = program_key == 0 ? nullptr : std::make_shared<const Traits>(std::move(traits)),
          .program_key = program_key};
}

bool Run::killed_for(Target target) const {
  return target == Target::kMemory      ? out_of_memory
         : target == Target::kGpuMemory ? out_of_gpu_memory
                                        : target == Target::kTime && state == State::kTimeout;
}

double Run::use(Target target) const {
  if (target == Target::kMemory) {
    return known(node_peak) ? std::fmax(peak, node_peak * ask.nodes) : peak;
  }
  if (target == Target::kTime) {
    return elapsed;
  }
  if (is_of_gpu(target)) {
    return target == Target::kGpuMemory ? gpu_peak : gpu_busy;
  }
  return elapsed > 0 ? cpu_time / elapsed : kUnknown;
}

double Run::need(Target target) const {
  const bool held_to_request = target == Target::kGpuMemory ||
                               (target == Target::kMemory && memory_source <= Source::kAccounting);
  return held_to_request && use(target) > limit(target) ? limit(target) : use(target);
}

Run run_of(const Job& job) {
  const Time submit = job.submit.value_or(job.start.value_or(Time()));
  Run run{
      .ask = ask_of(as_submitted(job), submit, !array_of(job.id).empty()),
      .id = job.id,
      .granted = {figure(job.request.memory), figure(job.request.time_limit),
                  figure(job.cpus_requested ? job.cpus_requested : job.request.cpus), kUnknown, 1},
      .start = figure(job.start),
      .end = is_active(job.state) ? kUnknown : amount(job.end).value_or(0),
      .elapsed = figure(job.elapsed),
      .peak = figure(job.usage.peak_memory),
      .node_peak = figure(job.usage.peak_node_memory),
      .cpu_time = figure(job.usage.cpu_time),
      .peak_cpus = figure(job.usage.peak_cpu_percent) / 100,
      .state = job.state,
      .memory_source = job.usage.memory_source,
      .out_of_memory = ran_out_of_memory(job),
      .cache_filled = peak_is_probably_cache(job),
      .paired_threads = chargeable_cpus(job) != job.request.cpus};
  if (is_pod(job.request)) {
    add_container_limits(run);
  }
  if (job.request.gpus > 0) {
    add_gpu_figures(job, run);
  }
  return run;
}

std::optional<Run> dated_run_of(const Job& job) {
  if (!job.submit || (!job.end && job.elapsed && !is_active(job.state))) {
    return std::nullopt;
  }
  Run run = run_of(job);
  run.end = job.end ? run.end : kUnknown;
  return run;
}

}  // namespace jobfit::predict
