#pragma once

#include <string>
#include <string_view>

#include "base/hash.h"

// A part of a value that cannot be told stands in its text as a hole: a few control characters
// that are the same for the same source. So "$TMPDIR/a" is one file wherever a script names it.
namespace jobfit::script {

enum class Hole : char {
  kAnything = 1,
  /// New to each run, as a job's id is, so it names nothing that exists beforehand.
  kFresh = 2,
  kNumber = 3,
};

constexpr size_t kHoleSize = 5;

inline std::string hole(Hole kind, std::string_view source) {
  std::string text(1, static_cast<char>(kind));
  for (uint64_t bits = Hash().with(source).value(); text.size() < kHoleSize; bits >>= 4) {
    text += static_cast<char>(0x10 | (bits & 0xf));
  }
  return text;
}

inline std::string anything(std::string_view source = "") {
  return hole(Hole::kAnything, source);
}

constexpr bool has(std::string_view text, Hole kind) {
  return text.find(static_cast<char>(kind)) != std::string_view::npos;
}

constexpr bool known(std::string_view text) {
  return !has(text, Hole::kAnything) && !has(text, Hole::kFresh) && !has(text, Hole::kNumber);
}

constexpr bool is_hole(std::string_view text) {
  return text.size() == kHoleSize && !known(text.substr(0, 1));
}

}  // namespace jobfit::script
