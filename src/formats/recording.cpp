#include "formats/recording.h"

#include <array>

namespace jobfit::formats {
namespace {

struct Kind {
  Recording format;
  std::string_view mark;
  std::string_view name;
};

constexpr auto kKinds = std::to_array<Kind>({
    {Recording::kSeries, kSeriesMark, "series"},
    {Recording::kSpool, kSpoolMark, "agent-spool"},
    {Recording::kProfile, kProfileMark, "profile"},
});

/// A title above a table may start with the same letters, but not go on with such a byte.
bool is_version(char byte) {
  return byte > 0 && byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
}

}  // namespace

std::string_view name_of(Recording format) {
  return kKinds.at(static_cast<size_t>(format)).name;
}

std::optional<Recording> recording_in(std::string_view start) {
  for (const auto& [format, mark, name] : kKinds) {
    if (start.size() > mark.size() && start.starts_with(mark) && is_version(start[mark.size()])) {
      return format;
    }
  }
  return std::nullopt;
}

}  // namespace jobfit::formats
