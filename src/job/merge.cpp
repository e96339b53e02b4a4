#include "job/merge.h"
#include "job/task.h"

#include <algorithm>
#include <utility>

namespace jobfit {
namespace {

template <class T>
bool is_known(const T& field) {
  return field != T();
}

template <class T>
bool agree(const T& a, const T& b) {
  return !is_known(a) || !is_known(b) || a == b;
}

/// sacct's table cuts a long value and ends it with '+'.
bool is_cut_from(const std::string& text, const std::string& whole) {
  return text.ends_with('+') &&
         whole.starts_with(std::string_view(text).substr(0, text.size() - 1));
}

template <class T>
bool is_cut_from(const T& /*field*/, const T& /*whole*/) {
  return false;
}

/// Orders the records of one attempt in time.
std::pair<int, Seconds> progress(const Job& job) {
  if (job.state == State::kUnknown) {
    // One with a reason is a pod's, which has ended in a way that nobody saw.
    return job.reason.empty() ? std::pair(0, Seconds()) : std::pair(2, Seconds::max());
  }
  if (is_active(job.state)) {
    return {job.state == State::kPending ? 1 : 2, job.elapsed.value_or(Seconds())};
  }
  return {3, Seconds()};
}

/// What series showed of an ended job survives any later record of it.
void keep_watched(const Usage& other, Usage& merged) {
  // Neither series nor accounting count too much CPU time, and each misses some.
  if (other.cpu_source == Source::kAgent || merged.cpu_source == Source::kAgent) {
    merged.cpu_time = std::max(merged.cpu_time, other.cpu_time);
    merged.cpu_source = Source::kAgent;
  }
  merged.oom_steps = std::max(merged.oom_steps, other.oom_steps);
  // Accounting samples GPUs seldom, and only while a process has them open.
  if (other.card_memory && !merged.card_memory) {
    merged.gpu_time = other.gpus_used ? other.gpu_time : merged.gpu_time;
    merged.peak_gpu_memory = std::max(merged.peak_gpu_memory, other.peak_gpu_memory);
  }
}

}  // namespace

bool same_attempt(const Job& a, const Job& b) {
  // Raw ids are not compared: a pending element has its array's, and gets its own when it starts.
  const bool same_job = a.id == b.id || a.raw_id == b.id || a.id == b.raw_id;
  const bool same_cluster = agree(a.cluster, b.cluster) || is_cut_from(a.cluster, b.cluster) ||
                            is_cut_from(b.cluster, a.cluster);
  if (!same_job || !same_cluster || !agree(a.submit, b.submit)) {
    return false;
  }
  // The date of a benchmark is that of its file, which a copy changes.
  if (a.cluster == kSnakemake) {
    return true;
  }
  // A job that is requeued within a second of its submission keeps its submit time.
  const bool requeued = (a.state == State::kRequeued) != (b.state == State::kRequeued);
  const bool dated = a.submit && b.submit && !requeued;
  return dated || agree(a.start, b.start);
}

Job merge(const Job& stored, const Job& incoming) {
  const bool incoming_leads = progress(incoming) >= progress(stored);
  Job merged = incoming_leads ? incoming : stored;
  Job other = incoming_leads ? stored : incoming;
  if (is_active(other.state) && !is_active(merged.state)) {
    // Figures from the middle of a run do not describe all of it.
    other.usage = {};
    other.elapsed.reset();
    other.exit_code.reset();
    other.exit_signal.reset();
  }
  if (other.state != merged.state) {
    other.reason.clear();
    other.state = merged.reason.empty() ? other.state : merged.state;
  }
  if (other.usage.memory_source > merged.usage.memory_source) {
    merged.usage.peak_memory.reset();
    merged.usage.peak_node_memory.reset();
    merged.usage.memory_source = Source::kUnknown;
  }
  keep_watched(other.usage, merged.usage);
  if (other.raw_id == merged.id) {
    merged.id = other.id;
  }
  for_each_field(
      [](std::string_view, auto& field, const auto& fallback) {
        if (!is_known(field) || is_cut_from(field, fallback)) {
          field = fallback;
        }
      },
      merged, other);
  normalise(merged);
  return merged;
}

}  // namespace jobfit
