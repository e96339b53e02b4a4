#pragma once

#include <memory>

#include "campaign/campaign.h"

namespace jobfit::campaign {

/// What has become of the open batches.
struct Sight {
  /// The ids of those that are in the queue, by their numbers.
  std::map<int64_t, std::string> ids;
  std::set<int64_t> held;
  std::set<Attempt> running;
  std::vector<Ended> ended;
  /// The user's jobs in the queue, of this campaign or not.
  int64_t queued = 0;
  /// How many of ours wait for each of Slurm's reasons.
  std::map<std::string, int64_t> reasons;
};

/// Where jobs run. It refers to the campaign.
class Backend {
 public:
  virtual ~Backend() = default;

  /// It changes nothing.
  virtual Result<Sight> look() = 0;
  /// Returns the batch's id. Its jobs cannot start before `release`. After an error it may be in
  /// the queue all the same, and the cause is kBusy if the same may work later.
  virtual Result<std::string> submit(const Batch& batch) = 0;
  virtual Status release(const Batch& batch) = 0;
  /// Does what the last look calls for, and then waits for up to that long.
  virtual Status tend(Millis longest) = 0;
  /// The user has stopped the campaign. True if that ends its jobs.
  virtual bool stop() = 0;
};

std::unique_ptr<Backend> slurm_backend(const Campaign& campaign, Seconds timeout);

/// The campaign's site must be a local_site().
std::unique_ptr<Backend> local_backend(const Campaign& campaign);

}  // namespace jobfit::campaign
