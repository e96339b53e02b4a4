#include "store/schema.h"

#include "store/summaries.h"

namespace jobfit::store {
namespace {

Result<int64_t> version_of(Database& database, int64_t latest) {
  // In this order, the answers hold even if another process makes the tables between them.
  TRY_ASSIGN(const bool blank, database.is_blank());
  if (blank) {
    return 0;
  }
  TRY_ASSIGN(const bool is_store, database.has_table("jobfit_schema"));
  if (!is_store) {
    return fail("the database belongs to another program; name a new one with --db");
  }
  TRY_ASSIGN(const auto version, database.integer("SELECT version FROM jobfit_schema"));
  if (!version || *version < 0) {
    return fail("the store has lost its schema version; restore a copy");
  }
  if (*version > latest) {
    return fail("the store has schema version {}, and this jobfit knows up to {}: upgrade jobfit",
                *version, latest);
  }
  return *version;
}

}  // namespace

const std::vector<Migration>& migrations() {
  static const std::vector<Migration> kMigrations = {
      {
          "CREATE TABLE jobfit_schema (version BIGINT NOT NULL)",
          "INSERT INTO jobfit_schema VALUES (0)",
          // Times are Unix seconds. NULL is unknown. `ended` orders history: it is NULL for an
          // active job, and 0 for one that ended at an unknown time.
          R"(CREATE TABLE jobs (
               seq {ROW_KEY}, user_key BIGINT NOT NULL, kind_key BIGINT NOT NULL,
               shape_key BIGINT NOT NULL, ended BIGINT,
               id TEXT NOT NULL, "user" TEXT, account TEXT, name TEXT, "partition" TEXT,
               submit BIGINT, start BIGINT, "end" BIGINT, state BIGINT NOT NULL, cpus BIGINT,
               nodes BIGINT, gpus BIGINT, mem_request_bytes BIGINT, time_limit_s BIGINT,
               mem_peak_bytes BIGINT, cpu_time_ms BIGINT, input_bytes BIGINT, cluster TEXT,
               raw_id TEXT, qos TEXT, features TEXT, gpu_model TEXT, node_list TEXT,
               cpus_requested BIGINT, elapsed_s BIGINT, exit_code BIGINT, exit_signal BIGINT,
               oom_steps BIGINT, mem_node_peak_bytes BIGINT, mem_source BIGINT NOT NULL,
               cpu_source BIGINT NOT NULL, gpu_time_ms BIGINT, gpu_mem_peak_bytes BIGINT))",
          "CREATE INDEX jobs_by_id ON jobs (id, submit)",
          "CREATE INDEX jobs_by_raw_id ON jobs (raw_id) WHERE raw_id IS NOT NULL",
          "CREATE INDEX jobs_by_user_key ON jobs (user_key, ended)",
          "CREATE INDEX jobs_by_kind_key ON jobs (kind_key, ended)",
          "CREATE INDEX jobs_by_shape_key ON jobs (shape_key, ended)",
          "CREATE TABLE summaries (block {ROW_KEY}, packed {BYTES} NOT NULL)",
      },
      {
          R"(CREATE TABLE models (
               version {ROW_KEY}, trained_at BIGINT NOT NULL, jobs BIGINT NOT NULL,
               accepted BIGINT NOT NULL, learned_until BIGINT NOT NULL, packed {BYTES}))",
      },
      {
          "ALTER TABLE jobs ADD COLUMN original_mem_bytes BIGINT",
          "ALTER TABLE jobs ADD COLUMN original_time_limit_s BIGINT",
          "ALTER TABLE jobs ADD COLUMN original_cpus BIGINT",
          "ALTER TABLE jobs ADD COLUMN advised_mem_bytes BIGINT",
          "ALTER TABLE jobs ADD COLUMN advised_time_limit_s BIGINT",
          "ALTER TABLE jobs ADD COLUMN advised_cpus BIGINT",
          "ALTER TABLE jobs ADD COLUMN advice_applied BIGINT",
          "ALTER TABLE jobs ADD COLUMN cpu_peak_percent BIGINT",
          "CREATE INDEX jobs_advised ON jobs (seq) WHERE advice_applied IS NOT NULL",
          "CREATE INDEX jobs_active ON jobs (seq) WHERE ended IS NULL",
          // A site file's text: the part that all share has the user '', and each user's
          // associations have a row of their own.
          R"(CREATE TABLE site ("user" TEXT PRIMARY KEY, toml TEXT NOT NULL))",
          R"(CREATE TABLE sync_cursors (
               cluster TEXT NOT NULL, "user" TEXT NOT NULL, read_until BIGINT NOT NULL,
               synced_at BIGINT NOT NULL, PRIMARY KEY (cluster, "user")))",
          R"(CREATE TABLE submissions (
               seq {ROW_KEY}, submit BIGINT NOT NULL, "user" TEXT NOT NULL, name TEXT NOT NULL,
               job_id TEXT NOT NULL, original_mem_bytes BIGINT, original_time_limit_s BIGINT,
               original_cpus BIGINT, advised_mem_bytes BIGINT, advised_time_limit_s BIGINT,
               advised_cpus BIGINT, applied BIGINT NOT NULL))",
          "CREATE INDEX submissions_by_job_id ON submissions (job_id, submit)",
          // Lists of accounts have commas between.
          R"(CREATE TABLE tokens (
               id TEXT PRIMARY KEY, hash TEXT NOT NULL, name TEXT NOT NULL, role TEXT NOT NULL,
               accounts TEXT NOT NULL, created BIGINT NOT NULL, expires BIGINT, revoked BIGINT))",
          R"(CREATE TABLE standings (
               "user" TEXT PRIMARY KEY, is_admin BIGINT NOT NULL, accounts TEXT NOT NULL))",
          R"(CREATE TABLE audit (
               seq {ROW_KEY}, logged_at BIGINT NOT NULL, actor TEXT NOT NULL, role TEXT NOT NULL,
               proof TEXT NOT NULL, peer TEXT NOT NULL, action TEXT NOT NULL, detail TEXT NOT NULL,
               status BIGINT NOT NULL, hash TEXT NOT NULL))",
          // See store/series.h. `job` is the `seq` of the job that the stream has joined, and
          // `due` counts the changes that wait for a join.
          R"(CREATE TABLE series_streams (
               seq {ROW_KEY}, observer BIGINT NOT NULL, cluster TEXT NOT NULL, node TEXT NOT NULL,
               job_id TEXT NOT NULL, began_ms BIGINT NOT NULL, latest_ms BIGINT NOT NULL,
               ended BIGINT NOT NULL, job BIGINT, due BIGINT NOT NULL, steps {BYTES}))",
          "CREATE INDEX series_by_job_id ON series_streams (job_id)",
          "CREATE INDEX series_by_latest ON series_streams (latest_ms)",
          "CREATE INDEX series_unjoined ON series_streams (seq) WHERE job IS NULL",
          "CREATE INDEX series_due ON series_streams (seq) WHERE due > 0",
          "CREATE TABLE series_recent (seq {ROW_KEY}, packed {BYTES} NOT NULL)",
          R"(CREATE TABLE series_blocks (
               stream BIGINT NOT NULL, first_ms BIGINT NOT NULL, last_ms BIGINT NOT NULL,
               packed {BYTES} NOT NULL))",
          "CREATE INDEX series_blocks_by_stream ON series_blocks (stream, last_ms)",
          // See store/events.h. `feed` and `feed_snapshot` have one row.
          R"(CREATE TABLE feed (
               cluster TEXT, polls BIGINT NOT NULL, last_seq BIGINT NOT NULL,
               expired_seq BIGINT NOT NULL, next_row BIGINT NOT NULL, horizon BIGINT NOT NULL))",
          "CREATE TABLE feed_snapshot (packed {BYTES} NOT NULL)",
          R"(CREATE TABLE events (
               seq {ROW_KEY}, recorded BIGINT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL))",
          R"(CREATE TABLE event_marks (
               job_key TEXT PRIMARY KEY, "user" TEXT, name TEXT, submit BIGINT NOT NULL,
               restarts BIGINT NOT NULL, stage BIGINT NOT NULL, preempted BIGINT NOT NULL,
               unexplained BIGINT, missing_since BIGINT, need TEXT, changed BIGINT NOT NULL))",
          "CREATE INDEX event_marks_open ON event_marks (job_key) WHERE stage < 4",
          // `seq` is the job's, and `script` the `seq` of its script.
          R"(CREATE TABLE job_texts (
               seq {ROW_KEY}, submit_line TEXT NOT NULL, work_dir TEXT NOT NULL, script BIGINT,
               script_due BIGINT NOT NULL))",
          "CREATE INDEX job_texts_due ON job_texts (seq) WHERE script_due = 1",
          "CREATE TABLE scripts (seq {ROW_KEY}, text {BYTES} NOT NULL)",
      },
      {
          // `program_key` is Traits::key(). `elements` has a line for each: index, tab, traits.
          "ALTER TABLE jobs ADD COLUMN traits TEXT",
          "ALTER TABLE jobs ADD COLUMN program_key BIGINT",
          "CREATE INDEX jobs_by_program ON jobs (program_key, ended) WHERE program_key IS NOT NULL",
          "ALTER TABLE submissions ADD COLUMN traits TEXT",
          "ALTER TABLE submissions ADD COLUMN elements TEXT",
      },
      {
          "ALTER TABLE jobs ADD COLUMN gpu_card_peak_bytes BIGINT",
          "ALTER TABLE jobs ADD COLUMN gpu_card_bytes BIGINT",
          "ALTER TABLE jobs ADD COLUMN gpus_used BIGINT",
          "ALTER TABLE jobs ADD COLUMN gpu_energy_j BIGINT",
          "ALTER TABLE jobs ADD COLUMN gpu_mem_grabbed BIGINT",
          "ALTER TABLE jobs ADD COLUMN failure_cause TEXT",
          "DELETE FROM summaries",
          // A card that is moved to another node is another row.
          R"(CREATE TABLE gpus (
               node TEXT NOT NULL, uuid TEXT NOT NULL, cluster TEXT NOT NULL, model TEXT NOT NULL,
               number BIGINT, memory_bytes BIGINT, seen_ms BIGINT NOT NULL,
               PRIMARY KEY (node, uuid)))",
          R"(CREATE TABLE gpu_flags (
               node TEXT NOT NULL, uuid TEXT NOT NULL, kind TEXT NOT NULL, evidence TEXT NOT NULL,
               first_ms BIGINT NOT NULL, last_ms BIGINT NOT NULL, PRIMARY KEY (node, uuid, kind)))",
      },
      {
          // See store/told.h. `topic` is a hash of a recipient and of what they were told.
          R"(CREATE TABLE digest_marks (
               topic BIGINT PRIMARY KEY, claim BIGINT NOT NULL, sent BIGINT NOT NULL))",
          "CREATE INDEX digest_marks_by_claim ON digest_marks (claim)",
          "CREATE INDEX digest_marks_by_sent ON digest_marks (sent)",
          R"(CREATE TABLE finding_marks (
               job BIGINT NOT NULL, finding TEXT NOT NULL, told BIGINT NOT NULL,
               PRIMARY KEY (job, finding)))",
      },
      {
          // See store/profiles.h. `job` is the job's `seq`, and `bytes` the size of `packed`.
          R"(CREATE TABLE profiles (
               job BIGINT NOT NULL, id BIGINT NOT NULL, latest_ms BIGINT NOT NULL,
               stacks BIGINT NOT NULL, bytes BIGINT NOT NULL, head {BYTES} NOT NULL,
               packed {BYTES} NOT NULL, PRIMARY KEY (job, id)))",
          "CREATE INDEX profiles_by_latest ON profiles (latest_ms)",
      },
      {
          // See store/logins.h.
          R"(CREATE TABLE logins (
               hash TEXT PRIMARY KEY, is_session BIGINT NOT NULL, name TEXT NOT NULL,
               proof TEXT NOT NULL, expires BIGINT NOT NULL))",
          "DELETE FROM summaries",
          // See store/nodes.h. `slurm_nodes` has one row.
          R"(CREATE TABLE slurm_nodes (
               cluster TEXT NOT NULL, taken BIGINT NOT NULL, packed {BYTES} NOT NULL))",
          R"(CREATE TABLE node_pulses (
               node TEXT NOT NULL, cluster TEXT NOT NULL, seen BIGINT NOT NULL, interval_s BIGINT,
               packed {BYTES} NOT NULL, PRIMARY KEY (node, cluster)))",
          R"(CREATE TABLE gpu_marks (
               job BIGINT NOT NULL, uuid TEXT NOT NULL, mark TEXT NOT NULL,
               PRIMARY KEY (job, uuid, mark)))",
          // Risks are in parts per billion. A promise's `seq` is its job's, and it outlasts the
          // submission from which it is copied.
          "ALTER TABLE submissions ADD COLUMN mem_risk_ppb BIGINT",
          "ALTER TABLE submissions ADD COLUMN time_risk_ppb BIGINT",
          "ALTER TABLE submissions ADD COLUMN mem_p50_bytes BIGINT",
          "ALTER TABLE submissions ADD COLUMN time_p50_s BIGINT",
          R"(CREATE TABLE promises (
               seq {ROW_KEY}, mem_risk_ppb BIGINT, time_risk_ppb BIGINT, mem_p50_bytes BIGINT,
               time_p50_s BIGINT))",
          // See store/models.h. It has one row.
          R"(CREATE TABLE replay (
               computed_at BIGINT NOT NULL, jobs BIGINT NOT NULL, risk_ppb BIGINT NOT NULL,
               scores TEXT NOT NULL))",
      },
      {
          "ALTER TABLE jobs ADD COLUMN scheduler TEXT",
          "ALTER TABLE jobs ADD COLUMN cpu_request_millis BIGINT",
          "ALTER TABLE jobs ADD COLUMN cpu_limit_millis BIGINT",
          "ALTER TABLE jobs ADD COLUMN mem_limit_bytes BIGINT",
          "ALTER TABLE jobs ADD COLUMN image TEXT",
          "ALTER TABLE jobs ADD COLUMN owner TEXT",
          "ALTER TABLE jobs ADD COLUMN reason TEXT",
      },
      {
          // See store/expiry.h.
          "CREATE TABLE expiry_clocks (task TEXT PRIMARY KEY, reached BIGINT NOT NULL)",
          // Their form changed with version 9, and a store may have come to that from 8.
          "DELETE FROM summaries",
      },
  };
  return kMigrations;
}

Result<int64_t> schema_version(Database& database) {
  return version_of(database, std::ssize(migrations()));
}

Result<int64_t> migrate(Database& database, std::span<const Migration> steps) {
  const int64_t latest = std::ssize(steps);
  TRY_ASSIGN(int64_t version, version_of(database, latest));
  if (version == latest) {
    return version;
  }
  TRY_ASSIGN(Transaction transaction, Transaction::begin(database, Access::kWrite));
  // Another process may have done it while this one waited for the lock.
  TRY_ASSIGN(version, version_of(database, latest));
  for (const Migration& step : steps.subspan(version)) {
    for (const std::string_view statement : step) {
      TRY(database.run(database.with_types(statement)));
    }
  }
  TRY(restore_summaries(database));
  TRY(database.run("UPDATE jobfit_schema SET version = ?", {latest}));
  TRY(transaction.commit());
  return version;
}

}  // namespace jobfit::store
