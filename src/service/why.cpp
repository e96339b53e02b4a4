#include "service/why.h"

#include <algorithm>

#include "base/text.h"
#include "service/json.h"
#include "service/why_pending.h"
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
  return misuse("{} is not a job's id: write it as 123, 123_4 or 123+0", quote(text));
}

/// The last attempt of each part of the job.
std::vector<State> stored_states(Api* history, std::string_view id) {
  std::map<std::string, State> last;
  const auto answer =
      history != nullptr ? history->get(fmt::format("/api/v1/jobs/{}", id)) : std::string();
  if (const auto document = parse_document(answer.ok() ? *answer : ""); document.ok()) {
    for (const Json& entry : member(*document, "jobs")) {
      last[text_at(entry, "id")] = parse_state(text_at(entry, "state")).value_or(State::kUnknown);
    }
  }
  std::vector<State> states;
  std::ranges::transform(last, std::back_inserter(states), [](auto& each) { return each.second; });
  return states;
}

/// For a job that the controller does not have, or could not be asked about.
Result<std::vector<State>> past_states(const slurm::Client& client, Api* history,
                                       const std::string& id, const Status& controller) {
  const auto accounted = controller.ok() ? slurm::read_accounted_states(client, id)
                                         : Result<std::vector<State>>(controller.error());
  if (accounted.ok() && !accounted->empty()) {
    return accounted;
  }
  // What the store has as active may have moved on since.
  if (auto stored = stored_states(history, id);
      !stored.empty() && std::ranges::none_of(stored, is_active)) {
    return stored;
  }
  TRY(Status(controller).within(fmt::format("cannot ask Slurm about job {}", id)));
  return accounted.ok() ? fail("Slurm knows no job {}, or does not show it to you", id)
                        : fail("job {} is not in the queue, and {}", id, accounted.error().message);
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

Result<Why> why(std::string_view id, Api* history, const Settings& settings) {
  Why result;
  TRY_ASSIGN(result.job, read_id(id));
  const slurm::Client client(settings.slurm_timeout);
  const auto parts = slurm::read_queued_job(client, result.job);
  if (parts.ok() && !parts->empty()) {
    for (const QueuedJob& part : *parts) {
      ++result.states[part.job.state];
    }
    result.pending = why_pending(client, *parts, history, settings, result.warnings);
  } else {
    TRY_ASSIGN(const auto states,
               past_states(client, history, result.job, parts.ok() ? Status() : parts.error()));
    for (const State state : states) {
      ++result.states[state];
    }
    if (result.states.contains(State::kPending)) {
      result.warnings.emplace_back(
          "the controller does not show you the job, so its reason is unknown");
    }
  }
  result.state = overall(result.states);
  return result;
}

}  // namespace jobfit::service
