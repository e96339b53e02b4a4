#include "service/why.h"

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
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

Status run(Invocation& call) {
  Console& console = call.console;
  auto history = service::Api::open(call.settings, store::Store::IfAbsent::kPretend, Seconds(10));
  TRY_ASSIGN(service::Why why, service::why(call.arguments.operands.front(),
                                            history.ok() ? &*history : nullptr, call.settings));
  if (!history.ok() && why.pending) {
    why.warnings.push_back(history.error().within("cannot use the history").message);
  }
  for (const std::string& warning : why.warnings) {
    console.warn(warning);
  }
  if (call.json()) {
    console.print(service::to_json(why));
  } else if (why.pending) {
    console.print(fmt::format("Job {0}: {1}. {2}", why.job, states_text(why),
                              pending_text(*why.pending, call.settings.timezone, console.style())));
  } else if (why.state == State::kPending) {
    console.print(fmt::format("Job {}: {}.\n", why.job, states_text(why)));
  } else {
    console.print(
        fmt::format("Job {0}: {1}. For what it used, run jobfit sync, then jobfit show {0}\n",
                    why.job, states_text(why)));
  }
  return {};
}

}  // namespace

Command why_command() {
  return {.name = "why",
          .summary = "Say why a job is pending, and what would help",
          .operands = Command::Operands::kOne,
          .operand_name = "JOB",
          .flags = {kRiskFlag, kTimeoutFlag, kTimezoneFlag},
          .examples = "  jobfit why 4182\n  jobfit why 4190_7 --json",
          .run = run};
}

}  // namespace jobfit::cli
