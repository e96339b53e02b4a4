#include "server/background.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/process.h"
#include "base/text.h"
#include "server/writer.h"
#include "service/api_client.h"
#include "service/events.h"
#include "service/finding_round.h"
#include "service/pod_sync.h"
#include "service/series.h"
#include "service/sync.h"
#include "service/views.h"
#include "slurm/standings.h"
#include "store/expiry.h"
#include "store/identities.h"
#include "store/logins.h"

namespace jobfit::server {
namespace {

using service::Settings;
using std::chrono::days;
using store::Store;

/// Every server offers to do this duty, and asks for its lock this often.
constexpr std::string_view kUpkeep = "upkeep";
constexpr Seconds kTurnPause(2);

struct Task {
  std::string_view name;
  Seconds interval;
  Writer::Work run;
  Deadline due{};
  /// A fault that goes on is logged once.
  std::string last_fault{};
};

Status sync(Store& store, const Settings& settings, const Log& log,
            std::vector<std::string>& told) {
  const bool everyone = settings.serve.all_users || getuid() == 0;
  TRY_ASSIGN(const service::Synced synced,
             service::sync(store, settings,
                           {.user = everyone ? "" : clean_text(current_user()),
                            .site_age = service::kSiteAge,
                            .train = false},
                           [](std::optional<double>) {}));
  for (const std::string& warning : synced.warnings) {
    if (std::ranges::count(told, warning) == 0) {
      log("sync: " + warning);
    }
  }
  told = synced.warnings;
  return {};
}

Status follow_pods(Store& store, service::PodSync& sync, const Log& log) {
  for (bool more = true; more;) {
    TRY_ASSIGN(const service::PodsSynced synced, sync.step(store));
    for (const std::string& warning : synced.warnings) {
      log("pods: " + warning);
    }
    // A list goes on at once. Changes gather for a second, and share a transaction.
    more = synced.pods >= 500;
  }
  return sync.health();
}

Status refresh_standings(Store& store, const Settings& settings) {
  TRY_ASSIGN(const auto standings, slurm::read_standings(slurm::Client(settings.slurm_timeout)));
  TRY_ASSIGN(auto transaction, store::Transaction::begin(store.database(), store::Access::kWrite));
  TRY(store::replace_standings(store.database(), standings));
  return transaction.commit();
}

Status retrain(Store& store, const Log& log) {
  TRY_ASSIGN(const auto version, service::refresh_model(store, true));
  if (version) {
    log(fmt::format("model {} is now in use", *version));
  }
  return {};
}

/// Streams that wait for their job's record are joined by the sync or import that brings it.
Status join_series(Store& store) {
  TRY(service::join_series(store));
  return {};
}

Status expire(Store& store, const Settings& settings) {
  TRY_ASSIGN(const Time now, store::expiry_time(store.database(), "retention", current_time()));
  TRY(store::expire_logins(store.database(), now));
  TRY(service::expire_events(store, now - days(settings.serve.events_days)));
  TRY(service::expire_unclaimed_series(store, now));
  return service::expire_series(store, now - days(settings.serve.series_days));
}

/// Returns when the duty's lock cannot be had, or may have been lost with the connection.
Status lead(std::string_view duty, std::vector<Task>& tasks, const Settings& settings, Tally& tally,
            const Log& log) {
  TRY_ASSIGN(Store store, service::open_store(settings, Store::IfAbsent::kCreate));
  TRY_ASSIGN(const auto turn, store::Turn::take(store.database(), duty, Millis(0)));
  tally.set_leading(duty, true);
  for (;; std::this_thread::sleep_for(Millis(200))) {
    for (Task& task : tasks) {
      if (std::chrono::steady_clock::now() < task.due) {
        continue;
      }
      const Status status = guarded(task.run, store);
      task.due = deadline_in(status.ok() ? task.interval : std::min(task.interval, Seconds(60)));
      tally.count_task(task.name, status.ok());
      const std::string fault = status.ok() ? "" : status.error().message;
      if (std::exchange(task.last_fault, fault) != fault) {
        log(fmt::format("{}: {}", task.name, status.ok() ? "works again" : fault));
      }
      if (!status.ok() && status.error().cause == Cause::kBusy) {
        return status;
      }
    }
  }
}

void start_duty(std::string_view duty, std::vector<Task> tasks, const Settings& settings,
                Tally& tally, const Log& log) {
  tally.set_leading(duty, false);
  std::thread([duty, tasks = std::move(tasks), &settings, &tally, &log]() mutable {
    for (;; std::this_thread::sleep_for(kTurnPause)) {
      std::ignore = lead(duty, tasks, settings, tally, log);
      tally.set_leading(duty, false);
    }
  }).detach();
}

}  // namespace

void start_background(const Settings& settings, Tally& tally, const Log& log) {
  const Seconds interval = settings.sync_interval;
  if (settings.serve.sync && find_in_path("scontrol").empty()) {
    if (!settings.kubernetes.sync) {
      log("Slurm's commands are not in PATH, so this server does not sync");
    }
  } else if (settings.serve.sync) {
    // One thread, so that Slurm has one query at a time.
    start_duty(
        "scheduler",
        {{"queue", std::min(interval, settings.serve.queue_interval),
          [&](Store& store) { return service::watch_queue(store, settings); }},
         {"roles", 5 * interval, [&](Store& store) { return refresh_standings(store, settings); }},
         {"sync", interval,
          [&, told = std::vector<std::string>()](Store& store) mutable {
            return sync(store, settings, log, told);
          }}},
        settings, tally, log);
  }
  if (settings.kubernetes.sync) {
    // The watch begins only when this server's turn comes.
    start_duty("kubernetes",
               {{"pods", Seconds(1),
                 [&, sync = std::shared_ptr<service::PodSync>()](Store& store) mutable {
                   if (!sync) {
                     sync = std::make_shared<service::PodSync>(settings.kubernetes);
                   }
                   return follow_pods(store, *sync, log);
                 }}},
               settings, tally, log);
  }
  start_duty(
      kUpkeep,
      {{"join", Seconds(2), join_series},
       {"retention", std::chrono::hours(1), [&](Store& store) { return expire(store, settings); }}},
      settings, tally, log);
  // A thread of its own, since one large job may take seconds.
  start_duty("findings",
             {{"findings", Seconds(2),
               [&, round = service::FindingRound()](Store& store) mutable {
                 return round.step(store, settings);
               }}},
             settings, tally, log);
  start_duty(
      "model",
      {{"train", interval, [&](Store& store) { return retrain(store, log); }},
       {"replay", interval, [&](Store& store) { return service::replay_if_due(store, settings); }}},
      settings, tally, log);
}

Result<bool> is_served(Store& store) {
  // One that has only just started may not have the lock yet.
  for (const Deadline end = deadline_in(kTurnPause + Seconds(1)); Deadline::clock::now() < end;
       std::this_thread::sleep_for(Millis(100))) {
    TRY_ASSIGN(const bool was_free, store.database().try_lock(kUpkeep));
    if (!was_free) {
      return true;
    }
    store.database().unlock(kUpkeep);
  }
  return false;
}

}  // namespace jobfit::server
