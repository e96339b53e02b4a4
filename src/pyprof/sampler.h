#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/units.h"

// Reads the stacks of CPython processes from outside, without pausing them.
namespace jobfit::pyprof {

/// Its texts are valid UTF-8 of bounded length.
struct Frame {
  /// Qualified where the interpreter knows that: "Loader.load_batch".
  std::string function;
  std::string file;
  /// 0 if it is unknown.
  int32_t line = 0;
};
/// The same for equal frames in all processes, for as long as the sampler lasts.
using FrameId = uint32_t;

enum class Activity : uint8_t {
  /// On a CPU or ready for one, with the GIL or in native code without it.
  kRunning,
  /// It would run, and another thread has the GIL.
  kWaitingForGil,
  /// In an uninterruptible wait, or in a call that reads or writes a file.
  kWaitingForIo,
  /// Asleep for anything else: a lock, a queue, a pipe, a socket, a timer.
  kWaiting,
};

struct ThreadSample {
  int pid = 0;
  /// The kernel's id, in the sampler's PID namespace.
  int thread = 0;
  bool is_main = false;
  Activity activity = Activity::kWaiting;
  bool holds_gil = false;
  /// The outermost first. It lasts for the call that is given it.
  std::span<const FrameId> stack;
};

struct Interpreter {
  int pid = 0;
  /// "3.12.4".
  std::string version;
};

struct Counts {
  /// Those that were given, and so not the torn ones.
  int64_t stacks = 0;
  /// Dropped, because they changed while they were read.
  int64_t torn = 0;
};

/// Its memory is bounded: past some number of distinct frames, new ones share a stand-in.
class Sampler {
 public:
  Sampler();
  Sampler(Sampler&&) noexcept;
  ~Sampler();

  /// Gives the processes to look at, interpreters or not. Call it a few times a second: it finds
  /// those that have started, forked or exec'd since, and forgets those that are not listed.
  void follow(std::span<const int> pids);
  /// Reads each Python thread of each interpreter once.
  void sample(const std::function<void(const ThreadSample&)>& visit);

  [[nodiscard]] const Frame& frame(FrameId id) const;
  /// Those that are being read.
  [[nodiscard]] std::vector<Interpreter> interpreters() const;
  [[nodiscard]] Counts counts() const;
  /// Each unsupported interpreter or refused permission, once, as a message with its fix.
  std::vector<std::string> take_troubles();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace jobfit::pyprof
