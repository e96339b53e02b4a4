#include <algorithm>

#include "base/text.h"
#include "job/task.h"
#include "service/emit.h"
#include "service/process_plan.h"

namespace jobfit::service {
namespace {

constexpr size_t kAttempts = 4;

/// Nextflow reads each process's own high-water mark, so it misses only whole processes. Scripts
/// often size a heap by task.memory.toGiga(), which is 0 below 1 GB.
constexpr Engine kNextflowEngine = {.name = kNextflow,
                                    .unseen_share = 0.1,
                                    .own_memory = Bytes(64 * kMiB),
                                    .own_time = Seconds(60),
                                    .least_memory = Bytes(kGiB),
                                    .signal = "B:USR2@30"};
/// Snakemake samples what is resident, every 30 s after the first 15, and each of its jobs runs
/// Snakemake again: under --slurm, that held about 120 MB.
constexpr Engine kSnakemakeEngine = {.name = kSnakemake,
                                     .unseen_share = 0.25,
                                     .own_memory = Bytes(256 * kMiB),
                                     .own_time = Seconds(120),
                                     .shortest_for_cpus = Seconds(300)};

bool in_identifier(char c) {
  return is_letter(c) || is_digit(c) || c == '_';
}

std::vector<std::string> in_units(const Steps& steps, double unit, std::string_view suffix = "") {
  std::vector<std::string> values;
  values.reserve(steps.attempts.size());
  for (const double value : steps.attempts) {
    values.push_back(fmt::format("{:.0f}{}", value / unit, suffix));
  }
  return values;
}

std::vector<std::string> remarks(const ProcessPlan& plan) {
  std::vector<std::string> lines = {fmt::format("{}: {}{}", plan.name, count_of(plan.tasks, "task"),
                                                plan.sized() ? "" : ", left alone")};
  lines.insert(lines.end(), plan.evidence.begin(), plan.evidence.end());
  for (const std::string& warning : plan.warnings) {
    lines.push_back("warning: " + warning);
  }
  return lines;
}

/// A regular expression, within Groovy's single quotes, that only `name` matches. The anchors also
/// make it a key of its own: one that the pipeline has too would keep the pipeline's place in the
/// order, in which the last selector that matches wins.
std::string selector(std::string_view name) {
  std::string pattern = "^";
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    pattern += in_identifier(c) || c == ':' || byte > 0x7f ? std::string(1, c)
                                                           : fmt::format("\\\\x{:02x}", byte);
  }
  return pattern + '$';
}

/// A selector is also tried against a process's name without its workflows.
void spare_namesakes(std::vector<ProcessPlan>& plans) {
  for (ProcessPlan& plan : plans) {
    if (plan.name.find(':') != std::string::npos) {
      continue;
    }
    const auto exposed = std::ranges::find_if(plans, [&](const ProcessPlan& other) {
      const auto leaks = [&](Steps ProcessPlan::*part) {
        return !(plan.*part).attempts.empty() && (other.*part).attempts.empty();
      };
      return other.name.ends_with(':' + plan.name) &&
             (leaks(&ProcessPlan::memory) || leaks(&ProcessPlan::time) ||
              leaks(&ProcessPlan::cpus));
    });
    if (exposed != plans.end()) {
      plan.leave_alone("its settings would also reach " + exposed->name);
    }
  }
}

std::string nextflow_text(std::span<const ProcessPlan> plans) {
  std::string text = "process {\n";
  for (const ProcessPlan& plan : plans) {
    text += (&plan == plans.data() ? "" : "\n") + comment("    //", remarks(plan));
    if (!plan.sized()) {
      continue;
    }
    text += fmt::format("    withName: '{}' {{\n", selector(plan.name));
    for (const auto& [directive, values] : {std::pair("cpus", in_units(plan.cpus, 1)),
                                            std::pair("memory", in_units(plan.memory, kMiB, ".MB")),
                                            std::pair("time", in_units(plan.time, 60, ".m"))}) {
      if (!values.empty()) {
        text += fmt::format("        {} = {{ [{}][Math.min(task.attempt, {}) - 1] }}\n", directive,
                            join(values, ", "), values.size());
      }
    }
    // 128 and a signal; a pipe that a killed child broke; and no exit code at all.
    text += fmt::format(
        "        errorStrategy = {{ task.exitStatus in ((130..145) + [104, 2147483647]) ? 'retry' "
        ": 'finish' }}\n        maxRetries = {}\n        maxErrors = -1\n    }}\n",
        kAttempts - 1);
  }
  return text + "}\n";
}

/// Lists of RULE:RESOURCE=VALUE are the one form that every version takes in a profile.
std::string snakemake_text(std::span<const ProcessPlan> plans, bool grows) {
  std::string resources;
  std::string threads;
  std::string others;
  for (const ProcessPlan& plan : plans) {
    if (!plan.sized()) {
      others += '\n' + comment("#", remarks(plan));
      continue;
    }
    resources += comment("  #", remarks(plan));
    for (const auto& [resource, values] : {std::pair("mem_mb", in_units(plan.memory, kMiB)),
                                           std::pair("runtime", in_units(plan.time, 60))}) {
      if (!values.empty()) {
        resources += fmt::format(
            "  - \"{}:{}={}\"\n", plan.name, resource,
            grows ? fmt::format("[{}][min(attempt,{})-1]", join(values, ","), values.size())
                  : values.front());
      }
    }
    if (const auto cpus = in_units(plan.cpus, 1); !cpus.empty()) {
      threads += fmt::format("  - \"{}={}\"\n", plan.name, cpus.front());
    }
  }
  // Snakemake refuses a profile that is not a mapping, and an option with no values.
  if (resources.empty()) {
    return others + "\n{}\n";
  }
  return fmt::format("{}set-resources:\n{}{}{}{}",
                     grows ? fmt::format("retries: {}\n", kAttempts - 1) : "", resources,
                     threads.empty() ? "" : "set-threads:\n", threads, others);
}

/// How many jobs may wait or run, where that is limited. `setting` is the engine's own limit.
std::optional<std::string> crowd_note(const EmitScope& scope, std::string_view setting) {
  const auto asked = policy::placements_asked(*scope.site, scope.sent);
  const policy::Bound most =
      asked.ok() ? policy::crowd_for(*scope.site, asked->front(), {}).submitted : policy::Bound();
  if (!std::isfinite(most.value)) {
    return std::nullopt;
  }
  return fmt::format("{} takes {:.0f} of your jobs at a time: keep {} within that.", most.owner,
                     most.value, setting);
}

Json steps_json(const Steps& steps, const std::string& unit) {
  Json attempts = Json::array();
  std::ranges::transform(steps.attempts, std::back_inserter(attempts), whole);
  return {{"requested" + unit, figure(steps.requested)}, {"attempts" + unit, attempts}};
}

/// The words of one engine's file.
struct Wording {
  std::string_view engine;
  std::string_view comment_mark;
  std::string usage;
  std::string_view queue_setting;
  std::string body;
};

net::Response document(const Call& call, const EmitScope& scope, std::span<const ProcessPlan> plans,
                       const Wording& wording) {
  std::vector<std::string> head = {
      fmt::format("{} {}, at a risk of {} for each resource at a task's first attempt.",
                  kEmittedMark, wording.engine, format_share(call.settings.risk)),
      wording.usage};
  std::vector<std::string> warnings;
  if (!scope.site) {
    warnings.emplace_back(kNoLimits);
    head.push_back("warning: " + warnings.back());
  } else if (auto note = crowd_note(scope, wording.queue_setting)) {
    head.push_back(*std::move(note));
  }
  Json processes = Json::array();
  for (const ProcessPlan& plan : plans) {
    processes.push_back({{"name", plan.name},
                         {"tasks", plan.tasks},
                         {"sized", plan.sized()},
                         {"memory", steps_json(plan.memory, "_bytes")},
                         {"time", steps_json(plan.time, "_s")},
                         {"cpus", steps_json(plan.cpus, "")},
                         {"evidence", plan.evidence},
                         {"warnings", plan.warnings}});
  }
  return json_response(finish({{"engine", wording.engine},
                               {"target_risk", figure(call.settings.risk)},
                               {"processes", std::move(processes)},
                               {"warnings", warnings},
                               {"text", comment(wording.comment_mark, head) + wording.body}}));
}

}  // namespace

