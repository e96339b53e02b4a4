#include "cli/findings_text.h"

#include "base/text.h"
#include "cli/table.h"

namespace jobfit::cli {

std::string findings_text(std::span<const insight::Finding> findings, const Timezone& zone,
                          const Style& style) {
  std::string text = findings.empty() ? "" : style.bold("Findings") + '\n';
  for (int rank = 0; const insight::Finding& finding : findings) {
    text += fmt::format("{:>2}. {} [{}]\n", ++rank, style.bold(finding.title), finding.id);
    text += finding_lines(
        {{"", finding.evidence},
         {"Since: ", finding.since ? zone.format(*finding.since) : ""},
         {"Expected kill: ", finding.kill_at ? zone.format(*finding.kill_at) : ""},
         {finding.kill_at ? "At stake: " : "Cost: ", insight::loss_text(finding.loss)},
         {"Fix: ", finding.fix}},
        finding, style);
  }
  return text;
}

std::string finding_lines(std::initializer_list<std::pair<std::string, std::string>> lines,
                          const insight::Finding& finding, const Style& style) {
  std::string text;
  for (const auto& [label, words] : lines) {
    text += words.empty() ? "" : wrap_text(label + words, "    ");
  }
  if (!finding.sbatch_flags.empty()) {
    text += fmt::format("      {}\n", style.bold(join(finding.sbatch_flags, " ")));
  }
  return text;
}

}  // namespace jobfit::cli
