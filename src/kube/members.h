#pragma once

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"

// Members of Kubernetes' objects. One that is absent, or of another type, is null, empty or
// unknown.
namespace jobfit::kube {

using Json = nlohmann::json;

inline const Json& member(const Json& object, const std::string& key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

inline const Json& list_at(const Json& object, const std::string& key) {
  static const Json kEmpty = Json::array();
  const Json& value = member(object, key);
  return value.is_array() ? value : kEmpty;
}

inline std::string text_at(const Json& object, const std::string& key) {
  const Json& value = member(object, key);
  return value.is_string() ? clean_text(value.get_ref<const std::string&>()) : "";
}

/// Above 0.
inline std::optional<Seconds> seconds_at(const Json& object, const std::string& key) {
  const Json& value = member(object, key);
  return value.is_number_integer() && value > 0 && value <= kMaxSeconds
             ? std::optional(Seconds(value.get<int64_t>()))
             : std::nullopt;
}

}  // namespace jobfit::kube
