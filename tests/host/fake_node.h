#pragma once

#include <sys/stat.h>

#include <map>

#include "host/sampler.h"
#include "support/expect.h"
#include "support/scratch.h"

namespace jobfit {

/// A /proc and a /sys/fs/cgroup of plain files. Those of version 1 follow what the lab's kernel
/// gives; those of version 2 are written from the kernel's and Slurm's documentation.
class FakeNode {
 public:
  using Files = std::map<std::string, std::string>;

  /// Pids above the kernel's highest, so that none is a real process.
  static constexpr int kPid = 5'000'000;

  struct Process {
    int pid = kPid;
    std::string name = "solver";
    int parent = 1;
    char state = 'R';
    int64_t ticks = 0;
    int64_t children_ticks = 0;
    int64_t started = 90'000;
    int64_t read_bytes = 0;
    int64_t fetched_bytes = 0;
    int64_t waited_ns = 0;
    int uid = 1000;
  };

  FakeNode() {
    put("proc", {{"uptime", "1000.00 1500.00\n"}, {"sys/kernel/random/boot_id", "b007\n"}});
    std::filesystem::create_directories(path("cgroup"));
  }

  [[nodiscard]] std::string path(std::string_view name) const { return scratch_.path(name); }
  [[nodiscard]] host::Roots roots() const { return {path("proc"), path("cgroup")}; }

  void put(const std::string& folder, const Files& files = {}) const {
    std::filesystem::create_directories(path(folder));
    for (const auto& [name, text] : files) {
      const std::string file = fmt::format("{}/{}", folder, name);
      std::filesystem::create_directories(std::filesystem::path(path(file)).parent_path());
      scratch_.write(file, text);
    }
  }
  void remove(const std::string& name) const { std::filesystem::remove_all(path(name)); }

  void run(const Process& p) const {
    put(fmt::format("proc/{}", p.pid),
        {{"stat",
          fmt::format("{} ({}) {} {} 1 1 0 -1 4194560 226 0 0 0 {} 0 {} 0 20 0 1 0 {} "
                      "2560000 330 268435456 1 1 1 0 0\n",
                      p.pid, p.name, p.state, p.parent, p.ticks, p.children_ticks, p.started)},
         {"status", fmt::format("Name:\tx\nUid:\t{0}\t{0}\t{0}\t{0}\n", p.uid)},
         {"io",
          fmt::format("rchar: {}\nwchar: 7\nsyscr: 9\nsyscw: 1\nread_bytes: {}\nwrite_bytes: 0\n",
                      p.read_bytes, p.fetched_bytes)},
         {"schedstat", fmt::format("2113572 {} 4\n", p.waited_ns)}});
  }
  void end(int pid) const { remove(fmt::format("proc/{}", pid)); }

  /// A job of version 2 with a batch step, one process, and 100 MiB of need. Returns its folder.
  std::string put_job(const std::string& name,
                      const std::string& scope = "slurmstepd.scope") const {
    put("cgroup", {{"cgroup.controllers", "cpuset cpu memory\n"}});
    // It appears whole, since an agent may be watching.
    put("draft", {{"cgroup.procs", ""},
                  {"cpu.stat", "usage_usec 2000000\nuser_usec 1500000\nthrottled_usec 30000\n"},
                  {"memory.current", "104857600\n"},
                  {"memory.max", "max\n"},
                  {"memory.stat", "anon 104857600\nfile 0\nshmem 0\n"},
                  {"memory.events", "low 0\nhigh 0\nmax 0\noom 0\noom_kill 0\n"},
                  {"step_batch/cpu.stat", "usage_usec 1900000\n"},
                  {"step_batch/user/task_0/cgroup.procs", fmt::format("{}\n", kPid)}});
    run({});
    put("cgroup/system.slice/" + scope);
    std::string job = fmt::format("cgroup/system.slice/{}/{}", scope, name);
    std::filesystem::rename(path("draft"), path(job));
    return job;
  }

  [[nodiscard]] std::vector<host::JobCgroup> jobs() const {
    const auto cgroups = must(host::Folder::open(path("cgroup")));
    return host::find_jobs(cgroups, host::find_slurm_roots(cgroups).roots).jobs;
  }

  /// Of the only job.
  [[nodiscard]] host::Sampler sampler(Millis patience = Millis(60'000)) const {
    return host::Sampler::of_job(must(host::Machine::open(roots(), patience)), jobs().at(0));
  }

 private:
  Scratch scratch_;
};

}  // namespace jobfit
