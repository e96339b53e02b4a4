#include "slurm/gres.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::slurm {

std::map<std::string, int64_t> gpus_in(std::string_view gres) {
  std::string bare;
  while (!gres.empty()) {
    bare += take_until(gres, '(');
    take_until(gres, ')');
  }
  std::map<std::string, int64_t> gpus;
  for (const std::string_view entry : split(bare, ',')) {
    auto parts = split(entry, ':');
    std::erase(parts, "no_consume");
    if (parts.empty() || parts.front() != "gpu") {
      continue;
    }
    const auto count = parse_integer(parts.back());
    if (count.value_or(1) > 0) {
      int64_t& total = gpus[parts.size() > (count ? 2 : 1) ? clean_text(parts[1]) : ""];
      total = std::min(total + std::min(count.value_or(1), kMaxCount), kMaxCount);
    }
  }
  return gpus;
}

Amounts free_gpus(std::string_view gres, std::string_view gres_used) {
  Amounts free;
  for (const auto& [list, sign] : {std::pair(gres, 1), {gres_used, -1}}) {
    for (const auto& [type, count] : gpus_in(list)) {
      free["gres/gpu"] += amount(sign * count);
      if (!type.empty()) {
        free["gres/gpu:" + type] += amount(sign * count);
      }
    }
  }
  return free;
}

}  // namespace jobfit::slurm
