#include "insight/notes.h"

#include "job/pod.h"

namespace jobfit::insight {

std::vector<std::string> notes_on(const Job& job) {
  const Usage& usage = job.usage;
  const bool ran = !is_active(job.state) && job.elapsed > Seconds(0);
  const bool pod = is_pod(job.request);
  const std::pair<bool, std::string_view> notes[] = {
      {is_active(job.state), "The job had not ended when it was recorded, so its use is unknown."},
      {job.state == State::kOutOfMemory,
       "It was killed for memory, so it needs more than it was given, whatever peak was recorded."},
      {job.state != State::kOutOfMemory && ran_out_of_memory(job),
       "A step was killed for memory, although the job's state does not say so."},
      {job.state == State::kTimeout,
       "It was stopped at its time limit, so its run time is a lower bound."},
      {peak_is_probably_cache(job),
       "The peak is at the limit and the job completed, so it is probably page cache, not need."},
      {usage.memory_source == Source::kAgent && !pod,
       "The peak is from the job's timeline, and leaves out page cache, so sacct's may differ."},
      {usage.memory_source == Source::kLargestTask,
       "The peak is that of the largest task only: the record lacks NTasks."},
      {usage.memory_source == Source::kAccounting && job.elapsed < Seconds(60),
       "Slurm samples memory every 30 s by default, so the peak of so short a job may be missed."},
      {ran && !usage.peak_memory && job.request.nodes > 1,
       "Use is unknown: no step was measured on some of its nodes, as when ranks start outside "
       "srun."},
      {ran && !usage.peak_memory && pod,
       "Use is unknown: it takes jobfit-agent on the pod's node, and a run of a second or more."},
      {pod && job.request.memory && usage.peak_memory > job.request.memory,
       "It used more memory than it requested, so it is among the first to be evicted."},
      {ran && !usage.peak_memory && !pod && !(job.request.nodes > 1),
       "Memory use is unknown: no step of the job was measured."},
      {reserves_gpu_memory(job),
       "GPU memory was reserved at the start, as TensorFlow and JAX do, so how much it needs is "
       "unknown."},
      {ran && job.request.gpus > 0 && !usage.gpu_time && pod,
       "GPU use is unknown: it takes jobfit-agent with NVML, and for a MIG instance DCGM."},
      {ran && job.request.gpus > 0 && !usage.gpu_time && !pod,
       "GPU use is unknown: it takes jobfit-agent or gres/gpuutil in accounting, and for a MIG "
       "instance DCGM."},
      {chargeable_cpus(job) != job.request.cpus,
       "Slurm gave one CPU more than was asked for, as for a whole core. That is not counted as "
       "waste."},
  };
  std::vector<std::string> applying;
  for (const auto& [applies, note] : notes) {
    if (applies) {
      applying.emplace_back(note);
    }
  }
  return applying;
}

}  // namespace jobfit::insight
