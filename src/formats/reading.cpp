#include "formats/reading.h"

#include <algorithm>
#include <unordered_set>

#include "formats/limits.h"

namespace jobfit::formats {

Status keep_step(std::string_view job_id, Step&& step, std::vector<Step>& steps) {
  if (steps.size() == kMaxSteps) {
    return fail("{} has more steps than the limit of {}",
                job_id.empty() ? "a job" : fmt::format("job {}", job_id), kMaxSteps);
  }
  steps.push_back(std::move(step));
  return {};
}

Reading::Reading(Input& input, const ReadOptions& read_options, const JobSink& sink,
                 const StraySteps* known_strays)
    : options(read_options), lines(input), input_(input), sink_(sink), known_strays_(known_strays) {
  cells.timezone = options.timezone;
  cells.date_order.known = options.date_order;
  cells.decimal_mark.known = options.decimal_mark;
}

Status Reading::add_whole_job(Job&& job) {
  if (job.request.user.empty()) {
    job.request.user = options.user;
  }
  if (job.cluster.empty()) {
    job.cluster = options.cluster;
  }
  normalise(job);
  bad_run_ = 0;
  constexpr int64_t kJobsBetweenReports = 4096;
  if (++summary.jobs % kJobsBetweenReports == 0 && sink_.progress) {
    sink_.progress(input_.progress());
  }
  return sink_.add(std::move(job));
}

Status Reading::begin_job(Job&& job, Step&& own_row) {
  TRY(close_job());
  job_ = std::move(job);
  own_row_ = std::move(own_row);
  // Slurm writes 0 for a time that has not come.
  for (auto* time : {&job_.submit, &job_.start, &job_.end}) {
    if (*time == Time()) {
      time->reset();
    }
  }
  normalise(job_);
  id_hashes_.push_back(std::hash<std::string>()(job_.id));
  open_ = true;
  return {};
}

Status Reading::add_step(std::string_view job_id, Step&& step) {
  summary.steps += step.damaged ? 0 : 1;
  if (open_ && job_id == job_.id && ran_within(step, job_)) {
    return keep_step(job_id, std::move(step), steps_);
  }
  summary.stray_steps += step.damaged ? 0 : 1;
  return known_strays_ == nullptr ? keep_step(job_id, std::move(step), strays_[std::string(job_id)])
                                  : Status();
}

Status Reading::close_job() {
  if (!std::exchange(open_, false)) {
    return {};
  }
  if (known_strays_ != nullptr && known_strays_->contains(job_.id)) {
    for (const Step& step : known_strays_->at(job_.id)) {
      if (ran_within(step, job_)) {
        steps_.push_back(step);
        summary.stray_steps -= step.damaged ? 0 : 1;
      }
    }
  }
  fold_steps(own_row_, steps_, job_);
  steps_.clear();
  finished_ += !is_active(job_.state) && job_.elapsed > Seconds(0) ? 1 : 0;
  measured_ += job_.usage.peak_memory ? 1 : 0;
  return add_whole_job(std::move(job_));
}

Status Reading::reject(int64_t line, std::string reason) {
  if (options.strict) {
    return fail("line {}: {} (--strict refuses the file)", line, reason);
  }
  if (++bad_run_ > kMaxBadRowsInARun) {
    return fail("line {}: {}; that makes more than {} with no job between them, which is the limit",
                line, reason, count_of(kMaxBadRowsInARun, "bad row"));
  }
  ++summary.bad_row_count;
  if (summary.bad_rows.size() < kListedBadRows) {
    summary.bad_rows.push_back({line, std::move(reason)});
  }
  return {};
}

Result<std::optional<std::string_view>> Reading::peek_row(
    const std::function<bool(std::string_view)>& is_blank) {
  for (int64_t skipped = 0;; ++skipped) {
    TRY_ASSIGN(const auto line, lines.peek());
    if (!line || !is_blank(*line)) {
      return line;
    }
    if (skipped == kMaxBlankRowsInARun) {
      return fail("line {}: more than {} follow one another, which is the limit", lines.number(),
                  count_of(kMaxBlankRowsInARun, "blank row"));
    }
    lines.skip();
  }
}

void Reading::warn(std::string warning) {
  constexpr size_t kMostWarnings = 50;
  if (summary.warnings.size() < kMostWarnings &&
      std::ranges::find(summary.warnings, warning) == summary.warnings.end()) {
    summary.warnings.push_back(std::move(warning));
  }
}

Status Reading::finish() {
  TRY(close_job());
  summary.stray_steps = std::max<int64_t>(summary.stray_steps, 0);
  if (finished_ > 0 && measured_ == 0 && summary.steps == 0) {
    warn(
        fmt::format("the file has no step rows, as after sacct -X, and only those hold memory and "
                    "CPU use. To get them:\n  {}",
                    sacct_command()));
  } else if (finished_ > 0 && measured_ == 0) {
    warn(
        "no job's memory use is recorded: the file lacks MaxRSS, or the site gathers none "
        "(JobAcctGatherType)");
  }
  if (summary.stray_steps > 0 && summary.jobs > 0) {
    warn(fmt::format("left out {} whose job has no row in the file",
                     count_of(summary.stray_steps, "step")));
  }
  if (cells.saw_rounded) {
    warn(
        "some numbers are written like 1.34218E+11, so a spreadsheet has rounded them to six "
        "digits; the original file is exact");
  }
  return {};
}

bool Reading::strays_have_jobs() const {
  std::unordered_set<size_t> wanted;
  for (const auto& [id, steps] : strays_) {
    wanted.insert(std::hash<std::string>()(id));
  }
  return std::ranges::any_of(id_hashes_, [&](size_t id) { return wanted.contains(id); });
}

}  // namespace jobfit::formats
