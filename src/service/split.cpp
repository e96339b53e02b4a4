#include "service/split.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "insight/chain.h"
#include "policy/choice.h"
#include "predict/curve.h"
#include "service/demand.h"
#include "service/job_series.h"
#include "service/phases.h"
#include "service/site.h"
#include "service/split_question.h"
#include "store/traffic.h"

namespace jobfit::service {
namespace {

using insight::Part;
using policy::Candidate;

struct Placed {
  /// As Slurm would allocate it.
  Part part;
  int64_t cpus_asked = 0;
  std::string partition;
  std::string qos;
  bool keeps_constraint = true;
  std::optional<Seconds> wait;
};

/// To values that a person would type, and no more than the job had.
Part rounded(Part part, const Request& request) {
  using predict::Target;
  part.memory = std::min(to_bytes(predict::round_up(Target::kMemory, amount(part.memory))),
                         request.memory.value_or(part.memory));
  part.time_limit =
      std::min(to_seconds(predict::round_up(Target::kTime, amount(part.time_limit))),
               std::max(request.time_limit.value_or(Seconds::max()), part.time_limit));
  return part;
}

struct Placer {
  const Site& site;
  const Traffic& traffic;
  const Request& request;
  bool stays = false;

  /// A part stays where the job ran, unless it does not fit there or would keep GPUs idle.
  [[nodiscard]] std::optional<Candidate> choose(const policy::Demand& demand) const {
    const auto fits = [&](const std::optional<Candidate>& place) {
      return place && place->room.misfit(demand).empty();
    };
    std::optional<Candidate> here;
    if (const auto asked = policy::placements_asked(site, request); asked.ok()) {
      here = policy::size_up(site, asked->front(), demand, traffic);
    }
    const bool leaves_gpus = request.gpus > 0 && demand.gpus == 0;
    if (fits(here) && (!leaves_gpus || has_plain_nodes(*here->placement.partition))) {
      return here;
    }
    auto others = policy::all_placements(site, request);
    std::erase_if(others,
                  [&](auto& each) { return stays && each.partition->name != request.partition; });
    const auto other = policy::better_than(std::nullopt, site, others, demand, traffic);
    return fits(other) ? other : fits(here) ? here : std::nullopt;
  }

