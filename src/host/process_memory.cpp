#include <algorithm>

#include "host/collectors.h"
#include "host/process.h"

namespace jobfit::host {
namespace {

using Clock = std::chrono::steady_clock;

/// From /proc/PID/status, which costs the same whatever the process's size.
struct Footprint {
  int parent = 0;
  int64_t address_space = 0;
  /// Anonymous, shared and swapped, whether or not another process has the same pages.
  int64_t pages = 0;
  int64_t page_tables = 0;
  int64_t files = 0;
  /// The most that has been resident, mapped files included.
  int64_t high_water = 0;
};
using Footprints = std::map<int, Footprint>;

class ProcessMemoryCollector : public Collector {
 public:
  ProcessMemoryCollector(SharedFolder proc, Members members)
      : Collector("process_memory", true), proc_(std::move(proc)), members_(std::move(members)) {}

  Status read(Pass /*pass*/, Findings& found) override {
    TRY_ASSIGN(Footprints now, read_all());
    int64_t sum = 0;
    int64_t largest = 0;
    int64_t tables = 0;
    int64_t burst = 0;
    for (const auto& [pid, footprint] : now) {
      sum += footprint.pages;
      largest = std::max(largest, footprint.pages);
      tables += footprint.page_tables;
      found.mapped = std::max(found.mapped, footprint.files);
      const auto before = known_.find(pid);
      if (before != known_.end() && footprint.high_water > before->second.high_water) {
        burst =
            std::max(burst, footprint.high_water - std::max(footprint.files, before->second.files));
      }
    }
    // The truth lies between the largest and the sum, which are often close enough.
    const int64_t pages = sum - largest <= sum / 100 ? sum : sum - counted_twice(now, sum);
    found.sample[Metric::kMemory] = std::max({pages, largest, burst}) + tables;
    known_ = std::move(now);
    return {};
  }

 private:
  /// Nullopt for one that has gone or is a zombie.
  [[nodiscard]] std::optional<Footprint> read_footprint(int pid) const {
    const auto text = proc_->read(file_of(pid, "status"));
    if (!text.ok() || !keyed(*text, "RssAnon")) {
      return std::nullopt;
    }
    const auto part = [&](std::string_view key) { return keyed(*text, key).value_or(0); };
    return Footprint{.parent = static_cast<int>(part("PPid")),
                     .address_space = part("VmSize"),
                     .pages = part("RssAnon") + part("RssShmem") + part("VmSwap"),
                     .page_tables = part("VmPTE"),
                     .files = part("RssFile"),
                     .high_water = part("VmHWM")};
  }

  Result<Footprints> read_all() const {
    TRY_ASSIGN(const std::vector<int> pids, members_.list());
    Footprints all;
    for (const int pid : pids) {
      if (const auto footprint = read_footprint(pid)) {
        all.emplace(pid, *footprint);
      }
    }
    // Between vfork and exec, a child shows its parent's very memory, even as its fair share. A
    // child of fork differs: it starts without its parent's mapped files.
    std::erase_if(all, [&](const auto& entry) {
      const auto& [pid, child] = entry;
      const auto parent = all.find(child.parent);
      if (parent == all.end() || parent->second.address_space != child.address_space ||
          parent->second.files != child.files || parent->second.page_tables != child.page_tables) {
        return false;
      }
      const auto stat = read_stat(*proc_, pid);
      return !stat.ok() || stat->only_forked;
    });
    return all;
  }

  /// A process's pages, each divided by the number of processes that have it.
  [[nodiscard]] int64_t fair_share(int pid, const Footprint& footprint) const {
    const auto text = proc_->read(file_of(pid, "smaps_rollup"));
    if (!text.ok()) {
      return footprint.pages;
    }
    const auto part = [&](std::string_view key) { return keyed(*text, key).value_or(0); };
    // Before Linux 5.3 there is one figure, with mapped files in it.
    const int64_t resident =
        keyed(*text, "Pss_Anon") ? part("Pss_Anon") + part("Pss_Shmem") : part("Pss");
    return std::min(resident + part("SwapPss"), footprint.pages);
  }

  /// Finding it walks every page table, so that is given a tenth of the time at most. In between,
  /// the last answer holds for as long as the processes are the same; else all is taken as shared.
  int64_t counted_twice(const Footprints& now, int64_t sum) {
    const auto began = Clock::now();
    if (began < next_walk_) {
      const auto pid = [](const auto& entry) { return entry.first; };
      if (!std::ranges::equal(now, walked_, {}, pid, pid)) {
        return sum;
      }
      // Shared memory that a further process has touched since is no more memory.
      const int64_t growth = sum - walked_sum_;
      return twice_ > sum / 100 ? twice_ + std::max<int64_t>(growth, 0) : twice_;
    }
    int64_t shares = 0;
    for (const auto& [pid, footprint] : now) {
      shares += fair_share(pid, footprint);
    }
    next_walk_ = began + (Clock::now() - began) * 10;
    // If one let go of pages in mid-walk, those read later had a larger share of the same pages.
    const bool steady = std::ranges::all_of(now, [&](const auto& entry) {
      const auto after = read_footprint(entry.first);
      return entry.second.pages - (after ? after->pages : 0) <= shares / 100;
    });
    walked_ = steady ? now : Footprints();
    walked_sum_ = sum;
    twice_ = steady ? sum - shares : sum;
    return twice_;
  }

  SharedFolder proc_;
  Members members_;
  Footprints known_;
  Footprints walked_;
  int64_t walked_sum_ = 0;
  int64_t twice_ = 0;
  Clock::time_point next_walk_;
};

}  // namespace

std::shared_ptr<Collector> process_memory_collector(const SharedFolder& proc, Members members) {
  return std::make_shared<ProcessMemoryCollector>(proc, std::move(members));
}

}  // namespace jobfit::host
