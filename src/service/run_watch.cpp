#include "service/run_watch.h"

#include <algorithm>

namespace jobfit::service {
namespace {

constexpr Millis kTakeOver(200);
constexpr size_t kMostWatchTroubles = 10;
/// The program and libraries of a process that no poll saw, which would swamp a small peak.
constexpr int64_t kUnseenFiles = 4 * kMiB;

/// A tenth of the age while that is young, then 10 s, and up to a minute over the first week.
Millis interval_at(Millis age) {
  return std::clamp<Millis>(age / 10, Seconds(1),
                            std::clamp<Millis>(age / 8640, Seconds(10), Seconds(60)));
}

}  // namespace

Watch::Watch(host::Sampler sampler, Stream stream, std::optional<Scope> scope,
             std::vector<std::string>& troubles)
    : sampler_(std::move(sampler)),
      stream_(std::move(stream)),
      scope_(scope),
      troubles_(troubles) {}

bool Watch::check(const Status& status) {
  if (!status.ok() && troubles_.size() < kMostWatchTroubles &&
      std::ranges::count(troubles_, status.error().message) == 0) {
    troubles_.push_back(status.error().message);
  }
  return status.ok();
}

bool Watch::lead() {
  if (!scope_ || claim_) {
    return true;
  }
  const std::string name = spool_name(*scope_, stream_.id);
  claim_ = Claim::take(name);
  if (!claim_) {
    return scope_ != Scope::kJob;
  }
  auto spool = RunSpool::open(name);
  if (!spool.ok()) {
    check(spool.error().within("the series is not kept"));
    return true;
  }
  spool_ = *std::move(spool);
  const auto earlier = read_spooled(spool_->path());
  if (earlier.ok() && !earlier->chunks.empty()) {
    sampler_.resume(earlier->chunks.back());
  }
  return true;
}

void Watch::keep(Sample sample) {
  for (size_t place = 0; place < kMetrics; ++place) {
    most_.values[place] = std::max(most_.values[place], sample.values[place]);
  }
  for (std::string& trouble : sampler_.take_troubles()) {
    check(Error{std::move(trouble)});
  }
  sample.gpus = take_gpus ? take_gpus() : std::vector<GpuUse>();
  stream_.began = sampler_.stream().began;
  const Chunk chunk{stream_, {std::move(sample)}, sampler_.take_steps()};
  check(spool_ ? spool_->add(chunk).within("the series is not whole") : Status());
}

Millis Watch::tend() {
  if (!lead()) {
    return kTakeOver;
  }
  const Deadline now = Deadline::clock::now();
  if (now >= next_sample_) {
    next_sample_ = now + interval_at(std::chrono::floor<Millis>(now - began_));
    keep(sampler_.sample());
  } else {
    sampler_.poll();
  }
  return std::min(sampler_.poll_interval(), std::chrono::ceil<Millis>(next_sample_ - now));
}

void Watch::close(std::optional<Millis> cpu, std::optional<Bytes> largest_resident) {
  if (!lead()) {
    return;
  }
  Sample last = sampler_.sample();
  if (cpu) {
    last[Metric::kCpu] = std::max(last[Metric::kCpu].value_or(0), cpu->count());
  }
  if (largest_resident) {
    // It shows a burst between two polls. Mapped files are part of it, and are not need.
    const int64_t seen = std::max(most_[Metric::kMemory], last[Metric::kMemory]).value_or(0);
    const int64_t unmapped = largest_resident->count() - sampler_.most_mapped();
    if (seen == 0 || unmapped > seen + (seen > 2 * kUnseenFiles ? 0 : kUnseenFiles)) {
      last[Metric::kMemory] = unmapped;
    }
  }
  keep(std::move(last));
}

bool Watch::note(const LocalRun& run) {
  return lead() && spool_ && check(spool_->add(run).within("the series is not whole"));
}

void Watch::finish() {
  check(spool_ ? spool_->finish().within("the series is not whole") : Status());
  // Another task of the job may still be running, or about to take its own last sample.
  if (scope_ == Scope::kJob) {
    claim_.reset();
  }
}

}  // namespace jobfit::service
