#include "service/advice_details.h"

#include "service/documents.h"
#include "service/script_advice.h"
#include "service/submit.h"

namespace jobfit::service {
namespace {

constexpr size_t kMostLikeJobs = 30;
/// For a script that the question does not name.
constexpr const char* kUsualName = "job.sh";

/// Those of its kind or, if there are none, those that ran the same programs. The latest first.
Result<Json> like_jobs(const Call& call, Request request) {
  const JobFilter filter{.audience = call.caller.audience()};
  const Time ever{Seconds(kMaxSeconds)};
  const size_t window = predict::kFinishedWindow[predict::index_of(Circle::kKind)];
  Json jobs = Json::array();
  const store::JobVisitor add = [&](store::StoredJob&& stored) {
    if (jobs.size() < kMostLikeJobs && stored.job.elapsed > Seconds() &&
        filter.admits(summarise(stored.job, ""))) {
      jobs.push_back(job_json(line_of(std::move(stored.job)), call.settings.prices));
    }
    return Status();
  };
  const auto add_kind = [&] {
    return call.store.recent(Circle::kKind, circle_keys(request)[predict::index_of(Circle::kKind)],
                             ever, window, add);
  };
  TRY(add_kind());
  if (const uint64_t key = parse_traits(request.traits).key(request.user);
      jobs.empty() && key != 0) {
    TRY(call.store.recent_of_programs(key, ever, window, add));
  }
  // As for the advice, a history that names no user may be the caller's.
  request.user.clear();
  TRY(jobs.empty() ? add_kind() : Status());
  return jobs;
}

}  // namespace

Result<std::string> detailed_advice(const Call& call, const Question& question,
                                    std::vector<JobAdvice> advice) {
  script::CommandLine command_line = *question.command_line;
  command_line.script_path = command_line.script_path.value_or(kUsualName);
  const script::Submission& job = question.components.front();
  const Status rewritable = question.script.empty() || command_line.wraps()
                                ? fail("the job has no script")
                                : check_rewritable(question.components);
  Json diff;
  if (rewritable.ok()) {
    diff = rewrite_script(question.script, *command_line.script_path, job, advice.front()).diff;
  } else {
    advice.front().warnings.push_back(rewritable.error().within("there is no diff").message);
  }
  const script::Reading reading = script::read_text(
      command_line, question.script, question.components.size() == 1 ? &job : nullptr);
  TRY_ASSIGN(const std::string checked, with_reading(to_json(advice), reading));
  TRY_ASSIGN(Json document, parse_document(checked));
  document["diff"] = std::move(diff);
  TRY_ASSIGN(document["like_jobs"], like_jobs(call, advice.front().request));
  return finish(document);
}

}  // namespace jobfit::service
