#pragma once

#include <map>
#include <set>

#include "kube/follower.h"
#include "store/store.h"

namespace jobfit::service {

/// Brings the attempts in the store into line with what is seen of pods.
class PodLedger {
 public:
  explicit PodLedger(std::string cluster) : cluster_(std::move(cluster)) {}

  /// Adds to `counts`. After a failure it may be given the same news again.
  Status record(store::Store& store, std::span<const kube::News> news, store::WriteCounts& counts);

 private:
  struct Entry {
    kube::Attempt attempt;
    /// Those that the store has.
    std::optional<store::StoredJob> stored;
    std::string stored_message;
    bool is_seen = false;
  };
  /// One pod's, by id.
  using Entries = std::map<std::string, Entry>;
  using Pods = std::map<std::pair<std::string, Time>, Entries>;

  Result<Entries> load(store::Store& store, const kube::PodView& view);
  void fold(const kube::PodView& view, Entries& entries) const;
  Status take(store::Store& store, const kube::Listing& listing, store::WriteCounts& counts);
  static Status write(store::Store& store, const Pods& pods, store::WriteCounts& counts);

  std::string cluster_;
  /// By the namespace that is being listed, the rows of active attempts that have not been in it.
  std::map<std::string, std::set<int64_t>> missing_;
};

}  // namespace jobfit::service
