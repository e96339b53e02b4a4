#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

// Slow to compile: for the sources that build or read documents.
namespace jobfit::service {

using Json = nlohmann::ordered_json;

/// Raised only if a key's meaning has to change.
constexpr int kJsonVersion = 1;

/// A figure to nine significant digits, a whole one without a fraction, or null for NaN.
Json figure(double value);
/// The nearest whole number, or null for NaN.
Json whole(double value);
template <class T>
Json figure(const std::optional<T>& value) {
  if constexpr (std::is_same_v<T, double>) {
    return value ? figure(*value) : Json();
  } else {
    return value ? figure(amount(*value)) : Json();
  }
}
/// Null if it is empty.
Json text(std::string_view value);

/// The finished text of a document, which gains "version".
std::string finish(const Json& body);
/// On one line.
std::string compact(const Json& value);

Result<Json> parse_document(std::string_view text);
// A member that is absent, or of another type, is null, unknown, 0 or empty.
const Json& member(const Json& object, const std::string& key);
std::optional<double> number_at(const Json& object, const std::string& key);
int64_t count_at(const Json& object, const std::string& key);
std::string text_at(const Json& object, const std::string& key);
std::vector<std::string> texts_at(const Json& object, const std::string& key);

/// An object as a CSV row, or its keys as the header. Nested keys are joined with '_', and lists
/// with spaces.
std::string csv_header(const Json& row);
std::string csv_row(const Json& row);

}  // namespace jobfit::service
