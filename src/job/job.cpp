#include "job/job.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "job/gpu_types.h"
#include "job/traits.h"

namespace jobfit {
namespace {

constexpr auto kSourceNames = std::to_array<std::pair<Source, std::string_view>>({
    {Source::kLargestTask, "largest_task"},
    {Source::kAccounting, "accounting"},
    {Source::kTrace, "trace"},
    {Source::kAgent, "agent"},
});

template <class T>
void forget_zero(std::optional<T>& value) {
  if (value == T()) {
    value.reset();
  }
}

void normalise_times(Job& job) {
  if (job.state == State::kPending) {
    job.start.reset();
    job.elapsed.reset();
  }
  if (is_active(job.state)) {
    job.end.reset();
  } else if (!job.end && job.start && job.elapsed &&
             *job.start + *job.elapsed <= Time(Seconds(kMaxSeconds))) {
    job.end = *job.start + *job.elapsed;
  } else if (!job.start && job.end && job.elapsed > Seconds(0) &&
             *job.end - *job.elapsed > Time()) {
    job.start = *job.end - *job.elapsed;
  }
  if (!job.elapsed && job.start && job.end >= job.start) {
    job.elapsed = *job.end - *job.start;
  }
}

}  // namespace

std::string_view name_of(Source source) {
  const auto* row = std::ranges::find(kSourceNames, source, [](auto& pair) { return pair.first; });
  return row == kSourceNames.end() ? "" : row->second;
}

std::optional<Source> parse_source(std::string_view name) {
  for (const auto& [source, known] : kSourceNames) {
    if (same_letters(name, known)) {
      return source;
    }
  }
  return std::nullopt;
}

void normalise(Job& job) {
  normalise_times(job);
  if (job.raw_id == job.id) {
    job.raw_id.clear();
  }
  Request& request = job.request;
  forget_zero(request.cpus);
  forget_zero(request.nodes);
  forget_zero(request.memory);
  forget_zero(request.time_limit);
  forget_zero(job.cpus_requested);
  if (!request.cpus) {
    request.cpus = job.cpus_requested;
  }
  if (job.cpus_requested == request.cpus) {
    job.cpus_requested.reset();
  }
  Usage& usage = job.usage;
  forget_zero(usage.peak_memory);
  forget_zero(usage.peak_node_memory);
  forget_zero(usage.peak_gpu_memory);
  forget_zero(usage.peak_card_memory);
  forget_zero(usage.card_memory);
  if (!usage.peak_memory) {
    usage.memory_source = Source::kUnknown;
  }
  if (!usage.cpu_time) {
    usage.cpu_source = Source::kUnknown;
  }
}

std::string_view array_of(std::string_view id) {
  const size_t mark = id.find('_');
  const bool element = mark != std::string_view::npos && all_digits(id.substr(0, mark)) &&
                       all_digits(id.substr(mark + 1));
  return element ? id.substr(0, mark) : std::string_view();
}

bool ran_out_of_memory(const Job& job) {
  return job.state == State::kOutOfMemory || job.usage.oom_steps > 0 ||
         job.failure_cause == "host_oom";
}

bool ran_out_of_gpu_memory(const Job& job) {
  return job.failure_cause == "gpu_oom";
}

std::optional<Bytes> peak_on_one_gpu(const Job& job) {
  const Usage& usage = job.usage;
  return usage.peak_card_memory || job.request.gpus != 1 ? usage.peak_card_memory
                                                         : usage.peak_gpu_memory;
}

bool reserves_gpu_memory(const Job& job) {
  if (!job.usage.peak_gpu_memory) {
    return false;
  }
  const std::set<std::string> marks = parse_traits(job.request.traits).marks;
  if (!marks.contains("import tensorflow") && !marks.contains("import jax")) {
    return job.usage.gpu_memory_grabbed == 1 && !marks.contains("import torch");
  }
  // Both can be told to take only what they need, and then they stay below what JAX would take.
  const auto size = card_size(job);
  const double share = amount(*job.usage.peak_gpu_memory) /
                       amount(std::max<int64_t>(job.request.gpus.value_or(1), 1));
  return !size || amount(peak_on_one_gpu(job)).value_or(share) >= 0.65 * amount(*size);
}

bool peak_is_probably_cache(const Job& job) {
  const Usage& usage = job.usage;
  if (job.state != State::kCompleted || ran_out_of_memory(job) || !job.request.memory ||
      !usage.peak_memory || usage.memory_source > Source::kAccounting) {
    return false;
  }
  const double held = usage.peak_node_memory
                          ? amount(*usage.peak_node_memory) * amount(job.request.nodes.value_or(1))
                          : amount(*usage.peak_memory);
  return held >= 0.95 * amount(*job.request.memory);
}

std::optional<int64_t> chargeable_cpus(const Job& job) {
  const auto& asked = job.cpus_requested;
  const bool rounded_to_core = asked && *asked % 2 == 1 && job.request.cpus == *asked + 1;
  return rounded_to_core ? asked : job.request.cpus;
}

}  // namespace jobfit