Result<net::Response> nextflow_route(const Call& call) {
  TRY_ASSIGN(const EmitScope scope, emit_scope(call));
  TRY_ASSIGN(auto plans,
             plan_processes(call.store, scope, kNextflowEngine, call.settings.risk, kAttempts));
  spare_namesakes(plans);
  return document(call, scope, plans,
                  {kNextflow, "//", "Pass it last: nextflow run ... -c THIS_FILE",
                   "executor.queueSize", nextflow_text(plans)});
}

Result<net::Response> snakemake_route(const Call& call) {
  TRY_ASSIGN(const EmitScope scope, emit_scope(call));
  TRY_ASSIGN(const bool grows, call.flag("grow", false));
  TRY_ASSIGN(auto plans, plan_processes(call.store, scope, kSnakemakeEngine, call.settings.risk,
                                        grows ? kAttempts : 1));
  for (ProcessPlan& plan : plans) {
    // Snakemake passes the name on through a shell, so no quoting here would keep it text.
    if (plan.name.empty() || is_digit(plan.name[0]) ||
        !std::ranges::all_of(plan.name, in_identifier)) {
      plan.leave_alone("that is not a rule's name: import its benchmarks again with --rule");
    }
    // Threads stay the same at each attempt.
    std::vector<double>& cpus = plan.cpus.attempts;
    cpus.resize(std::min<size_t>(cpus.size(), 1));
  }
  return document(call, scope, plans,
                  {kSnakemake, "#",
                   fmt::format("Keep it as FOLDER/config.yaml, for snakemake --profile FOLDER.{}",
                               grows ? " It needs Snakemake 8 or later." : ""),
                   "--jobs", snakemake_text(plans, grows)});
}

}  // namespace jobfit::service
