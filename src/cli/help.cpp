#include "cli/help.h"

#include "cli/shared_flags.h"
#include "cli/table.h"
#include "formats/history.h"

namespace jobfit::cli {
namespace {

std::string operands_of(const Command& command) {
  const std::string_view name = command.operand_name;
  switch (command.operands) {
    case Command::Operands::kNone:
      return "";
    case Command::Operands::kOne:
      return fmt::format(" {}", name);
    case Command::Operands::kAtLeastOne:
      return fmt::format(" {}...", name);
    case Command::Operands::kCommand:
      return fmt::format(" [--] {}...", name);
    case Command::Operands::kAny:
    case Command::Operands::kSbatch:
      break;
  }
  return fmt::format(" [{}...]", name);
}

std::string flag_lines(const Flag& flag) {
  constexpr size_t kColumn = 30;
  const std::string names = fmt::format("  {}{}--{} {}", flag.letter,
                                        flag.letter.empty() ? "" : ", ", flag.name, flag.value);
  std::string lines = wrap_text(flag.help, std::string(kColumn, ' '));
  return names.size() + 2 <= kColumn ? lines.replace(0, names.size(), names) : names + '\n' + lines;
}

}  // namespace

std::string overview(std::span<const Command> commands) {
  std::string text =
      "jobfit learns from a cluster's history what a job really needs.\n\n"
      "Usage: jobfit COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:<10}{}\n", command.name, command.summary);
  }
  return text +
         "\nEvery command takes --db PATH, --server URL and --json. For more: jobfit COMMAND "
         "--help\n\n"
         "To start, on the cluster:\n  jobfit sync\n  jobfit report\n\n"
         "Or make a dump there, to import anywhere:\n  " +
         formats::sacct_command() + "\n  jobfit import sacct.txt\n";
}

std::string help_text(const Command& command) {
  std::string text = fmt::format("{}\n\nUsage: jobfit {} [OPTIONS]{}\n\nOptions:\n",
                                 command.summary, command.name, operands_of(command));
  for (const Flag& flag : command.flags + global_flags()) {
    text += flag_lines(flag);
  }
  text += flag_lines({"help", "", "Print this", "-h"});
  return fmt::format("{}\nExamples:\n{}\n", text, command.examples);
}

}  // namespace jobfit::cli
