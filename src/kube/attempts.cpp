#include "kube/attempts.h"

#include <algorithm>

#include "kube/times.h"
#include "script/secrets.h"

namespace jobfit::kube {
namespace {

constexpr std::string_view kDeadlineExceeded = "DeadlineExceeded";
/// Kubelet's word for a container that it cannot find. The exit code beside it is made up.
constexpr std::string_view kLost = "ContainerStatusUnknown";
/// Between the clocks of a controller and of the API server.
constexpr Seconds kSkew(2);
constexpr size_t kLongestMessage = 4096;

/// By the reason of a pod's status, or of its condition DisruptionTarget.
constexpr auto kStates = std::to_array<std::pair<std::string_view, State>>({
    {kDeadlineExceeded, State::kTimeout},
    {"Evicted", State::kPreempted},
    {"Preempting", State::kPreempted},
    {"PreemptionByScheduler", State::kPreempted},
    {"EvictionByEvictionAPI", State::kPreempted},
    {"TerminationByKubelet", State::kPreempted},
    {"DeletionByDeviceTaintManager", State::kNodeFail},
    {"DeletionByTaintManager", State::kNodeFail},
    {"DeletionByPodGC", State::kNodeFail},
    {"NodeLost", State::kNodeFail},
    {"NodeShutdown", State::kNodeFail},
    {"Terminated", State::kNodeFail},
});

/// What ended a whole pod from outside.
struct Blow {
  State state = State::kCancelled;
  std::string reason;
  std::string message;
  /// Containers that ended before this ended by themselves.
  std::optional<Time> at;
};

State state_for(std::string_view reason, State otherwise) {
  const auto* row = std::ranges::find(kStates, reason, [](auto& pair) { return pair.first; });
  return row == kStates.end() ? otherwise : row->second;
}

/// Null if there is none.
const Json& item_with(const Json& list, const std::string& key, std::string_view value) {
  static const Json kNone;
  const auto found = std::find_if(list.begin(), list.end(),
                                  [&](const Json& each) { return text_at(each, key) == value; });
  return found == list.end() ? kNone : *found;
}

int64_t number_at(const Json& object, const std::string& key) {
  const Json& value = member(object, key);
  return value.is_number_integer() ? std::clamp(value.get<int64_t>(), -kMaxCount, kMaxCount) : 0;
}

const Json& ending_in(const Json& container_status, const char* key) {
  return member(member(container_status, key), "terminated");
}

std::optional<Blow> blow_to(const Json& pod, const Lineage& lineage, bool deleted) {
  const Json& metadata = member(pod, "metadata");
  const Json& status = member(pod, "status");
  const bool failed = text_at(status, "phase") == "Failed";
  if (const std::string reason = text_at(status, "reason");
      !reason.empty() && (failed || state_for(reason, State::kUnknown) != State::kUnknown)) {
    const auto start = time_at(status, "startTime");
    const auto limit = seconds_at(member(pod, "spec"), "activeDeadlineSeconds");
    return Blow{state_for(reason, State::kFailed), reason, text_at(status, "message"),
                reason == kDeadlineExceeded && start && limit ? std::optional(*start + *limit)
                                                              : std::nullopt};
  }
  // The stamp is the end of the grace period. A pod that had ended gets none, and so what ended
  // within that same second came first.
  const auto stamp = time_at(metadata, "deletionTimestamp");
  const Seconds grace = seconds_at(metadata, "deletionGracePeriodSeconds").value_or(Seconds(-1));
  const auto at = stamp ? std::optional(*stamp - grace) : std::nullopt;
  const bool doomed = stamp || deleted;
  if (const Json& target = item_with(list_at(status, "conditions"), "type", "DisruptionTarget");
      text_at(target, "status") == "True" && (doomed || failed)) {
    const std::string reason = text_at(target, "reason");
    const bool by_kubelet = reason == "TerminationByKubelet";
    // Kubelet adds the condition after the end, and all others before they delete the pod.
    return Blow{state_for(reason, State::kPreempted), reason, text_at(target, "message"),
                by_kubelet ? std::nullopt : time_at(target, "lastTransitionTime")};
  }
  // The Job says why only later, and may be gone by then, so the times have to tell.
  if (at && lineage.expires && *at + kSkew >= *lineage.expires) {
    return Blow{State::kTimeout, std::string(kDeadlineExceeded),
                "The pod was deleted at its Job's activeDeadlineSeconds",
                std::min(*at, *lineage.expires)};
  }
  return doomed ? std::optional(Blow{State::kCancelled, "Deleted", "", at.value_or(Time::max())})
                : std::nullopt;
}

class PodReader {
 public:
  PodReader(const Json& pod, const Lineage& lineage, bool deleted)
      : metadata_(member(pod, "metadata")),
        status_(member(pod, "status")),
        blow_(blow_to(pod, lineage, deleted)),
        over_(deleted || text_at(status_, "phase") == "Failed" ||
              text_at(status_, "phase") == "Succeeded") {
    const Json& mains = list_at(status_, "containerStatuses");
    mains_ended_ = !mains.empty();
    for (const Json& main : mains) {
      const auto end = time_at(ending_in(main, "state"), "finishedAt");
      mains_ended_ = mains_ended_ && end;
      last_end_ = std::max(last_end_, end);
    }
  }

