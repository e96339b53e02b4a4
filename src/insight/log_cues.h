#pragma once

#include <cstdint>

#include "insight/log_line.h"

namespace jobfit::insight {

/// What a line says of the lines around it.
enum class Cue : uint8_t {
  kNone,
  /// Source code or a command.
  kQuote,
  kFrame,
  kTraceback,
  /// The next traceback ended nothing.
  kIgnored,
  /// An error's line, whatever else it has in it.
  kFatal,
  /// A warning whose text is on the next lines.
  kWarning,
  kHandled,
  kHarmless,
  kSuccess,
  kProgress,
};

Cue cue_of(std::string_view line, const LineShape& shape);
/// If not, the line has no rule, and no cue that matters before the first sign of a failure.
bool may_matter(std::string_view line);

}  // namespace jobfit::insight
