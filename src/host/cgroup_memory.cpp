#include <algorithm>

#include "host/collectors.h"
#include "host/parse.h"

namespace jobfit::host {
namespace {

/// The kernel brings memory.stat up to date lazily, and at the latest every two seconds.
constexpr Seconds kLongestLag{3};

class MemoryCollector : public Collector {
 public:
  explicit MemoryCollector(JobFolder job) : Collector("memory", true), job_(std::move(job)) {}

  Status read(Pass pass, Findings& found) override {
    TRY_ASSIGN(const int64_t charged,
               job_.count_often(job_.unified() ? "memory.current" : "memory.usage_in_bytes"));
    const auto now = std::chrono::steady_clock::now();
    const bool moved = std::abs(charged - charged_) > need_ / 200;
    moved_at_ = moved ? now : moved_at_;
    // The charge is one counter, where memory.stat is a sum over every CPU and cgroup below.
    if (pass == Pass::kPoll && !moved && !lagging_ && !is_full(charged)) {
      return {};
    }
    TRY_ASSIGN(const std::string text, job_.read_often("memory.stat"));
    TRY_ASSIGN(MemoryUse use, parse_memory_stat(text));
    lagging_ = now < moved_at_ + kLongestLag && falls_short(use, text, charged);
    if (lagging_) {
      TRY(add_up_leaves(use, found));
    }
    charged_ = moved ? charged : charged_;
    // Pages that are being freed leave memory.stat before they leave the charge.
    found.spare = std::max(charged - std::max(use.need, need_), use.cache);
    need_ = use.need;
    found.sample[Metric::kMemory] =
        use.need + (job_.unified() ? optional("memory.swap.current").value_or(0) : 0);
    found.sample[Metric::kCache] = use.cache;
    const bool new_high = use.need > highest_ + highest_ / 100;
    highest_ = new_high ? use.need : highest_;
    if (pass == Pass::kFull) {
      limit_ = job_.unified() ? optional("memory.max") : use.limit;
      found.sample[Metric::kKernelPeak] =
          optional(job_.unified() ? "memory.peak" : "memory.max_usage_in_bytes");
    }
    return pass == Pass::kFull || new_high ? read_steps(found) : Status();
  }

 private:
  /// At the limit, need takes the place of cache and the charge stands still.
  [[nodiscard]] bool is_full(int64_t charged) const {
    return limit_ && charged > *limit_ - *limit_ / 20;
  }

  /// Whether memory.stat fails to account for the charge, which is always up to date.
  bool falls_short(const MemoryUse& use, std::string_view text, int64_t charged) {
    const int64_t missing = charged - use.need - use.cache - std::max(charged / 100, 2 * kMiB);
    return missing > 0 && missing > (job_.unified() ? keyed(text, "slab_reclaimable")
                                                    : optional("memory.kmem.usage_in_bytes"))
                                        .value_or(0);
  }

  /// The cgroups that hold the processes are up to date when those above them are not.
  Status add_up_leaves(MemoryUse& use, Findings& found) {
    TRY_ASSIGN(const Folder* folder, job_.get());
    TRY_ASSIGN(const auto cgroups, cgroups_within(*folder));
    MemoryUse sum;
    for (const std::string& cgroup : cgroups) {
      const auto facts = folder->facts(cgroup);
      if (step_of(cgroup).empty() || !facts.ok() || facts->has_folders) {
        continue;
      }
      if (const auto text = folder->read(cgroup + "/memory.stat"); text.ok()) {
        TRY_ASSIGN(const MemoryUse leaf, parse_memory_stat(*text));
        sum = {sum.need + leaf.need, sum.cache + leaf.cache};
        auto& of_step = found.steps[std::string(step_of(cgroup))].peak_memory;
        of_step = Bytes(of_step.value_or(Bytes()).count() + leaf.need);
      }
    }
    use.need = std::max(use.need, sum.need);
    use.cache = std::max(use.cache, sum.cache);
    return {};
  }