  /// `blank` has all that the container's attempts share.
  void read(const Json& container, bool is_init, const Attempt& blank,
            std::vector<Attempt>& into) const {
    const Json& status =
        item_with(list_at(status_, is_init ? "initContainerStatuses" : "containerStatuses"), "name",
                  text_at(container, "name"));
    const Json& state = member(status, "state");
    const Json& ending = ending_in(status, "state");
    const Json& before = ending_in(status, "lastState");
    const bool lost_before = text_at(before, "reason") == kLost;
    const bool runs = state.contains("running");
    const int64_t count = std::max<int64_t>(number_at(status, "restartCount"), 0);
    const auto add = [&](int64_t restarts) -> Attempt& {
      into.push_back(blank);
      into.back().job.id = pod_job_id(text_at(metadata_, "name"), text_at(metadata_, "namespace"),
                                      text_at(container, "name"), restarts);
      return into.back();
    };
    // Kubelet counts a restart when it loses a container, even if there is never another.
    if (lost_before && !runs && (ending.is_null() || text_at(ending, "reason") == kLost)) {
      end_unseen(add(std::max<int64_t>(count - 1, 0)));
      return;
    }
    // The count goes up only when the next attempt begins.
    if (!runs && ending.is_null() && !before.is_null()) {
      end(before, false, false, add(count));
      return;
    }
    if (count > 0 && !before.is_null() && !lost_before && before != ending) {
      end(before, false, false, add(count - 1));
    }
    Attempt& attempt = add(count);
    if (runs) {
      attempt.job.raw_id = runtime_id(status);
      attempt.job.start = time_at(member(state, "running"), "startedAt");
      attempt.job.state = State::kRunning;
    }
    if (text_at(ending, "reason") == kLost || (runs && over_)) {
      end_unseen(attempt);
      // With no image, it never began.
      if (attempt.job.state == State::kTimeout && !runs && text_at(status, "imageID").empty()) {
        attempt.job.state = State::kDeadline;
      }
    } else if (!ending.is_null()) {
      end(ending, true, is_init && text_at(container, "restartPolicy") == "Always", attempt);
    } else if (!runs) {
      wait(member(state, "waiting"), attempt);
    }
  }

 private:
  static std::string runtime_id(const Json& holder) {
    const std::string id = text_at(holder, "containerID");
    return id.substr(id.rfind('/') + 1);
  }

  static void strike(const Blow& blow, Attempt& attempt) {
    attempt.job.state = blow.state;
    attempt.job.reason = blow.reason;
    attempt.message = blow.message;
  }

