#include "service/pod_ledger.h"

#include <algorithm>

#include "job/merge.h"
#include "store/texts.h"

namespace jobfit::service {
namespace {

void vanish(Job& job) {
  job.state = State::kUnknown;
  job.reason = kube::kVanished;
}

/// Later looks know less: a pod's deletion stamp moves, and kubelet forgets its containers. Only
/// a plain exit may yet turn out to have been an eviction or a deadline.
bool verdict_stands(const Job& earlier, const Job& later) {
  if (is_active(earlier.state) || earlier.state == State::kUnknown) {
    return false;
  }
  const bool plain = earlier.state == State::kFailed || earlier.state == State::kCompleted;
  return !plain || !later.end || !later.start || later.state == State::kCancelled;
}

}  // namespace

Result<PodLedger::Entries> PodLedger::load(store::Store& store, const kube::PodView& view) {
  Entries entries;
  std::string beyond = view.prefix;
  ++beyond.back();
  TRY(store::select_jobs(store.database(), "WHERE id > ? AND id < ? AND submit = ? AND cluster = ?",
                         {view.prefix, beyond, view.created.time_since_epoch().count(), cluster_},
                         [&](store::StoredJob&& stored) {
                           Entry& entry = entries[stored.job.id];
                           entry.attempt.job = stored.job;
                           entry.stored = std::move(stored);
                           return Status();
                         }));
  for (const kube::Attempt& attempt : view.attempts) {
    if (const auto found = entries.find(attempt.job.id);
        found != entries.end() && !attempt.message.empty()) {
      TRY_ASSIGN(const auto texts, store::texts_of(store.database(), found->second.stored->row));
      found->second.stored_message = texts.script.value_or("");
      found->second.attempt.message = found->second.stored_message;
    }
  }
  return entries;
}

void PodLedger::fold(const kube::PodView& view, Entries& entries) const {
  std::set<std::string> shown;
  for (kube::Attempt attempt : view.attempts) {
    Job& job = attempt.job;
    job.cluster = cluster_;
    // The count of restarts can slip, as when a node reboots. The runtime's id cannot.
    for (const auto& [id, entry] : entries) {
      if (!job.raw_id.empty() && entry.attempt.job.raw_id == job.raw_id) {
        job.id = id;
      }
    }
    shown.insert(job.id);
    const auto [place, is_new] = entries.try_emplace(job.id);
    kube::Attempt& held = place->second.attempt;
    place->second.is_seen = true;
    if (!is_new) {
      if (view.owner_guessed) {
        job.request = held.job.request;
      }
      if (verdict_stands(held.job, job)) {
        job.state = held.job.state;
        job.reason = held.job.reason;
        attempt.message = held.message;
      }
      job = merge(held.job, job);
    }
    held = std::move(attempt);
  }
  for (auto& [id, entry] : entries) {
    if (is_active(entry.attempt.job.state) && !shown.contains(id)) {
      vanish(entry.attempt.job);
    }
  }
}

Status PodLedger::write(store::Store& store, const Pods& pods, store::WriteCounts& counts) {
  std::vector<const Entry*> changed;
  int64_t unchanged = 0;
  for (const auto& [pod, entries] : pods) {
    for (const auto& [id, entry] : entries) {
      if (!entry.stored || entry.stored->job != entry.attempt.job ||
          entry.stored_message != entry.attempt.message) {
        changed.push_back(&entry);
      } else if (entry.is_seen) {
        ++unchanged;
      }
    }
  }
  if (!changed.empty()) {
    store::Database& database = store.database();
    TRY_ASSIGN(store::JobWriter writer, store.write_jobs());
    for (const Entry* entry : changed) {
      const kube::Attempt& attempt = entry->attempt;
      TRY_ASSIGN(const int64_t row, writer.add(Job(attempt.job)));
      TRY(entry->stored ? Status() : store::add_texts(database, row, attempt.command, "", false));
      // Why it waited must not outlast the wait.
      if (entry->stored_message != attempt.message ||
          (entry->stored && entry->stored->job.state == State::kPending)) {
        std::optional<int64_t> key;
        if (!attempt.message.empty()) {
          TRY_ASSIGN(key, store::add_script(database, attempt.message));
        }
        TRY(store::set_script(database, row, key));
      }
    }
    TRY_ASSIGN(const store::WriteCounts written, writer.commit());
    counts.added += written.added;
    counts.updated += written.updated;
    unchanged += written.unchanged;
  }
  counts.unchanged += unchanged;
  return {};
}

Status PodLedger::take(store::Store& store, const kube::Listing& listing,
                       store::WriteCounts& counts) {
  std::set<int64_t>& missing = missing_[listing.name_space];
  if (!listing.ended) {
    missing.clear();
    return store.unfinished(cluster_, "", [&](store::StoredJob&& stored) {
      const Request& request = stored.job.request;
      if (is_pod(request) &&
          (listing.name_space.empty() || request.account == listing.name_space)) {
        missing.insert(stored.row);
      }
      return Status();
    });
  }
  if (missing.empty()) {
    return {};
  }
  TRY_ASSIGN(store::JobWriter writer, store.write_jobs());
  for (const int64_t row : missing) {
    TRY_ASSIGN(Job job, store.job_at(row));
    if (is_active(job.state)) {
      vanish(job);
      TRY(writer.add(std::move(job)));
    }
  }
  TRY_ASSIGN(const store::WriteCounts written, writer.commit());
  counts.updated += written.updated;
  missing.clear();
  return {};
}

Status PodLedger::record(store::Store& store, std::span<const kube::News> news,
                         store::WriteCounts& counts) {
  Pods pods;
  for (const kube::News& item : news) {
    if (const auto* listing = std::get_if<kube::Listing>(&item)) {
      TRY(write(store, std::exchange(pods, {}), counts));
      TRY(take(store, *listing, counts));
    } else if (const auto* view = std::get_if<kube::PodView>(&item)) {
      const auto [place, is_new] = pods.try_emplace({view->prefix, view->created});
      if (is_new) {
        TRY_ASSIGN(place->second, load(store, *view));
      }
      fold(*view, place->second);
      for (const auto& [id, entry] : place->second) {
        for (auto& [name_space, rows] : missing_) {
          rows.erase(entry.stored ? entry.stored->row : -1);
        }
      }
    }
  }
  return write(store, pods, counts);
}

}  // namespace jobfit::service
