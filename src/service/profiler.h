#pragma once

#include "formats/cuda_trace.h"
#include "gpu/ledger.h"
#include "service/profile_recorder.h"
#include "service/profile_spool.h"

namespace jobfit::service {

/// What is to be profiled.
struct ProfileTarget {
  host::SharedFolder proc;
  host::SharedFolder cgroups;
  host::Members members;
  /// The job to keep the profiles with. Without a job's id they are not kept.
  Stream job;
};

/// This process's descendants. Their job is not filled in.
Result<ProfileTarget> descendants_target();
/// A process and its descendants.
Result<ProfileTarget> process_target(int pid);
/// Nullopt if the job has no process on this node that this user can see.
Result<std::optional<ProfileTarget>> job_target(std::string_view id);

/// Puts GPUs and kernels beside a Recorder's stacks, and spools the profiles. Nothing here fails:
/// what goes wrong is among the recorder's troubles.
class Profiler {
 public:
  Profiler(const ProfileTarget& target, int64_t rate);
  ~Profiler();

  /// Sets the variables that make commands record their kernels. Call it before any thread.
  void trace_cuda();

  // These three are for one thread, and may block on a file system.
  void note_gpus(const std::vector<gpu::Reading>& readings);
  /// Call it at least once a second.
  void tend(const Stream& job);
  void finish(const Stream& job);
  /// Gives a job's profiles to the server that the settings name, if they name one.
  void send(const Stream& job, const Settings& settings);

  /// For any thread.
  Recorder recorder;

 private:
  void read_kernels();
  void drop_cuda_folder();
  void save(const Stream& job, bool finished);

  gpu::Ledger gpus_;
  Instant gpus_taken_;
  std::string cuda_folder_;
  std::optional<formats::CudaTraceReader> cuda_;
  bool saw_cuda_ = false;
  Instant began_;
  Deadline next_save_;
  std::map<MaybeRank, ProfileSpool> spools_;
};

}  // namespace jobfit::service
