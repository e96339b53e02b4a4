#include <unistd.h>

#include <algorithm>
#include "base/file.h"
#include "base/text.h"
#include "cli/advice_text.h"
#include "cli/advise_manifest.h"
#include "cli/shared_flags.h"
#include "kube/manifest.h"
#include "service/json.h"
#include "service/script_advice.h"
#include "service/submit.h"

namespace jobfit::cli {
namespace {

constexpr Millis kLongestReading = Seconds(2);

struct Script {
  /// "-" for standard input, and with --wrap.
  std::string path;
  std::string text;
  std::vector<script::Submission> components;
  script::Reading reading;
};

void warn_of_checks(const Invocation& call, const script::Reading& reading) {
  for (const script::Check& check : reading.checks) {
    call.console.warn(check_text(check));
  }
}

Result<Script> open_script(const script::CommandLine& command_line) {
  Script job{command_line.script_path.value_or("-")};
  if (!command_line.wraps()) {
    if (!command_line.script_path && isatty(STDIN_FILENO) == 1) {
      return misuse("name the job's script, as in: jobfit advise job.sh");
    }
    TRY_ASSIGN(job.text, read_file(job.path, script::kMaxScriptBytes));
  }
  return job;
}

Status read_script(Invocation& call, const script::CommandLine& command_line, Script& job) {
  if (call.arguments.has("patch") || call.arguments.has("namespace")) {
    return misuse("--patch and --namespace are for a Kubernetes manifest, and this is not one");
  }
  warn_of_late_flags(call, advise_command().flags + global_flags(), command_line.script_arguments);
  auto resolved = script::resolve(command_line, job.text, environment_value);
  job.components = resolved.ok() ? std::move(*resolved) : std::vector<script::Submission>();
  job.reading = service::read_into(job.components, command_line, job.text, kLongestReading);
  if (!resolved.ok()) {
    warn_of_checks(call, job.reading);
    return resolved.error().within(job.path == "-" ? "the job" : printable(job.path));
  }
  return {};
}

Status check_rewritable(const Script& job, bool writes) {
  if (job.text.empty() || (writes && job.path == "-")) {
    return misuse("{} needs the script in a file", writes ? "--write" : "--diff");
  }
  return service::check_rewritable(job.components);
}

/// Returns the diff.
Result<std::string> change_script(Invocation& call, const Script& job, service::JobAdvice& advice) {
  const script::Rewritten rewritten =
      service::rewrite_script(job.text, job.path, job.components.front(), advice);
  if (rewritten.diff.empty()) {
    call.console.note("The script stays as it is.");
  } else if (call.arguments.has("write")) {
    TRY(replace_file(job.path, rewritten.text));
    call.console.note(fmt::format("Changed {}.", printable(job.path)));
  }
  return rewritten.diff;
}

Status run_advise(Invocation& call) {
  TRY_ASSIGN(const script::CommandLine command_line,
             script::parse_command_line(call.arguments.operands));
  TRY_ASSIGN(Script job, open_script(command_line));
  if (kube::is_manifest(job.text)) {
    return advise_manifest(call, job.path, job.text);
  }
  TRY(read_script(call, command_line, job));
  const bool rewrites = call.arguments.has("diff") || call.arguments.has("write");
  TRY(rewrites ? check_rewritable(job, call.arguments.has("write")) : Status());
  TRY_ASSIGN(service::Api api, call.api());
  TRY_ASSIGN(service::AdviceAnswer answer,
             service::ask_advice(api, call.settings, job.components, call.arguments.value("user")));
  std::vector<service::JobAdvice>& components = answer.components;
  std::optional<std::string> diff;
  if (rewrites) {
    TRY_ASSIGN(diff, change_script(call, job, components.front()));
  }
  if (call.json()) {
    TRY_ASSIGN(const std::string whole, service::with_reading(answer.document, job.reading));
    TRY_ASSIGN(service::Json document, service::parse_document(whole));
    if (diff) {
      document.update({{"warnings", components.front().warnings}, {"diff", *diff}});
    }
    call.console.print(service::finish(document));
    return {};
  }
  for (const std::string& gap : job.reading.gaps) {
    components.front().evidence.push_back("not read: " + gap);
  }
  for (int number = 0; const service::JobAdvice& component : components) {
    if (components.size() > 1) {
      call.console.print(fmt::format("{}Component {}: ", number > 0 ? "\n" : "", number));
      ++number;
    }
    if (diff) {
      call.console.print_file(*diff);
    } else {
      call.console.print(advice_text(component, call.console.style()));
    }
    for (const std::string& warning : component.warnings) {
      call.console.warn(warning);
    }
  }
  warn_of_checks(call, job.reading);
  return {};
}

}  // namespace

Command advise_command() {
  return {
      .name = "advise",
      .summary = "Say what a job needs, with the risk and the evidence",
      .operands = Command::Operands::kSbatch,
      .operand_name = "SCRIPT",
      .flags = {kRiskFlag,
                {"user", "NAME", "Whose history and limits to go by (default: yours)"},
                {"diff", "", "Print the change to the script's #SBATCH lines, or to the manifest"},
                {"write", "", "Make that change, and print it"},
                {"patch", "", "For a Kubernetes manifest: print only the patch"},
                {"namespace", "NAME", "For a manifest that names none (default: default)"},
                kSiteFlag},
      .examples =
          "  jobfit advise job.sh\n  jobfit advise --diff job.sh\n"
          "  jobfit advise --risk 0.005 --json -c 8 --mem=32G job.sh input.fq\n"
          "  jobfit advise --namespace ml job.yaml\n\n"
          "sbatch's own options may stand before the script. All after it goes to the script.",
      .run = run_advise};
}

}  // namespace jobfit::cli
