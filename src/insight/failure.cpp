#include "insight/failure.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "insight/pod_failure.h"
#include "job/pod_facts.h"

namespace jobfit::insight {
namespace {

using enum FailureCause;

constexpr double kNearLimit = 0.9;
constexpr size_t kMostSteps = 3;
/// A shell gives this and the signal's number for a command that a signal ended.
constexpr int64_t kSignalled = 128;

constexpr auto kStates = std::to_array<std::pair<State, FailureCause>>({
    {State::kOutOfMemory, kHostOom},
    {State::kTimeout, kTimeLimit},
    {State::kDeadline, kTimeLimit},
    {State::kNodeFail, kNodeFailure},
    {State::kBootFail, kNodeFailure},
    {State::kPreempted, kPreempted},
    {State::kCancelled, kCancelled},
});

constexpr auto kExitCodes = std::to_array<std::pair<int64_t, FailureCause>>({
    {126, kPermission},
    {127, kMissingSoftware},
    {kSignalled + SIGINT, kCancelled},
    {kSignalled + SIGILL, kCrash},
    {kSignalled + SIGABRT, kCrash},
    {kSignalled + SIGBUS, kCrash},
    {kSignalled + SIGFPE, kCrash},
    {kSignalled + SIGKILL, kHostOom},
    {kSignalled + SIGSEGV, kCrash},
    {kSignalled + SIGTERM, kCancelled},
    {kSignalled + SIGXCPU, kTimeLimit},
});

template <class Table, class Key>
std::optional<FailureCause> look_up(const Table& table, Key key) {
  const auto* row = std::ranges::find(table, key, &Table::value_type::first);
  return row == table.end() ? std::nullopt : std::optional(row->second);
}

Failure bare(FailureCause cause, bool certain = true) {
  return {.cause = cause, .certain = certain, .fix = std::string(words_of(cause).fix)};
}

Failure from_sign(const Sign& sign) {
  Failure failure = bare(sign.cause, sign.weight > Weight::kExit);
  failure.lines = sign.lines;
  failure.fix = sign.fix.empty() ? failure.fix : sign.fix;
  return failure;
}

std::string exit_text(std::optional<int64_t> code, std::optional<int64_t> signal) {
  // Slurm puts 125 in the place of a signal for a kill for memory.
  if (signal > 0 && signal < NSIG) {
    return fmt::format(", on signal {}", *signal);
  }
  return code > 0 && code != 253 ? fmt::format(", with exit code {}", *code) : "";
}

bool memory_at_limit(const Job& job) {
  const Usage& usage = job.usage;
  const double held = usage.peak_node_memory
                          ? amount(*usage.peak_node_memory) * amount(job.request.nodes.value_or(1))
                          : amount(usage.peak_memory).value_or(0);
  const auto limit = memory_ceiling(job.request);
  return limit && held >= kNearLimit * amount(*limit);
}

bool is_fault(const GpuTrouble& trouble) {
  return trouble.kind == "xid" || trouble.kind == "ecc" || trouble.kind == "lost" ||
         trouble.kind == "hung";
}

/// A log may hold the stops of earlier attempts, and errors that the job lived through.
bool is_outlived(const Sign& sign, bool went_on, State state) {
  if (state == State::kCompleted) {
    return went_on || sign.weight == Weight::kLostPeer || sign.cause == kCancelled ||
           sign.cause == kPreempted;
  }
  const auto stated = look_up(kStates, state);
  return stated && (went_on || (is_stop(sign) && sign.cause != stated));
}

/// What Slurm and the kernel recorded counts as if it stood at the end of the log.
std::optional<Failure> weigh(const Aftermath& aftermath) {
  const Job& job = aftermath.job;
  const LogVerdict& log = aftermath.log;
  if (auto failure = failure_by_reason(job)) {
    return failure;
  }
  const auto stated = look_up(kStates, job.state);
  std::vector<Sign> signs;
  if (log.cause && !is_outlived(*log.cause, log.went_on, job.state)) {
    signs.push_back(*log.cause);
  }
  if (job.state == State::kOutOfMemory || job.usage.oom_steps > 0) {
    signs.push_back({kHostOom, Weight::kVerdict});
  }
  if (stated) {
    signs.push_back({*stated, Weight::kVerdict});
  }
  // One that was recorded from a log that is gone by now.
  if (const auto recorded = parse_cause(job.failure_cause); recorded && !log.cause) {
    return bare(*recorded);
  }
  if (!signs.empty()) {
    const Sign& first = first_cause(signs);
    Failure failure = from_sign(first.cause == signs.front().cause ? signs.front() : first);
    failure.certain = first.weight > Weight::kExit;
    return failure;
  }
  if (job.state != State::kFailed) {
    return std::nullopt;
  }
  const int64_t code =
      job.exit_signal > 0 ? kSignalled + *job.exit_signal : job.exit_code.value_or(1);
  const auto coded = look_up(kExitCodes, code);
  Failure failure = log.passed && (!coded || coded == log.passed->cause)
                        ? from_sign(*log.passed)
                        : bare(coded.value_or(kProgramError));
  failure.certain = false;
  return failure;
}

void add_evidence(const Aftermath& aftermath, Failure& failure) {
  const Job& job = aftermath.job;
  std::vector<std::string>& said = failure.evidence;
  if (job.state == State::kCompleted) {
    said.emplace_back("It counts as COMPLETED because its last command succeeded.");
  } else if (job.state != State::kUnknown) {
    said.push_back(fmt::format("It ended as {}{}.", name_of(job.state),
                               exit_text(job.exit_code, job.exit_signal)));
  }
  const bool pod = is_pod(job.request);
  if (!job.reason.empty()) {
    said.push_back(fmt::format("Kubernetes gave the reason {}.", job.reason));
  }
  if (pod && failure.cause == kMissingSoftware && !job.request.container.image.empty()) {
    said.push_back(fmt::format("Its image is {}.", job.request.container.image));
  }
  size_t steps = 0;
  for (const StepEnd& step : aftermath.steps) {
    if (is_failure(step.state) && (step.name != "batch" || step.state != job.state) &&
        ++steps <= kMostSteps) {
      said.push_back(fmt::format("Step {} ended as {}{}.", step.name, name_of(step.state),
                                 exit_text(step.exit_code, step.exit_signal)));
    }
  }
  if (job.usage.oom_steps > 0) {
    said.push_back(pod ? "The kernel killed one of its processes for memory."
                       : fmt::format("The kernel killed for memory in {}.",
                                     count_of(*job.usage.oom_steps, "step")));
  }
  if (const auto limit = memory_ceiling(job.request); failure.cause == kHostOom && limit) {
    said.push_back(fmt::format("It had {}{}{}.", pod ? "a limit of " : "", format_size(*limit),
                               job.usage.peak_memory
                                   ? ", and was seen to hold " + format_size(*job.usage.peak_memory)
                                   : ""));
  }
  if ((job.state == State::kTimeout || (pod && failure.cause == kTimeLimit)) &&
      job.request.time_limit) {
    said.push_back(fmt::format("Its time limit was {}.", format_duration(*job.request.time_limit)));
  }
  for (const std::string& node : aftermath.failed_nodes) {
    said.push_back(fmt::format("Node {} failed, or is out of service now.", node));
  }
  for (const GpuTrouble& trouble : aftermath.gpu_troubles) {
    said.push_back(fmt::format("A GPU on {} was flagged ({}): {}", trouble.node, trouble.kind,
                               trouble.evidence));
  }
}

std::vector<std::string> nodes_to_avoid(const Aftermath& aftermath, FailureCause cause) {
  std::vector<std::string> nodes;
  if (cause != kNodeFailure && cause != kGpuFault && cause != kCommunication) {
    return nodes;
  }
  nodes = aftermath.failed_nodes;
  for (const GpuTrouble& trouble : aftermath.gpu_troubles) {
    if (is_fault(trouble) && std::ranges::count(nodes, trouble.node) == 0) {
      nodes.push_back(trouble.node);
    }
  }
  const Job& job = aftermath.job;
  if (nodes.empty() && cause != kCommunication && !job.node_list.empty() &&
      job.node_list.find_first_of(",[") == std::string::npos) {
    nodes.push_back(job.node_list);
  }
  return nodes;
}

}  // namespace

std::optional<Failure> failure_in(const LogVerdict& log) {
  if (!log.cause) {
    return std::nullopt;
  }
  Failure failure = from_sign(*log.cause);
  if (failure.cause == kHostOom && !failure.certain) {
    failure.evidence.emplace_back(
        "A process was killed outright. Most often that is for memory, but the log does not say.");
  }
  return failure;
}

std::optional<Failure> failure_of(const Aftermath& aftermath) {
  const Job& job = aftermath.job;
  auto failure = is_active(job.state) ? std::nullopt : weigh(aftermath);
  if (!failure) {
    return failure;
  }
  const auto become = [&](FailureCause cause) {
    failure->cause = cause;
    failure->fix = words_of(cause).fix;
  };
  // SIGKILL proves nothing: a script may send it to its own helpers.
  if (failure->cause == kHostOom && !failure->certain) {
    if (job.state == State::kCompleted && !memory_at_limit(job)) {
      return std::nullopt;
    }
    failure->certain = memory_at_limit(job);
    if (!failure->certain) {
      become(kCrash);
      failure->fix =
          "Something killed it with SIGKILL, and nothing shows that it was for memory. Look for a "
          "kill or a timeout in the script, and ask the site's administrators what the node's own "
          "log says.";
    }
  }
  const bool unexplained = failure->cause == kCommunication || failure->cause == kCrash ||
                           (failure->cause == kProgramError && !failure->certain);
  if (unexplained && std::ranges::any_of(aftermath.gpu_troubles, is_fault)) {
    become(kGpuFault);
  }
  add_evidence(aftermath, *failure);
  failure->nodes = nodes_to_avoid(aftermath, failure->cause);
  return failure;
}

}  // namespace jobfit::insight
