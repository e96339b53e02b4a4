#include "service/why.h"

#include "base/text.h"
#include "cli/findings_text.h"
#include "cli/profile_text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "cli/why_dataset.h"
#include "cli/why_failed.h"
#include "cli/why_pending.h"

namespace jobfit::cli {
namespace {

/// "RUNNING", or "2 RUNNING, 7 PENDING".
std::string states_text(const service::Why& why) {
  std::vector<std::string> states;
  for (const auto& [state, count] : why.states) {
    const std::string name = text_cell(name_of(state));
    states.push_back(why.states.size() == 1 && count == 1 ? name
                                                          : fmt::format("{} {}", count, name));
  }
  return join(states, ", ");
}

std::string job_text(const service::Why& why, const Timezone& zone, const Style& style) {
  const std::string id = printable(why.job);
  std::string text =
      fmt::format("Job {}: {}.{}", id, states_text(why),
                  why.pending ? ' ' + pending_text(*why.pending, zone, style) : "\n");
  const bool several = why.states.size() > 1 || why.states.begin()->second > 1;
  for (const service::FailedParts& parts : why.failures) {
    text += '\n' + failure_text(parts, several, style);
  }
  if (why.findings && !why.findings->empty()) {
    text += several ? fmt::format("\nOf {}, which ran longest:", printable(why.findings_of)) : "";
    text += '\n' + findings_text(*why.findings, zone, style);
  } else if (why.findings && why.failures.empty() && why.profiles.empty()) {
    text += fmt::format(
        "Found nothing wrong. Once it is synced, jobfit show {} has what it used.\n", id);
  }
  return why.profiles.empty() ? text : text + '\n' + profiles_text(why.profiles, 1, style);
}

Result<service::Why> ask(Invocation& call) {
  const auto& operands = call.arguments.operands;
  const auto log = call.arguments.value("log");
  if (operands.size() > 1 || (operands.empty() && !log)) {
    return misuse("give one JOB, --log FILE or --dataset DIR; see jobfit why --help");
  }
  if (operands.empty()) {
    return service::why_from_log(*log);
  }
  auto history = service::Api::open(call.settings, store::Store::IfAbsent::kPretend, Seconds(10));
  auto why = service::why(operands.front(), log, history.ok() ? &*history : nullptr, call.settings);
  if (!history.ok()) {
    std::string warning = history.error().within("cannot use the history").message;
    if (why.ok()) {
      why->warnings.push_back(std::move(warning));
    } else {
      call.console.warn(warning);
    }
  }
  return why;
}

Status run_why(Invocation& call) {
  if (const auto folder = call.arguments.value("dataset")) {
    return call.arguments.operands.empty() && !call.arguments.has("log")
               ? why_dataset(call, *folder)
               : misuse("--dataset takes no JOB and no --log");
  }
  Console& console = call.console;
  TRY_ASSIGN(const service::Why why, ask(call));
  for (const std::string& warning : why.warnings) {
    console.warn(warning);
  }
  if (call.json()) {
    console.print(service::to_json(why, call.settings.prices));
  } else if (!why.job.empty()) {
    console.print(job_text(why, call.settings.timezone, console.style()));
  } else if (why.failures.empty()) {
    console.print("The log shows no failure.\n");
  } else {
    console.print(failure_text(why.failures.front(), false, console.style()));
  }
  return {};
}

}  // namespace

Command why_command() {
  return {.name = "why",
          .summary = "Say why a job waits, failed or is slow, and what would help",
          .operands = Command::Operands::kAny,
          .operand_name = "JOB",
          .flags = {{"log", "FILE", "Read this log, with or without a JOB; - is standard input"},
                    kDatasetFlag,
                    kRiskFlag,
                    kTimeoutFlag,
                    kTimezoneFlag},
          .examples =
              "  jobfit why 4182\n  jobfit why 4190_7 --json\n  jobfit why --log slurm-4182.out\n"
              "  jobfit why ml/train-x7k2p\n  jobfit why --dataset ~/images",
          .run = run_why};
}

}  // namespace jobfit::cli
