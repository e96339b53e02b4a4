#include "insight/finding.h"

#include <cmath>

#include "base/text.h"

namespace jobfit::insight {

std::string loss_text(const Loss& loss) {
  const std::pair<double, std::string_view> parts[] = {{loss.gpu, "GPU-{}"},
                                                       {loss.cpu, "core-{}"},
                                                       {loss.memory_bytes / kGiB, "GB-{}"},
                                                       {loss.nodes, "node-{}"},
                                                       {loss.time_limit, "{} of time limit"}};
  std::vector<std::string> texts;
  for (const auto& [seconds, form] : parts) {
    const auto [unit, name] = seconds < 120    ? std::pair(1.0, "seconds")
                              : seconds < 3600 ? std::pair(60.0, "minutes")
                                               : std::pair(3600.0, "hours");
    if (seconds >= 2) {
      texts.push_back(format_number(unit < 3600 ? std::round(seconds / unit) : seconds / unit) +
                      ' ' + fmt::format(fmt::runtime(form), name));
    }
  }
  return join(texts, ", ");
}

}  // namespace jobfit::insight
