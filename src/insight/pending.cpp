#include "insight/pending.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "insight/pending_help.h"
#include "insight/pending_limits.h"

namespace jobfit::insight {
namespace {

/// It competes for nodes: nothing of its own keeps it waiting.
bool is_eligible(const QueuedJob& queued) {
  const Wait wait = read_reason(queued.reason).wait;
  return queued.job.state == State::kPending && queued.priority > 0 && wait != Wait::kDependency &&
         wait != Wait::kBeginTime && wait != Wait::kReservation && wait != Wait::kArrayThrottle;
}

std::optional<QueuePlace> place_in_queue(const Waiting& waiting) {
  const QueuedJob& own = waiting.job;
  if (!waiting.queue_is_whole || !is_eligible(own)) {
    return std::nullopt;
  }
  const auto turn = [](const QueuedJob& queued) {
    return std::tuple(-queued.priority, queued.job.submit, parse_integer(queued.job.raw_id));
  };
  const std::string partition = waiting.partition();
  QueuePlace place;
  for (const QueuedJob& other : waiting.queue) {
    if (other.job.raw_id != own.job.raw_id && is_eligible(other) &&
        std::ranges::count(split(other.job.request.partition, ','), partition) > 0) {
      ++place.of;
      place.place += turn(other) < turn(own) ? 1 : 0;
    }
  }
  return place;
}

}  // namespace

std::string Waiting::partition() const {
  std::string_view list = job.job.request.partition;
  return std::string(take_until(list, ','));
}

Pending explain_pending(const Waiting& waiting) {
  const Reason reason = read_reason(waiting.job.reason);
  const auto start = waiting.job.job.start;
  Pending pending{.job = waiting.job,
                  .target = waiting.target,
                  .partition = waiting.partition(),
                  .explanation = reason.words,
                  .limit = binding_limit(waiting, reason),
                  .place = place_in_queue(waiting),
                  .factors = waiting.factors,
                  .fair_share = waiting.fair_share,
                  // Slurm leaves an estimate in place when it has passed.
                  .expected_start = start >= waiting.now ? start : std::nullopt};
  add_help(waiting, reason, pending);
  return pending;
}

const QueuedJob* telling_part(const std::vector<QueuedJob>& parts) {
  const QueuedJob* best = nullptr;
  const auto says = [](const QueuedJob& part) {
    return part.reason == "None" ? 0 : read_reason(part.reason).wait == Wait::kTurn ? 1 : 2;
  };
  for (const QueuedJob& part : parts) {
    if (part.job.state == State::kPending && (best == nullptr || says(part) > says(*best))) {
      best = &part;
    }
  }
  return best;
}

std::string target_of(const QueuedJob& part, const std::vector<QueuedJob>& parts) {
  const std::string_view array = array_of(part.job.id);
  std::set<int64_t> indices;
  for (const QueuedJob& other : parts) {
    if (!array.empty() && array_of(other.job.id) == array && other.job.state == State::kPending &&
        other.reason == part.reason && other.job.request == part.job.request) {
      if (const auto index = parse_integer(other.job.id.substr(array.size() + 1))) {
        indices.insert(*index);
      }
    }
  }
  if (indices.size() < 2) {
    return part.job.id;
  }
  std::string ranges;
  for (const int64_t index : indices) {
    if (!indices.contains(index - 1)) {
      ranges += fmt::format("{}{}", ranges.empty() ? "" : ",", index);
    } else if (!indices.contains(index + 1)) {
      ranges += fmt::format("-{}", index);
    }
  }
  return fmt::format("{}_[{}]", array, ranges);
}

}  // namespace jobfit::insight
