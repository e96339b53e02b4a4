#pragma once

#include "formats/dates.h"
#include "kube/members.h"

namespace jobfit::kube {

/// A runtime gives 1970 as the start of a container that never ran, which is unknown here.
inline std::optional<Time> time_at(const Json& object, const std::string& key) {
  formats::Habit<formats::DateOrder> order;
  const auto time = formats::parse_date_time(text_at(object, key), Timezone(), order);
  return time > Time() ? time : std::nullopt;
}

}  // namespace jobfit::kube
