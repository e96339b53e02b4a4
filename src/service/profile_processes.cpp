#include "service/profile_processes.h"

#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "host/process.h"

namespace jobfit::service {
namespace {

/// The trace of CUDA comes some seconds late.
constexpr Seconds kRemembered(30);
/// Descriptors are limited, and the sampler needs its own.
constexpr size_t kMostKeptOpen = 128;
constexpr size_t kMostThreadsKnown = 1024;
constexpr size_t kMinorFaultsField = 7;
constexpr size_t kMajorFaultsField = 9;

MaybeRank rank_in(std::string_view environment) {
  for (size_t place = 0; place < kRankVariables.size(); ++place) {
    const auto number = parse_integer(variable_in(environment, kRankVariables[place]));
    if (number >= 0 && number <= kMaxCount) {
      return Rank{place, number.value_or(0)};
    }
  }
  return std::nullopt;
}

std::optional<int64_t> field(std::string_view text, size_t place) {
  const auto words = split_words(text);
  return place < words.size() ? host::parse_count(words[place]) : std::nullopt;
}

/// Counted from the end of the name, which may hold anything.
std::optional<int64_t> stat_field(std::string_view text, size_t place) {
  return field(text.substr(text.rfind(')') + 1), place);
}

void add_known(std::optional<int64_t> more, std::optional<int64_t>& sum) {
  sum = more ? sum.value_or(0) + *more : sum;
}

}  // namespace

std::string_view variable_in(std::string_view environment, std::string_view name) {
  while (!environment.empty()) {
    if (std::string_view entry = take_until(environment, '\0'); take_until(entry, '=') == name) {
      return entry;
    }
  }
  return {};
}

struct ProfiledProcesses::Use {
  std::array<std::optional<int64_t>, 4> rises;
  std::optional<int64_t> memory;
  std::string pressure_file;
};

std::optional<int64_t> ProfiledProcesses::anonymous_bytes(int pid, const Process& process) const {
  const auto text =
      process.pages ? process.pages->read() : proc_->read(host::file_of(pid, "statm"));
  const auto resident = text.ok() ? field(*text, 1) : std::nullopt;
  const auto of_files = text.ok() ? field(*text, 2) : std::nullopt;
  return resident && of_files
             ? std::optional(std::max<int64_t>(*resident - *of_files, 0) * getpagesize())
             : std::nullopt;
}

/// The kernel counts a shared page in each process, and telling which are shared takes a walk over
/// them all. A child cannot share more than its parent has.
void ProfiledProcesses::inherit(int pid, Process& process) const {
  const auto stat = host::read_stat(*proc_, pid);
  const auto parent =
      stat.ok() && stat->only_forked ? processes_.find(stat->parent) : processes_.end();
  if (parent != processes_.end() && rank_of(pid) == rank_of(parent->first)) {
    process.inherited = std::min(anonymous_bytes(pid, process).value_or(0),
                                 anonymous_bytes(parent->first, parent->second).value_or(0));
  }
}

std::optional<int64_t> ProfiledProcesses::memory_of(int pid) {
  const auto found = processes_.find(pid);
  const auto bytes = found == processes_.end() ? std::nullopt : anonymous_bytes(pid, found->second);
  if (!bytes) {
    return std::nullopt;
  }
  int64_t& inherited = found->second.inherited;
  inherited = std::min(inherited, *bytes);
  return *bytes - inherited;
}

int64_t ProfiledProcesses::touched_by(int pid, int thread) {
  const auto found = processes_.find(pid);
  const auto text = proc_->read(host::file_of(pid, fmt::format("task/{}/stat", thread)));
  const auto faults = text.ok() ? stat_field(*text, kMinorFaultsField) : std::nullopt;
  if (found == processes_.end() || !faults) {
    return 0;
  }
  auto& known = found->second.minor_faults;
  if (known.size() >= kMostThreadsKnown) {
    known.clear();
  }
  return std::max<int64_t>(*faults - std::exchange(known[thread], *faults), 0) * getpagesize();
}

std::pair<int64_t, int> ProfiledProcesses::seniority(int pid) const {
  const auto found = processes_.find(pid);
  return {found == processes_.end() ? INT64_MAX : found->second.started, pid};
}

std::optional<MaybeRank> ProfiledProcesses::rank_of(int pid) const {
  const std::scoped_lock lock(mutex_);
  const auto found = ranks_.find(pid);
  return found == ranks_.end() ? std::nullopt : std::optional<MaybeRank>(found->second.first);
}

/// A launcher's child has its own variables only once it has called exec, so a young one is looked
/// at often.
void ProfiledProcesses::identify(int pid, Process& process, Deadline now) {
  std::optional<MaybeRank> rank;
  if (now >= process.next_look) {
    process.next_look =
        now + std::min<Deadline::duration>((now - process.first_seen) / 8, Seconds(5));
    if (const auto text = proc_->read_list(host::file_of(pid, "environ"));
        text.ok() && !text->empty()) {
      rank = rank_in(*text);
    }
    const auto groups = proc_->read(host::file_of(pid, "cgroup"));
    const bool is_grouped = groups.ok() && groups->starts_with("0::/") && trim(*groups).size() > 4;
    process.pressure_file =
        is_grouped ? std::string(trim(*groups).substr(4)) + "/memory.pressure" : "";
  }
  const std::scoped_lock lock(mutex_);
  auto& [known, seen] = ranks_[pid];
  // A process that sets its title overwrites its variables.
  known = rank && (*rank || now == process.first_seen) ? *rank : known;
  seen = now;
}

void ProfiledProcesses::read(int pid, Process& process, Use& use) {
  std::array<std::optional<int64_t>, 4> counters;
  if (const auto text = proc_->read(host::file_of(pid, "stat")); text.ok()) {
    if (const auto stat = host::parse_process_stat(*text); stat.ok()) {
      process.started = stat->started;
      process.inherited = stat->only_forked ? process.inherited : 0;
      // Reaping a child adds all that it read and wrote, which was seen already.
      if (std::exchange(process.children_cpu, stat->children_cpu) != stat->children_cpu) {
        process.counters[2] = process.counters[3] = std::nullopt;
      }
      counters[0] = stat->cpu;
      counters[1] = stat_field(*text, kMajorFaultsField);
    }
  }
  if (const auto text = proc_->read(host::file_of(pid, "io")); text.ok()) {
    if (const auto io = host::parse_process_io(*text); io.ok()) {
      counters[2] = io->read_bytes;
      counters[3] = io->write_bytes;
    }
  }
  for (size_t place = 0; place < counters.size(); ++place) {
    if (counters[place] && process.counters[place]) {
      add_known(std::max<int64_t>(*counters[place] - *process.counters[place], 0),
                use.rises[place]);
    }
  }
  process.counters = counters;
  add_known(memory_of(pid), use.memory);
  use.pressure_file = process.pressure_file;
}

std::optional<int64_t> ProfiledProcesses::stalled(const std::string& pressure_file) const {
  const auto text = pressure_file.empty() || !cgroups_ ? proc_->read("pressure/memory")
                                                       : cgroups_->read(pressure_file);
  const auto total = text.ok() ? host::parse_pressure(*text) : text.error();
  return total.ok() ? std::optional(*total) : std::nullopt;
}

void ProfiledProcesses::meet(std::span<const int> pids) {
  const Deadline now = Deadline::clock::now();
  std::map<int, Process> earlier = std::exchange(processes_, {});
  for (const int pid : pids) {
    auto known = earlier.extract(pid);
    Process& process = processes_[pid] =
        known ? std::move(known.mapped()) : Process{.first_seen = now, .next_look = now};
    if (!known && processes_.size() <= kMostKeptOpen) {
      if (auto file = proc_->file(host::file_of(pid, "statm")); file.ok()) {
        process.pages = *std::move(file);
      }
    }
    identify(pid, process, now);
  }
  for (auto& [pid, process] : processes_) {
    if (process.first_seen == now) {
      inherit(pid, process);
    }
  }
  const std::scoped_lock lock(mutex_);
  std::erase_if(ranks_, [&](const auto& each) { return now - each.second.second > kRemembered; });
}

std::map<MaybeRank, Slice> ProfiledProcesses::update() {
  const Deadline now = Deadline::clock::now();
  const double seconds = std::chrono::duration<double>(now - std::exchange(updated_, now)).count();
  std::map<MaybeRank, Use> uses;
  for (auto& [pid, process] : processes_) {
    read(pid, process, uses[rank_of(pid).value_or(MaybeRank())]);
  }
  std::map<MaybeRank, Slice> slices;
  auto before = std::exchange(stalls_, {});
  for (const auto& [rank, use] : uses) {
    const std::string& file = use.pressure_file;
    const auto stall = stalls_.contains(file) ? stalls_[file] : stalls_[file] = stalled(file);
    const auto note = [&, slice = &slices[rank]](Gauge gauge, std::optional<int64_t> value,
                                                 double scale) {
      slice->note(gauge, amount(value.value_or(0)) * scale, value ? seconds : 0);
    };
    const auto& [ticks, major_faults, bytes_read, bytes_written] = use.rises;
    note(Gauge::kCpus, ticks, amount(host::from_ticks(1)) / seconds);
    note(Gauge::kMemory, use.memory, 1);
    note(Gauge::kReading, bytes_read, 1 / seconds);
    note(Gauge::kWriting, bytes_written, 1 / seconds);
    if (stall && before[file]) {
      // The whole node's stalls may be another job's, unless this one is paging too.
      note(Gauge::kMemoryStall,
           file.empty() && major_faults == 0 ? 0 : std::max<int64_t>(*stall - *before[file], 0),
           0.001 / seconds);
    }
  }
  return slices;
}

}  // namespace jobfit::service
