#include "service/why.h"

#include <algorithm>

#include "base/text.h"
#include "insight/pod_failure.h"
#include "job/pod.h"
#include "service/job_logs.h"
#include "service/profiles.h"
#include "service/why_failed.h"
#include "service/why_pending.h"
#include "service/why_records.h"
#include "slurm/queue.h"

namespace jobfit::service {
namespace {

/// A range such as 12_[3-9%2], which squeue shows, stands for its array.
Result<std::string> read_id(std::string_view text) {
  const size_t mark = text.find_first_of("_+");
  const std::string_view number = text.substr(0, mark);
  const std::string_view rest = text.substr(number.size());
  // Slurm's ids have 32 bits, and squeue would wrap a larger one round to another job's.
  const auto is_number = [](std::string_view digits, int64_t least) {
    const auto value = all_digits(digits) ? parse_integer(digits) : std::nullopt;
    return value >= least && value < INT32_MAX;
  };
  if (is_number(number, 1)) {
    if (rest.empty() || rest == "_*" || rest.starts_with("_[")) {
      return std::to_string(*parse_integer(number));
    }
    if (is_number(rest.substr(1), 0)) {
      return fmt::format("{}{}{}", *parse_integer(number), rest[0], *parse_integer(rest.substr(1)));
    }
  }
  return misuse(
      "{} is not a job's id: write it as 123, 123_4 or 123+0, or name a pod that jobfit jobs lists",
      quote(text));
}

/// What the store has as active may have moved on since.
bool all_ended(std::span<const JobRecord> records) {
  return !records.empty() && std::ranges::none_of(records, [](const JobRecord& each) {
    return is_active(each.job.state);
  });
}

/// `queued` is the controller's answer. Sets `from_slurm` if the records are Slurm's.
Result<std::vector<JobRecord>> records_of(const slurm::Client& client,
                                          const Result<std::vector<QueuedJob>>& queued,
                                          Api* history, Why& why, bool& from_slurm) {
  auto known = stored_records(history, why.job).within("cannot use the history");
  if (!known.ok() && std::ranges::count(why.warnings, known.error().message) == 0) {
    why.warnings.push_back(known.error().message);
  }
  std::vector<JobRecord> stored = known.ok() ? *std::move(known) : std::vector<JobRecord>();
  auto live =
      queued.ok() ? live_records(client, why.job, *queued, stored, why.warnings) : queued.error();
  from_slurm = live.ok() && !live->empty();
  if (from_slurm) {
    return live;
  }
  if (all_ended(stored)) {
    return stored;
  }
  if (!queued.ok()) {
    return queued.error().within(fmt::format("cannot ask Slurm about job {}", why.job));
  }
  return live.ok() ? fail("Slurm knows no job {}, or does not show it to you", why.job)
                   : fail("job {} is not in the queue, and {}", why.job, live.error().message);
}

Status begin_with_pod(std::span<const JobRecord> records, Why& why) {
  const Job& first = records.front().job;
  for (const JobRecord& record : records) {
    if (const Job& job = record.job; job.request.account != first.request.account) {
      return misuse("the namespaces {} and {} both have a pod {}: name it as NAMESPACE/POD",
                    quote(first.request.account), quote(job.request.account), quote(why.job));
    }
    if (record.job.state == State::kPending && !why.pending) {
      why.pending = insight::explain_pending_pod(record.job);
      if (record.texts.script && &record == &records.back()) {
        why.pending->details.push_back("Kubernetes says: " + shorten(*record.texts.script, 400));
      }
    }
  }
  why.job = records.size() == 1 ? first.id : why.job;
  return {};
}

State overall(const std::map<State, int64_t>& states) {
  for (const State state : {State::kPending, State::kRunning, State::kSuspended}) {
    if (states.contains(state)) {
      return state;
    }
  }
  return std::ranges::max_element(states, {}, [](auto& each) { return each.second; })->first;
}

}  // namespace

Result<Why> why(std::string_view id, const std::optional<std::string>& log, Api* history,
                const Settings& settings) {
  Why result;
  const slurm::Client client(settings.slurm_timeout);
  std::vector<JobRecord> records;
  bool from_slurm = false;
  if (const auto number = read_id(id); !number.ok()) {
    // Runs of `jobfit run`, and jobs of other schedulers, have ids of their own.
    TRY_ASSIGN(records,
               stored_records(id.empty() ? nullptr : history, id).within("cannot use the history"));
    TRY(records.empty() ? Status(number.error()) : Status());
    result.job = id;
    if (is_pod(records.front().job.request)) {
      TRY(begin_with_pod(records, result));
    }
  } else {
    result.job = *number;
    const auto parts = slurm::read_queued_job(client, result.job);
    for (const QueuedJob& part : parts.ok() ? std::span(*parts) : std::span<const QueuedJob>()) {
      ++result.states[part.job.state];
    }
    if (!result.states.empty()) {
      result.pending = why_pending(client, *parts, history, settings, result.warnings);
    }
    if (result.states.size() == 1 && result.states.contains(State::kPending)) {
      result.state = State::kPending;
      return result;
    }
    TRY_ASSIGN(records, records_of(client, parts, history, result, from_slurm));
    // The controller has each waiting element, where accounting has their range.
    if (!result.states.empty()) {
      std::erase_if(records, [](const JobRecord& each) {
        return each.job.id.find('[') != std::string::npos;
      });
    }
  }
  result.states.clear();
  for (const JobRecord& record : records) {
    ++result.states[record.job.state];
  }
  if (result.states.contains(State::kPending) && !result.pending) {
    result.warnings.emplace_back(
        "the controller does not show you the job, so its reason is unknown");
  }
  result.state = overall(result.states);
  TRY(explain_run(records, log, from_slurm ? &client : nullptr, history, settings, result));
  if (history != nullptr && result.findings) {
    auto profiles =
        fetch_profiles(*history, result.findings_of.empty() ? result.job : result.findings_of, {},
                       *result.findings);
    if (profiles.ok()) {
      result.profiles = *std::move(profiles);
    } else {
      result.warnings.push_back(profiles.error().within("cannot read the job's profiles").message);
    }
  }
  return result;
}

Result<Why> why_from_log(const std::string& log) {
  TRY_ASSIGN(LogsRead read, read_named_log(log));
  Why result{.warnings = std::move(read.warnings)};
  if (auto failure = insight::failure_in(read.verdict)) {
    result.failures.push_back({.failure = *std::move(failure), .logs = std::move(read.files)});
  }
  return result;
}

}  // namespace jobfit::service
