#include "store/job_writer.h"

#include "job/merge.h"
#include "store/schema.h"
#include "store/submissions.h"
#include "store/values.h"

namespace jobfit::store {
namespace {

constexpr size_t kFilterWords = size_t{1} << 20;
constexpr size_t kMostWaiting = 256;

// A first load sorts the history indexes once at its end, in place of a random write a job to each.
Status drop_history_indexes(Database& database) {
  for (const std::string_view column : kCircleColumns) {
    TRY(database.run(fmt::format("DROP INDEX jobs_by_{}", column)));
  }
  return {};
}

Status build_history_indexes(Database& database) {
  for (const std::string_view column : kCircleColumns) {
    TRY(database.run(fmt::format("CREATE INDEX jobs_by_{0} ON jobs ({0}, ended)", column)));
  }
  return {};
}

}  // namespace

Result<JobWriter> JobWriter::begin(Database& database) {
  TRY_ASSIGN(const int64_t rows, count_jobs(database));
  TRY_ASSIGN(Transaction transaction,
             Transaction::begin(database, rows == 0 ? Access::kLoad : Access::kWrite));
  // A later release may have migrated the store since it was opened, and rewriting a row would lose
  // the fields that this one does not know.
  TRY(schema_version(database));
  JobWriter writer(database, std::move(transaction));
  TRY_ASSIGN(writer.first_row_, count_jobs(database));
  writer.next_row_ = writer.first_row_;
  if (writer.first_row_ == 0) {
    TRY(drop_history_indexes(database));
  }
  TRY_ASSIGN(writer.has_submissions_, has_submissions(database));
  writer.seen_.resize(kFilterWords);
  TRY_ASSIGN(writer.last_block_, summarise_block(database, writer.next_row_ / kJobsABlock));
  return writer;
}

bool JobWriter::may_repeat(std::string_view id) {
  const size_t hash = std::hash<std::string_view>()(id);
  uint64_t bits = 0;
  for (int shift = 28; shift < 64; shift += 6) {
    bits |= uint64_t{1} << (hash >> shift & 63);
  }
  uint64_t& word = seen_[hash % kFilterWords];
  return (std::exchange(word, word | bits) & bits) == bits;
}

Result<std::optional<StoredJob>> JobWriter::find(const Job& job) {
  std::optional<StoredJob> found;
  const auto consider = [&](StoredJob&& stored) {
    if (same_attempt(stored.job, job) && (!found || stored.job == job)) {
      found = std::move(stored);
    }
    return Status();
  };
  const auto look_up = [&](std::string_view id) {
    if (!job.submit) {
      return select_jobs(database_, "WHERE id = ? ORDER BY submit DESC NULLS LAST, seq DESC", {id},
                         consider);
    }
    return select_jobs(
        database_,
        "WHERE id = ? AND (submit = ? OR submit IS NULL) ORDER BY submit NULLS FIRST, seq",
        {id, stored(job.submit)}, consider);
  };
  TRY(look_up(job.id));
  // A dump with only JobIDRaw knows an array element by another id.
  if (!found && !job.raw_id.empty()) {
    TRY(look_up(job.raw_id));
  } else if (!found) {
    TRY(select_jobs(database_, "WHERE raw_id = ? ORDER BY seq", {std::string_view(job.id)},
                    consider));
  }
  return found;
}

Result<int64_t> JobWriter::add(Job&& job) {
  const bool id_repeats = may_repeat(job.id);
  const bool repeats = (!job.raw_id.empty() && may_repeat(job.raw_id)) || id_repeats;
  if (repeats) {
    TRY(flush());
  }
  if (!repeats && first_row_ == 0) {
    return append(std::move(job));
  }
  TRY_ASSIGN(auto stored, find(job));
  if (!stored) {
    return append(std::move(job));
  }
  Job merged = merge(stored->job, job);
  TRY(has_submissions_ ? join_submission(database_, merged, stored->row) : Status());
  if (merged == stored->job) {
    ++counts_.unchanged;
    return stored->row;
  }
  ++counts_.updated;
  stored->job = std::move(merged);
  stale_blocks_.insert(stored->row / kJobsABlock);
  TRY(database_.run("DELETE FROM jobs WHERE seq = ?", {stored->row}));
  TRY(insert_jobs(database_, {&*stored, 1}));
  return stored->row;
}

Result<int64_t> JobWriter::append(Job&& job) {
  TRY(has_submissions_ ? join_submission(database_, job, next_row_) : Status());
  ++counts_.added;
  last_block_.add(job);
  waiting_.push_back({next_row_++, std::move(job)});
  if (next_row_ % kJobsABlock == 0) {
    TRY(std::exchange(last_block_, {}).save(database_, next_row_ / kJobsABlock - 1));
  }
  TRY(waiting_.size() == kMostWaiting ? flush() : Status());
  return next_row_ - 1;
}

Status JobWriter::flush() {
  TRY(insert_jobs(database_, waiting_));
  waiting_.clear();
  return {};
}

Result<WriteCounts> JobWriter::commit() {
  TRY(flush());
  if (next_row_ > first_row_ && next_row_ % kJobsABlock != 0) {
    TRY(last_block_.save(database_, next_row_ / kJobsABlock));
  }
  for (const int64_t block : stale_blocks_) {
    TRY_ASSIGN(const SummaryBlock summaries, summarise_block(database_, block));
    TRY(summaries.save(database_, block));
  }
  if (first_row_ == 0) {
    TRY(build_history_indexes(database_));
  }
  TRY(transaction_.commit());
  return counts_;
}

}  // namespace jobfit::store