  [[nodiscard]] std::optional<Placed> place(const Part& part) const {
    policy::Demand demand{.cpus = part.cpus,
                          .gpus = part.gpus,
                          .gpu_model = part.gpus > 0 ? request.gpu_model : "",
                          .features = request.features,
                          .memory = part.memory,
                          .time = part.time_limit};
    auto chosen = choose(demand);
    // A constraint that only nodes with GPUs meet was there to choose the GPUs.
    if (request.gpus > 0 && part.gpus == 0 &&
        !(chosen && has_plain_nodes(*chosen->placement.partition))) {
      demand.features.clear();
      chosen = choose(demand);
    }
    if (!chosen) {
      return std::nullopt;
    }
    const Partition& partition = *chosen->placement.partition;
    Placed placed{part,
                  part.cpus,
                  partition.name,
                  std::string(chosen->placement.qos_name()),
                  demand.features == request.features,
                  chosen->usual_wait};
    placed.part.cpus = std::llround(policy::allocation_of(site, partition, demand).at("cpu"));
    return placed;
  }
};

/// With no site to go by, a part that leaves the GPUs goes to the default partition.
Placed unchecked(const Part& part, const Request& request) {
  if (request.gpus > 0 && part.gpus == 0) {
    return {.part = part, .cpus_asked = part.cpus, .keeps_constraint = false};
  }
  return {part, part.cpus, request.partition, request.qos};
}

Json held_json(const insight::Loss& held, const insight::Prices& prices) {
  return {{"cpu_s", whole(held.cpu)},
          {"memory_byte_s", whole(held.memory_bytes)},
          {"gpu_s", whole(held.gpu)},
          {"cost", figure(held.cost(prices))}};
}

Json part_json(const Placed& placed, std::span<const Statement> statements) {
  const Part& part = placed.part;
  return {{"name", part.name},
          {"first_line", statements[part.first].line},
          {"first_command", part.first},
          {"commands", part.past - part.first},
          {"cpus", placed.cpus_asked},
          {"gpus", part.gpus},
          {"memory_bytes", part.memory.count()},
          {"time_limit_s", part.time_limit.count()},
          {"elapsed_s", whole(part.seconds)},
          {"partition", text(placed.partition)},
          {"qos", text(placed.qos)},
          {"keeps_constraint", placed.keeps_constraint},
          {"usual_wait_s", figure(placed.wait)}};
}

insight::Loss held_by(std::span<const Placed> parts) {
  insight::Loss total;
  for (const Placed& placed : parts) {
    const insight::Loss held = placed.part.held();
    total = {total.cpu + held.cpu, total.memory_bytes + held.memory_bytes, total.gpu + held.gpu};
  }
  return total;
}

/// Empty if the chain is, or comes to be, declined.
Result<std::vector<Placed>> place_parts(const Call& call, const Job& job,
                                        const SplitQuestion& question, insight::Chain& chain) {
  const Request& request = job.request;
  std::vector<Placed> parts;
  if (chain.parts.empty()) {
    return parts;
  }
  TRY_ASSIGN(const auto site, load_site(call.store, call.settings, request.user));
  TRY_ASSIGN(const Traffic traffic,
             store::recent_traffic(call.store.database(), request.user, current_time()));
  if (!site) {
    chain.notes.emplace_back(
        "the site's limits are not known, so check each part's partition: run jobfit sync");
  }
  for (const Part& exact : chain.parts) {
    const Part part = rounded(exact, request);
    const auto placed =
        site ? Placer{*site, traffic, request, question.stays_in_partition}.place(part)
             : unchecked(part, request);
    if (!placed) {
      chain.declined =
          fmt::format("no partition or QoS that is open to its owner takes the part from line {}",
                      question.outline.statements[part.first].line);
      return std::vector<Placed>();
    }
    parts.push_back(*placed);
  }
  const insight::Prices& prices = call.settings.prices;
  if (held_by(parts).cost(prices) > insight::as_it_ran(job).held().cost(prices) *
                                        (1 - amount(question.min_saving_percent) / 100)) {
    chain.declined = "the saving is small once the parts are rounded up to what the site allocates";
    parts.clear();
  }
  return parts;
}

}  // namespace

Result<net::Response> split_route(const Call& call) {
  TRY_ASSIGN(const SplitQuestion question, split_question_in(call.request.body));
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const store::StoredJob attempt, find_attempt(call));
  TRY_ASSIGN(const insight::Timeline timeline, timeline_of(call.store, attempt));
  const Job& job = attempt.job;
  const insight::ChainTerms terms{call.settings.prices, amount(question.min_saving_percent) / 100,
                                  !array_of(job.id).empty()};
  insight::Chain chain = insight::plan_chain(job, timeline, question.outline.statements, terms);
  TRY_ASSIGN(const std::vector<Placed> parts, place_parts(call, job, question, chain));

  Json list = Json::array();
  double added_wait = parts.empty() ? NAN : 0;
  for (const Placed& placed : parts) {
    added_wait += list.empty() ? 0 : amount(placed.wait).value_or(NAN);
    list.push_back(part_json(placed, question.outline.statements));
  }
  if (terms.keeps_limits && !parts.empty()) {
    chain.notes.push_back(
        fmt::format("the parts are sized from element {} alone, so each keeps the array's memory "
                    "and time limit, and the saving is for one element",
                    printable(job.id)));
  }
  const insight::Loss before = insight::as_it_ran(job).held();
  const insight::Loss after = held_by(parts);
  const auto held = [&](const insight::Loss& loss) {
    return parts.empty() ? Json() : held_json(loss, terms.prices);
  };
  Json document = phases_json(job, timeline, question.outline.pipes);
  document.update(
      {{"declined", text(chain.declined)},
       {"parts", std::move(list)},
       {"allocated", held(before)},
       {"chain_allocated", held(after)},
       {"saving", held({before.cpu - after.cpu, before.memory_bytes - after.memory_bytes,
                        before.gpu - after.gpu})},
       {"added_wait_s", whole(added_wait)},
       {"notes", chain.notes}});
  return json_response(finish(document));
}

}  // namespace jobfit::service
