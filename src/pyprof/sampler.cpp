#include "pyprof/sampler.h"

#include <algorithm>
#include <set>

#include "pyprof/process.h"

namespace jobfit::pyprof {
namespace {

constexpr size_t kMostTroubles = 64;
/// A process that was no interpreter may yet load one. It is looked at in each of this many calls
/// of `follow` after its start or exec, and from then on once in as many.
constexpr int64_t kPatience = 8;
constexpr int kLooksToBeSure = 3;

struct Followed {
  std::optional<Process> process;
  /// It changes with an exec.
  std::string auxv;
  int64_t calls = 0;
  int troubled_looks = 0;
};

}  // namespace

struct Sampler::State {
  Shared shared;
  RuntimeFinder finder;
  std::map<int, Followed> followed;
  std::set<std::string> causes;
  std::vector<std::string> troubles;

  void report(const Trouble& trouble) {
    if (causes.size() < kMostTroubles && causes.insert(trouble.cause).second) {
      troubles.push_back(trouble.message);
    }
  }

  void look_at(int pid, Followed& one, bool alone) {
    if (one.process && one.process->is_same_program()) {
      one.process->doubt_threads();
      if (one.process->is_unmatched()) {
        report({"threads", fmt::format("process {} is not profiled: its threads cannot be found in "
                                       "/proc. Use Python 3.11 or later, or glibc or musl",
                                       pid)});
      }
      return;
    }
    const auto auxv = read_file(fmt::format("/proc/{}/auxv", pid), 1 << 16);
    if (one.process || (auxv.ok() && *auxv != one.auxv)) {
      one = {.auxv = auxv.ok() ? *auxv : ""};
    }
    if (++one.calls > kPatience && one.calls % kPatience != 0) {
      return;
    }
    Finding finding = finder.find(pid, alone);
    one.troubled_looks = finding.trouble ? std::min(one.troubled_looks + 1, kLooksToBeSure) : 0;
    if (finding.runtime) {
      one.process.emplace(pid, *std::move(finding.runtime));
    } else if (finding.trouble &&
               (!finding.trouble->may_pass || one.troubled_looks == kLooksToBeSure)) {
      report(*finding.trouble);
    }
  }
};

Sampler::Sampler() : state_(std::make_unique<State>()) {}
Sampler::Sampler(Sampler&&) noexcept = default;
Sampler::~Sampler() = default;

void Sampler::follow(std::span<const int> pids) {
  const std::set<int> listed(pids.begin(), pids.end());
  std::erase_if(state_->followed, [&](const auto& one) { return !listed.contains(one.first); });
  for (const int pid : listed) {
    state_->look_at(pid, state_->followed[pid], listed.size() == 1);
  }
}

void Sampler::sample(const std::function<void(const ThreadSample&)>& visit) {
  for (auto& [pid, one] : state_->followed) {
    if (one.process && !one.process->sample(state_->shared, visit)) {
      one = {};
    }
  }
}

const Frame& Sampler::frame(FrameId id) const {
  return state_->shared.frames[id];
}

std::vector<Interpreter> Sampler::interpreters() const {
  std::vector<Interpreter> all;
  for (const auto& [pid, one] : state_->followed) {
    if (one.process) {
      all.push_back({pid, one.process->version()});
    }
  }
  return all;
}

Counts Sampler::counts() const {
  return state_->shared.counts;
}

std::vector<std::string> Sampler::take_troubles() {
  return std::exchange(state_->troubles, {});
}

}  // namespace jobfit::pyprof
