#include "service/process_plan.h"

#include <algorithm>
#include <map>

#include "predict/explain.h"
#include "service/advise.h"
#include "service/tasks.h"

namespace jobfit::service {
namespace {

using predict::Target;

/// Each retry has this many times the last attempt's memory and time.
constexpr double kGrowth = 2;

/// The most that any task of a process used or was given, however long ago.
struct Record {
  double used = 0;
  double asked = 0;

  void note(std::optional<double> use, std::optional<double> request) {
    used = std::max(used, use.value_or(0));
    asked = std::max(asked, request.value_or(0));
  }
};

struct ProcessPast {
  std::vector<EndAndRow> endings;
  Record memory;
  Record time;
};

/// Of equally common ones the least, as the larger is then likely a retry's.
template <class T>
std::optional<T> commonest(std::span<const Job> tasks, std::optional<T> Request::*field) {
  std::map<T, int> counts;
  for (const Job& task : tasks) {
    if (const auto& value = task.request.*field) {
      ++counts[*value];
    }
  }
  const auto most = std::ranges::max_element(counts, {}, [](auto& each) { return each.second; });
  return most == counts.end() ? std::nullopt : std::optional(most->first);
}

script::Submission usual_submission(std::span<const Job> tasks, const Engine& engine) {
  script::Submission submission = submission_of(tasks.front());
  submission.request.memory = commonest(tasks, &Request::memory);
  submission.request.time_limit = commonest(tasks, &Request::time_limit);
  submission.request.cpus = commonest(tasks, &Request::cpus);
  if (!engine.signal.empty()) {
    submission.options.push_back({.name = "signal", .value = std::string(engine.signal)});
  }
  return submission;
}

/// The longest that a task spent in its job outside its script, as in staging files.
double staging_time(std::span<const Job> tasks) {
  double most = 0;
  for (const Job& task : tasks) {
    if (task.start && task.end && task.elapsed) {
      most = std::max(most, amount(*task.end - *task.start - *task.elapsed));
    }
  }
  return most;
}

/// `widened` is the advice with what the engine's records miss. As in the adviser, such doubt is no
/// reason to pass a request that has served.
std::vector<double> grow(Target target, const predict::Sizing& sizing, double widened,
                         const Record& record, size_t attempts) {
  if (sizing.method == predict::Method::kNone) {
    return {};
  }
  const double first = predict::round_up(target, widened);
  std::vector<double> steps = {
      sizing.recommended <= sizing.requested ? std::min(first, sizing.requested) : first};
  while (steps.size() < attempts) {
    steps.push_back(kGrowth * steps.back());
  }
  // Whatever the workflow's own request would have let through gets through in the end.
  if (attempts > 1) {
    steps.back() = std::max({steps.back(), record.asked, kGrowth * record.used});
  }
  const double unit = target == Target::kMemory ? kMiB : 60;
  for (double& step : steps) {
    step = std::ceil(step / unit) * unit;
  }
  return steps;
}

/// Holds one process to the limits of where it is sent.
struct ProcessFitting {
  const Site& site;
  policy::Placement placement;
  ProcessPlan& plan;

  [[nodiscard]] policy::Room room(size_t attempt) const {
    const auto at = [&](const Steps& steps) {
      return steps.attempts.empty() ? steps.requested : steps.attempts[attempt];
    };
    policy::Demand demand{.cpus = static_cast<int64_t>(at(plan.cpus).value_or(1))};
    if (const auto memory = at(plan.memory)) {
      demand.memory = to_bytes(*memory);
    }
    return policy::room_for(site, placement, demand);
  }

  /// A limit below what a task has needed would only have it killed.
  void hold(Target target, const policy::Bound& limit, const Record& record, size_t attempt) const {
    const bool is_memory = target == Target::kMemory;
    std::vector<double>& steps = (is_memory ? plan.memory : plan.time).attempts;
    const double unit = is_memory ? kMiB : 60;
    const double most = std::floor(limit.value / unit) * unit;
    if (steps.empty() || steps[attempt] <= most) {
      return;
    }
    const std::string said = fmt::format("{}: {} allows at most {}", is_memory ? "memory" : "time",
                                         limit.owner, predict::format_request(target, most));
    if (record.used >= most) {
      plan.warnings.push_back(fmt::format(
          "{}, and a task needed {}, so it is left alone: send the process elsewhere, and say so "
          "with --queue or --qos",
          said, predict::format_amount(target, record.used)));
      steps.clear();
      return;
    }
    steps[attempt] = most;
    if (std::ranges::count(plan.evidence, said) == 0) {
      plan.evidence.push_back(said);
    }
  }

