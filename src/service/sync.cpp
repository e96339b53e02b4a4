#include "service/sync.h"

#include <algorithm>

#include "base/text.h"
#include "service/causes.h"
#include "service/json.h"
#include "service/pull.h"
#include "service/run_collect.h"
#include "service/series.h"
#include "service/site.h"
#include "service/train.h"
#include "slurm/site.h"
#include "store/expiry.h"
#include "store/submissions.h"

namespace jobfit::service {
namespace {

using std::chrono::days;

constexpr days kFirstHistory(90);
/// Covers records that reach slurmdbd a little late, and clocks that differ.
constexpr Seconds kOverlap(600);
/// How long a submission waits for its job's record.
constexpr days kSubmissionsKept(180);

bool keeps_accounts(const slurm::Config& config) {
  return config.value("AccountingStorageType").ends_with("slurmdbd");
}

/// The time before which slurmdbd has everything. While it is away the controller queues its
/// records, and hands them over only some time after it is back.
Time settled_time(const slurm::Client& client, std::optional<Time> cursor, Time now) {
  const auto backlog = slurm::accounting_backlog(client);
  if (backlog == 0) {
    return now;
  }
  return backlog && cursor ? *cursor : now - days(1);
}

Status refresh_site(store::Store& store, const slurm::Client& client, const slurm::Config& config,
                    const SyncOptions& options, Synced& synced) {
  if (const auto stored = load_site(store, Settings(), options.user);
      stored.ok() && *stored && (*stored)->read_at > current_time() - options.site_age &&
      (*stored)->read_at <= current_time()) {
    return {};
  }
  TRY_ASSIGN(const Site site, slurm::read_site(client, config, options.user, synced.warnings));
  TRY(save_site(store, site));
  synced.site_read = true;
  return {};
}

Status pull_jobs(store::Store& store, const slurm::Client& client, const slurm::Config& config,
                 const SyncOptions& options, const Progress& progress, Synced& synced) {
  if (!keeps_accounts(config)) {
    return fail(
        "the cluster keeps no accounting, so there is no history to read: jobfit doctor says how "
        "an admin turns it on");
  }
  TRY_ASSIGN(const auto cursors, store::sync_cursors(store.database()));
  const Time now = current_time();
  std::optional<Time> cursor;
  for (const store::SyncCursor& each : cursors) {
    // After the clock has been set far back, nobody can tell where the unread records begin.
    if (each.cluster == synced.cluster && each.user == synced.user &&
        each.read_until <= now + kOverlap) {
      cursor = std::min(each.read_until, now);
    }
  }
  synced.from = cursor ? std::min(*cursor - kOverlap, options.since.value_or(now))
                       : std::min(options.since.value_or(now - kFirstHistory), now);
  synced.until = now + Seconds(1);
  const Time settled = settled_time(client, cursor, now);
  TRY_ASSIGN(const auto accounting, slurm::Accounting::open(client, options.user));
  const bool scripts_stored = config.lists("AccountingStoreFlags", "job_script");
  Pull pull(store, accounting, scripts_stored, synced);
  TRY(pull.history({synced.cluster, synced.user, cursor.value_or(synced.from), now}, settled,
                   progress));
  if (const Status status = pull.stragglers(); !status.ok()) {
    synced.warnings.push_back(
        status.error().within("some pending jobs are not up to date").message);
  }
  if (const Status status = scripts_stored && options.scripts ? pull.scripts() : Status();
      !status.ok()) {
    synced.warnings.push_back(status.error().within("some scripts were not read").message);
  }
  TRY_ASSIGN(const Time believed, store::expiry_time(store.database(), "submissions", now));
  return store::drop_submissions_before(store.database(), believed - kSubmissionsKept);
}

}  // namespace

Result<std::optional<int64_t>> refresh_model(store::Store& store, bool may_train) {
  TRY_ASSIGN(const bool due, learn_from_new_jobs(store));
  if (!due || !may_train) {
    return std::nullopt;
  }
  TRY_ASSIGN(const Trained trained, train(store, true));
  return trained.outcome == Trained::Outcome::kAccepted ? trained.version : std::nullopt;
}

Result<Synced> sync(store::Store& store, const Settings& settings, const SyncOptions& options,
                    const Progress& progress) {
  const slurm::Client client(settings.slurm_timeout);
  TRY_ASSIGN(const auto turn, store::Turn::take(store.database(), "sync", settings.slurm_timeout));
  TRY_ASSIGN(const slurm::Config config, slurm::read_config(client));
  Synced synced{.cluster = clean_text(config.value("ClusterName")), .user = options.user};
  TRY_ASSIGN(const bool was_shared, store.database().make_private());
  if (was_shared) {
    synced.warnings.emplace_back(
        "others could read the store, which now holds scripts, so it has been made private");
  }
  const Status pulled = pull_jobs(store, client, config, options, progress, synced);
  // A cluster with no accounting still has partitions. If slurmdbd is away, one wait is enough.
  if (!pulled.ok() && keeps_accounts(config)) {
    return pulled.error();
  }
  // The jobs are safely in, whatever becomes of the rest.
  std::ranges::move(collect_spools(store, true), std::back_inserter(synced.warnings));
  if (const Status status = join_waiting_series(store); !status.ok()) {
    synced.warnings.push_back(
        status.error().within("some series have not joined their jobs").message);
  }
  if (const Status status = refresh_site(store, client, config, options, synced); !status.ok()) {
    synced.warnings.push_back(status.error().within("the site's limits were not read").message);
  }
  TRY(pulled);
  if (const auto recorded = record_causes(store, client, synced); !recorded.ok()) {
    synced.warnings.push_back(
        recorded.error().within("the causes of failed jobs were not read").message);
  }
  if (const auto version = refresh_model(store, options.train); version.ok()) {
    synced.model_version = *version;
  } else {
    synced.warnings.push_back(version.error().within("the model has not learned").message);
  }
  return synced;
}

std::string to_json(const Synced& synced) {
  return compact({{"version", kJsonVersion},
                  {"cluster", synced.cluster},
                  {"user", text(synced.user)},
                  {"from", figure(amount(synced.from))},
                  {"until", figure(amount(synced.until))},
                  {"windows", synced.windows},
                  {"added", synced.written.added},
                  {"updated", synced.written.updated},
                  {"unchanged", synced.written.unchanged},
                  {"bad_row_count", synced.bad_rows},
                  {"scripts", synced.scripts},
                  {"site_read", synced.site_read},
                  {"new_model_version", figure(synced.model_version)},
                  {"warnings", synced.warnings}}) +
         '\n';
}

}  // namespace jobfit::service
