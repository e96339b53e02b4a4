#include <array>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "service/doctor_rules.h"
#include "service/site.h"
#include "service/train.h"
#include "store/cursors.h"
#include "store/health.h"
#include "store/location.h"
#include "store/schema.h"
#include "store/series.h"

namespace jobfit::service {
namespace {

using enum Verdict;

constexpr Millis kStorePatience = Seconds(2);
constexpr Text kRestore = "restore a copy, or move the file away and sync or import again";

/// The first rule fills in what the others judge.
struct StoreFacts {
  const Settings* settings = nullptr;
  bool beside_slurm = false;
  std::optional<store::FileHealth> file;
  std::optional<store::DatabaseHealth> database;
  /// Empty, and in memory, if there is no file.
  std::optional<store::Store> store;

  [[nodiscard]] Text how_to_fill() const {
    return beside_slurm ? "run jobfit sync" : "run jobfit import FILE";
  }
};

Finding unreadable(const Error& error) {
  return {kFailed, error.message, std::string(kRestore)};
}

Text without_settings(const StoreFacts& facts) {
  if (facts.settings == nullptr) {
    return "needs the settings";
  }
  return facts.settings->server.empty()
             ? ""
             : "a server is set; to check a store, give --db and no --server";
}

Text without_file(const StoreFacts& facts) {
  if (facts.file) {
    return "";
  }
  return facts.database ? "is the PostgreSQL server's own care" : "needs a store";
}

Text without_history(const StoreFacts& facts) {
  if (const Text why = without_settings(facts); !why.empty()) {
    return why;
  }
  return facts.database && facts.store ? "" : "needs a store of this version";
}

Finding opens(StoreFacts& facts) {
  const std::string& path = facts.settings->db;
  const std::string mend = "name a usable store with --db, JOBFIT_DB or db in config.toml";
  if (path.empty()) {
    return {kFailed, "the store has no place, as there is no home folder", mend};
  }
  const int64_t latest = std::ssize(store::migrations());
  if (std::error_code error; std::filesystem::is_regular_file(path, error)) {
    const auto file = store::inspect_file(path);
    if (!file.ok()) {
      return {kFailed, file.error().message, mend};
    }
    facts.file = *file;
  }
  if (facts.file || store::is_url(path)) {
    auto database = store::inspect_database(path, kStorePatience);
    if (!database.ok()) {
      facts.file.reset();
      return {kFailed, database.error().message, mend};
    }
    if (!database->may_make_tables) {
      return {kFailed, "this role may not make tables in " + store::shown(path),
              "make it the database's owner: ALTER DATABASE name OWNER TO role"};
    }
    if (facts.file || database->version != 0) {
      facts.database = *database;
    }
    // Opening it would migrate it.
    if (const auto version = database->version;
        facts.database && version >= 0 && version < latest) {
      return {kWarning,
              fmt::format("{} has schema version {} of {}", store::shown(path), *version, latest),
              "any other jobfit command that opens it brings it up to date"};
    }
  }
  auto opened = store::Store::open(path, store::Store::IfAbsent::kPretend, kStorePatience);
  if (!opened.ok()) {
    return {kFailed, opened.error().message, mend};
  }
  facts.store = *std::move(opened);
  if (!facts.database) {
    return {kWarning, "there is no store yet at " + store::shown(path),
            std::string(facts.how_to_fill())};
  }
  if (!facts.file) {
    return {kOk, fmt::format("{}, schema version {}", store::shown(path), latest)};
  }
  if (!facts.file->writable) {
    return {kWarning, store::shown(path) + " can be read but not written",
            "to sync, import or train, " + mend};
  }
  return {kOk, fmt::format("{}, {}, schema version {}", store::shown(path),
                           format_size(facts.file->size), latest)};
}

Finding is_private(StoreFacts& facts) {
  const std::string seen = fmt::format("mode {:04o}", facts.file->mode);
  if ((facts.file->mode & 077) != 0) {
    return {kWarning, seen + ", so it is open to others, with its jobs and scripts",
            "chmod 600 " + printable(shell_word(facts.settings->db))};
  }
  return {kOk, seen};
}

Finding integrity(StoreFacts& facts) {
  if (!facts.database->damage.empty()) {
    return unreadable({shorten(facts.database->damage, 200)});
  }
  return {kOk, "SQLite's quick check passes"};
}

Finding space(StoreFacts& facts) {
  const auto free = facts.file->free_space;
  if (!free) {
    return {kSkipped, "the file system does not say"};
  }
  const std::string seen = format_size(*free) + " free";
  // A migration or a large import may write the whole file again.
  if (*free < std::max(facts.file->size, Bytes(100 * kMiB))) {
    return {*free < Bytes(kMiB) ? kFailed : kWarning, seen,
            "free some space, or move the store and name it with db in config.toml"};
  }
  return {kOk, seen};
}

Finding journal(StoreFacts& facts) {
  const Text network = facts.file->network_file_system;
  const std::string seen = fmt::format("journal mode {}{}{}", printable(facts.database->journal),
                                       network.empty() ? "" : ", on ", network);
  if (!network.empty() && facts.database->journal == "wal") {
    return {kWarning, seen + ", where that is unsafe between machines",
            "with no other jobfit running, a sync or an import changes it"};
  }
  return {kOk, seen};
}

Finding jobs(StoreFacts& facts) {
  const auto count = facts.store->job_count();
  if (!count.ok()) {
    return unreadable(count.error());
  }
  return *count == 0 ? Finding{kWarning, "no jobs", std::string(facts.how_to_fill())}
                     : Finding{kOk, count_of(*count, "job")};
}

Finding peaks(StoreFacts& facts) {
  constexpr int64_t kLatest = 1000;
  // A shorter job may end before Slurm's first sample of it.
  constexpr int64_t kLeastSeconds = 60;
  constexpr double kEnough = 0.8;
  int64_t all = 0;
  int64_t measured = 0;
  const Status read = store::select_jobs(
      facts.store->database(), "WHERE state = ? AND elapsed_s >= ? ORDER BY seq DESC LIMIT ?",
      {static_cast<int64_t>(State::kCompleted), kLeastSeconds, kLatest},
      [&](store::StoredJob&& stored) {
        ++all;
        measured += stored.job.usage.peak_memory ? 1 : 0;
        return Status();
      });
  if (!read.ok()) {
    return unreadable(read.error());
  }
  if (all == 0) {
    return {kSkipped, "no job has completed after a minute or more"};
  }
  const std::string seen =
      fmt::format("peak memory is known for {} of the latest {}",
                  format_share(amount(measured) / amount(all)), count_of(all, "completed job"));
  if (amount(measured) < kEnough * amount(all)) {
    return {kWarning, seen,
            "see slurm.memory_gathered; a dump must have the steps (no -X) and MaxRSS"};
  }
  return {kOk, seen};
}

/// "01:30:00 ago".
std::string ago(Time then) {
  return format_duration(std::max(current_time() - then, Seconds(0))) + " ago";
}

bool is_stale(Time then) {
  return current_time() - then > kStaleAfter;
}

Finding last_sync(StoreFacts& facts) {
  const auto synced = store::last_synced(facts.store->database());
  if (!synced.ok()) {
    return unreadable(synced.error());
  }
  const std::optional<Time> last = *synced;
  const std::string seen = last ? "last synced " + ago(*last) : "never synced";
  if (last && !is_stale(*last)) {
    return {kOk, seen};
  }
  return facts.beside_slurm ? Finding{kWarning, seen, "run jobfit sync, from cron or with --follow"}
                            : Finding{kSkipped, seen + ", and no Slurm here"};
}

Finding unjoined_series(StoreFacts& facts) {
  constexpr int64_t kMost = 1000;
  const Time now = current_time();
  const auto streams = store::unjoined_streams(facts.store->database(), now - std::chrono::days(1),
                                               now - std::chrono::hours(1), kMost);
  if (!streams.ok()) {
    return unreadable(streams.error());
  }
  if (streams->empty()) {
    return {kOk, "no series of the last day is without its job"};
  }
  const Stream& first = streams->front().stream;
  return {kWarning,
          fmt::format("{}{} series of the last day match no job, such as that of job {} on node {} "
                      "in cluster {}",
                      std::ssize(*streams) == kMost ? "at least " : "", streams->size(),
                      quote(first.job_id), quote(first.node), quote(first.cluster)),
          "give each agent Slurm's own names with --cluster and --node, and sync with --all-users"};
}

Finding site_limits(StoreFacts& facts) {
  const std::string& file = facts.settings->site;
  const std::string mend = facts.beside_slurm && file.empty()
                               ? "run jobfit sync"
                               : "name a valid site file with --site or site in config.toml";
  const auto loaded = load_site(*facts.store, *facts.settings, current_user());
  if (!loaded.ok()) {
    return {kFailed, loaded.error().message, mend};
  }
  if (!*loaded) {
    return {kWarning, "none, so advice is not checked against what you may submit", mend};
  }
  const Site& site = **loaded;
  const std::string seen =
      fmt::format("{} and {} QoS, from {}{}", count_of(std::ssize(site.partitions), "partition"),
                  site.qos.size(), file.empty() ? "the store" : printable(file),
                  site.read_at ? ", read " + ago(*site.read_at) : "");
  if (file.empty() && facts.beside_slurm && site.read_at && is_stale(*site.read_at)) {
    return {kWarning, seen, mend};
  }
  return {kOk, seen};
}

Finding model(StoreFacts& facts) {
  const auto current = load_model(*facts.store);
  if (!current.ok()) {
    return unreadable(current.error());
  }
  if (!current->fault.empty()) {
    return {kFailed, current->fault, "run jobfit train"};
  }
  const std::string seen = current->model ? fmt::format("version {}", current->stored->version)
                                          : "none, so advice is from the history rule";
  if (current->due) {
    return {kWarning, seen + "; enough jobs have arrived to train", "run jobfit train"};
  }
  return {kOk, seen};
}

constexpr auto kStoreRules = std::to_array<Rule<StoreFacts>>({
    {"store.open", without_settings, opens},
    {"store.private", without_file, is_private},
    {"store.integrity", without_file, integrity},
    {"store.space", without_file, space},
    {"store.journal", without_file, journal},
    {"history.jobs", without_history, jobs},
    {"history.peaks", without_history, peaks},
    {"history.sync", without_history, last_sync},
    {"history.series", without_history, unjoined_series},
    {"site.limits",
     [](const StoreFacts& facts) { return facts.store ? Text() : without_history(facts); },
     site_limits},
    {"model", without_history, model},
});

}  // namespace

void check_store(const Settings* settings, bool beside_slurm, std::vector<Check>& checks) {
  StoreFacts facts{settings, beside_slurm};
  apply_rules(kStoreRules, facts, checks);
}

}  // namespace jobfit::service
