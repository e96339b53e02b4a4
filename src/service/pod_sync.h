#pragma once

#include <memory>

#include "service/settings.h"
#include "store/store.h"

namespace jobfit::service {

struct PodsSynced {
  /// Looks at batch pods: a watch gives one for each change.
  int64_t pods = 0;
  store::WriteCounts written;
  /// Of a model that was fitted and taken into use.
  std::optional<int64_t> model_version;
  std::vector<std::string> warnings;
};

/// Brings the store up to date with the pods that are there now.
Result<PodsSynced> sync_pods(store::Store& store, const KubeSettings& settings);

/// Watches pods, on a thread for each namespace, for as long as it lives.
class PodSync {
 public:
  /// `patience` is for an answer, and for any sign of life from a watch.
  explicit PodSync(const KubeSettings& settings, Seconds patience = Seconds(75));
  ~PodSync();

  /// Writes what has come since the last step, without waiting for more. What a failed step could
  /// not write is kept for the next.
  Result<PodsSynced> step(store::Store& store);
  /// Why a watch is not working, if one is not. It goes on trying.
  [[nodiscard]] Status health() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// On one line, so that `sync --follow` prints a document a line.
std::string to_json(const PodsSynced& synced, const KubeSettings& settings);

}  // namespace jobfit::service
