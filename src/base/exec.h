#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// What every way of starting a program needs.

namespace jobfit {

/// As exec takes them, with a null at the end. They point into `words`.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

/// From the `errno` of an exec that failed.
Error cannot_run(std::string_view program);

}  // namespace jobfit
