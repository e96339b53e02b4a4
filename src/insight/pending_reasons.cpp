#include "insight/pending_reasons.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace jobfit::insight {
namespace {

using Measure = LimitKind::Measure;
using Scope = LimitKind::Scope;

struct Known {
  /// One that ends in '*' stands for all text that starts so. The first match holds.
  Text code;
  Wait wait;
  Text words;
  Text advice = {};
};

constexpr Text kAskAdmin = "Only an administrator can mend this: send them the job's id.";
constexpr Text kAskRelease = "Only an administrator can release it: ask them why it is held.";
constexpr Text kPasses = "Nothing needs doing: this passes by itself.";
constexpr Text kSeeLimits = "Compare the job with the limits that scontrol show assoc_mgr lists.";
constexpr Text kSeePartition = "Compare the job with what scontrol show partition lists.";

constexpr auto kKnown = std::to_array<Known>({
    {"None", Wait::kTurn, "The scheduler has not looked at it since it was submitted or changed."},
    {"Priority", Wait::kTurn, "Jobs of higher priority are ahead of it."},
    {"Resources", Wait::kTurn, "It is its turn, but what it asks for is not free yet."},
    {"SchedDefer", Wait::kTurn, "The scheduler leaves new jobs for its next pass."},
    {"Dependency", Wait::kDependency, "It depends on other jobs."},
    {"DependencyNeverSatisfied", Wait::kDependency,
     "It will never start as it is: a job that it depends on did not end as required."},
    {"BeginTime", Wait::kBeginTime,
     "Its begin time has not come. A requeued job is given one too, about two minutes ahead."},
    {"JobHeldUser", Wait::kUserHold, "It is held, and its owner may release it."},
    {"job requeued in held state", Wait::kUserHold, "It was requeued and held."},
    {"launch failed requeued held", Wait::kUserHold,
     "A node failed to launch it, so it was requeued and held."},
    {"user env retrieval failed requeued held", Wait::kUserHold,
     "A node could not load its owner's login environment, so it was requeued and held."},
    {"JobHeldAdmin", Wait::kOther, "An administrator holds it.", kAskRelease},
    {"JobHoldMaxRequeue", Wait::kOther, "It was requeued too often, and is held.", kAskRelease},
    {"JobArrayTaskLimit", Wait::kArrayThrottle,
     "As many elements of its array are running as the array allows at once."},
    {"Reservation", Wait::kReservation, "Its reservation has not begun, or is full."},
    {"ReservationDeleted", Wait::kLostReservation, "Its reservation was deleted, so it is held."},
    {"Reservation *", Wait::kLostReservation, "Its reservation was deleted, so it is held."},
    {"ReservationInvalid", Wait::kReservation, "It may not use the reservation that it names."},
    {"ReqNodeNotAvail, Reserved for maintenance", Wait::kNodes,
     "Its nodes are reserved for maintenance before it could end."},
    {"ReqNodeNotAvail, May be reserved*", Wait::kNodes,
     "The nodes that it needs are reserved, out of service, or kept for another job."},
    {"ReqNodeNotAvail*", Wait::kNodes, "Nodes that it needs are out of service or reserved."},
    {"Nodes required for job are DOWN*", Wait::kNodes,
     "The nodes that it needs are out of service, or kept for a partition of higher priority."},
    {"NodeDown", Wait::kNodes, "A node that it needs is down."},
    {"PartitionTimeLimit", Wait::kPartitionTime,
     "It will never start as it is: its time limit is above its partition's."},
    {"PartitionNodeLimit", Wait::kPartitionSize,
     "It asks for a number of nodes that its partition does not allow, or does not have in "
     "service."},
    {"PartitionConfig", Wait::kPlace, "It asks for more than its partition has or allows.",
     kSeePartition},
    {"MaxMemPerLimit", Wait::kPlace,
     "It asks for more memory for each CPU or node than its partition allows.", kSeePartition},
    {"PartitionDown", Wait::kPlace, "Its partition is down: it takes jobs but starts none.",
     "Ask an administrator when the partition will be up."},
    {"PartitionInactive", Wait::kPlace, "Its partition is inactive, and starts no jobs.",
     "Ask an administrator when the partition will be up."},
    {"AccountNotAllowed", Wait::kPlace, "Its partition does not take its account.", kSeePartition},
    {"QOSNotAllowed", Wait::kPlace, "Its partition does not take its QoS.", kSeePartition},
    {"Job's QOS not permitted*", Wait::kPlace, "Its partition does not take its QoS.",
     kSeePartition},
    {"Job's account not permitted*", Wait::kPlace, "Its partition does not take its account.",
     kSeePartition},
    {"InvalidQOS", Wait::kPlace, "Its QoS is gone, or its owner may no longer use it."},
    {"InvalidAccount", Wait::kOther, "Its account is gone, or its owner may no longer use it.",
     "Name another with scontrol update and Account=; sshare -U lists yours."},
    {"BadConstraints", Wait::kOther, "No set of nodes has the features and layout that it needs.",
     "Submit it again with a --constraint and a layout that nodes in sinfo -o '%N %c %f' have."},
    {"Constraints", Wait::kNodes, "No nodes with the features that it needs are free now."},
    {"Licenses", Wait::kLicenses, "Licences that it needs are in use."},
    {"DeadLine", Wait::kOther, "It can no longer end by its deadline.",
     "Submit it again with a later --deadline or a shorter --time."},
    {"QOSUsageThreshold", Wait::kPlace, "Its owner's fair share is below the threshold of its QoS.",
     "It can start once past usage has decayed."},
    {"QOSJobLimit", Wait::kPlace, "Its QoS has as many jobs as it allows.", kSeeLimits},
    {"QOSResourceLimit", Wait::kPlace, "Its QoS is at a limit on resources.", kSeeLimits},
    {"QOSTimeLimit", Wait::kPlace, "Its QoS is at a limit on time.", kSeeLimits},
    {"AssociationJobLimit", Wait::kOther, "Its account has as many jobs as it may.", kSeeLimits},
    {"AssociationResourceLimit", Wait::kOther, "Its account is at a limit on resources.",
     kSeeLimits},
    {"AssociationTimeLimit", Wait::kOther, "Its account is at a limit on time.", kSeeLimits},
    {"AccountingPolicy", Wait::kOther, "A limit of its account or QoS holds it.", kSeeLimits},
    {"Prolog", Wait::kOther, "The site's prolog is still running for it.", kPasses},
    {"Cleaning", Wait::kOther, "It was requeued, and its last run is being cleaned up.", kPasses},
    {"FedJobLock", Wait::kOther, "The federation's clusters are agreeing on which runs it.",
     kPasses},
    {"BurstBufferResources", Wait::kOther, "The burst buffer has no room for it yet.", kPasses},
    {"BurstBufferStageIn", Wait::kOther, "Its files are being copied to the burst buffer.",
     kPasses},
    {"BurstBufferOperation*", Wait::kOther, "An operation on its burst buffer failed.", kAskAdmin},
    {"PowerNotAvail", Wait::kOther, "The cluster is at its cap on power.", kPasses},
    {"PowerReserved", Wait::kOther, "The power that it needs is reserved.", kPasses},
    {"MaxPoweredUpNodes", Wait::kOther, "As many nodes are powered up as the site allows.",
     kPasses},
    {"MpiPortsBusy", Wait::kOther, "The ports reserved for MPI are all in use.", kPasses},
    {"FrontEndDown", Wait::kOther, "No front-end node is up to run its script.", kAskAdmin},
    {"SystemFailure", Wait::kOther, "Slurm, a file system or the network failed.", kAskAdmin},
    {"JobLaunchFailure", Wait::kOther, "A node could not launch it.", kAskAdmin},
    {"NonZeroExitCode", Wait::kOther, "Its last run failed, and it was requeued.", kPasses},
    {"RaisedSignal*", Wait::kOther, "A signal ended its last run, and it was requeued.", kPasses},
    {"OutOfMemory", Wait::kOther, "Its last run ran out of memory, and it was requeued.", kPasses},
    {"TimeLimit", Wait::kOther, "Its last run ran out of time, and it was requeued.", kPasses},
    {"InactiveLimit", Wait::kOther, "The srun or salloc that asked for it stopped answering.",
     "Submit it again."},
});

constexpr auto kLimitKinds = std::to_array<LimitKind>({
    {"GrpTRES", Measure::kAmount, Scope::kGroup, false, "Grp", ""},
    {"GrpTRESMins", Measure::kAmountTime, Scope::kGroup, true, "Grp", "Minutes"},
    {"GrpTRESRunMins", Measure::kAmountTime, Scope::kGroup, false, "Grp", "RunMinutes"},
    {"GrpJobs", Measure::kJobs, Scope::kGroup, false, "Grp", "Jobs"},
    {"GrpWall", Measure::kTime, Scope::kGroup, true, "Grp", "Wall"},
    {"MaxWallPJ", Measure::kTime, Scope::kJob, false, "Max", "WallDurationPerJob"},
    {"MaxTRESPJ", Measure::kAmount, Scope::kJob, false, "Max", "PerJob"},
    {"MaxTRESPN", Measure::kAmount, Scope::kNode, false, "Max", "PerNode"},
    {"MaxTRESPU", Measure::kAmount, Scope::kUser, false, "Max", "PerUser"},
    {"MaxTRESPA", Measure::kAmount, Scope::kAccount, false, "Max", "PerAccount"},
    {"MaxTRESMinsPJ", Measure::kAmountTime, Scope::kJob, false, "Max", "MinutesPerJob"},
    {"MaxTRESRunMinsPU", Measure::kAmountTime, Scope::kUser, false, "Max", "RunMinsPerUser"},
    {"MaxTRESRunMinsPA", Measure::kAmountTime, Scope::kAccount, false, "Max", "RunMinsPerAccount"},
    {"MaxJobs", Measure::kJobs, Scope::kUser, false, "Max", "Jobs"},
    {"MaxJobsPU", Measure::kJobs, Scope::kUser, false, "Max", "JobsPerUser"},
    {"MaxJobsPA", Measure::kJobs, Scope::kAccount, false, "Max", "JobsPerAccount"},
    {"MinTRESPJ", Measure::kLeastAmount, Scope::kJob, false, "Min", ""},
});

struct ResourceWord {
  Text code;
  Text resource;
  Text words;
};

constexpr auto kResourceWords = std::to_array<ResourceWord>({
    {"Cpu", "cpu", "CPUs"},
    {"CPU", "cpu", "CPUs"},
    {"Memory", "mem", "memory"},
    {"Mem", "mem", "memory"},
    {"Node", "node", "nodes"},
    {"GRES", "gres/", "GPUs or other generic resources"},
    {"License", "license/", "licences"},
    {"BB", "bb/", "burst buffer"},
    {"Billing", "billing", "billing units"},
    {"Energy", "energy", "energy"},
    {"Unknown", "", "a resource"},
});

bool drop_prefix(Text& text, Text prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

std::string limit_words(const LimitKind& kind, Text owner, Text resource) {
  std::string what(resource);
  if (kind.measure == Measure::kAmountTime) {
    what += " times hours";
  } else if (kind.measure == Measure::kJobs) {
    what = "running jobs";
  } else if (kind.measure == Measure::kTime) {
    what = "time";
  }
  if (kind.measure == Measure::kLeastAmount) {
    return fmt::format("It will never start as it is: it is below its {}'s minimum of {}.", owner,
                       what);
  }
  if (kind.scope == Scope::kJob || kind.scope == Scope::kNode) {
    return fmt::format("It will never start as it is: it is above its {}'s limit on {} for one {}.",
                       owner, what, kind.scope == Scope::kJob ? "job" : "node");
  }
  if (kind.budget) {
    return fmt::format("Too little is left of its {}'s budget of {}.", owner, what);
  }
  return fmt::format("Starting it would pass its {}'s limit on {} for {}.", owner, what,
                     kind.scope == Scope::kUser      ? "one user"
                     : kind.scope == Scope::kAccount ? "one account"
                                                     : "all jobs together");
}

/// A code is an owner, a head, a resource and a tail, as in QOS Max Cpu PerUser. Newer limits of
/// a QoS leave the owner out.
std::optional<Reason> read_limit(Text code) {
  const bool of_association = drop_prefix(code, "Assoc");
  drop_prefix(code, "QOS");
  for (const Text filler : {"Limit", "NotSatisfied"}) {
    code.remove_suffix(code.ends_with(filler) ? filler.size() : 0);
  }
  const Text owner = of_association ? "account" : "QoS";
  if (code.starts_with("GrpSubmitJob") || code.starts_with("MaxSubmitJob")) {
    return Reason{fmt::format("More jobs are submitted than its {} allows.", owner), Wait::kOther,
                  "Wait for other jobs to end, or cancel some."};
  }
  const Text head = code.substr(0, 3);
  code.remove_prefix(head.size());
  const auto* word = std::ranges::find_if(
      kResourceWords, [&](const ResourceWord& each) { return code.starts_with(each.code); });
  const ResourceWord resource = word == kResourceWords.end() ? ResourceWord() : *word;
  code.remove_prefix(resource.code.size());
  for (const LimitKind& kind : kLimitKinds) {
    const bool has_resource = kind.measure != Measure::kJobs && kind.measure != Measure::kTime;
    if (kind.head == head && kind.tail == code && has_resource != resource.code.empty()) {
      return Reason{.words = limit_words(kind, owner, resource.words),
                    .wait = Wait::kLimit,
                    .kind = &kind,
                    .owner = of_association ? Quota::Owner::kAssociation : Quota::Owner::kQos,
                    .resource = resource.resource};
    }
  }
  return std::nullopt;
}

}  // namespace

const LimitKind* find_limit_kind(Text setting) {
  const auto* found = std::ranges::find(kLimitKinds, setting, &LimitKind::setting);
  return found == kLimitKinds.end() ? nullptr : found;
}

Reason read_reason(Text text) {
  for (const Known& known : kKnown) {
    Text pattern = known.code;
    const Text start = take_until(pattern, '*');
    if (start == known.code ? text == start : text.starts_with(start)) {
      return {std::string(known.words), known.wait, known.advice};
    }
  }
  return read_limit(text).value_or(Reason{std::string(text)});
}

}  // namespace jobfit::insight