  void fit(const ProcessPast& past, size_t attempts) const {
    std::vector<double>& memory = plan.memory.attempts;
    const std::vector<double>& time = plan.time.attempts;
    for (size_t attempt = 0; attempt < attempts; ++attempt) {
      const policy::Room allowed = room(attempt);
      if (!allowed.obstacle.empty()) {
        plan.leave_alone(allowed.obstacle + ": say where it runs with --queue or --qos");
        return;
      }
      if (!memory.empty()) {
        memory[attempt] = std::max(memory[attempt], allowed.least_memory.value);
      }
      hold(Target::kMemory, allowed.most_memory, past.memory, attempt);
      // Under a limit on memory-minutes, more memory must not cost a retry its time.
      if (attempt > 0 && !memory.empty() && !time.empty() &&
          room(attempt).most_time.value < time[attempt - 1]) {
        memory[attempt] = memory[attempt - 1];
      }
      hold(Target::kTime, room(attempt).most_time, past.time, attempt);
    }
  }
};

void fit_process(const EmitScope& scope, const Job& latest, const ProcessPast& past,
                 size_t attempts, ProcessPlan& plan) {
  Request sent = scope.sent;
  if (sent.partition.empty() && scope.site->find_partition(latest.request.partition) != nullptr) {
    sent.partition = latest.request.partition;
  }
  if (const auto asked = policy::placements_asked(*scope.site, sent); asked.ok()) {
    ProcessFitting{*scope.site, asked->front(), plan}.fit(past, attempts);
  } else {
    plan.leave_alone(asked.error().message + ": say where it runs with --queue");
  }
}

ProcessPlan plan_process(std::span<const Job> tasks, const ProcessPast& past, const Engine& engine,
                         double risk, size_t attempts) {
  const script::Submission submission = usual_submission(tasks, engine);
  const Request& request = submission.request;
  const JobAdvice advice = advise_by(submission, tasks, risk);
  ProcessPlan plan{.name = request.name,
                   .tasks = std::ssize(past.endings),
                   .memory = {amount(request.memory)},
                   .time = {amount(request.time_limit)},
                   .cpus = {amount(request.cpus)},
                   .evidence = advice.evidence,
                   .warnings = advice.warnings};
  bool cut = advice.advice.of(Target::kCpus).changes();
  if (cut && std::ranges::any_of(tasks, [&](const Job& task) {
        return task.usage.cpu_time && task.elapsed < engine.shortest_for_cpus;
      })) {
    cut = false;
    plan.evidence.emplace_back("CPUs: kept, as the CPU time of such short tasks is undercounted");
  }
  const auto& [memory, time, cpus] = (cut ? advice.advice : advice.in_place.advice).sizings;
  plan.memory.attempts =
      grow(Target::kMemory, memory,
           std::max(memory.recommended * (1 + engine.unseen_share) + amount(engine.own_memory),
                    amount(engine.least_memory)),
           past.memory, attempts);
  plan.time.attempts =
      grow(Target::kTime, time, time.recommended + staging_time(tasks) + amount(engine.own_time),
           past.time, attempts);
  // The adviser's word on the old request would contradict the new one.
  for (const auto& [steps, kill] :
       {std::pair(&plan.memory.attempts, "chance of running out of memory"),
        {&plan.time.attempts, "chance of timing out"}}) {
    if (!steps->empty()) {
      std::erase_if(plan.warnings, [words = kill](const std::string& each) {
        return each.find(words) != std::string::npos;
      });
    }
  }
  if (cut) {
    plan.cpus.attempts.assign(attempts, cpus.requested);
    plan.cpus.attempts.front() = cpus.recommended;
  }
  return plan;
}

}  // namespace

void ProcessPlan::leave_alone(std::string why) {
  if (sized()) {
    warnings.push_back("left alone, as " + std::move(why));
  }
  memory.attempts = time.attempts = cpus.attempts = {};
}

Result<std::vector<ProcessPlan>> plan_processes(store::Store& store, const EmitScope& scope,
                                                const Engine& engine, double risk,
                                                size_t attempts) {
  TRY_ASSIGN(const auto snapshot, store.snapshot());
  std::map<std::string, ProcessPast> processes;
  TRY(scan_own(
      store, scope, [&](const JobSummary& task) { return task.cluster == engine.name; },
      [&](const JobSummary& task) {
        ProcessPast& past = processes[std::string(task.name)];
        past.endings.push_back(ending_of(task));
        past.memory.note(amount(task.peak_memory), amount(task.memory));
        past.time.note(amount(task.elapsed), amount(task.time_limit));
      }));
  std::vector<ProcessPlan> plans;
  for (const auto& [name, past] : processes) {
    TRY_ASSIGN(std::vector<Job> tasks, latest_jobs(store, past.endings));
    // The evidence names the owner, and a task may have none.
    tasks.front().request.user = scope.filter.users.front();
    ProcessPlan& plan = plans.emplace_back(plan_process(tasks, past, engine, risk, attempts));
    if (scope.site && plan.sized()) {
      fit_process(scope, tasks.front(), past, attempts, plan);
    }
    // Fewer CPUs take longer, and may bring less memory with them.
    if (plan.memory.attempts.empty() || plan.time.attempts.empty()) {
      plan.cpus.attempts.clear();
    }
  }
  return plans;
}

}  // namespace jobfit::service
