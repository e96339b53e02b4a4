#include "cli/why_dataset.h"

#include "base/text.h"
#include "cli/table.h"
#include "service/dataset.h"

namespace jobfit::cli {
namespace {

std::string counted(int64_t count, std::string_view one, std::string_view several) {
  return fmt::format("{} {}", format_number(amount(count)), count == 1 ? one : several);
}

/// Empty if the walk saw all.
std::string gaps_text(const service::Dataset& dataset) {
  std::string text;
  if (!dataset.stopped_by.empty()) {
    text = fmt::format(
        "The check stopped at its bound of {}: the figures are of what it had seen by then.\n",
        dataset.stopped_by == "time" ? fmt::format("{} s", amount(dataset.bounds.time))
                                     : counted(dataset.bounds.entries, "entry", "entries"));
  }
  const std::pair<const insight::Instances&, std::string> skipped[] = {
      {dataset.unreadable, "Unreadable"},
      {dataset.other_file_systems, "On another file system"},
      {dataset.too_deep, fmt::format("More than {} levels deep", dataset.bounds.depth)}};
  for (const auto& [instances, label] : skipped) {
    if (instances.count > 0) {
      text += fmt::format("{}, and left out: {}, such as {}\n", label,
                          counted(instances.count, "entry", "entries"),
                          shorten(instances.examples.front().path, 200));
    }
  }
  return text;
}

std::string finding_text(const insight::DatasetFinding& finding, const Style& style) {
  std::string text = fmt::format("{} [{}]\n{}", style.bold(finding.title), finding.id,
                                 wrap_text(finding.evidence, "    "));
  for (const auto& [path, size] : finding.instances.examples) {
    text += fmt::format(
        "      {} ({})\n", shorten(path, 200),
        finding.of_files ? format_size(Bytes(size)) : counted(size, "entry", "entries"));
  }
  return text + wrap_text("Fix: " + finding.fix, "    ");
}

}  // namespace

Status why_dataset(Invocation& call, const std::string& folder) {
  TRY_ASSIGN(const service::Dataset dataset, service::check_dataset(folder));
  if (call.json()) {
    call.console.print(service::to_json(dataset));
    return {};
  }
  const Style& style = call.console.style();
  const std::string gaps = gaps_text(dataset);
  std::string text = fmt::format(
      "{}: {} in {}, {} in all{}.\n{}", style.bold(printable(dataset.folder)),
      count_of(dataset.tally.files, "file"),
      counted(dataset.tally.directories, "directory", "directories"),
      format_size(to_bytes(dataset.tally.bytes)),
      dataset.links > 0 ? fmt::format("; {} not followed", count_of(dataset.links, "symbolic link"))
                        : "",
      gaps);
  for (int rank = 0; const insight::DatasetFinding& finding : dataset.findings) {
    text += fmt::format("\n{:>2}. {}", ++rank, finding_text(finding, style));
  }
  text += dataset.findings.empty()
              ? fmt::format("No findings{}.\n", gaps.empty() ? "" : " in the rest")
              : fmt::format("\nAny one of these packs it:\n  {}\n", join(dataset.commands, "\n  "));
  call.console.print(text);
  return {};
}

}  // namespace jobfit::cli
