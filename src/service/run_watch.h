#pragma once

#include "base/claim.h"
#include "base/process.h"
#include "host/sampler.h"
#include "service/run_spool.h"

namespace jobfit::service {

/// Takes one sampler's readings when they are due, and spools each at once. Nothing fails: what
/// goes wrong is added to `troubles`, once.
class Watch {
 public:
  /// With no scope it only keeps the totals.
  Watch(host::Sampler sampler, Stream stream, std::optional<Scope> scope,
        std::vector<std::string>& troubles);

  /// What gives each sample its GPUs, if anything does.
  std::function<std::vector<GpuUse>()> take_gpus;

  /// Does what is due, and returns how soon to call again. Of several who would write one stream,
  /// one does, and another takes over when it ends.
  Millis tend();
  /// The last sample, with the kernel's own CPU time, and peak size of the largest process.
  void close(std::optional<Millis> cpu = {}, std::optional<Bytes> largest_resident = {});
  /// False if it could not be written.
  bool note(const LocalRun& run);
  /// Marks the file as having all that this writer will give.
  void finish();

  /// The largest value of each metric so far, which for a counter is its total.
  [[nodiscard]] const Sample& most() const { return most_; }
  /// Empty if there is none.
  [[nodiscard]] std::string path() const { return spool_ ? spool_->path() : ""; }

 private:
  bool lead();
  void keep(Sample sample);
  bool check(const Status& status);

  host::Sampler sampler_;
  Stream stream_;
  std::optional<Scope> scope_;
  std::vector<std::string>& troubles_;
  std::optional<Claim> claim_;
  std::optional<RunSpool> spool_;
  Deadline began_ = Deadline::clock::now();
  Deadline next_sample_;
  Sample most_;
};

}  // namespace jobfit::service
