#include "service/failure_flags.h"

#include <algorithm>

#include "base/text.h"
#include "policy/room.h"
#include "script/gpu_options.h"
#include "service/advise.h"
#include "service/demand.h"
#include "service/submit_line.h"

namespace jobfit::service {
namespace {

using insight::FailureCause;
using predict::Target;

/// A killed run shows only that the need is higher: with nothing else to go by, it is doubled.
constexpr double kBlindRaise = 2;
constexpr double kLeastRaise = 1.25;

/// Those open to the job's owner, with the job's own first. Empty if the site does not have that.
std::vector<policy::Placement> places_for(const Site* site, const Request& request) {
  const auto asked = site != nullptr ? policy::placements_asked(*site, request) : fail("");
  if (!asked.ok() || asked->empty()) {
    return {};
  }
  std::vector<policy::Placement> places = {asked->front()};
  for (const policy::Placement& place : policy::all_placements(*site, request)) {
    const bool same = place.partition == asked->front().partition;
    if (policy::why_barred(*site, place).empty() &&
        (same || (!place.partition->hidden && place.partition->allow_groups.empty() &&
                  (request.gpus > 0 || has_plain_nodes(*place.partition))))) {
      places.insert(same ? places.begin() + 1 : places.end(), place);
    }
  }
  return places;
}

void move_to(const policy::Placement& place, const policy::Placement& own, Mending& mending) {
  if (place.partition != own.partition) {
    mending.flags.push_back("--partition=" + place.partition->name);
  }
  if (place.qos != own.qos) {
    mending.flags.push_back(fmt::format("--qos={}", place.qos_name()));
  }
}

Mending raise(Target target, const script::Submission& job, const JobAdvice* advice,
              const Site* site) {
  const bool memory = target == Target::kMemory;
  const Request& request = job.request;
  const auto had = memory ? amount(request.memory) : amount(request.time_limit);
  if (!had) {
    return {.notes = {"What it had is not known, so no figure can be given."}};
  }
  const double advised = advice != nullptr ? std::fmax(advice->advice.of(target).safe,
                                                       advice->advice.of(target).recommended)
                                           : 0;
  const int64_t cpus = request.cpus.value_or(1);
  const double parts = memory ? amount(script::memory_parts(job, cpus)) : 1;
  double wanted = advised > *had ? std::max(advised, *had * kLeastRaise) : *had * kBlindRaise;
  wanted = predict::round_up(target, wanted / parts) * parts;
  Mending mending{.notes = {advised > *had
                                ? "The new figure is the advice from this job's history."
                                : "How much it needs is not known, so the request is doubled."}};
  const auto places = places_for(site, request);
  const policy::Placement* best = nullptr;
  policy::Bound most{0};
  for (const policy::Placement& place : places) {
    const policy::Room room = policy::room_for(*site, place, demand_of(request));
    const policy::Bound& bound = memory ? room.most_memory : room.most_time;
    if (most.value < wanted && bound.value > most.value &&
        room.misfit(demand_of(request)).empty()) {
      most = bound;
      best = &place;
    }
  }
  if (best != nullptr && most.value < wanted) {
    const double unit = memory ? parts * kMiB : 60;
    wanted = std::floor(most.value / unit) * unit;
    if (wanted <= *had) {
      return {
          .notes = {fmt::format(
              "It already had all that {} allows, and no other place allows more.", most.owner)}};
    }
    mending.notes = {fmt::format(
        "The new figure is the most that {} allows, and may not be enough.", most.owner)};
  }
  mending.flags = {memory ? script::memory_flag(job, to_bytes(wanted), cpus)
                          : "--time=" + format_duration(to_seconds(wanted))};
  if (best != nullptr) {
    move_to(*best, places.front(), mending);
  }
  return mending;
}

Mending larger_gpu(const Job& job, const script::Submission& submission, const JobAdvice* advice,
                   const Site* site) {
  const Request& request = submission.request;
  const auto places = places_for(site, request);
  const auto had = places.empty()
                       ? std::nullopt
                       : std::max(job.usage.card_memory, site->gpu_size(job.request.gpu_model));
  if (!had) {
    return {.notes = {"The size of its GPU, or of the site's others, is not known."}};
  }
  const std::string advised = advice != nullptr && advice->gpu ? advice->gpu->type : "";
  Mending best{.notes = {fmt::format("No GPU that it may ask for has more than the {} that it had.",
                                     format_size(*had))}};
  std::optional<std::pair<bool, Bytes>> best_rank;
  for (const policy::Placement& place : places) {
    for (const NodeShape& node : place.partition->nodes) {
      for (const auto& [type, count] : node.gpus) {
        policy::Demand demand = demand_of(request);
        demand.gpu_model = type;
        const Bytes size = site->gpu_size(type).value_or(Bytes());
        const auto flags = script::gpu_flags(submission, demand.gpus, type);
        const std::pair rank(type != advised, size);
        // A card has a little less than it is sold as.
        if (amount(size) > amount(*had) * 1.1 && flags && (!best_rank || rank < best_rank) &&
            policy::room_for(*site, place, demand).misfit(demand).empty()) {
          best_rank = rank;
          best = {*flags,
                  {fmt::format("It had a GPU of {}, and {} has {}.", format_size(*had), type,
                               format_size(size))}};
          move_to(place, places.front(), best);
        }
      }
    }
  }
  return best;
}

/// The option replaces the job's own, so that one's nodes are repeated.
Mending avoid(const JobRecord& record, std::vector<std::string> nodes) {
  if (nodes.empty()) {
    return {};
  }
  const auto written = written_options(record, record.texts.script.value_or(""));
  if (written && written->find("nodelist") != nullptr) {
    return {.notes = {"It names its nodes with --nodelist: leave out " + join(nodes, ", ") + "."}};
  }
  if (const script::Option* own = written ? written->find("exclude") : nullptr;
      own != nullptr && own->value) {
    nodes.insert(nodes.begin(), *own->value);
  }
  return {{"--exclude=" + join(nodes, ",")}};
}

}  // namespace

bool is_about_size(FailureCause cause) {
  return cause == FailureCause::kHostOom || cause == FailureCause::kGpuOom ||
         cause == FailureCause::kTimeLimit;
}

Mending mend(const JobRecord& record, const insight::Failure& failure, const JobAdvice* advice,
             const Site* site) {
  const script::Submission submission =
      written_submission(record.job, written_options(record, record.texts.script.value_or("")));
  Mending mending = avoid(record, failure.nodes);
  switch (failure.cause) {
    case FailureCause::kHostOom:
      return raise(Target::kMemory, submission, advice, site);
    case FailureCause::kTimeLimit:
      // Otherwise it was a step's own limit, or a deadline.
      return record.job.state == State::kTimeout ? raise(Target::kTime, submission, advice, site)
                                                 : Mending();
    case FailureCause::kGpuOom:
      return larger_gpu(record.job, submission, advice, site);
    case FailureCause::kNodeFailure:
    case FailureCause::kPreempted:
      mending.flags.emplace_back("--requeue");
      return mending;
    default:
      return mending;
  }
}

}  // namespace jobfit::service
