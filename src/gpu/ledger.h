#pragma once

#include "base/process.h"
#include "gpu/claim.h"

namespace jobfit::gpu {

/// A job, by its cgroup's inode, or whatever else is measured.
using Owner = uint64_t;
/// Of a process that is in no job.
constexpr Owner kOutsider = 0;
/// Nullopt if the process has gone, or cannot be seen.
using OwnerOf = std::function<std::optional<Owner>(int pid)>;

/// By the ids of pods' containers.
using Containers = std::map<std::string, Owner, std::less<>>;
/// A Slurm job within a container comes before the container.
OwnerOf owners_by_cgroup(
    host::SharedFolder proc, host::SharedFolder cgroups,
    std::shared_ptr<const Containers> containers = std::make_shared<Containers>());
/// `top` is the owner of its descendants.
OwnerOf owners_by_descent(host::SharedFolder proc, int top);

/// Charges readings to owners. docs/reference/gpus.md has the rules.
class Ledger {
 public:
  explicit Ledger(OwnerOf owner_of, Order order = Order::kAuto)
      : owner_of_(std::move(owner_of)), order_(order) {}

  /// Only those that have been opened are charged.
  void open(Owner owner) { accounts_[owner]; }
  void claim(Owner owner, Claim claim) { accounts_[owner].claim = std::move(claim); }
  void close(Owner owner) { accounts_.erase(owner); }

  /// `cards` is the whole node, or empty while that is not known.
  void add(const std::vector<Reading>& readings, const std::vector<Reading>& cards, Deadline now);
  /// Each GPU that the owner holds, since the last call.
  std::vector<GpuUse> take(Owner owner, Deadline now);

 private:
  /// One owner's use of one device.
  struct Tally {
    GpuUse latest;
    Deadline latest_at;
    /// It has had a process there.
    bool proven = false;
    /// By GpuMetric, since the last `take`. A weight of 0 means unknown.
    std::array<double, kGpuMetrics> sums{};
    std::array<double, kGpuMetrics> weights{};

    void add(const GpuUse& use, Millis span, Deadline now);
  };
  struct Account {
    Claim claim;
    std::set<std::string> claimed;
    std::map<std::string, Tally> tallies;
  };
  using Owners = std::map<int, std::optional<Owner>>;

  void identify(const Device& device);
  [[nodiscard]] bool is_taken(const std::string& uuid, Owner owner) const;
  void resolve_claim(Owner owner, Account& account, const std::vector<Reading>& cards) const;
  [[nodiscard]] GpuUse share_of(const Device& device, Owner owner, size_t holders) const;
  void charge(const Device& device, Millis span, Deadline now);

  OwnerOf owner_of_;
  Order order_;
  std::map<Owner, Account> accounts_;
  /// By device, of the processes that were last seen on it.
  std::map<std::string, Owners> owners_;
};

}  // namespace jobfit::gpu
