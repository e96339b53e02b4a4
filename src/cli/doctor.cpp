#include "service/doctor.h"

#include "cli/shared_flags.h"
#include "cli/table.h"

namespace jobfit::cli {
namespace {

using service::Verdict;

std::string checks_text(std::span<const service::Check> checks, const Style& style) {
  Rows rows = {{"CHECK", "STATUS", "SEEN"}};
  for (const auto& [id, finding] : checks) {
    rows.push_back({std::string(id), std::string(name_of(finding.verdict)), finding.seen});
    if (!finding.mend.empty()) {
      rows.push_back({"", "", "-> " + finding.mend});
    }
  }
  return fmt::format("{}\n{} ok, {}, {} failed, {} skipped\n", render_table(std::move(rows), style),
                     count_checks(checks, Verdict::kOk),
                     count_of(count_checks(checks, Verdict::kWarning), "warning"),
                     count_checks(checks, Verdict::kFailed),
                     count_checks(checks, Verdict::kSkipped));
}

Status run_doctor(Invocation& call) {
  const auto checks = service::doctor(settings_for(call.arguments));
  call.console.print(call.json() ? service::to_json(checks)
                                 : checks_text(checks, call.console.style()));
  call.exit_code = count_checks(checks, Verdict::kFailed) > 0 ? 1 : 0;
  return {};
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Check Slurm, the settings, the store and the model, and say what to mend",
          .flags = {kSiteFlag, kTimeoutFlag},
          .examples = "  jobfit doctor\n  jobfit doctor --json",
          .run = run_doctor,
          .own_settings = true};
}

}  // namespace jobfit::cli
