#pragma once

#include <string>
#include <string_view>

#include "job/queue.h"

// Slurm's reasons for a pending job, in plain words.
namespace jobfit::insight {

/// What a job waits for, which decides what is looked up and what can help.
enum class Wait {
  kUnknown,
  /// Its turn, or room on the nodes.
  kTurn,
  kNodes,
  kLimit,
  kPartitionTime,
  kPartitionSize,
  /// The partition or QoS does not take it, or takes no job now.
  kPlace,
  kUserHold,
  kDependency,
  kBeginTime,
  kReservation,
  kLostReservation,
  kArrayThrottle,
  kLicenses,
  kOther,
};

/// A kind of limit of a QoS or association.
struct LimitKind {
  enum class Measure {
    kAmount,
    kLeastAmount,
    /// An amount times the time limit.
    kAmountTime,
    kJobs,
    kTime,
  };
  /// What is added up against it.
  enum class Scope { kJob, kNode, kUser, kAccount, kGroup };

  /// See Quota::setting.
  std::string_view setting;
  Measure measure;
  Scope scope;
  /// Usage of jobs that have ended counts too, until it decays or is reset.
  bool budget = false;
  /// In a reason's code, what stands before and after the resource.
  std::string_view head;
  std::string_view tail;
};

/// Null for a setting that does not hold jobs back.
const LimitKind* find_limit_kind(std::string_view setting);

struct Reason {
  std::string words;
  Wait wait = Wait::kUnknown;
  /// What to do, where that does not depend on the job.
  std::string_view advice;
  /// For Wait::kLimit. `resource` is the start of the resource's name.
  const LimitKind* kind = nullptr;
  Quota::Owner owner = Quota::Owner::kQos;
  std::string_view resource;
};

/// Text that is not known comes back as it is.
Reason read_reason(std::string_view text);

}  // namespace jobfit::insight
