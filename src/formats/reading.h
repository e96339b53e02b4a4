#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "formats/history.h"
#include "formats/lines.h"
#include "formats/steps.h"

namespace jobfit::formats {

/// Steps that did not follow their job's row, by job id.
using StraySteps = std::unordered_map<std::string, std::vector<Step>>;

/// Adds to a job's steps, within the limit. `job_id` is empty if it is not known yet.
Status keep_step(std::string_view job_id, Step&& step, std::vector<Step>& steps);

/// One pass over a file. A format's reader takes `lines` and hands back jobs, steps and bad rows.
class Reading {
 public:
  /// `known_strays` are those that an earlier pass found, if there was one.
  Reading(Input& input, const ReadOptions& read_options, const JobSink& sink,
          const StraySteps* known_strays);

  const ReadOptions& options;
  Lines lines;
  Cells cells;
  ReadSummary summary;

  /// A job whose usage is already worked out.
  Status add_whole_job(Job&& job);
  /// A job whose steps may follow.
  Status begin_job(Job&& job, Step&& own_row);
  Status add_step(std::string_view job_id, Step&& step);
  /// The job that steps are being added to, or null.
  [[nodiscard]] const Job* open_job() const { return open_ ? &job_ : nullptr; }
  /// Counts a bad row. Fails if that refuses the file.
  Status reject(int64_t line, std::string reason);
  /// Moves past blank lines, within the limit, and peeks at the next. Nullopt at the end.
  Result<std::optional<std::string_view>> peek_row(
      const std::function<bool(std::string_view)>& is_blank);
  void warn(std::string warning);
  Status finish();

  /// After finish(): some stray steps belong to jobs of this file.
  [[nodiscard]] bool strays_have_jobs() const;
  StraySteps take_strays() { return std::move(strays_); }

 private:
  Status close_job();

  Input& input_;
  const JobSink& sink_;
  const StraySteps* known_strays_;
  StraySteps strays_;
  std::vector<size_t> id_hashes_;
  bool open_ = false;
  Job job_;
  Step own_row_;
  std::vector<Step> steps_;
  int64_t bad_run_ = 0;
  int64_t finished_ = 0;
  int64_t measured_ = 0;
};

}  // namespace jobfit::formats
