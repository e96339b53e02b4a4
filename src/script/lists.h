#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace jobfit::script {

/// Digits alone, for a number from 0 to kMaxCount.
std::optional<int64_t> parse_digits(std::string_view text);

struct Steps {
  int64_t first = 0;
  int64_t last = 0;
  int64_t step = 1;
};

using NumberParser = std::optional<int64_t> (*)(std::string_view);

/// "5", "1-9" or "1-9:2".
std::optional<Steps> parse_steps(std::string_view text, NumberParser parse_number);

/// The ranges in --array's value, without its limit on running elements.
Result<std::vector<Steps>> parse_array(std::string_view text);

/// The distinct indices in "1-9:2,12%3". Empty text is not an array, and gives 0.
Result<int64_t> count_array_elements(std::string_view text);

/// The distinct names in "n[1-3,7],gpu2".
Result<int64_t> count_hosts(std::string_view text);

}  // namespace jobfit::script
