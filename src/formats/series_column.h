#pragma once

#include <span>

#include "base/pack.h"

// A run of numbers within the format of series.
namespace jobfit::formats {

struct Rounding {
  /// The binary digits kept after the leading one. 0 keeps all.
  uint8_t bits = 0;
  /// Rounds the rises of a counter, not its values.
  bool rises = false;
};

/// Numbers that cannot be rounded as asked, such as a counter that falls, are kept exact.
void pack_column(std::span<const int64_t> values, Rounding rounding, Packer& out);

/// Fills `values`. False if the bytes are not a column of that length.
bool unpack_column(Unpacker& in, std::span<int64_t> values);

}  // namespace jobfit::formats
