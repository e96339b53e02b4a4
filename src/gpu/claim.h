#pragma once

#include <set>

#include "gpu/reading.h"
#include "host/collectors.h"

// Which GPUs Slurm gave a job, by the environment of its tasks. The kernel cannot tell: Slurm
// denies devices, and neither version of cgroups lists denials. The job's owner can forge all of
// this.
namespace jobfit::gpu {

struct Claim {
  /// Places in the node's list of GRES. With ConstrainDevices, those in CUDA_VISIBLE_DEVICES count
  /// only the step's own GPUs, and so say nothing.
  std::set<int64_t> places;
  /// "GPU-..." or "MIG-...".
  std::set<std::string> uuids;
};

/// From the text of /proc/PID/environ. False if neither Slurm nor kubelet made that.
bool add_claim(std::string_view environment, Claim& claim);

/// How Slurm lists a node's GPUs: by PCI bus where it has their Links, as with AutoDetect=nvml,
/// and otherwise by device file.
enum class Order : uint8_t { kAuto, kPci, kMinor };

/// The UUIDs that a claim stands for. Where orders differ, those that `fits` are believed, and only
/// what they all agree on is held.
std::set<std::string> resolve(const Claim& claim, const std::vector<Reading>& cards, Order order,
                              const std::function<bool(const std::set<std::string>&)>& fits);

/// Reading an environment waits as long as the process's page faults do, so it needs a Runner.
class ClaimCollector : public host::Collector {
 public:
  explicit ClaimCollector(host::SharedFolder proc)
      : Collector("gpu_claims", false), proc_(std::move(proc)) {}

  /// Only while it is not busy. False if all these have been read.
  bool aim_at(const std::vector<int>& tasks);
  [[nodiscard]] const Claim& claim() const { return claim_; }

  Status read(host::Pass pass, host::Findings& found) override;

 private:
  host::SharedFolder proc_;
  std::vector<int> unread_;
  std::set<int> read_;
  Claim claim_;
};

}  // namespace jobfit::gpu
