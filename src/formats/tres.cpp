#include "formats/tres.h"

#include <algorithm>

namespace jobfit::formats {

void Tres::add_gres(std::string_view name, int64_t count) {
  if (!same_letters(take_until(name, ':'), "gpu")) {
    return;
  }
  if (name.empty()) {
    untyped_gpus = count;
    return;
  }
  typed_gpus = std::min(typed_gpus.value_or(0) + count, kMaxCount);
  if (gpu_model.empty()) {
    gpu_model = clean_text(name);
  }
}

std::optional<int64_t> Tres::gpus() const {
  const auto listed = std::max(untyped_gpus, typed_gpus);
  return listed || !complete ? listed : 0;
}

Status parse_tres(std::string_view list, Cells& cells, Tres& tres) {
  if (is_unknown_word(list)) {
    return {};
  }
  tres.complete = !list.ends_with('+');
  return for_each_tres(list, [&](std::string_view key, std::string_view value) -> Status {
    const auto once = [](const auto& field) { return field ? Status(fail("repeated")) : Status(); };
    if (same_letters(key, "cpu")) {
      TRY(once(tres.cpus));
      return cells.count(value, tres.cpus);
    }
    if (same_letters(key, "mem")) {
      TRY(once(tres.memory));
      return cells.size(value, kMiB, tres.memory);
    }
    if (same_letters(key, "node")) {
      TRY(once(tres.nodes));
      return cells.count(value, tres.nodes);
    }
    if (std::optional<int64_t> count;
        same_letters(key.substr(0, 5), "gres/") && cells.count(value, count).ok() && count) {
      tres.add_gres(key.substr(5), *count);
    }
    return {};
  });
}

void apply_tres(const Tres& allocated, const Tres& requested, Job& job) {
  Request& request = job.request;
  const auto prefer = [](auto& field, const auto& better) {
    if (better && amount(*better) > 0) {
      field = better;
    }
  };
  prefer(job.cpus_requested, requested.cpus);
  prefer(request.cpus, allocated.cpus);
  if (request.nodes.value_or(0) == 0) {
    request.nodes = requested.nodes;
  }
  prefer(request.nodes, allocated.nodes);
  prefer(request.memory, requested.memory);
  prefer(request.memory, allocated.memory);
  const Tres& granted = allocated.gpus() ? allocated : requested;
  if (granted.gpus() >= request.gpus) {
    request.gpus = granted.gpus();
    request.gpu_model = granted.gpu_model;
  }
}

}  // namespace jobfit::formats
