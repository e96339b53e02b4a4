#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jobfit::formats {

constexpr std::string_view kPrometheusContentType = "text/plain; version=0.0.4; charset=utf-8";

/// Writes Prometheus's text format. Names are the caller's to get right: base units, and "_total"
/// at the end of a counter's. Label values may be any text.
///
///   text.counter("jobfit_requests_total", "Requests answered.").add(7, {{"status", "200"}});
class PrometheusText {
 public:
  using Labels = std::vector<std::pair<std::string_view, std::string>>;

  /// Each begins a family. One that is given no values is left out.
  PrometheusText& counter(std::string_view name, std::string_view help);
  PrometheusText& gauge(std::string_view name, std::string_view help);
  /// A value of the family last begun.
  PrometheusText& add(double value, const Labels& labels = {});

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  PrometheusText& begin(std::string_view name, std::string_view type, std::string_view help);

  std::string text_;
  std::string name_;
  /// Not yet written.
  std::string heading_;
};

}  // namespace jobfit::formats
