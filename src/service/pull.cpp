#include "service/pull.h"

#include <algorithm>

#include "base/text.h"
#include "script/measure.h"
#include "script/reading.h"
#include "script/secrets.h"
#include "store/texts.h"

namespace jobfit::service {
namespace {

using std::chrono::days;

// A window grows while it brings few jobs, and shrinks when it brings many or slurmdbd balks.
constexpr Seconds kFirstWindow = days(1);
constexpr Seconds kShortestWindow(900);
constexpr Seconds kLongestWindow = days(7);
constexpr int64_t kJobsAWindow = 20'000;
constexpr int kMostRetries = 2;
/// How long after a job's end the record of its last step may still arrive.
constexpr Seconds kLatestStep(120);

constexpr size_t kJobsATransaction = 5000;
constexpr size_t kIdsAQuery = 200;
constexpr int64_t kMostStragglers = 2000;
/// Older jobs wait for the next sync.
constexpr int64_t kMostScripts = 50'000;
constexpr size_t kLongestText = 64 * kKiB;

/// MaxQueryTimeRange, the 3 GB that a reply may have, or the deadline.
bool window_was_too_large(const Error& error) {
  return slurm::is_timeout(error) || error.message.find("oo wide") != std::string::npos ||
         error.message.find("size limit") != std::string::npos;
}

std::string storable(std::string_view text) {
  return clean_text(script::without_secrets(text).substr(0, kLongestText));
}

/// The elements of an array share a script.
std::string_view script_owner(const store::ScriptWanted& job) {
  return array_of(job.id).empty() ? job.id : array_of(job.id);
}

}  // namespace

Status Pull::write(std::vector<slurm::Accounted> jobs, Time until) {
  if (jobs.empty()) {
    return {};
  }
  std::vector<int64_t> partial_rows;
  TRY_ASSIGN(store::JobWriter writer, store_.write_jobs());
  for (auto& [job, submit_line, work_dir, partial] : jobs) {
    if (is_active(job.state)) {
      seen_active_.insert(job.id);
    }
    // One that ends later comes again in a later window.
    const bool ask_again = partial && job.end <= until;
    TRY_ASSIGN(const int64_t row, writer.add(std::move(job)));
    TRY(store::add_texts(store_.database(), row,
                         storable(script::line_without_watcher(submit_line)), clean_text(work_dir),
                         scripts_stored_));
    if (ask_again) {
      partial_rows.push_back(row);
    }
  }
  TRY_ASSIGN(const store::WriteCounts counts, writer.commit());
  synced_.written.added += counts.added;
  synced_.written.updated += counts.updated;
  synced_.written.unchanged += counts.unchanged;
  for (const int64_t row : partial_rows) {
    TRY_ASSIGN(const Job job, store_.job_at(row));
    const bool known = job.usage.oom_steps && job.end < known_until_;
    if (!known && job.start) {
      incomplete_.emplace(*job.start, job.id);
    }
  }
  return {};
}

Result<int64_t> Pull::read(Time from, Time until, std::span<const std::string> ids) {
  // The store is locked only while a batch is written, never while slurmdbd thinks.
  std::vector<slurm::Accounted> batch;
  TRY_ASSIGN(const formats::ReadSummary summary,
             accounting_.jobs(from, until, ids, [&](slurm::Accounted&& job) {
               batch.push_back(std::move(job));
               return batch.size() < kJobsATransaction ? Status()
                                                       : write(std::exchange(batch, {}), until);
             }));
  TRY(write(std::move(batch), until));
  if (summary.bad_row_count > 0 && synced_.bad_rows == 0) {
    synced_.warnings.push_back("left out a row of sacct's: " + summary.bad_rows.front().reason);
  }
  synced_.bad_rows += summary.bad_row_count;
  return summary.jobs;
}

Status Pull::ask_again(Time until) {
  // In the order of their starts, so that each query spans no more than it must.
  const auto jobs = std::exchange(incomplete_, {});
  for (auto next = jobs.begin(); next != jobs.end();) {
    const Time earliest = next->first;
    std::vector<std::string> ids;
    for (; next != jobs.end() && ids.size() < kIdsAQuery; ++next) {
      ids.push_back(next->second);
    }
    TRY(read(earliest - Seconds(1), until, ids));
  }
  // Those are earlier attempts at the same ids, which have had their turn.
  incomplete_.clear();
  return {};
}

Status Pull::history(store::SyncCursor cursor, Time settled, const Progress& progress) {
  known_until_ = cursor.read_until - kLatestStep;
  Seconds span = kFirstWindow;
  Seconds longest = kLongestWindow;
  int retries = 0;
  for (Time from = synced_.from; from < synced_.until;) {
    const Time until = std::min(from + span, synced_.until);
    // A second more at the start, so that nothing falls between two windows.
    const auto jobs = read(from - Seconds(1), until, {});
    if (!jobs.ok()) {
      if (!window_was_too_large(jobs.error()) || until - from <= kShortestWindow ||
          ++retries > kMostRetries) {
        return jobs.error();
      }
      longest = span = std::max((until - from) / 4, kShortestWindow);
      continue;
    }
    TRY(ask_again(until));
    ++synced_.windows;
    retries = 0;
    cursor.read_until = std::max(cursor.read_until, std::min(until, settled));
    TRY(store::save_cursor(store_.database(), cursor));
    span = *jobs > kJobsAWindow ? span / 2 : 4 * *jobs < kJobsAWindow ? 2 * span : span;
    span = std::clamp(span, kShortestWindow, longest);
    from = until;
    progress(amount(from - synced_.from) / amount(synced_.until - synced_.from));
  }
  return {};
}

Status Pull::stragglers() {
  TRY(store_.unfinished(synced_.cluster, synced_.user, [&](store::StoredJob&& stored) {
    const Job& job = stored.job;
    if (job.submit && !seen_active_.contains(job.id) && std::ssize(incomplete_) < kMostStragglers) {
      incomplete_.emplace(*job.submit, job.id);
    }
    return Status();
  }));
  return ask_again(synced_.until);
}

Status Pull::read_scripts(std::span<const store::ScriptWanted> jobs) {
  // Parsed before the store is locked, and after the scripts are safe in it.
  std::vector<Job> read;
  for (const store::ScriptWanted& wanted : jobs) {
    TRY_ASSIGN(Job job, store_.job_at(wanted.row));
    TRY_ASSIGN(const store::JobTexts texts, store::texts_of(store_.database(), wanted.row));
    // Those of jobfit sbatch are better, as it saw the files.
    if (!job.request.traits.empty() || !texts.script) {
      continue;
    }
    const std::string_view array = array_of(job.id);
    const auto index =
        array.empty() ? std::nullopt : parse_integer(job.id.substr(array.size() + 1));
    set_traits(script::read_stored(*texts.script, texts.submit_line, index), job.request);
    if (!job.request.traits.empty()) {
      read.push_back(std::move(job));
    }
  }
  for (std::span rest(read); !rest.empty();) {
    const size_t count = std::min(rest.size(), kJobsATransaction);
    TRY_ASSIGN(store::JobWriter writer, store_.write_jobs());
    for (Job& job : rest.first(count)) {
      TRY(writer.add(std::move(job)));
    }
    TRY(writer.commit());
    rest = rest.subspan(count);
  }
  return {};
}

Status Pull::scripts() {
  store::Database& database = store_.database();
  TRY_ASSIGN(const auto wanted,
             store::jobs_lacking_scripts(database, synced_.cluster, synced_.user, kMostScripts));
  // sacct gives the script of the latest job with an id, which an older job may only share if it
  // is another attempt at the same one.
  struct Asked {
    const store::ScriptWanted* job = nullptr;
    std::optional<int64_t> key;
  };
  std::map<std::string_view, Asked> asked;
  for (std::span rest(wanted); !rest.empty();) {
    std::vector<std::string> ids;
    size_t count = 0;
    for (; count < rest.size() && ids.size() < kIdsAQuery; ++count) {
      if (asked.try_emplace(script_owner(rest[count]), Asked{&rest[count]}).second) {
        ids.push_back(rest[count].id);
      }
    }
    std::map<std::string, std::string> found;
    if (!ids.empty()) {
      TRY_ASSIGN(found, accounting_.scripts(ids));
    }
    TRY_ASSIGN(auto transaction, store::Transaction::begin(database, store::Access::kWrite));
    for (const store::ScriptWanted& job : rest.first(count)) {
      auto& [latest, key] = asked.at(script_owner(job));
      if (latest == &job && found.contains(job.id)) {
        TRY_ASSIGN(key, store::add_script(database, script::without_secrets(found.at(job.id))));
        ++synced_.scripts;
      }
      const bool same_job = latest->user == job.user && latest->name == job.name;
      TRY(store::set_script(database, job.row, same_job ? key : std::nullopt));
    }
    TRY(transaction.commit());
    TRY(read_scripts(rest.first(count)));
    rest = rest.subspan(count);
  }
  return {};
}

}  // namespace jobfit::service
