#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "insight/growth.h"
#include "pyprof/sampler.h"
#include "service/profile_processes.h"

namespace jobfit::service {

/// Takes stacks into a profile for each rank, on a thread that touches no store and no file of its
/// own. It must outlive that thread, which only `stop` can tell has ended.
class Recorder {
 public:
  /// `members` is called on that thread.
  Recorder(const host::SharedFolder& proc, const host::SharedFolder& cgroups, host::Members members,
           int64_t rate);

  void start();
  /// False if the thread is stuck in a process that it reads. The profiles lack its last slice.
  bool stop();

  [[nodiscard]] std::optional<MaybeRank> rank_of(int pid) const { return processes_.rank_of(pid); }
  /// Adds what was found elsewhere.
  void add(const MaybeRank& rank, const Profile& piece);
  [[nodiscard]] std::vector<MaybeRank> ranks() const;
  /// What a rank has gained since this was last called, or else all of it.
  Profile take(const MaybeRank& rank, bool whole);
  [[nodiscard]] std::vector<Profile> profiles() const;
  /// They may be added to from any thread.
  void add_troubles(std::vector<std::string> more);
  [[nodiscard]] std::vector<std::string> troubles() const;
  /// Of the last look.
  [[nodiscard]] size_t process_count() const { return process_count_; }

 private:
  /// Within one slice: a process, a state and a stack.
  struct Seen {
    int pid = 0;
    Where where;
    std::vector<pyprof::FrameId> stack;
    Spent spent;
    int64_t count = 0;
  };
  /// Of a process's main thread.
  struct Standing {
    std::vector<pyprof::FrameId> stack;
    Instant since;
    Instant until;
  };
  /// A thread that may have changed its process's memory.
  struct Suspect {
    int likelihood = 0;
    int thread = 0;
    const Seen* seen = nullptr;
  };
  struct Kept {
    ProfileBuilder whole;
    ProfileBuilder fresh;
  };

  void work();
  void look();
  void tick(Micros weight, Instant now);
  void weigh_memory(std::map<int, std::vector<Suspect>>& threads, Instant now);
  void weigh_other_memory();
  void add_peak(const MaybeRank& rank, ProfileBuilder& piece);
  [[nodiscard]] Micros time_with_python(const MaybeRank& rank) const;
  void close_slice(Instant at);
  StackId stack_in(ProfileBuilder& piece, std::span<const pyprof::FrameId> frames) const;
  void add_last_stacks(std::map<MaybeRank, ProfileBuilder>& pieces);

  const int64_t rate_;
  host::Members members_;
  ProfiledProcesses processes_;
  pyprof::Sampler sampler_;
  std::vector<int> pids_;
  std::unordered_map<std::string, Seen> seen_;
  Micros watched_{0};
  /// The processes that had a stack in the last sample; and within one slice, for how long each
  /// such set had.
  std::vector<int> pythons_;
  std::map<std::vector<int>, Micros> time_of_pythons_;
  std::set<MaybeRank> had_python_;
  /// Time without Python, which joins its rank's profile only if Python follows.
  std::map<MaybeRank, ProfileBuilder> lulls_;
  std::map<MaybeRank, insight::Growth> growth_;
  int64_t torn_ = 0;
  /// By process: where it is, and where it last stood for long.
  std::map<int, std::pair<Standing, Standing>> standings_;
  std::atomic<size_t> process_count_ = 1;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  bool is_running_ = false;
  bool stopping_ = false;
  std::map<MaybeRank, Kept> kept_;
  std::vector<std::string> troubles_;
};

}  // namespace jobfit::service
