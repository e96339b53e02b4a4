#include "agent/gpus.h"

#include "agent/log.h"
#include "job/clock.h"
#include "job/container_id.h"

namespace jobfit::agent {
namespace {

constexpr Millis kReadingInterval{1000};
constexpr Millis kReportInterval{300'000};

}  // namespace

Gpus::Gpus(const Settings& settings, std::shared_ptr<host::Machine> machine)
    : machine_(std::move(machine)),
      monitor_({std::min(settings.interval, kReadingInterval), settings.gpu_timeout}),
      ledger_(gpu::owners_by_cgroup(machine_->proc, machine_->cgroups, containers_),
              settings.gpu_order) {}

Result<Gpus> Gpus::open(const Settings& settings, std::shared_ptr<host::Machine> machine) {
  Gpus gpus(settings, std::move(machine));
  TRY(gpus.monitor_.scrape(settings.dcgm_url, settings.interval));
  return gpus;
}

void Gpus::adopt(const host::JobCgroup& job) {
  ledger_.open(job.inode);
  jobs_[job.inode] = {std::make_shared<gpu::ClaimCollector>(machine_->proc)};
  if (is_container_id(job.job_id)) {
    (*containers_)[job.job_id] = job.inode;
  }
}

void Gpus::note_tasks(gpu::Owner job, const std::vector<int>& tasks) {
  auto& [claims, waiting] = jobs_.at(job);
  if (monitor_.cards().empty()) {
    waiting = tasks;
    return;
  }
  if (claims->busy) {
    return;
  }
  if (claims->aim_at(tasks)) {
    machine_->runner.run({claims}, host::Pass::kFull);
  }
  if (claims->busy) {
    ++machine_->health[claims->name].hangs;
  } else {
    ledger_.claim(job, claims->claim());
  }
}

void Gpus::forget(gpu::Owner job) {
  ledger_.close(job);
  jobs_.erase(job);
  std::erase_if(*containers_, [&](const auto& each) { return each.second == job; });
}

std::vector<Card> Gpus::advance(Deadline now) {
  const std::vector<gpu::Reading> readings = monitor_.tend(now);
  for (const std::string& trouble : monitor_.take_troubles()) {
    log("{}", trouble);
    has_news_ = true;
  }
  for (const auto& [name, faults] : monitor_.faults()) {
    machine_->health[name] = {faults.failures, faults.hangs};
  }
  if (readings.empty()) {
    return {};
  }
  has_news_ = true;
  for (auto& [key, job] : jobs_) {
    if (!job.waiting.empty()) {
      note_tasks(key, std::exchange(job.waiting, {}));
    }
  }
  const std::vector<gpu::Reading> none;
  ledger_.add(readings, monitor_.is_complete() ? monitor_.cards() : none, now);
  bool is_due = now >= next_report_ && monitor_.is_complete();
  next_report_ = is_due ? now + kReportInterval : next_report_;
  for (const gpu::Reading& reading : readings) {
    for (const GpuFlag& flag : health_.add(reading, wall_clock())) {
      log("{}: {}: {}", gpu::name_of(reading), flag.kind, flag.evidence);
      is_due = true;
    }
  }
  return is_due ? cards() : std::vector<Card>();
}

Deadline Gpus::next_due() const {
  return monitor_.next_due().value_or(Deadline::max());
}

std::vector<Card> Gpus::cards() const {
  return health_.cards(wall_clock());
}

}  // namespace jobfit::agent
