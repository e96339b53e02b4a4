#include "service/fit.h"

#include <algorithm>

#include "base/text.h"
#include "policy/choice.h"
#include "service/demand.h"
#include "service/options.h"

namespace jobfit::service {
namespace {

using policy::Candidate;
using policy::Demand;
using predict::known;
using predict::kUnknown;
using predict::Sizing;
using predict::Target;
using script::Submission;

Demand demand_at(const Submission& submission, const predict::Advice& advice) {
  const auto& [memory, time, cpus] = advice.sizings;
  Demand demand = demand_of(submission);
  demand.cpus = cpus.changes() ? static_cast<int64_t>(cpus.recommended) : demand.cpus;
  demand.memory = memory.changes() ? to_bytes(memory.recommended) : demand.memory;
  demand.time = time.changes() ? to_seconds(time.recommended) : demand.time;
  return demand;
}

/// The job names something that the site's description does not place.
bool tied_to_partition(const Submission& submission) {
  const script::Option* gres = submission.find("gres");
  const bool other_gres =
      gres != nullptr && !std::ranges::all_of(split(*gres->value, ','), [](std::string_view each) {
        return each.starts_with("gpu") || each.starts_with("gres/gpu");
      });
  // Other nodes have other numbers of CPUs.
  const bool by_node_size =
      submission.exclusive && submission.memory_form == script::MemoryForm::kPerCpu;
  return other_gres || by_node_size ||
         !policy::has_features({}, submission.request.features).has_value() ||
         has_any(submission, {"reservation", "nodelist", "nodefile", "tmp"});
}

/// One submission against one site.
struct Fitting {
  const Site& site;
  const Traffic& traffic;
  const Submission& submission;
  const predict::Outlook& outlook;
  Result<std::vector<policy::Placement>> asked = policy::placements_asked(site, submission.request);

  [[nodiscard]] std::optional<Candidate> as_sent(const Demand& demand) const {
    if (!asked.ok()) {
      return std::nullopt;
    }
    std::vector<Candidate> candidates;
    for (const policy::Placement& placement : *asked) {
      candidates.push_back(policy::size_up(site, placement, demand, traffic));
    }
    return policy::nearest(candidates, demand);
  }

  [[nodiscard]] std::optional<Candidate> move_from(const std::optional<Candidate>& current,
                                                   const Demand& demand) const {
    // Given several partitions, Slurm itself takes the one that starts first.
    if (current && asked->size() > 1 && current->room.misfit(demand).empty()) {
      return std::nullopt;
    }
    auto others = policy::all_placements(site, submission.request);
    if (current && tied_to_partition(submission)) {
      std::erase_if(others,
                    [&](auto& each) { return each.partition != current->placement.partition; });
    }
    return policy::better_than(current, site, others, demand, traffic);
  }

  void set(Target target, double value, predict::Advice& advice) const {
    Sizing& sizing = advice.of(target);
    if (known(sizing.recommended) && value != sizing.recommended) {
      sizing.recommended = value;
      sizing.risk = sizing.method == predict::Method::kNone ? kUnknown
                    : target == Target::kTime && outlook.to_limit
                        ? 0
                        : outlook.of(target).need.chance_above(value);
    }
  }

  /// With `keep_refused`, a request that is itself beyond a limit is not cut down to it: the job
  /// would start only to be killed.
  void clamp(const policy::Room& room, bool keep_refused, predict::Advice& advice) const {
    const double unit = memory_parts(submission, advice) * kMiB;
    const auto hold = [&](Target target, double least, double most) {
      const Sizing& sizing = advice.of(target);
      const bool refused = keep_refused && sizing.requested > most && sizing.recommended > most;
      set(target, refused ? sizing.requested : std::min(std::max(sizing.recommended, least), most),
          advice);
    };
    hold(Target::kMemory, std::ceil(room.least_memory.value / unit) * unit,
         std::max(std::floor(room.most_memory.value / unit), 1.0) * unit);
    hold(Target::kTime, 0, room.most_time.value);
  }

