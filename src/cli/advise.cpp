#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "predict/explain.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

using predict::known;
using predict::Sizing;
using predict::Target;

Result<std::vector<script::Submission>> read_submissions(Invocation& call) {
  TRY_ASSIGN(const script::CommandLine command_line,
             script::parse_command_line(call.arguments.operands));
  const std::string path = command_line.script_path.value_or("-");
  std::string text;
  if (!command_line.wraps()) {
    if (!command_line.script_path && isatty(STDIN_FILENO) == 1) {
      return misuse("name the job's script, as in: jobfit advise job.sh");
    }
    TRY_ASSIGN(text, read_file(path, script::kMaxScriptBytes));
  }
  for (const std::string& argument : command_line.script_arguments) {
    if (argument == "--json" || argument.starts_with("--risk") || argument.starts_with("--user") ||
        argument.starts_with("--db")) {
      call.console.warn(
          fmt::format("{} comes after the script, so it is the script's argument, not jobfit's",
                      printable(argument)));
    }
  }
  return script::resolve(command_line, text, environment_value)
      .within(path == "-" ? "the job" : printable(path));
}

std::vector<std::string> sizing_row(std::string name, Target target, const Sizing& sizing) {
  const auto cell = [&](double value) {
    return known(value) ? predict::format_amount(target, value) : "-";
  };
  const auto asked = [&](double value) {
    return known(value) ? predict::format_request(target, value) : "-";
  };
  return {std::move(name),
          asked(sizing.requested),
          share_cell(sizing.request_risk),
          sizing.changes() ? asked(sizing.recommended) : "keep",
          share_cell(sizing.risk),
          known(sizing.typical) ? fmt::format("{} ({} to {})", cell(sizing.typical),
                                              cell(sizing.low), cell(sizing.high))
                                : "-"};
}

std::string advice_text(const service::JobAdvice& job, const Style& style) {
  std::string text = fmt::format(
      "{} for {}{}\n\n", style.bold(text_cell(job.request.name, 60)), printable(job.request.user),
      job.array_elements > 0
          ? fmt::format(", each of {}", count_of(job.array_elements, "array element"))
          : "");
  text += render_table({{"", "REQUEST>", "RISK>", "ADVICE>", "RISK>", "EXPECTED USE (90% RANGE)"},
                        sizing_row("Memory", Target::kMemory, job.advice.of(Target::kMemory)),
                        sizing_row("Time", Target::kTime, job.advice.of(Target::kTime)),
                        sizing_row("CPUs", Target::kCpus, job.advice.of(Target::kCpus))},
                       style, "  ");
  const auto flags = job.sbatch_flags();
  text += flags.empty() ? "\nKeep the request as it is.\n"
                        : fmt::format("\nSubmit with: {}\n", style.bold(join(flags, " ")));
  if (const double risk = job.combined(&Sizing::risk); known(risk)) {
    const double as_written = job.combined(&Sizing::request_risk);
    text += fmt::format("Chance of a kill for memory or time: {}{}.\n", format_share(risk),
                        known(as_written) && !flags.empty()
                            ? fmt::format(" ({} as written)", format_share(as_written))
                            : "");
  }
  text += "\nEvidence\n";
  for (const std::string& line : job.evidence) {
    text += fmt::format("  {}\n", line);
  }
  return text;
}

Status run(Invocation& call) {
  TRY_ASSIGN(auto submissions, read_submissions(call));
  TRY_ASSIGN(store::Store store, call.open_store(store::Store::IfAbsent::kPretend));
  TRY_ASSIGN(service::Adviser adviser, service::Adviser::open(store, call.settings.risk));
  const auto user = call.arguments.value("user");
  std::vector<service::JobAdvice> components;
  for (script::Submission& submission : submissions) {
    submission.request.user = clean_text(user ? *user : current_user());
    TRY_ASSIGN(components.emplace_back(), adviser.advise(submission));
  }
  if (call.json()) {
    call.console.print(service::to_json(components));
    return {};
  }
  for (int number = 0; const service::JobAdvice& component : components) {
    if (components.size() > 1) {
      call.console.print(fmt::format("{}Component {}: ", number > 0 ? "\n" : "", number));
      ++number;
    }
    call.console.print(advice_text(component, call.console.style()));
    for (const std::string& warning : component.warnings) {
      call.console.warn(warning);
    }
  }
  return {};
}

}  // namespace

Command advise_command() {
  return {.name = "advise",
          .summary = "Say what a job needs, with the risk and the evidence",
          .operands = Command::Operands::kSbatch,
          .operand_name = "SCRIPT",
          .flags = {kRiskFlag, {"user", "NAME", "Whose history to go by (default: yours)"}},
          .examples =
              "  jobfit advise job.sh\n  jobfit advise --risk 0.005 --json -c 8 --mem=32G job.sh "
              "input.fq\n\n"
              "sbatch's own options may stand before the script. All after it goes to the script.",
          .run = run};
}

}  // namespace jobfit::cli
