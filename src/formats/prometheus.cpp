#include "formats/prometheus.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"

namespace jobfit::formats {
namespace {

/// One byte that is not UTF-8 would fail the whole scrape.
std::string escaped(std::string_view text, bool quotes_too) {
  std::string out;
  for (const char c : clean_text(text)) {
    if (c == '\\' || c == '\n' || (c == '"' && quotes_too)) {
      out += '\\';
    }
    out += c == '\n' ? 'n' : c;
  }
  return out;
}

std::string number(double value) {
  if (std::isinf(value)) {
    return value > 0 ? "+Inf" : "-Inf";
  }
  return std::isnan(value) ? "NaN" : fmt::format("{}", value);
}

}  // namespace

PrometheusText& PrometheusText::begin(std::string_view name, std::string_view type,
                                      std::string_view help) {
  name_ = name;
  heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escaped(help, false), type);
  return *this;
}

PrometheusText& PrometheusText::counter(std::string_view name, std::string_view help) {
  return begin(name, "counter", help);
}

PrometheusText& PrometheusText::gauge(std::string_view name, std::string_view help) {
  return begin(name, "gauge", help);
}

PrometheusText& PrometheusText::add(double value, const Labels& labels) {
  text_ += std::exchange(heading_, {});
  text_ += name_;
  char before = '{';
  for (const auto& [label, content] : labels) {
    text_ += fmt::format("{}{}=\"{}\"", std::exchange(before, ','), label, escaped(content, true));
  }
  text_ += fmt::format("{} {}\n", labels.empty() ? "" : "}", number(value));
  return *this;
}

}  // namespace jobfit::formats
