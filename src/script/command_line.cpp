#include <algorithm>

#include "base/text.h"
#include "script/option_table.h"
#include "script/scan.h"
#include "script/submission.h"
#include "script/values.h"

namespace jobfit::script {
namespace {

// Reads one component's options from `at` on, and leaves `at` just past them.
Result<std::vector<Option>> take_options(std::span<const std::string> arguments, size_t& at) {
  std::vector<Option> options;
  while (at < arguments.size() && is_option(arguments[at])) {
    TRY_ASSIGN(Scanned scanned, scan_option(arguments.subspan(at), sbatch_options()));
    if (scanned.may_take_next && at + 1 < arguments.size() && !arguments[at + 1].starts_with('-')) {
      return fail(
          "unknown option {}: if your site adds it, join its value to it with =, or put -- before "
          "the script",
          quote(arguments[at]));
    }
    for (Option& option : scanned.options) {
      TRY(check_value(option));
      options.push_back(std::move(option));
    }
    at += scanned.words;
  }
  return options;
}

bool skip(std::string_view word, std::span<const std::string> arguments, size_t& at) {
  const bool is_next = at < arguments.size() && arguments[at] == word;
  at += is_next ? 1 : 0;
  return is_next;
}

}  // namespace

bool CommandLine::wraps() const {
  return std::ranges::any_of(components, [](const std::vector<Option>& options) {
    return std::ranges::count(options, "wrap", &Option::name) > 0;
  });
}

Result<CommandLine> parse_command_line(std::span<const std::string> arguments) {
  CommandLine command_line;
  size_t at = 0;
  do {
    auto options = take_options(arguments, at);
    if (!options.ok()) {
      return misuse("{}", options.error().message);
    }
    command_line.components.push_back(*std::move(options));
    command_line.option_ends.push_back(at);
  } while (skip(":", arguments, at));
  skip("--", arguments, at);

  if (at == arguments.size()) {
    return command_line;
  }
  if (command_line.wraps()) {
    return misuse("--wrap takes the place of a script, so {} cannot follow it: quote the command",
                  quote(arguments[at]));
  }
  command_line.script_path = arguments[at];
  const auto rest = arguments.subspan(at + 1);
  command_line.script_arguments.assign(rest.begin(), rest.end());
  return command_line;
}

size_t option_length(std::span<const std::string> arguments) {
  if (arguments.empty() || !is_option(arguments.front())) {
    return 0;
  }
  const auto scanned = scan_option(arguments, sbatch_options());
  return scanned.ok() ? scanned->words : 1;
}

}  // namespace jobfit::script
