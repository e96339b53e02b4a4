#pragma once

#include "agent/settings.h"
#include "gpu/health.h"
#include "gpu/ledger.h"
#include "gpu/monitor.h"
#include "host/sampler.h"

namespace jobfit::agent {

/// The node's GPUs: what each job uses of them, and their health.
class Gpus {
 public:
  /// Fails for a setting that cannot work.
  static Result<Gpus> open(const Settings& settings, std::shared_ptr<host::Machine> machine);

  void adopt(const host::JobCgroup& job);
  /// Looks at the environment of those that are new.
  void note_tasks(gpu::Owner job, const std::vector<int>& tasks);
  void forget(gpu::Owner job);
  std::vector<GpuUse> take(gpu::Owner job) { return ledger_.take(job, Deadline::clock::now()); }

  /// Takes in the readings. Returns the cards, if it is time to report on them.
  std::vector<Card> advance(Deadline now);
  [[nodiscard]] Deadline next_due() const;
  /// Whether the metrics have changed since the last call.
  bool take_news() { return std::exchange(has_news_, false); }

  [[nodiscard]] const std::vector<gpu::Reading>& readings() const { return monitor_.cards(); }
  [[nodiscard]] std::vector<Card> cards() const;

 private:
  Gpus(const Settings& settings, std::shared_ptr<host::Machine> machine);

  struct Job {
    std::shared_ptr<gpu::ClaimCollector> claims;
    /// Those that there were before any card was known.
    std::vector<int> waiting;
  };

  std::shared_ptr<host::Machine> machine_;
  std::shared_ptr<gpu::Containers> containers_ = std::make_shared<gpu::Containers>();
  gpu::Monitor monitor_;
  gpu::Ledger ledger_;
  gpu::Health health_;
  std::map<gpu::Owner, Job> jobs_;
  Deadline next_report_;
  bool has_news_ = false;
};

}  // namespace jobfit::agent
