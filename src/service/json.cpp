#include "service/json.h"

#include <cmath>

#include "base/text.h"
#include "formats/csv.h"

namespace jobfit::service {
namespace {

template <class Visit>
void for_each_leaf(const Json& object, const std::string& prefix, Visit& visit) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_object()) {
      for_each_leaf(value, prefix + key + "_", visit);
    } else {
      visit(prefix + key, value);
    }
  }
}

std::string plain(const Json& value) {
  if (value.is_array()) {
    std::vector<std::string> items;
    std::ranges::transform(value, std::back_inserter(items), plain);
    return join(items, " ");
  }
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : value.dump();
}

template <class Cell>
std::string csv_line(const Json& row, Cell cell) {
  std::string line;
  const auto add = [&](const std::string& key, const Json& value) {
    line.append(cell(key, value)) += ',';
  };
  for_each_leaf(row, "", add);
  line.back() = '\n';
  return line;
}

}  // namespace

Json figure(double value) {
  if (!std::isfinite(value)) {
    return {};
  }
  if (value == std::floor(value) && std::abs(value) < 0x1p63) {
    return static_cast<int64_t>(value);
  }
  return std::abs(value) >= 1e6 ? value : parse_real(fmt::format("{:.9g}", value)).value_or(value);
}

Json whole(double value) {
  return figure(std::round(value));
}

Json text(std::string_view value) {
  return value.empty() ? Json() : Json(value);
}

std::string finish(const Json& body) {
  Json document = {{"version", kJsonVersion}};
  document.update(body);
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string compact(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Result<Json> parse_document(std::string_view text) {
  Json document = Json::parse(text, nullptr, false);
  if (member(document, "version") != kJsonVersion) {
    return fail("the answer is not a jobfit document of version {}: {}", kJsonVersion, quote(text));
  }
  return document;
}

const Json& member(const Json& object, const std::string& key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::optional<double> number_at(const Json& object, const std::string& key) {
  const Json& value = member(object, key);
  return value.is_number() ? std::optional(value.get<double>()) : std::nullopt;
}

int64_t count_at(const Json& object, const std::string& key) {
  const Json& value = member(object, key);
  return value.is_number_integer() ? value.get<int64_t>() : 0;
}

std::string text_at(const Json& object, const std::string& key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::vector<std::string> texts_at(const Json& object, const std::string& key) {
  std::vector<std::string> texts;
  for (const Json& item : member(object, key)) {
    texts.push_back(item.is_string() ? item.get<std::string>() : "");
  }
  return texts;
}

std::string csv_header(const Json& row) {
  return csv_line(row, [](const std::string& key, const Json&) { return key; });
}

std::string csv_row(const Json& row) {
  return csv_line(row, [](const std::string&, const Json& value) {
    return value.is_number() ? plain(value) : formats::csv_text(plain(value));
  });
}

}  // namespace jobfit::service
