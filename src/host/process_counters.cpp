#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "host/collectors.h"
#include "host/process.h"

namespace jobfit::host {
namespace {

/// The counters that the kernel adds to a parent's when it reaps a child. CPU is in ticks.
constexpr std::array kInherited = {Metric::kCpu, Metric::kReadBytes, Metric::kWriteBytes,
                                   Metric::kReadOps, Metric::kWriteOps};
/// Those, and then IoCounts::cached_bytes.
using Counts = std::array<int64_t, kInherited.size() + 1>;
constexpr size_t kCpuCount = 0;

struct Process {
  ProcessStat stat;
  /// With those of the children that it has reaped.
  Counts counts{};
  bool io_known = false;
  /// Nanoseconds on a run queue, by thread. Nobody inherits these.
  std::map<int, int64_t> waits;
  /// Of a watcher, by thread. One that has ended is still in the process's total.
  std::map<int, IoCounts> own_io;
};
using Processes = std::map<int, Process>;

void set_io(Counts& counts, const IoCounts& io) {
  counts = {counts[kCpuCount], io.read_bytes, io.write_bytes,
            io.read_ops,       io.write_ops,  io.cached_bytes};
}

/// Adds up what processes gain from one reading to the next. One that has gone turns up again in
/// the counters of whoever reaped it, where only the part that is new may count. That also catches
/// the processes that came and went between readings.
class ProcessCollector : public Collector {
 public:
  ProcessCollector(SharedFolder proc, Members members)
      : Collector("processes", false), proc_(std::move(proc)), members_(std::move(members)) {
    if (members_.reaper) {
      known_.emplace(*members_.reaper, read_reaper());
    }
  }

  Status read(Pass /*pass*/, Findings& found) override {
    TRY_ASSIGN(Processes now, read_all());
    settle(now);
    describe(now, found);
    known_ = std::move(now);
    return {};
  }

 private:
  /// The same process in `among`, as opposed to a later one with its pid.
  static const Process* same(const Processes& among, int pid, const ProcessStat& stat) {
    const auto other = among.find(pid);
    return other != among.end() && other->second.stat.started == stat.started ? &other->second
                                                                              : nullptr;
  }

  Result<Processes> read_all() {
    Processes now;
    // Parents are read first, so that a child that is reaped meanwhile is not seen twice.
    if (members_.reaper) {
      now.emplace(*members_.reaper, read_reaper());
    }
    TRY_ASSIGN(const std::vector<int> pids, members_.list());
    for (const int pid : pids) {
      auto stat = read_stat(*proc_, pid);
      if (stat.ok()) {
        now.emplace(pid, read_process(pid, *std::move(stat)));
      } else if (stat.error().cause == Cause::kOther) {
        return stat.error();
      }
    }
    // A cgroup does not list a zombie, whose counters have yet to pass to its parent.
    for (const auto& [pid, process] : known_) {
      if (!now.contains(pid)) {
        auto stat = read_stat(*proc_, pid);
        if (stat.ok() && stat->started == process.stat.started) {
          now.emplace(pid, read_process(pid, *std::move(stat)));
        }
      }
    }
    return now;
  }

  [[nodiscard]] Result<IoCounts> read_io(const std::string& file) const {
    TRY_ASSIGN(const std::string text, proc_->read(file));
    return parse_process_io(text);
  }

  [[nodiscard]] Result<IoCounts> read_inherited_io(int pid, Process& process) const {
    TRY_ASSIGN(IoCounts io, read_io(file_of(pid, "io")));
    for (const int thread : threads_of(*proc_, pid)) {
      if (const auto own = read_io(fmt::format("{}/task/{}/io", pid, thread)); own.ok()) {
        process.own_io[thread] = *own;
      }
    }
    for (const auto& [thread, own] : process.own_io) {
      io = {io.read_bytes - own.read_bytes, io.write_bytes - own.write_bytes,
            io.read_ops - own.read_ops, io.write_ops - own.write_ops,
            io.cached_bytes - own.cached_bytes};
    }
    return io;
  }

  /// Only what it has from its children.
  [[nodiscard]] Process read_reaper() const {
    const int pid = *members_.reaper;
    Process reaper;
    if (const auto before = known_.find(pid); before != known_.end()) {
      reaper.own_io = before->second.own_io;
    }
    if (const auto stat = read_stat(*proc_, pid); stat.ok()) {
      reaper.counts[kCpuCount] = stat->children_cpu;
    }
    if (const auto io = read_inherited_io(pid, reaper); io.ok()) {
      set_io(reaper.counts, *io);
      reaper.io_known = true;
    }
    return reaper;
  }

  Process read_process(int pid, ProcessStat stat) {
    const Process* before = same(known_, pid, stat);
    Process process = before != nullptr ? *before : Process();
    const bool has_slept = before != nullptr && stat.state == 'S' && stat.cpu == before->stat.cpu &&
                           stat.faults == before->stat.faults &&
                           stat.children_cpu == before->stat.children_cpu;
    process.stat = std::move(stat);
    if (has_slept) {
      return process;
    }
    process.counts[kCpuCount] = process.stat.cpu + process.stat.children_cpu;
    // Those who watch the job from within make many small reads of /proc.
    const bool watches = is_slurmstepd(process.stat) || pid == own_pid_;
    if (const auto io = watches ? read_inherited_io(pid, process) : read_io(file_of(pid, "io"));
        io.ok()) {
      set_io(process.counts, *io);
      process.io_known = true;
    }
    if (!is_slurmstepd(process.stat)) {
      read_waits(pid, process);
    }
    return process;
  }

