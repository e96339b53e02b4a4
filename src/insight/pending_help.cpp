#include "insight/pending_help.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "insight/pending_changes.h"
#include "insight/pending_remedies.h"

namespace jobfit::insight {
namespace {

/// The job is an element of the array, or a range of its elements.
bool is_of_array(const Job& job, Text array) {
  return job.id.starts_with(std::string(array) + '_');
}

void help_place(const Waiting& waiting, Pending& pending) {
  offer_move(waiting, false, pending);
}

std::string release_command(const Waiting& waiting) {
  // A heterogeneous job starts only when all of its components are released.
  Text target = waiting.target;
  return "scontrol release " + shell_word(take_until(target, '+'));
}

void help_hold(const Waiting& waiting, Pending& pending) {
  offer(Remedy{"Release it.", release_command(waiting)}, pending);
}

/// What has become of the job that a condition such as "afterok:12_*" or "after:12+5" names.
std::string standing_of(Text condition, const Waiting& waiting) {
  const bool singleton = take_until(condition, ':') == "singleton";
  Text id = take_until(condition, '+');
  id.remove_suffix(id.ends_with("_*") ? 2 : 0);
  const Job& own = waiting.job.job;
  for (const QueuedJob& other : waiting.queue) {
    const Job& job = other.job;
    if (singleton ? job.request.name == own.request.name && job.request.user == own.request.user &&
                        parse_integer(job.raw_id) < parse_integer(own.raw_id)
                  : job.id == id || job.raw_id == id || is_of_array(job, id)) {
      return job.state == State::kPending
                 ? fmt::format("job {} is pending itself ({})", job.id, other.reason)
                 : fmt::format("job {} is running", job.id);
    }
  }
  return "not met yet";
}

void help_dependency(const Waiting& waiting, Pending& pending) {
  const Text list = waiting.job.dependency;
  std::vector<std::string> unmet;
  bool failed = false;
  for (Text status : split(list, list.find('?') == Text::npos ? ',' : '?')) {
    std::string condition(take_until(status, '('));
    const bool fails = status.starts_with("failed");
    if (!condition.empty() && pending.details.size() < kMostListed) {
      pending.details.push_back(fmt::format(
          "{}: {}.", condition, fails ? "can never be met" : standing_of(condition, waiting)));
    }
    if (const size_t all = condition.find("_*"); all != std::string::npos) {
      condition.erase(all, 2);
    }
    failed = failed || fails;
    if (!fails) {
      unmet.push_back(std::move(condition));
    }
  }
  constexpr Text kCaution = "It may then run without what the other job was to make.";
  if (failed && waiting.job.reason != "Dependency") {
    offer(
        Remedy{"Drop what can never be met.",
               update_command(waiting, {"Dependency=" + join(unmet, ",")}), std::string(kCaution)},
        pending);
    offer(Remedy{"Cancel it.", "scancel " + shell_word(waiting.target)}, pending);
  } else {
    offer(Remedy{"Wait for the jobs that it depends on."}, pending);
    offer(Remedy{"Drop its dependencies.", update_command(waiting, {"Dependency="}),
                 std::string(kCaution)},
          pending);
  }
}

void help_begin(const Waiting& waiting, Pending& pending) {
  offer(Remedy{"Let it begin now.", update_command(waiting, {"StartTime=now"})}, pending);
}

void help_reservation(const Waiting& waiting, Pending& pending) {
  for (const Reservation& reservation : waiting.reservations) {
    if (reservation.name == waiting.job.reservation && reservation.start > waiting.now) {
      pending.details.push_back(fmt::format("Reservation {} begins in {}.", reservation.name,
                                            format_duration(reservation.start - waiting.now)));
    }
  }
  offer(Remedy{"Let it queue outside the reservation.",
               update_command(waiting, {"ReservationName="})},
        pending);
}

void help_lost_reservation(const Waiting& waiting, Pending& pending) {
  offer(Remedy{"Release it, to queue with no reservation.", release_command(waiting)}, pending);
}

void help_throttle(const Waiting& waiting, Pending& pending) {
  const Text array = array_of(waiting.job.job.id);
  for (const QueuedJob& other : waiting.queue) {
    // As in 12_[3-9%2].
    Text rest = other.job.id;
    take_until(rest, '%');
    if (const auto most = parse_integer(take_until(rest, ']'));
        most && is_of_array(other.job, array)) {
      pending.details.push_back(fmt::format("The array runs at most {} at once.", *most));
    }
  }
  offer(Remedy{"Lift the array's own limit, or put a higher one in place of 0.",
               fmt::format("scontrol update JobId={} ArrayTaskThrottle=0", array),
               "The limit may be there to spare a file system or a server."},
        pending);
}

void help_licenses(const Waiting& waiting, Pending& pending) {
  pending.details.push_back(fmt::format("It asks for {}.", waiting.job.licenses));
  offer(Remedy{"Wait: scontrol show licenses says how many are free."}, pending);
}

struct Helper {
  Wait wait;
  void (*help)(const Waiting& waiting, Pending& pending);
};

constexpr auto kHelpers = std::to_array<Helper>({
    {Wait::kTurn, help_turn},
    {Wait::kNodes, help_nodes},
    {Wait::kLimit, help_limit},
    {Wait::kPartitionTime, help_limit},
    {Wait::kPartitionSize, help_limit},
    {Wait::kPlace, help_place},
    {Wait::kUserHold, help_hold},
    {Wait::kDependency, help_dependency},
    {Wait::kBeginTime, help_begin},
    {Wait::kReservation, help_reservation},
    {Wait::kLostReservation, help_lost_reservation},
    {Wait::kArrayThrottle, help_throttle},
    {Wait::kLicenses, help_licenses},
});

}  // namespace

void offer(std::optional<Remedy> remedy, Pending& pending) {
  if (remedy) {
    pending.remedies.push_back(*std::move(remedy));
  }
}

bool is_worth_a_cut(const Need& need, double to, std::optional<double> from) {
  return to >= need.least.value_or(from.value_or(0) / 2);
}

void add_help(const Waiting& waiting, const Reason& reason, Pending& pending) {
  // Slurm gives this reason also when the partition has the nodes, but they are out of service.
  const Wait wait =
      reason.wait == Wait::kPartitionSize && !pending.limit ? Wait::kNodes : reason.wait;
  if (const auto* helper = std::ranges::find(kHelpers, wait, &Helper::wait);
      helper != kHelpers.end()) {
    helper->help(waiting, pending);
  }
  if (!reason.advice.empty()) {
    offer(Remedy{std::string(reason.advice)}, pending);
  }
}

}  // namespace jobfit::insight
