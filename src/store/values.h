#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <type_traits>

#include "base/units.h"
#include "store/database.h"

// Between the project's types and a column's value. Unknown, and empty text, are NULL.
namespace jobfit::store {

inline Value stored(const std::string& text) {
  return text.empty() ? Value() : std::string_view(text);
}
inline Value stored(int64_t count) {
  return count;
}
inline Value stored(Time time) {
  return time.time_since_epoch().count();
}
template <class T>
Value stored(const T& quantity) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<int64_t>(quantity);
  } else {
    return quantity.count();
  }
}
template <class T>
Value stored(const std::optional<T>& value) {
  return value ? stored(*value) : Value();
}

inline Time time_in(const Value& value) {
  return Time(Seconds(integer_in(value).value_or(0)));
}

inline void load(const Value& value, std::string& text) {
  text = bytes_in(value);
}
template <class T>
void load(const Value& value, T& code) {
  code = static_cast<T>(integer_in(value).value_or(0));
}
template <class T>
void load(const Value& value, std::optional<T>& field) {
  if (const auto number = integer_in(value)) {
    if constexpr (std::is_same_v<T, Time>) {
      field = Time(Seconds(*number));
    } else {
      field = T(*number);
    }
  }
}

/// A share of 1 is kept in parts per billion.
inline Value stored_share(std::optional<double> share) {
  return share ? Value(static_cast<int64_t>(std::llround(*share * 1e9))) : Value();
}
inline std::optional<double> share_in(const Value& value) {
  const auto parts = integer_in(value);
  return parts ? std::optional(amount(*parts) / 1e9) : std::nullopt;
}

}  // namespace jobfit::store
