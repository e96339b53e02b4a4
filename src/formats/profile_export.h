#pragma once

#include <functional>

#include "job/profile.h"

// Profiles in the formats of other tools.
namespace jobfit::formats {

struct Labelled {
  Instant from;
  Instant until;
  std::string label;
};

struct Exhibit {
  Profile profile;
  /// For the one format that has a place for them.
  std::vector<Labelled> stretches;
};

/// Takes the text piece by piece, since it may be far larger than the profiles.
using TextSink = std::function<void(std::string_view)>;

/// "function (file:line);... COUNT". Of several profiles, each stack starts with the title.
void write_folded(std::span<const Exhibit> exhibits, const TextSink& sink);
void write_speedscope(std::span<const Exhibit> exhibits, const TextSink& sink);
/// Chrome's trace events.
void write_trace(std::span<const Exhibit> exhibits, const TextSink& sink);

}  // namespace jobfit::formats
