#include "script/measure.h"

#include <algorithm>

#include "base/text.h"
#include "script/directives.h"
#include "script/files.h"
#include "script/names.h"
#include "script/words.h"

namespace jobfit::script {
namespace {

constexpr std::string_view kAttach = " run --attach $$";
constexpr std::string_view kDetach = " &) </dev/null >/dev/null 2>&1; ";
/// What Linux before 5.1 reads of a #! line.
constexpr size_t kLongestFirstLine = 127;

/// The kernel takes all after the program for one argument.
struct Interpreter {
  std::string_view program;
  std::string_view argument;
};

Interpreter interpreter_in(std::string_view first_line) {
  const std::string_view rest = trim(first_line.substr(2));
  const size_t gap = std::min(rest.find_first_of(" \t"), rest.size());
  return {rest.substr(0, gap), trim(rest.substr(gap))};
}

bool is_bourne_shell(const Interpreter& interpreter) {
  std::string_view program = interpreter.program;
  if (program.ends_with("/env")) {
    const auto words = split_words(interpreter.argument);
    const auto named = std::ranges::find_if(words, [](auto word) { return word != "-S"; });
    program = named == words.end() ? "" : *named;
  }
  return listed(kShells, base_name(program));
}

/// Another language has no place for a command of the shell, so bash starts the watcher and then
/// becomes the interpreter. With --norc and -p it reads no file of the user's.
Result<std::string> first_line_for(const Interpreter& interpreter, const Watcher& watcher) {
  const auto is_bare = [](std::string_view word) { return shell_word(word) == word; };
  if (!is_bare(interpreter.program) ||
      interpreter.argument.find_first_of("'\\") != std::string_view::npos) {
    return fail("its #! line has quotes or other special characters");
  }
  const std::string argument =
      interpreter.argument.empty() ? "" : " " + shell_word(interpreter.argument);
  for (const std::string_view program : {watcher.program.c_str(), "jobfit"}) {
    std::string line = fmt::format(
        R"(#!/usr/bin/env -S /bin/bash --norc -pc '({}{}&)&>/dev/null;exec "$@"' - {}{})", program,
        kAttach, interpreter.program, argument);
    if (is_bare(program) && line.size() <= kLongestFirstLine) {
      return line;
    }
  }
  return fail("its #! line is too long to add to: put jobfit run before its commands instead");
}

}  // namespace

Result<std::string> measured_commands(std::string_view commands, const Watcher& watcher) {
  // A script that submits itself has it already.
  if (commands.find(kAttach) != std::string_view::npos) {
    return std::string(commands);
  }
  const std::string setting =
      watcher.data_home.empty() ? "" : "XDG_DATA_HOME=" + shell_word(watcher.data_home) + " ";
  for (Line line; next_line(commands, line);) {
    if (const std::string_view text = trim(line.text); !text.empty() && text.front() != '#') {
      // In a subshell, so that it is no child of the script's, which may `wait` for all of those.
      return std::string(commands).insert(
          line.offset,
          fmt::format("({}{}{}{}", setting, shell_word(watcher.program), kAttach, kDetach));
    }
  }
  return fail("it has no command");
}

Result<std::string> measured_script(std::string_view text, const Watcher& watcher) {
  TRY(check_script(text));
  if (text.find("scontrol") != std::string_view::npos &&
      text.find("Command") != std::string_view::npos) {
    return fail("it may ask scontrol for its own path, which would be that of a copy");
  }
  const std::string_view first_line = text.substr(0, text.find('\n'));
  const Interpreter interpreter = interpreter_in(first_line);
  std::string measured;
  if (is_bourne_shell(interpreter) || text.find(kAttach) != std::string_view::npos) {
    TRY_ASSIGN(measured, measured_commands(text, watcher));
  } else {
    TRY_ASSIGN(measured, first_line_for(interpreter, watcher));
    measured += text.substr(first_line.size());
  }
  TRY(check_script(measured));
  return measured;
}

std::string without_watcher(std::string_view text) {
  const std::string ending = fmt::format("{}{}", kAttach, kDetach);
  std::string plain(text);
  if (const size_t at = text.find(ending); at != std::string_view::npos) {
    const size_t line = text.rfind('\n', at) + 1;
    plain.erase(line, at + ending.size() - line);
  }
  return plain;
}

std::string line_without_watcher(std::string_view line) {
  std::string plain(line);
  if (const size_t at = line.find(fmt::format("{}/", kCopyFolder)); at != std::string_view::npos) {
    const size_t word = line.rfind(" /", at) + 1;
    plain.erase(word, at + kCopyFolder.size() - word);
  } else if (const size_t watcher = line.find(kAttach); watcher != std::string_view::npos) {
    const size_t last = line.rfind(" --wrap=", watcher);
    plain.resize(last != std::string_view::npos && line.find(" --wrap") < last ? last
                                                                               : line.size());
  }
  return plain;
}

}  // namespace jobfit::script
