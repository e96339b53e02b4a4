#pragma once

#include <span>

#include "host/collectors.h"

namespace jobfit::host {

struct Roots {
  std::string proc = "/proc";
  std::string cgroups = "/sys/fs/cgroup";
};

/// What the samplers of one machine share. They are all for one thread at a time.
struct Machine {
  /// A collector that takes longer than `patience` is taken to hang.
  static Result<std::shared_ptr<Machine>> open(const Roots& roots, Millis patience = Millis(2000));
  explicit Machine(Millis patience) : runner(patience) {}

  SharedFolder proc;
  /// Null if there is no such folder.
  SharedFolder cgroups;
  std::shared_ptr<Collector> node;
  Runner runner;

  struct Health {
    int64_t failures = 0;
    int64_t hangs = 0;
    std::chrono::nanoseconds spent{0};
  };
  /// By collector.
  std::map<std::string_view, Health> health;
};

/// Follows one job or process tree. No call blocks for long, and none fails: what could not be read
/// is unknown, and is told by `take_troubles`.
///
///   while (the command runs) { wait for sampler.poll(); now and then keep sampler.sample(); }
class Sampler {
 public:
  /// All the descendants of this process, and not the process itself. Make it a subreaper, and make
  /// the sampler before the first child. A sample after the last child is reaped has the totals.
  static Result<Sampler> of_descendants(const Roots& roots = {});
  /// The whole of the Slurm job that this process is in, on this node. It needs no privilege, and
  /// fails with Cause::kNotFound outside a job's cgroup.
  static Result<Sampler> of_own_job(const Roots& roots = {});
  static Sampler of_job(const std::shared_ptr<Machine>& machine, const JobCgroup& job);
  static Sampler of_descendants(const std::shared_ptr<Machine>& machine, int reaper);

  /// Notes the memory need, cheaply. Returns how soon to call again: sooner while the need rises.
  Millis poll();
  /// Reads everything. Times rise as time passes, whatever the clock does, and counters never fall.
  Sample sample();

  /// For many samplers of one machine at once. What it reads is held until `take`.
  static void read(std::span<Sampler* const> samplers, Pass pass);
  /// The latest of each figure that was read since the last time, if any was.
  std::optional<Sample> take();
  [[nodiscard]] Millis poll_interval() const { return poll_interval_; }

  /// The steps that were seen since the last time.
  std::vector<StepUse> take_steps();
  /// Each collector's failure or hang, once when it begins.
  std::vector<std::string> take_troubles() { return std::exchange(troubles_, {}); }

  /// Goes on from where an earlier sampler of the same job stopped. Call it before any reading.
  void resume(const Chunk& earlier);

  /// As far as it is known, which may be further after a reading. The id is the same for any
  /// sampler of one cgroup. The cluster is not set, nor the node unless the cgroup names it.
  [[nodiscard]] const Stream& stream() const { return stream_; }
  /// The processes that Slurm started, at the last full reading.
  [[nodiscard]] const std::vector<int>& tasks() const { return tasks_; }
  /// The most of mapped files that any one process was seen to have resident.
  [[nodiscard]] int64_t most_mapped() const { return most_mapped_; }

 private:
  explicit Sampler(std::shared_ptr<Machine> machine);

  [[nodiscard]] Instant stream_time() const;
  bool check(const Collector& collector);
  void absorb(Pass pass);
  void absorb_details(const Findings& found);
  void absorb_value(Metric metric, int64_t value);
  void infer_burst(const Sample& now, std::optional<int64_t> cached);
  void pace(std::optional<int64_t> need, std::chrono::nanoseconds cost);

  std::shared_ptr<Machine> machine_;
  /// When the steady clock stood at 0, by the stream's time.
  Instant origin_;
  /// Where two give one metric, the earlier is believed.
  Collectors collectors_;
  Stream stream_;
  bool began_is_known_ = false;
  std::vector<int> tasks_;
  std::vector<std::string_view> in_trouble_;
  std::vector<std::string> troubles_;

  /// Since the last `take`.
  Sample pending_;
  std::map<std::string, StepUse, std::less<>> steps_;
  std::vector<std::string> steps_seen_;
  /// The last time taken, and each counter's highest value.
  Sample floor_;
  /// What to add to each counter as it is read.
  Sample offsets_;

  /// The last full reading, and the most that was charged and not needed since.
  Sample last_full_;
  int64_t spare_ = 0;
  int64_t most_spare_ = 0;
  int64_t cached_ = 0;
  int64_t most_mapped_ = 0;

  int64_t highest_need_ = 0;
  Millis poll_interval_{0};
};

}  // namespace jobfit::host