  void read_waits(int pid, Process& process) {
    std::map<int, int64_t> waits;
    const bool alone = process.stat.threads == 1;
    for (const int thread : alone ? std::vector{pid} : threads_of(*proc_, pid)) {
      const auto text = proc_->read(alone ? file_of(pid, "schedstat")
                                          : fmt::format("{}/task/{}/schedstat", pid, thread));
      std::string_view fields = text.ok() ? std::string_view(*text) : "";
      const auto ran = parse_count(take_until(fields, ' '));
      const auto waited = parse_count(take_until(fields, ' '));
      // A kernel that keeps no such figures gives zeros.
      if (ran > 0 && waited) {
        waited_ = waited_.value_or(0) + std::max<int64_t>(*waited - process.waits[thread], 0);
        waits[thread] = *waited;
      }
    }
    process.waits = std::move(waits);
  }

  /// The nearest of a departed process's ancestors that is still here.
  [[nodiscard]] const Process* heir_of(const Process& departed, const Processes& now) const {
    auto ancestor = known_.find(departed.stat.parent);
    for (size_t depth = 0; ancestor != known_.end() && depth < known_.size(); ++depth) {
      if (const Process* heir = same(now, ancestor->first, ancestor->second.stat)) {
        return heir;
      }
      ancestor = known_.find(ancestor->second.stat.parent);
    }
    return nullptr;
  }

  void settle(const Processes& now) {
    Counts gained{};
    // Of CPU time, the part that is known not to come from children.
    int64_t own_cpu = 0;
    for (const auto& [pid, process] : now) {
      const Process* before = same(known_, pid, process.stat);
      own_cpu += process.stat.cpu - (before != nullptr ? before->stat.cpu : 0);
      for (size_t i = 0; i < gained.size(); ++i) {
        gained[i] += process.counts[i] - (before != nullptr ? before->counts[i] : 0);
      }
    }
    gained[kCpuCount] -= own_cpu;
    totals_[kCpuCount] += own_cpu;

    Counts counted{};
    for (const auto& [pid, process] : known_) {
      const Process* heir = same(now, pid, process.stat) ? nullptr : heir_of(process, now);
      for (size_t i = 0; heir != nullptr && i < counted.size(); ++i) {
        counted[i] += i == kCpuCount || heir->io_known ? process.counts[i] : 0;
      }
    }
    // What does not turn up now may at the next reading. After that it never will: a parent that
    // ignores SIGCHLD inherits nothing.
    for (size_t i = 0; i < gained.size(); ++i) {
      const int64_t rest = gained[i] - std::clamp<int64_t>(gained[i], 0, awaited_[i]);
      const int64_t repeated = std::clamp<int64_t>(rest, 0, std::max<int64_t>(counted[i], 0));
      totals_[i] += rest - repeated;
      awaited_[i] = std::max<int64_t>(counted[i] - repeated, 0);
    }
  }

  void describe(const Processes& now, Findings& found) {
    std::map<std::string_view, ProgramUse> programs;
    int64_t threads = 0;
    int64_t blocked = 0;
    bool io_is_current = false;
    found.tasks.emplace();
    for (const auto& [pid, process] : now) {
      const ProcessStat& stat = process.stat;
      io_is_current = io_is_current || process.io_known;
      if (pid == members_.reaper || is_slurmstepd(stat) || stat.state == 'Z') {
        continue;
      }
      const Process* before = same(known_, pid, stat);
      ProgramUse& use = programs[stat.name];
      use.cpu += from_ticks(stat.cpu - (before != nullptr ? before->stat.cpu : 0));
      use.memory = Bytes(use.memory.count() + stat.resident_pages * getpagesize());
      threads += stat.threads;
      blocked += stat.state == 'D' ? 1 : 0;
      const auto parent = now.find(stat.parent);
      if (parent == now.end() || is_slurmstepd(parent->second.stat)) {
        found.tasks->push_back(pid);
      }
    }
    // runc passes through a container under these names while it sets it up.
    std::erase_if(programs, [](const auto& each) { return each.first.starts_with("runc:["); });
    for (auto& [program, use] : programs) {
      use.name = clean_text(program);
      found.sample.programs.push_back(std::move(use));
    }
    any_io_known_ = any_io_known_ || io_is_current;
    found.cached = io_is_current ? std::optional(totals_.back()) : std::nullopt;
    for (size_t i = 0; any_io_known_ && i < kInherited.size(); ++i) {
      found.sample[kInherited[i]] = std::max<int64_t>(totals_[i], 0);
    }
    found.sample[Metric::kCpu] = from_ticks(totals_[kCpuCount]).count();
    found.sample[Metric::kThreads] = threads;
    found.sample[Metric::kBlocked] = blocked;
    if (waited_) {
      found.sample[Metric::kRunQueue] = *waited_ / 1'000'000;
    }
  }

  SharedFolder proc_;
  Members members_;
  int own_pid_ = getpid();
  Processes known_;
  Counts totals_{};
  /// Already counted, of processes that have gone, and not yet seen in an heir.
  Counts awaited_{};
  std::optional<int64_t> waited_;
  bool any_io_known_ = false;
};

}  // namespace

std::shared_ptr<Collector> process_collector(const SharedFolder& proc, Members members) {
  return std::make_shared<ProcessCollector>(proc, std::move(members));
}

}  // namespace jobfit::host
