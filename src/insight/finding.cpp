#include "insight/finding.h"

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
    const bool brief = seconds < 1800;
    if (seconds >= 3) {
      texts.push_back(format_number(seconds / (brief ? 60 : 3600)) + ' ' +
                      fmt::format(fmt::runtime(form), brief ? "minutes" : "hours"));
    }
  }
  return join(texts, ", ");
}

}  // namespace jobfit::insight
