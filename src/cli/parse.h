#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace jobfit::cli {

struct Parsed {
  /// Null when help or the version was asked for; `text` is then what to print.
  const Command* command = nullptr;
  Arguments arguments;
  std::string text;
};

/// `words` leaves out the program's name.
Result<Parsed> parse(std::span<const Command> commands, std::span<const std::string> words);

}  // namespace jobfit::cli
