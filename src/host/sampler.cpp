#include "host/sampler.h"

#include <unistd.h>

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "job/clock.h"
#include "job/container_id.h"

namespace jobfit::host {
namespace {

constexpr size_t kProgramsKept = 3;
/// More are kept only if each used a twentieth of a CPU, as the stages of a long pipe do.
constexpr size_t kBusyProgramsKept = 8;
constexpr size_t kMostProgramsPending = 256;
constexpr Millis kFastestPoll{25};
constexpr Millis kSlowestPoll{1000};
/// The two clocks differ by more only if the machine's has been set.
constexpr Millis kLeastStep{2000};
/// Stands for an absence whose length the clock cannot tell, and is long enough to show as a gap.
constexpr Millis kUnknownAbsence{60'000};

Millis steady_time() {
  return std::chrono::floor<Millis>(std::chrono::steady_clock::now().time_since_epoch());
}

bool is_counter(Metric metric) {
  return metric != Metric::kMemory && metric != Metric::kCache && metric != Metric::kThreads &&
         metric != Metric::kKernelPeak && metric != Metric::kBlocked;
}

bool is_io(Metric metric) {
  return metric >= Metric::kReadBytes && metric <= Metric::kWriteOps;
}

bool is_of_node(Metric metric) {
  return metric >= Metric::kNodeCpuPressure && metric <= Metric::kNodeIoPressure;
}

void keep_busiest(std::vector<ProgramUse>& programs, size_t most) {
  std::ranges::sort(programs, [](const ProgramUse& a, const ProgramUse& b) {
    return std::tie(b.cpu, b.memory, a.name) < std::tie(a.cpu, a.memory, b.name);
  });
  programs.resize(std::min(programs.size(), most));
}

}  // namespace

Result<std::shared_ptr<Machine>> Machine::open(const Roots& roots, Millis patience) {
  auto machine = std::make_shared<Machine>(patience);
  TRY_ASSIGN(Folder processes, Folder::open(roots.proc));
  machine->proc = std::make_shared<Folder>(std::move(processes));
  if (auto mounted = Folder::open(roots.cgroups); mounted.ok()) {
    machine->cgroups = std::make_shared<Folder>(*std::move(mounted));
  }
  machine->node = node_collector(machine->proc);
  return machine;
}

Sampler::Sampler(std::shared_ptr<Machine> machine)
    : machine_(std::move(machine)), origin_(wall_clock() - steady_time()) {}

/// A stream keeps the clock that it began with, so that a step of the machine's bends no rate.
Instant Sampler::stream_time() const {
  const Instant wall = wall_clock();
  const Instant kept = origin_ + steady_time();
  return std::chrono::abs(wall - kept) < kLeastStep ? wall : kept;
}

Sampler Sampler::of_descendants(const std::shared_ptr<Machine>& machine, int reaper) {
  Sampler sampler(machine);
  const SharedFolder& proc = machine->proc;
  sampler.collectors_ = {process_memory_collector(proc, descendants_of(proc, reaper)),
                         process_collector(proc, descendants_of(proc, reaper)), machine->node};
  sampler.stream_.began = wall_clock();
  return sampler;
}

Result<Sampler> Sampler::of_descendants(const Roots& roots) {
  TRY_ASSIGN(const auto machine, Machine::open(roots));
  return of_descendants(machine, getpid());
}

Sampler Sampler::of_job(const std::shared_ptr<Machine>& machine, const JobCgroup& job) {
  Sampler sampler(machine);
  const SharedFolder& cgroups = machine->cgroups;
  const SharedFolder& proc = machine->proc;
  Collectors& all = sampler.collectors_;
  // First those that a job's end takes away.
  all = {cpu_collector(cgroups, job), memory_collector(cgroups, job), oom_collector(cgroups, job)};
  if (job.place.unified()) {
    all.push_back(io_collector(cgroups, job));
    all.push_back(pressure_collector(cgroups, job));
  }
  if (!cgroups->facts(job.place.under("memory") + "/memory.stat").ok()) {
    all.push_back(process_memory_collector(proc, members_of_job(cgroups, job)));
  }
  all.push_back(process_collector(proc, members_of_job(cgroups, job)));
  all.push_back(identity_collector(proc, members_of_job(cgroups, job), job));
  all.push_back(machine->node);

  const auto boot = proc->read("sys/kernel/random/boot_id");
  const Hash id = Hash()
                      .with(boot.ok() ? *boot : "")
                      .with(job.place.path)
                      .with(static_cast<int64_t>(job.inode));
  const auto facts = cgroups->facts(job.place.full());
  sampler.stream_ = {.id = static_cast<int64_t>(id.value() >> 1),
                     .node = clean_text(job.node),
                     .job_id = job.job_id,
                     .uid = job.uid,
                     .began = facts.ok() ? std::min(facts->changed, wall_clock()) : wall_clock()};
  return sampler;
}

Result<Sampler> Sampler::of_own_job(const Roots& roots) {
  TRY_ASSIGN(const auto machine, Machine::open(roots));
  TRY_ASSIGN(const std::string membership, machine->proc->read("self/cgroup"));
  const auto job =
      machine->cgroups ? find_job_of_process(*machine->cgroups, membership) : std::nullopt;
  if (!job) {
    return fail("this process is in no Slurm job's cgroup").because(Cause::kNotFound);
  }
  return of_job(machine, *job);
}

void Sampler::resume(const Chunk& earlier) {
  stream_.job_id = earlier.stream.job_id;
  stream_.uid = earlier.stream.uid;
  stream_.began = earlier.stream.began;
  began_is_known_ = true;
  if (!earlier.samples.empty()) {
    floor_ = earlier.samples.back();
  }
  if (const Millis ahead = floor_.at - stream_time(); ahead > Millis(0)) {
    origin_ += ahead + kUnknownAbsence;
  }
  for (const StepUse& step : earlier.steps) {
    steps_[step.name] = step;
  }
}

Millis Sampler::poll() {
  read(std::array{this}, Pass::kPoll);
  return poll_interval_;
}

Sample Sampler::sample() {
  read(std::array{this}, Pass::kFull);
  pending_.at = stream_time();
  return *take();
}

void Sampler::read(std::span<Sampler* const> samplers, Pass pass) {
  if (samplers.empty()) {
    return;
  }
  Collectors due;
  for (const Sampler* sampler : samplers) {
    std::ranges::copy_if(sampler->collectors_, std::back_inserter(due),
                         [&](const auto& each) { return pass == Pass::kFull || each->polled; });
  }
  samplers.front()->machine_->runner.run(due, pass);
  for (Sampler* sampler : samplers) {
    sampler->absorb(pass);
  }
}

/// False if it hangs, and so has no findings.
bool Sampler::check(const Collector& collector) {
  const bool hangs = collector.busy;
  const bool fails = !hangs && !collector.outcome.ok() && !is_gone(collector.outcome.error());
  if (!hangs && !fails) {
    std::erase(in_trouble_, collector.name);
    return true;
  }
  Machine::Health& health = machine_->health[collector.name];
  ++(hangs ? health.hangs : health.failures);
  if (std::ranges::count(in_trouble_, collector.name) == 0) {
    in_trouble_.push_back(collector.name);
    troubles_.push_back(
        fmt::format("the {} collector {}", collector.name,
                    hangs ? "hangs" : "fails: " + collector.outcome.error().message));
  }
  return !hangs;
}

void Sampler::absorb(Pass pass) {
  Sample now;
  std::optional<int64_t> cached;
  bool is_there = false;
  std::chrono::nanoseconds poll_cost{0};
  for (const auto& collector : collectors_) {
    if ((pass == Pass::kPoll && !collector->polled) || !check(*collector)) {
      continue;
    }
    const auto took = std::exchange(collector->took, {});
    machine_->health[collector->name].spent += took;
    poll_cost += collector->polled ? took : took.zero();
    const Findings& found = collector->findings;
    for (size_t i = 0; i < kMetrics; ++i) {
      // Block devices see nothing of network file systems, and calls nothing of mapped files.
      if (!now.values[i] || is_io(static_cast<Metric>(i))) {
        now.values[i] = std::max(now.values[i], found.sample.values[i]);
      }
      is_there = is_there || (found.sample.values[i] && collector != machine_->node);
    }
    cached = std::max(cached, found.cached);
    absorb_details(found);
  }
  pace(now[Metric::kMemory], poll_cost);
  if (!is_there) {
    return;
  }
  pending_.at = stream_time();
  for (size_t i = 0; i < kMetrics; ++i) {
    if (now.values[i]) {
      absorb_value(static_cast<Metric>(i), *now.values[i]);
    }
  }
  // A container's last process has no heir in the cgroup to tell what it fetched. Files that it
  // made and removed since the last reading then count as need, which errs on the safe side.
  if (!cached && is_container_id(stream_.job_id) && now[Metric::kThreads].value_or(0) == 0) {
    cached = cached_;
  }
  if (pass == Pass::kFull) {
    infer_burst(now, cached);
  }
}

void Sampler::absorb_value(Metric metric, int64_t value) {
  if (is_counter(metric)) {
    if (!offsets_[metric]) {
      // After a restart, /proc no longer has what departed processes did.
      const int64_t missing = floor_[metric].value_or(0) - value;
      offsets_[metric] = is_of_node(metric) ? missing : std::max<int64_t>(missing, 0);
    }
    floor_[metric] = std::max(floor_[metric].value_or(0), value + *offsets_[metric]);
    pending_[metric] = floor_[metric];
  } else if (metric == Metric::kMemory) {
    pending_[metric] = std::max(pending_[metric].value_or(0), value);
  } else {
    pending_[metric] = value;
  }
}

void Sampler::absorb_details(const Findings& found) {
  for (const ProgramUse& use : found.sample.programs) {
    const auto sum = std::ranges::find(pending_.programs, use.name, &ProgramUse::name);
    if (sum == pending_.programs.end()) {
      pending_.programs.push_back(use);
    } else {
      *sum = {use.name, sum->cpu + use.cpu, std::max(sum->memory, use.memory)};
    }
  }
  if (pending_.programs.size() > kMostProgramsPending) {
    keep_busiest(pending_.programs, kMostProgramsPending);
  }
  for (const auto& [name, use] : found.steps) {
    StepUse& step = steps_[name];
    step = {clean_text(name), std::max(step.cpu, use.cpu),
            std::max(step.peak_memory, use.peak_memory), std::max(step.oom_kills, use.oom_kills)};
    if (std::ranges::count(steps_seen_, name) == 0) {
      steps_seen_.push_back(name);
    }
  }
  spare_ = found.spare.value_or(spare_);
  most_spare_ = std::max(most_spare_, spare_);
  most_mapped_ = std::max(most_mapped_, found.mapped);
  if (found.tasks) {
    tasks_ = *found.tasks;
  }
  if (found.job_id) {
    stream_.job_id = *found.job_id;
  }
  if (found.uid) {
    stream_.uid = found.uid;
  }
  // A cgroup's times are only those of when the kernel last made an inode for it.
  if (found.age && !std::exchange(began_is_known_, true)) {
    stream_.began = std::min(stream_.began, stream_time() - *found.age);
  }
}

/// A burst between two polls leaves its mark on the kernel's peak. That includes cache, but cache
/// that came and went unseen was fetched or dirtied, so what is left after that is need.
void Sampler::infer_burst(const Sample& now, std::optional<int64_t> cached) {
  const auto& before = last_full_[Metric::kKernelPeak];
  if (cached && before && now[Metric::kKernelPeak] > before) {
    const int64_t burst =
        *now[Metric::kKernelPeak] - most_spare_ - std::max<int64_t>(*cached - cached_, 0);
    if (pending_[Metric::kMemory] && burst > *pending_[Metric::kMemory]) {
      pending_[Metric::kMemory] = burst;
    }
  }
  cached_ = cached.value_or(cached_);
  last_full_ = now;
  most_spare_ = spare_;
}

void Sampler::pace(std::optional<int64_t> need, std::chrono::nanoseconds cost) {
  const bool rising = need > highest_need_ + highest_need_ / 100;
  highest_need_ = rising ? *need : highest_need_;
  // Without a kernel's peak to fall back on, polls are all that there is.
  const Millis slowest = last_full_[Metric::kKernelPeak] ? kSlowestPoll : kSlowestPoll / 5;
  const Millis affordable = std::min(std::chrono::ceil<Millis>(cost * 5), kSlowestPoll);
  poll_interval_ =
      std::max(std::clamp(rising ? kFastestPoll : poll_interval_ * 5 / 4, kFastestPoll, slowest),
               affordable);
}

std::optional<Sample> Sampler::take() {
  if (pending_.at == Instant()) {
    return std::nullopt;
  }
  Sample taken = std::exchange(pending_, {});
  const Millis busy = std::max(taken.at - floor_.at, Millis(1000)) / 20;
  const size_t count =
      std::ranges::count_if(taken.programs, [&](auto& use) { return use.cpu > busy; });
  floor_.at = taken.at = std::max(taken.at, floor_.at + Millis(1));
  keep_busiest(taken.programs, std::clamp(count, kProgramsKept, kBusyProgramsKept));
  return taken;
}

std::vector<StepUse> Sampler::take_steps() {
  std::erase_if(steps_,
                [&](const auto& step) { return std::ranges::count(steps_seen_, step.first) == 0; });
  steps_seen_.clear();
  std::vector<StepUse> steps;
  steps.reserve(steps_.size());
  for (const auto& [name, step] : steps_) {
    steps.push_back(step);
  }
  return steps;
}

}  // namespace jobfit::host
