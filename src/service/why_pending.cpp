#include "service/why_pending.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/file.h"
#include "policy/room.h"
#include "service/advise.h"
#include "service/demand.h"
#include "service/submit.h"
#include "slurm/queue.h"
#include "slurm/site.h"

namespace jobfit::service {
namespace {

using insight::Wait;

class Inquiry {
 public:
  explicit Inquiry(std::vector<std::string>& warnings) : warnings_(warnings) {}

  /// False if it failed. Once Slurm has let one deadline pass, it is asked nothing more.
  template <class T, class Read>
  bool look_up(std::string_view what, T& into, Read read) {
    if (stalled_) {
      return false;
    }
    Result<T> result = read();
    if (!result.ok()) {
      stalled_ = slurm::is_timeout(result.error());
      warnings_.push_back(fmt::format("cannot read {}{}: {}", what,
                                      stalled_ ? ", and so asked Slurm no more" : "",
                                      result.error().message));
      return false;
    }
    into = *std::move(result);
    return true;
  }

 private:
  std::vector<std::string>& warnings_;
  bool stalled_ = false;
};

/// A smaller request, or another place, may help.
bool is_about_size(Wait wait) {
  return wait == Wait::kTurn || wait == Wait::kNodes || wait == Wait::kLimit ||
         wait == Wait::kPartitionTime || wait == Wait::kPartitionSize || wait == Wait::kPlace;
}

Status consult_history(Api& history, const Settings& settings, insight::Waiting& waiting) {
  const script::Submission submission = submission_of(waiting.job.job);
  TRY_ASSIGN(const AdviceAnswer answer,
             ask_advice(history, settings, {&submission, 1}, submission.request.user));
  const JobAdvice& advice = answer.components.front();
  const auto need_of = [&](predict::Target target) {
    const predict::Sizing& sizing = advice.advice.of(target);
    insight::Need need;
    if (std::isfinite(sizing.safe)) {
      need.least = sizing.safe;
      // Advice is below the need only where a limit of the site has cut it.
      if (sizing.recommended < sizing.requested && sizing.recommended >= sizing.safe) {
        need.advised = sizing.recommended;
      }
    }
    return need;
  };
  waiting.memory = need_of(predict::Target::kMemory);
  waiting.time = need_of(predict::Target::kTime);
  return {};
}

/// Those that change one of partition and QoS come before those that change both.
std::vector<insight::Place> other_places(const insight::Waiting& waiting) {
  const Request& request = waiting.job.job.request;
  const policy::Demand demand = demand_of(request);
  const auto changes = [&](const insight::Place& place) {
    return (place.partition == waiting.partition() ? 0 : 1) + (place.qos == request.qos ? 0 : 1);
  };
  // A job without GPUs is not sent to stand in the way of those with.
  const Partition* own = waiting.site.find_partition(waiting.partition());
  const bool spares_gpus = demand.gpus == 0 && (own == nullptr || has_plain_nodes(*own));
  std::vector<insight::Place> places;
  for (const policy::Placement& placement : policy::all_placements(waiting.site, request)) {
    insight::Place place{placement.partition->name, std::string(placement.qos_name())};
    if (changes(place) > 0 && !placement.partition->hidden &&
        placement.partition->allow_groups.empty() &&
        (!spares_gpus || has_plain_nodes(*placement.partition)) &&
        policy::why_barred(waiting.site, placement).empty() &&
        policy::room_for(waiting.site, placement, demand).misfit(demand).empty()) {
      places.push_back(std::move(place));
    }
  }
  std::ranges::stable_sort(places, {}, changes);
  return places;
}

}  // namespace

std::optional<insight::Pending> why_pending(const slurm::Client& client,
                                            const std::vector<QueuedJob>& parts, Api* history,
                                            const Settings& settings,
                                            std::vector<std::string>& warnings) {
  const QueuedJob* part = insight::telling_part(parts);
  if (part == nullptr) {
    return std::nullopt;
  }
  insight::Waiting waiting{
      .job = *part, .target = insight::target_of(*part, parts), .now = current_time()};
  const Request& request = part->job.request;
  const Wait wait = insight::read_reason(part->reason).wait;
  Inquiry inquiry(warnings);
  slurm::Config config;
  const bool configured =
      inquiry.look_up("Slurm's settings", config, [&] { return slurm::read_config(client); });
  waiting.queue_is_whole = inquiry.look_up("the queue", waiting.queue, [&] {
    return slurm::read_queue(client);
  }) && configured && (!config.lists("PrivateData", "jobs") || current_user() == "root");
  if (config.value("PriorityType") == "priority/multifactor") {
    inquiry.look_up("the priority's factors", waiting.factors,
                    [&] { return slurm::read_priority(client, part->job, waiting.partition()); });
    if (!request.account.empty()) {
      inquiry.look_up("the fair share", waiting.fair_share,
                      [&] { return slurm::read_fair_share(client, request); });
    }
  }
  if (wait == Wait::kNodes || wait == Wait::kReservation) {
    inquiry.look_up("the reservations", waiting.reservations,
                    [&] { return slurm::read_reservations(client); });
  }
  if (is_about_size(wait)) {
    inquiry.look_up("the nodes", waiting.nodes, [&] { return slurm::read_node_loads(client); });
    inquiry.look_up("the use of the limits", waiting.quotas,
                    [&] { return slurm::read_quotas(client, *part); });
    // Last, as it alone needs slurmdbd.
    if (configured && inquiry.look_up("the site's limits", waiting.site, [&] {
          return slurm::read_site(client, config, request.user, warnings);
        })) {
      waiting.places = other_places(waiting);
    }
    if (const Status read =
            history != nullptr ? consult_history(*history, settings, waiting) : Status();
        !read.ok()) {
      warnings.push_back(read.error().within("cannot use the history").message);
    }
  }
  return insight::explain_pending(waiting);
}

}  // namespace jobfit::service
