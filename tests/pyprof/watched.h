#pragma once

#include <csignal>
#include <map>
#include <thread>

#include "base/text.h"
#include "pyprof/sampler.h"
#include "support/command.h"
#include "support/scratch.h"

namespace jobfit::pyprof {

struct Seen : ThreadSample {
  /// Each as "function file:line".
  Words frames;
};

/// A test that runs one command in a scratch folder, and samples it and its descendants.
class Watched : public testing::Test {
 protected:
  void SetUp() override {
    const Outcome installed = run_command({JOBFIT_SOURCE_DIR "/tests/lab/pythons"});
    if (installed.code == 77) {
      GTEST_SKIP() << installed.err;
    }
    pythons_ = trim(output_of(installed));
  }

  void TearDown() override { stop(); }

  [[nodiscard]] std::string prefix(const std::string& name) const { return pythons_ + "/" + name; }
  [[nodiscard]] std::string python(const std::string& name) const {
    return prefix(name) + "/bin/python";
  }

  /// Runs `words` with the script's path after them. It has `tell` of witness.py, and some modules.
  void start(Words words, const std::string& script, const std::string& name = "job.py") {
    words.push_back(
        folder.write(name, "import os, sys, threading, time\nfrom witness import tell\n" + script));
    words.insert(words.begin(),
                 {"setsid", "env", "-C", folder.path(""), "PYTHONUTF8=1", "PYTHONWARNINGS=ignore",
                  fmt::format("PYTHONPATH={}/tests/pyprof", JOBFIT_SOURCE_DIR),
                  "PYTHONPYCACHEPREFIX=" + pythons_ + "/bytecode"});
    root = start_command(words, "", -1, -1);
  }

  void stop() {
    if (root != 0) {
      kill(-root, SIGKILL);
      kill(root, SIGKILL);
      wait_for(std::exchange(root, 0));
    }
  }

  void follow() {
    std::vector<int> pids = {root};
    for (size_t i = 0; i < pids.size(); ++i) {
      std::istringstream children(contents_of(fmt::format("/proc/{0}/task/{0}/children", pids[i])));
      for (int child = 0; children >> child;) {
        pids.push_back(child);
      }
    }
    sampler.follow(pids);
  }

  std::vector<Seen> sample() {
    std::vector<Seen> all;
    sampler.sample([&](const ThreadSample& thread) {
      Seen& seen = all.emplace_back(Seen{thread});
      for (const FrameId id : std::exchange(seen.stack, {})) {
        const Frame& frame = sampler.frame(id);
        seen.frames.push_back(fmt::format("{} {}:{}", frame.function, frame.file, frame.line));
      }
    });
    return all;
  }

  /// Samples until `holds` does, and throws if that takes too long.
  void until(const std::string& what, const std::function<bool(const std::vector<Seen>&)>& holds) {
    const Deadline deadline = deadline_in(Seconds(60));
    for (int round = 0;; ++round) {
      if (round % 4 == 0) {
        follow();
      }
      const auto all = sample();
      if (holds(all)) {
        return;
      }
      if (std::chrono::steady_clock::now() > deadline) {
        std::string last = join(sampler.take_troubles(), "\n");
        for (const Seen& seen : all) {
          last += fmt::format("\nactivity {}: {:.1000}", static_cast<int>(seen.activity),
                              join(seen.frames, "; "));
        }
        throw std::runtime_error(fmt::format("never saw {:.1000}, but: {}", what, last));
      }
      std::this_thread::sleep_for(Millis(2));
    }
  }

  /// Waits for `tell(name)`. Returns the stack, and keeps the thread's own id in `told_id`.
  Words told(const std::string& name) {
    until(name, [&](const auto&) { return std::filesystem::exists(folder.path(name)); });
    std::istringstream text(contents_of(folder.path(name)));
    text >> told_id >> std::ws;
    Words frames;
    for (std::string line; std::getline(text, line);) {
      frames.push_back(line);
    }
    return frames;
  }

  /// Waits for a thread with exactly the stack that `tell(name)` wrote, and that activity.
  Seen await(const std::string& name, Activity activity = Activity::kWaiting,
             bool holds_gil = false) {
    const Words frames = told(name);
    Seen found;
    until(name + " at " + join(frames, "; "), [&](const std::vector<Seen>& all) {
      return std::ranges::any_of(all, [&](const Seen& seen) {
        found = seen;
        return seen.frames == frames && seen.activity == activity && seen.holds_gil == holds_gil;
      });
    });
    return found;
  }

  Scratch folder;
  Sampler sampler;
  pid_t root = 0;
  int told_id = 0;

 private:
  std::string pythons_;
};

}  // namespace jobfit::pyprof
