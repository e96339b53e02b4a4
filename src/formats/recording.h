#pragma once

#include <optional>
#include <string_view>

// Files that hold what was measured of jobs, where history holds the jobs themselves.
namespace jobfit::formats {

enum class Recording { kSeries, kSpool, kProfile };
std::string_view name_of(Recording format);

/// What each starts with. A byte with the version of its format follows.
constexpr std::string_view kSeriesMark = "JFS";
constexpr std::string_view kSpoolMark = "\xF5JFS";
constexpr std::string_view kProfileMark = "JFPR";

/// Enough of a file's start to tell.
constexpr size_t kRecordingMarkBytes = 5;
/// Of any version, so that a later one is refused by name.
std::optional<Recording> recording_in(std::string_view start);

}  // namespace jobfit::formats
