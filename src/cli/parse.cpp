#include "cli/parse.h"

#include <CLI/CLI.hpp>
#include <filesystem>

#include "base/text.h"
#include "cli/help.h"
#include "cli/shared_flags.h"
#include "script/submission.h"

namespace jobfit::cli {
namespace {

using WordSpan = std::span<const std::string>;
using Operands = Command::Operands;

/// How many words the flag at the start of `words` takes up, or 0 if it is not one of `flags`.
size_t flag_length(const std::vector<Flag>& flags, WordSpan words) {
  std::string_view word = words.front();
  const bool has_value = word.find('=') != std::string_view::npos;
  const std::string_view name = take_until(word, '=');
  for (const Flag& flag : flags) {
    if (name.starts_with("--") && name.substr(2) == flag.name) {
      return std::min<size_t>(flag.value.empty() || has_value ? 1 : 2, words.size());
    }
  }
  return name == "--help" || name == "-h" ? 1 : 0;
}

/// Moves sbatch's options, and all from the script on, out of `words`.
std::vector<std::string> take_sbatch_words(const std::vector<Flag>& flags,
                                           std::vector<std::string>& words) {
  std::vector<std::string> ours;
  std::vector<std::string> theirs;
  WordSpan rest = words;
  while (!rest.empty() && rest.front() != "--") {
    const size_t own = flag_length(flags, rest);
    const size_t length = own > 0 ? own : std::min(script::option_length(rest), rest.size());
    if (length == 0) {
      break;
    }
    std::ranges::copy(rest.first(length), std::back_inserter(own > 0 ? ours : theirs));
    rest = rest.subspan(length);
  }
  // "--" ends jobfit's options. It is sbatch's too where a script with a leading dash follows.
  std::error_code ignored;
  const bool drops_mark =
      !rest.empty() && rest.front() == "--" &&
      (rest.size() == 1 || !rest[1].starts_with('-') || !std::filesystem::exists(rest[1], ignored));
  std::ranges::copy(rest.subspan(drops_mark ? 1 : 0), std::back_inserter(theirs));
  words = std::move(ours);
  return theirs;
}

/// Moves a command and its arguments out of `words`.
std::vector<std::string> take_command(const std::vector<Flag>& flags,
                                      std::vector<std::string>& words) {
  WordSpan rest = words;
  while (!rest.empty() && rest.front().starts_with('-') && rest.front() != "--") {
    rest = rest.subspan(std::max<size_t>(flag_length(flags, rest), 1));
  }
  const size_t ours = words.size() - rest.size();
  rest = rest.subspan(!rest.empty() && rest.front() == "--" ? 1 : 0);
  std::vector<std::string> command(rest.begin(), rest.end());
  words.resize(ours);
  return command;
}

Result<Parsed> parse_command(const Command& command, std::vector<std::string> words) {
  Parsed parsed{.command = &command};
  Arguments& arguments = parsed.arguments;
  const std::vector<Flag> flags = command.flags + global_flags();
  CLI::App app;
  app.allow_windows_style_options(false);
  for (const Flag& flag : flags) {
    const std::string names =
        fmt::format("{}{}--{}", flag.letter, flag.letter.empty() ? "" : ",", flag.name);
    CLI::Option* option =
        flag.value.empty() ? app.add_flag(names)->disable_flag_override() : app.add_option(names);
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  std::vector<std::string> untouched;
  if (command.operands == Operands::kSbatch) {
    untouched = take_sbatch_words(flags, words);
  } else if (command.operands == Operands::kCommand) {
    untouched = take_command(flags, words);
  }
  CLI::Option* operands = nullptr;
  if (command.operands != Operands::kNone) {
    operands = app.add_option(std::string(command.operand_name));
    operands->required(command.operands == Operands::kOne ||
                       command.operands == Operands::kAtLeastOne);
    if (command.operands == Operands::kAny || command.operands == Operands::kAtLeastOne) {
      operands->expected(1, -1)->allow_extra_args();
    }
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return Parsed{.text = help_text(command)};
  } catch (const CLI::ParseError& error) {
    return misuse("{}; see jobfit {} --help", printable(error.what()), command.name);
  }
  for (const Flag& flag : flags) {
    if (const CLI::Option* option = app.get_option(fmt::format("--{}", flag.name));
        option->count() > 0) {
      arguments.flags.emplace(flag.name, option->results());
    }
  }
  arguments.operands =
      operands != nullptr && operands->count() > 0 ? operands->results() : untouched;
  if (arguments.has("json") && arguments.has("csv")) {
    return misuse("give --json or --csv, not both");
  }
  return parsed;
}

}  // namespace

Result<Parsed> parse(std::span<const Command> commands, WordSpan words) {
  std::vector<std::string> rest(words.begin(), words.end());
  if (!rest.empty() && rest.front() == "help") {
    rest.front() = "--help";
  }
  size_t place = 0;
  while (place < rest.size()) {
    const size_t length = flag_length(global_flags(), WordSpan(rest).subspan(place));
    if (length == 0) {
      break;
    }
    place += length;
  }
  if (place == rest.size()) {
    const bool asked = std::ranges::count(rest, "--help") + std::ranges::count(rest, "-h") > 0;
    return asked ? Result<Parsed>(Parsed{.text = overview(commands)})
                 : misuse("no command was given\n\n{}", overview(commands));
  }
  const std::string name = rest[place];
  if (name == "--version" || name == "-V") {
    return Parsed{.text = "jobfit " JOBFIT_VERSION "\n"};
  }
  if (name.starts_with('-')) {
    return misuse("put the command before {}; see jobfit --help", quote(name));
  }
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    return misuse("{} is not a command; see jobfit --help", quote(name));
  }
  rest.erase(rest.begin() + static_cast<ptrdiff_t>(place));
  return parse_command(*command, std::move(rest));
}

}  // namespace jobfit::cli
