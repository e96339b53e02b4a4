#pragma once

#include <cstdio>

#include "base/result.h"
#include "base/text.h"

namespace jobfit::agent {

/// One line on standard error, which the service manager dates and keeps.
template <class... Args>
void log(fmt::format_string<Args...> text, Args&&... args) {
  const std::string line = printable(fmt::format(text, std::forward<Args>(args)...));
  std::fputs(fmt::format("jobfit-agent: {}\n", line).c_str(), stderr);
}

}  // namespace jobfit::agent
