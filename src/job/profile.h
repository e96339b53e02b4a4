#pragma once

#include <map>
#include <span>
#include <unordered_map>

#include "job/series.h"

// Where one rank of a job spent its time. docs/reference/profiles.md says how it is taken and
// bounded.
namespace jobfit {

using Micros = std::chrono::microseconds;

/// With no file it is not code: a kernel, a copy, or a stand-in for what was left out.
struct CodeLine {
  std::string function;
  std::string file;
  /// 0 if it is unknown.
  int64_t line = 0;

  auto operator<=>(const CodeLine&) const = default;
};
/// The outermost first.
using CallStack = std::vector<CodeLine>;

/// Stands for stacks that were too rare to keep.
constexpr std::string_view kRareStacks = "(rare stacks)";
constexpr size_t kDeepestStack = 1024;

/// A place in Profile::calls, which is a whole stack. 0 is the empty one.
using StackId = uint32_t;
struct StackNode {
  /// Always an earlier one.
  StackId caller = 0;
  /// A place in Profile::lines.
  uint32_t line = 0;

  bool operator==(const StackNode&) const = default;
};

/// Files and stores hold the numbers of these two: add at the end only.
enum class Doing : uint8_t { kRunning, kWaitingForGil, kWaitingForIo, kWaiting, kKernel, kCopy };
constexpr size_t kDoings = 6;
enum class Gauge : uint8_t {
  kCpus,
  /// The most bytes: anonymous pages, summed over the processes, less what forks inherited.
  kMemory,
  /// Bytes a second.
  kReading,
  kWriting,
  /// Shares of 1.
  kMemoryStall,
  kGpuBusy,
  kGpuSmActive,
  kGpuTensorActive,
  kGpuMemoryActive,
  /// The most bytes.
  kGpuMemory,
};
constexpr size_t kGauges = 10;
/// As JSON names them.
constexpr std::array<std::string_view, kGauges> kGaugeKeys = {"cpus",
                                                              "memory_bytes",
                                                              "read_bytes_per_s",
                                                              "write_bytes_per_s",
                                                              "memory_stall",
                                                              "gpu_utilisation",
                                                              "gpu_sm_active",
                                                              "gpu_tensor_active",
                                                              "gpu_memory_active",
                                                              "gpu_memory_bytes"};

struct Where {
  StackId stack = 0;
  Doing doing = Doing::kRunning;
  bool main_thread = false;

  [[nodiscard]] bool on_gpu() const { return doing >= Doing::kKernel; }
  auto operator<=>(const Where&) const = default;
};

/// Has the time in which a rank had no Python stack at all.
constexpr Where kNoPython{0, Doing::kWaiting};

struct Spent {
  /// Summed over threads.
  Micros time{0};
  /// That were copied.
  int64_t bytes = 0;

  Spent& operator+=(const Spent& more);
  bool operator==(const Spent&) const = default;
};

/// A mean or a highest value, and for how long it was known.
struct Level {
  float value = 0;
  float seconds = 0;

  bool operator==(const Level&) const = default;
};

struct Slice {
  /// The time for which stacks were taken.
  Micros watched{0};
  std::map<Where, Spent> spent;
  std::array<Level, kGauges> levels;

  void note(Gauge gauge, double value, double seconds);
  [[nodiscard]] std::optional<double> level(Gauge gauge) const;
  /// Its stacks are those of the same profile, or else are looked up in `stacks`.
  void add(const Slice& other, std::span<const StackId> stacks = {});
  bool operator==(const Slice&) const = default;
};

/// The stack in which a rank's main thread was last seen, and for how long.
struct LastSeen {
  StackId stack = 0;
  Instant since;
  Instant until;

  bool operator==(const LastSeen&) const = default;
};

/// The most memory that a rank held.
struct HighWater {
  static constexpr size_t kMostStacks = 256;

  int64_t bytes = 0;
  Instant at;
  /// The bytes of it that were gained under each stack.
  std::map<StackId, int64_t> held;

  bool operator==(const HighWater&) const = default;
};

/// Those that give a process its rank. A launcher that is named earlier runs within a later one.
constexpr std::array<std::string_view, 6> kRankVariables = {
    "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};
struct Rank {
  /// A place in kRankVariables.
  size_t variable = 0;
  int64_t number = 0;

  auto operator<=>(const Rank&) const = default;
};

constexpr Millis kFinestSlice(250);

struct Profile {
  /// Its id is the profile's own. It has no observer and no uid.
  Stream stream;
  std::optional<Rank> rank;
  /// Samples a second.
  int64_t rate = 0;
  int64_t stacks = 0;
  int64_t torn = 0;

  std::vector<CodeLine> lines;
  std::vector<StackNode> calls = {StackNode()};
  /// kFinestSlice times a power of two. Slices begin at its multiples, so any two profiles add up.
  Millis width = kFinestSlice;
  std::map<Instant, Slice> slices;
  std::optional<LastSeen> last;
  std::optional<HighWater> peak;

  /// Places in `lines`, the outermost first.
  [[nodiscard]] std::vector<uint32_t> path(StackId stack) const;
  [[nodiscard]] CallStack stack_of(StackId stack) const;
  /// The end of its last slice, or of what that has seen.
  [[nodiscard]] Instant end() const;
  /// "rank 3 on n07", or the node alone.
  [[nodiscard]] std::string title() const;
  bool operator==(const Profile&) const = default;
};

/// What a ProfileBuilder keeps a profile within, and so what a reader need accept.
struct ProfileBounds {
  size_t slices = 1024;
  size_t entries = 65536;
  size_t calls = 32768;
  size_t text_bytes = kMiB;
};

/// Adds to a profile, with each line and each stack once.
class ProfileBuilder {
 public:
  explicit ProfileBuilder(ProfileBounds bounds = {}) : bounds_(bounds) {}

  StackId call(StackId caller, const CodeLine& line);
  Slice& slice_at(Instant at);
  /// Adds the times and counts of another, takes its names, its last stack and a higher peak, and
  /// keeps within the bounds. No time is lost: slices widen, and rare stacks fold into their
  /// callers. StackIds that were given before are void.
  void add(const Profile& other);

  Profile profile;

 private:
  uint32_t line_of(const CodeLine& line);
  StackId link(StackId caller, uint32_t line);
  void widen();
  void keep_commonest(size_t calls);
  void keep_bounds();

  ProfileBounds bounds_;
  std::map<CodeLine, uint32_t> lines_;
  std::unordered_map<uint64_t, StackId> calls_;
  size_t text_bytes_ = 0;
};

}  // namespace jobfit
