#pragma once

#include <algorithm>
#include <cmath>
#include "service/json.h"

namespace jobfit::service {

/// JSON as it is written. A tree of Json for thousands of nodes would take most of the route's
/// time.
class JsonText {
 public:
  void open(char bracket) {
    separate();
    out += bracket;
  }
  void close(char bracket) { out += bracket; }
  JsonText& key(std::string_view name) {
    separate();
    out.append("\"").append(name).append("\":");
    return *this;
  }
  void plain(std::string_view json) {
    separate();
    out += json;
  }
  /// To three decimals; null for NaN.
  void number(double value) {
    if (std::isnan(value)) {
      plain("null");
    } else if (value == std::floor(value) && value < amount(kMaxBytes)) {
      plain(std::to_string(static_cast<int64_t>(value)));
    } else {
      plain(fmt::format("{}", std::round(value * 1000) / 1000));
    }
  }
  /// Null if it is empty.
  void text(std::string_view value) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (value.empty() || !std::ranges::all_of(value, is_plain)) {
      plain(compact(service::text(value)));
      return;
    }
    open('"');
    out.append(value) += '"';
  }
  template <class Texts>
  void texts(const Texts& values) {
    open('[');
    for (const auto& value : values) {
      text(value);
    }
    close(']');
  }

  std::string out;

 private:
  void separate() {
    if (!out.empty() && out.back() != '{' && out.back() != '[' && out.back() != ':') {
      out += ',';
    }
  }
};

}  // namespace jobfit::service
