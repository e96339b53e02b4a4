#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// Single zstd frames that state their size.

namespace jobfit::formats {

enum class Checksum : bool { kWithout, kWith };

std::string compress(std::string_view bytes, Checksum checksum);

/// Nullopt, with nothing unpacked, if it holds more than `most` bytes. An error says what is wrong
/// with the frame.
Result<std::optional<std::string>> decompress(std::string_view frame, size_t most);

}  // namespace jobfit::formats
