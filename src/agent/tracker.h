#pragma once

#include "agent/gpus.h"
#include "agent/settings.h"
#include "agent/watcher.h"
#include "host/pods.h"
#include "host/sampler.h"

namespace jobfit::agent {

/// What is known at one moment, for the metrics.
struct Snapshot {
  /// For each job, its last sample.
  std::vector<std::pair<Stream, Sample>> jobs;
  /// The node's pressure since boot.
  Sample node;
  std::map<std::string_view, host::Machine::Health> health;
  std::string node_name;
  /// The latest of each card, and their flags.
  std::vector<gpu::Reading> readings;
  std::vector<Card> cards;
};

/// Follows the node's jobs, and decides what to read when.
class Tracker {
 public:
  /// `earlier` has the streams that were open when the agent last stopped.
  Tracker(Settings settings, std::shared_ptr<host::Machine> machine, Watcher& watcher, Gpus& gpus,
          std::map<int64_t, Chunk> earlier);

  /// Does what is due, and returns the samples to keep. On a stop, it samples every job.
  Batch advance(const Watcher::News& news, Deadline now);
  [[nodiscard]] Deadline next_due() const;
  [[nodiscard]] Snapshot snapshot() const;

 private:
  struct Job {
    host::JobCgroup cgroup;
    host::Sampler sampler;
    /// It was there before the agent and has shown no process: Slurm leaves cgroups behind.
    bool may_be_stale = false;
    /// Of a pod's cgroup, nothing is sent until this is known, or the time has come.
    std::optional<host::Tenant> tenant;
    Deadline judge_by;
    Deadline young_until;
    /// Until then its tasks may be yet to start, so polls read everything.
    Deadline unsettled_until;
    /// How many more full readings it may have before its next sample, whatever it does.
    int extra_readings = 0;
    Deadline next_sample;
    Deadline next_poll;
    std::optional<Sample> latest;
  };

  void find_roots(Deadline now);
  void find_jobs(Deadline now, Batch& batch);
  void adopt(const host::JobCgroup& cgroup, Deadline now);
  void read_due(const Watcher::News& news, Deadline now, Batch& batch);
  void judge(Job& job, Deadline now);
  void keep(Job& job, bool last, Batch& batch) const;
  [[nodiscard]] Stream stream_of(const Job& job) const;

  const Settings settings_;
  const std::string node_name_;
  const std::shared_ptr<host::Machine> machine_;
  Watcher& watcher_;
  Gpus& gpus_;
  std::map<int64_t, Chunk> earlier_;

  bool starting_ = true;
  std::vector<host::CgroupPath> roots_;
  std::vector<host::CgroupPath> pod_roots_;
  /// The ids of those that are there now.
  std::set<std::string> sandboxes_;
  Deadline next_root_search_;
  Deadline next_job_search_;
  std::map<Watcher::Key, Job> jobs_;
};

}  // namespace jobfit::agent
