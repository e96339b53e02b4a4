#include "cli/why_failed.h"

#include <algorithm>

#include "base/text.h"
#include "cli/table.h"

namespace jobfit::cli {
namespace {

constexpr size_t kMostIds = 8;
constexpr size_t kWidestLine = 400;

std::string parts_text(std::span<const std::string> ids) {
  const size_t shown = std::min(ids.size(), kMostIds);
  const std::string more =
      shown < ids.size() ? fmt::format(" and {} more", ids.size() - shown) : "";
  const std::string sample =
      ids.size() > 1 ? fmt::format(". What follows is of {}.", ids.front()) : "";
  return wrap_text(printable(fmt::format("{}: {}{}{}", count_of(std::ssize(ids), "part"),
                                         join(ids.first(shown), ", "), more, sample)),
                   "  ");
}

std::string lines_text(std::span<const insight::LogLine> lines) {
  std::string text;
  const std::string* file = nullptr;
  for (const insight::LogLine& line : lines) {
    if (file == nullptr || *file != line.file) {
      file = &line.file;
      text += fmt::format("\n  {}\n", *file == "-" ? "standard input" : printable(*file));
    }
    std::string shown = line.text;
    std::ranges::replace(shown, '\t', ' ');
    text += fmt::format("  {:>6} | {}\n", line.number ? std::to_string(*line.number) : "",
                        shorten(shown, kWidestLine));
  }
  return text;
}

}  // namespace

std::string failure_text(const service::FailedParts& parts, bool several, const Style& style) {
  const insight::Failure& failure = parts.failure;
  const insight::CauseWords& words = insight::words_of(failure.cause);
  std::string text = fmt::format("{}: {} [{}]\n", failure.certain ? "Cause" : "Likely cause",
                                 style.bold(failure.headline()), words.name);
  text += several ? parts_text(parts.ids) : "";
  text += failure.evidence.empty() ? "" : wrap_text(printable(join(failure.evidence, " ")), "  ");
  if (parts.logs.empty() && !parts.log_command.empty()) {
    text += fmt::format("  To have its log read, while the pod exists:\n    {}\n",
                        printable(parts.log_command));
  } else if (failure.lines.empty() && (failure.summary.empty() || !parts.logs.empty())) {
    text += parts.logs.empty()
                ? "  No log was read: name one with --log.\n"
                : fmt::format("  Nothing in {} says more.\n", printable(join(parts.logs, " or ")));
  }
  text += lines_text(failure.lines) + '\n' + wrap_text("Fix: " + printable(failure.fix), "");
  const std::string line = parts.command.empty() ? join(parts.sbatch_flags, " ") : parts.command;
  return line.empty() ? text : text + fmt::format("    {}\n", style.bold(printable(line)));
}

}  // namespace jobfit::cli