  /// For a file that some kernels lack, or that may hold "max".
  std::optional<int64_t> optional(const std::string& file) {
    const auto text = job_.read_often(file);
    return text.ok() ? parse_count(*text) : std::nullopt;
  }

  Status read_steps(Findings& found) {
    TRY_ASSIGN(const Folder* folder, job_.get());
    TRY_ASSIGN(const auto steps, job_.steps());
    // A step that has ended may have left shared memory behind.
    had_several_steps_ = had_several_steps_ || steps.size() > 1;
    for (const std::string& step : steps) {
      auto& peak = found.steps[std::string(step_of(step))].peak_memory;
      if (!had_several_steps_) {
        peak = Bytes(*found.sample[Metric::kMemory]);
      } else if (const auto text = folder->read(step + "/memory.stat"); text.ok()) {
        TRY_ASSIGN(const MemoryUse use, parse_memory_stat(*text));
        peak = std::max(peak.value_or(Bytes()), Bytes(use.need));
      }
    }
    return {};
  }

  JobFolder job_;
  /// The charge when it last moved.
  int64_t charged_ = -1;
  std::chrono::steady_clock::time_point moved_at_;
  bool lagging_ = false;
  int64_t need_ = 0;
  int64_t highest_ = 0;
  std::optional<int64_t> limit_;
  bool had_several_steps_ = false;
};

class OomCollector : public Collector {
 public:
  explicit OomCollector(JobFolder job) : Collector("oom", false), job_(std::move(job)) {}

  Status read(Pass /*pass*/, Findings& found) override {
    TRY_ASSIGN(const Folder* folder, job_.get());
    return job_.unified() ? read_totals(*folder, found) : add_up(*folder, found);
  }

 private:
  Status read_totals(const Folder& folder, Findings& found) {
    TRY_ASSIGN(const std::string text, job_.read_often("memory.events"));
    const auto kills = found.sample[Metric::kOomKills] = keyed(text, "oom_kill");
    TRY_ASSIGN(const auto steps, job_.steps());
    for (const std::string& step : steps) {
      auto& of_step = found.steps[std::string(step_of(step))].oom_kills;
      if (kills == 0) {
        of_step = 0;
      } else if (const auto events = folder.read(step + "/memory.events"); events.ok()) {
        of_step = keyed(*events, "oom_kill");
      }
    }
    return {};
  }

  /// Version 1 counts a kill only in the victim's own cgroup, which goes when its step ends.
  Status add_up(const Folder& folder, Findings& found) {
    TRY_ASSIGN(const auto cgroups, cgroups_within(folder));
    bool counted = false;
    for (const std::string& cgroup : cgroups) {
      const auto text = folder.read(cgroup + "/memory.oom_control");
      if (!text.ok() && !is_gone(text.error())) {
        return text.error();
      }
      // Kernels before 4.13 do not count.
      const auto kills = text.ok() ? keyed(*text, "oom_kill") : std::nullopt;
      counted = counted || kills;
      if (kills > 0) {
        kills_[cgroup] = *kills;
      }
      if (kills && !step_of(cgroup).empty()) {
        found.steps[std::string(step_of(cgroup))].oom_kills = 0;
      }
    }
    int64_t total = 0;
    for (const auto& [cgroup, kills] : kills_) {
      total += kills;
      if (const auto step = found.steps.find(step_of(cgroup)); step != found.steps.end()) {
        *step->second.oom_kills += kills;
      }
    }
    found.sample[Metric::kOomKills] = counted ? std::optional(total) : std::nullopt;
    return {};
  }

  JobFolder job_;
  std::map<std::string, int64_t> kills_;
};

}  // namespace

std::shared_ptr<Collector> memory_collector(const SharedFolder& cgroups, const JobCgroup& job) {
  return std::make_shared<MemoryCollector>(JobFolder(cgroups, job, "memory"));
}

std::shared_ptr<Collector> oom_collector(const SharedFolder& cgroups, const JobCgroup& job) {
  return std::make_shared<OomCollector>(JobFolder(cgroups, job, "memory"));
}

}  // namespace jobfit::host