  void end(const Json& ending, bool is_latest, bool is_sidecar, Attempt& attempt) const {
    constexpr int64_t kSignalled = 128;
    Job& job = attempt.job;
    job.raw_id = runtime_id(ending);
    job.start = time_at(ending, "startedAt");
    job.end = time_at(ending, "finishedAt");
    job.exit_code = number_at(ending, "exitCode");
    job.reason = text_at(ending, "reason");
    job.state = job.exit_code == 0 ? State::kCompleted : State::kFailed;
    // Any other message is the container's own, and may be the end of its log.
    if (job.reason == "StartError" || job.reason == "ContainerCannotRun") {
      attempt.message = text_at(ending, "message");
    }
    // A Job that gives up deletes its pod just as the last attempt fails by itself.
    const bool failed_alone = blow_ && blow_->state == State::kCancelled && job.exit_code > 0 &&
                              job.exit_code <= kSignalled;
    if (job.reason == "OOMKilled") {
      job.state = State::kOutOfMemory;
    } else if (is_latest && blow_ && !failed_alone &&
               (blow_->at ? job.end >= blow_->at
                          : job.exit_code > kSignalled || (mains_ended_ && job.end >= last_end_))) {
      strike(*blow_, attempt);
    } else if (is_sidecar && mains_ended_ && job.end >= last_end_) {
      // Kubelet stops it when the others are done, whatever its exit code then is.
      job.state = State::kCompleted;
    }
  }

  /// When it ended, and with which code, stays unknown.
  void end_unseen(Attempt& attempt) const {
    strike(blow_.value_or(Blow{State::kUnknown, std::string(kLost)}), attempt);
  }

  void wait(const Json& waiting, Attempt& attempt) const {
    Job& job = attempt.job;
    const Json& placing = item_with(list_at(status_, "conditions"), "type", "PodScheduled");
    const Json& cause = text_at(placing, "status") == "False" ? placing : waiting;
    job.state = State::kPending;
    job.reason = text_at(cause, "reason");
    attempt.message = text_at(cause, "message");
    if (over_) {
      Blow blow = blow_.value_or(Blow{State::kCancelled, "PodFailed"});
      // A time limit that a container never began to use says nothing of its needs.
      blow.state = blow.state == State::kTimeout ? State::kDeadline : blow.state;
      blow.message = attempt.message.empty() ? blow.message : attempt.message;
      strike(blow, attempt);
      job.end = blow.at == Time::max() ? std::nullopt : blow.at;
    }
  }

  const Json& metadata_;
  const Json& status_;
  std::optional<Blow> blow_;
  bool over_;
  bool mains_ended_ = false;
  /// Among the containers that are not init containers.
  std::optional<Time> last_end_;
};

}  // namespace

Result<PodView> view_of(const Json& pod, const Lineage& lineage, bool deleted) {
  const Json& metadata = member(pod, "metadata");
  const Json& spec = member(pod, "spec");
  const std::string name = text_at(metadata, "name");
  const std::string name_space = text_at(metadata, "namespace");
  const std::string place = fmt::format("pod {}/{}", printable(name_space), printable(name));
  const auto created = time_at(metadata, "creationTimestamp");
  if (!created || name.empty() || name_space.empty()) {
    return fail("{} lacks a name, a namespace or a time of creation", place);
  }
  PodView view{pod_job_id(name, name_space, "", 0), *created, lineage.guessed};
  const PodReader reader(pod, lineage, deleted);
  for (const bool is_init : {true, false}) {
    for (const Json& container : list_at(spec, is_init ? "initContainers" : "containers")) {
      Attempt blank{.job = {.submit = created, .node_list = text_at(spec, "nodeName")},
                    .command = command_of(container)};
      TRY_ASSIGN(blank.job.request,
                 request_of(spec, container, name_space, lineage.top).within(place));
      reader.read(container, is_init, blank, view.attempts);
    }
  }
  for (Attempt& attempt : view.attempts) {
    normalise(attempt.job);
    attempt.message =
        clean_text(script::without_secrets(attempt.message).substr(0, kLongestMessage));
  }
  return view;
}

}  // namespace jobfit::kube