  [[nodiscard]] bool starts(const Demand& demand) const {
    const auto sent = as_sent(demand);
    return sent && sent->room.misfit(demand).empty();
  }

  /// Holds advice to the limits of where the job is sent. More memory can leave less time, as under
  /// a limit on memory-minutes, and a job that would start as written must still start.
  void clamp_in_place(predict::Advice& advice) const {
    const predict::Advice wanted = advice;
    if (const auto here = as_sent(demand_at(submission, advice))) {
      clamp(here->room, true, advice);
    }
    if (starts(demand_of(submission)) && !starts(demand_at(submission, advice))) {
      advice = wanted;
      set(Target::kMemory, advice.of(Target::kMemory).requested, advice);
      clamp(as_sent(demand_at(submission, advice))->room, false, advice);
    }
  }
};

double finite_or_unknown(double value) {
  return std::isfinite(value) ? value : kUnknown;
}

std::string reason_to_move(const std::optional<Candidate>& from, const Candidate& to,
                           const Demand& demand) {
  const std::string misfit = from ? from->room.misfit(demand) : "";
  if (!from || !misfit.empty()) {
    return fmt::format("{} {}{}", to.placement.name(),
                       to.room.misfit(demand).empty() ? "takes this job" : "comes nearest",
                       from ? ", while " + misfit : "");
  }
  std::string why = "its priority is higher";
  if (to.held_back < from->held_back) {
    why = fmt::format("where it is, only {} of yours may run at once",
                      count_of(from->room.most_jobs.value_or(0), "job"));
  } else if (to.usual_wait && from->usual_wait) {
    why = fmt::format("recent jobs waited {} there, against {}", format_duration(*to.usual_wait),
                      format_duration(*from->usual_wait));
  }
  return fmt::format("{} should start it sooner: {}", to.placement.name(), why);
}

/// `wanted` is the advice before it was held to the room.
void warn_of_shortfall(const policy::Room& room, const Demand& wanted, JobAdvice& result) {
  SiteFit& fit = *result.site;
  if (!room.obstacle.empty()) {
    fit.submittable = false;
    result.warnings.push_back("no partition or QoS that is open to you takes this job: " +
                              room.obstacle);
    return;
  }
  if (amount(wanted.time) > room.most_time.value) {
    fit.successive_jobs = static_cast<int64_t>(std::ceil(amount(*wanted.time) / fit.max_time));
    result.warnings.push_back(fmt::format(
        "{} fits no time limit that is open to you ({} allows the most). Save checkpoints, and run "
        "it as {} successive jobs of {}, chained with --dependency=afterany:JOB",
        format_duration(*wanted.time), room.most_time.owner, fit.successive_jobs,
        format_duration(to_seconds(fit.max_time))));
  }
  if (amount(wanted.memory) > room.most_memory.value) {
    result.warnings.push_back(fmt::format(
        "{} of memory is more than is open to you ({} gives the most, {}). Spread the job over "
        "more nodes, or split its input",
        format_size(*wanted.memory), room.most_memory.owner,
        format_size(to_bytes(fit.max_memory))));
  }
}

void count_billing(const Fitting& fitting, const Submission& to_submit,
                   const policy::Placement& chosen, JobAdvice& result) {
  SiteFit& fit = *result.site;
  const Demand asked = demand_of(fitting.submission);
  const Demand advised = demand_at(to_submit, result.advice);
  const bool bills_memory = chosen.partition->billing_weights.contains("mem");
  if (advised.memory || !bills_memory) {
    fit.billing = policy::size_up(fitting.site, chosen, advised, fitting.traffic).charge;
  }
  // What any type of GPU would have cost is not known.
  const bool comparable =
      (asked.memory || !bills_memory) && asked.gpu_model.empty() == advised.gpu_model.empty();
  if (const auto before = fitting.as_sent(asked); before && comparable) {
    fit.requested_billing = before->charge;
  }
  fit.saved_billing_seconds =
      amount(asked.jobs) *
      (fit.requested_billing * result.in_place.advice.of(Target::kTime).typical -
       fit.billing * result.advice.of(Target::kTime).typical);
  if (chosen.association != nullptr) {
    fit.fair_share = chosen.association->fair_share.value_or(kUnknown);
    fit.usage = chosen.association->usage.value_or(kUnknown);
  }
}

}  // namespace

std::optional<Prospect> prospect_of(const Site& site, const Traffic& traffic, const Foreseen& job,
                                    const predict::Advice& advice) {
  const Fitting fitting{site, traffic, job.submission, job.outlook};
  const Demand demand = demand_at(job.submission, advice);
  const auto current = fitting.as_sent(demand);
  const auto moved = fitting.move_from(current, demand);
  const auto& best = moved ? moved : current;
  if (!best || !best->room.obstacle.empty()) {
    return std::nullopt;
  }
  const Partition& partition = *best->placement.partition;
  return Prospect{.whole = best->room.misfit(demand).empty(),
                  .charge = best->charge,
                  .bills_gpus = std::ranges::any_of(
                      partition.billing_weights,
                      [](const auto& each) { return each.first.starts_with("gres/gpu"); }),
                  .most_cpus = policy::cpus_beside_gpus(partition, demand)};
}

void fit_to_site(const Site& site, const Traffic& traffic, const Foreseen& as_written,
                 const Foreseen& advised, JobAdvice& result) {
  const Submission& submission = as_written.submission;
  const Fitting fitting{site, traffic, submission, as_written.outlook};
  const Fitting refitting{site, traffic, advised.submission, advised.outlook};
  const Request& request = submission.request;
  const Demand written = demand_of(submission);
  if (const auto sent = fitting.as_sent(written); !sent || !sent->room.misfit(written).empty()) {
    result.warnings.push_back("as written, the job would not start: " +
                              (sent ? sent->room.misfit(written) : fitting.asked.error().message));
  }
  Demand wanted = demand_at(advised.submission, result.advice);
  auto current = fitting.as_sent(wanted);
  // Fewer CPUs are not worth a longer run that no longer fits.
  if (current && written.gpus == 0 && wanted.cpus != written.cpus &&
      !current->room.misfit(wanted).empty()) {
    result.advice = result.in_place.advice;
    wanted = demand_at(submission, result.advice);
    current = fitting.as_sent(wanted);
  }
  fitting.clamp_in_place(result.in_place.advice);
  const auto moved = fitting.move_from(current, wanted);
  SiteFit& fit = result.site.emplace(
      SiteFit{request.partition, request.qos, request.partition, request.qos, moved || current});
  if (!fit.submittable) {
    return;
  }
  const Candidate& chosen = moved ? *moved : *current;
  if (moved) {
    fit.partition = chosen.placement.partition->name;
    fit.qos = chosen.placement.qos_name();
    if (fit.partition != request.partition) {
      result.placement.push_back("--partition=" + fit.partition);
    }
    if (fit.qos != request.qos && !fit.qos.empty()) {
      result.placement.push_back("--qos=" + fit.qos);
    }
    result.evidence.push_back("placement: " + reason_to_move(current, chosen, wanted));
  }
  fit.max_time = finite_or_unknown(chosen.room.most_time.value);
  fit.max_memory = finite_or_unknown(chosen.room.most_memory.value);
  fit.usual_wait = amount(chosen.usual_wait).value_or(kUnknown);
  refitting.clamp(chosen.room, !chosen.room.obstacle.empty(), result.advice);
  warn_of_shortfall(chosen.room, wanted, result);
  count_billing(fitting, advised.submission, chosen.placement, result);
}

}  // namespace jobfit::service
