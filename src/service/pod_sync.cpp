#include "service/pod_sync.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "service/json.h"
#include "service/pod_ledger.h"
#include "service/series.h"

namespace jobfit::service {
namespace {

/// Pods that wait in memory to be written. Beyond it, reading waits for the store.
constexpr size_t kMostWaiting = 2000;
constexpr size_t kMostPodWarnings = 10;
/// A join looks at every series that waits, which is too much for each small write.
constexpr Seconds kJoinPause(5);

std::set<std::string> watched_scopes(const KubeSettings& settings) {
  const auto& names = settings.namespaces;
  return names.empty() ? std::set<std::string>{""}
                       : std::set<std::string>(names.begin(), names.end());
}

Status keep_private(store::Store& store, PodsSynced& synced) {
  TRY_ASSIGN(const bool was_shared, store.database().make_private());
  if (was_shared) {
    synced.warnings.emplace_back(
        "others could read the store, which now holds commands, so it has been made private");
  }
  return {};
}

/// Empties `news` if it works.
Status record(store::Store& store, PodLedger& ledger, std::vector<kube::News>& news,
              PodsSynced& synced) {
  TRY(ledger.record(store, news, synced.written));
  for (const kube::News& item : news) {
    synced.pods += std::holds_alternative<kube::PodView>(item) ? 1 : 0;
    if (const auto* error = std::get_if<Error>(&item);
        error != nullptr && synced.warnings.size() < kMostPodWarnings) {
      synced.warnings.push_back(error->within("left out").message);
    }
  }
  news.clear();
  return {};
}

void join_waiting(store::Store& store, PodsSynced& synced) {
  if (const Status status = join_waiting_series(store); !status.ok()) {
    synced.warnings.push_back(
        status.error().within("some series have not joined their jobs").message);
  }
}

}  // namespace

Result<PodsSynced> sync_pods(store::Store& store, const KubeSettings& settings) {
  PodsSynced synced;
  TRY(keep_private(store, synced));
  PodLedger ledger(settings.cluster);
  std::vector<kube::News> news;
  const auto tell = [&](kube::News&& item) {
    // A listing's beginning must be noted before the server is asked.
    const bool is_mark = std::holds_alternative<kube::Listing>(item);
    news.push_back(std::move(item));
    return is_mark || news.size() >= kMostWaiting ? record(store, ledger, news, synced) : Status();
  };
  for (const std::string& scope : watched_scopes(settings)) {
    TRY(kube::Follower({settings.kubeconfig, settings.context}, scope, tell).list());
  }
  join_waiting(store, synced);
  return synced;
}

struct PodSync::State {
  PodLedger ledger;
  std::vector<kube::News> taken;
  bool is_private = false;
  /// Since series were last joined.
  bool has_written = false;
  Deadline next_join;

  std::atomic<bool> stop = false;
  std::mutex mutex;
  std::condition_variable room;
  std::vector<kube::News> waiting;
  /// By namespace.
  std::map<std::string, Status> health;
  std::vector<std::thread> threads;

  Status tell(kube::News&& item) {
    std::unique_lock lock(mutex);
    room.wait(lock, [&] { return stop || waiting.size() < kMostWaiting; });
    waiting.push_back(std::move(item));
    return stop ? fail("stopped") : Status();
  }
};

PodSync::PodSync(const KubeSettings& settings, Seconds patience)
    : state_(new State{.ledger = PodLedger(settings.cluster)}) {
  State& state = *state_;
  const kube::ApiOptions options{.kubeconfig = settings.kubeconfig,
                                 .context = settings.context,
                                 .patience = patience,
                                 .stop = &state.stop};
  for (const std::string& scope : watched_scopes(settings)) {
    state.threads.emplace_back([&state, options, scope] {
      kube::Follower(options, scope, std::bind_front(&State::tell, &state))
          .follow([&](const Status& status) {
            const std::scoped_lock lock(state.mutex);
            state.health[scope] = status;
          });
    });
  }
}

PodSync::~PodSync() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->stop = true;
  }
  state_->room.notify_all();
  for (std::thread& thread : state_->threads) {
    thread.join();
  }
}

Result<PodsSynced> PodSync::step(store::Store& store) {
  State& state = *state_;
  PodsSynced synced;
  TRY(state.is_private ? Status() : keep_private(store, synced));
  state.is_private = true;
  if (state.taken.empty()) {
    const std::scoped_lock lock(state.mutex);
    state.taken.swap(state.waiting);
    state.room.notify_all();
  }
  TRY(record(store, state.ledger, state.taken, synced));
  state.has_written = state.has_written || synced.written.added + synced.written.updated > 0;
  if (state.has_written && Deadline::clock::now() >= state.next_join) {
    join_waiting(store, synced);
    state.has_written = false;
    state.next_join = deadline_in(kJoinPause);
  }
  return synced;
}

Status PodSync::health() const {
  const std::scoped_lock lock(state_->mutex);
  for (const auto& [scope, status] : state_->health) {
    // It is not the store that is busy.
    if (!status.ok()) {
      return status.error().because(Cause::kOther);
    }
  }
  return {};
}

std::string to_json(const PodsSynced& synced, const KubeSettings& settings) {
  return compact({{"version", kJsonVersion},
                  {"cluster", settings.cluster},
                  {"pods", synced.pods},
                  {"added", synced.written.added},
                  {"updated", synced.written.updated},
                  {"unchanged", synced.written.unchanged},
                  {"new_model_version", figure(synced.model_version)},
                  {"warnings", synced.warnings}}) +
         '\n';
}

}  // namespace jobfit::service
