#pragma once

#include <span>
#include <string>

#include "service/advise.h"
#include "service/backtest.h"
#include "service/import.h"
#include "service/jobs.h"
#include "service/report.h"

// Results as programs get them. docs/json.md lists the keys, which are a promise: add, never
// change.
namespace jobfit::service {

std::string to_json(std::span<const Imported> files);
std::string export_json(const std::string& file, int64_t jobs);
/// The first component at the top level, and all of them under "components" if there are several.
std::string to_json(std::span<const JobAdvice> components, const std::optional<std::string>& diff);
std::string to_json(const Trained& trained);
std::string to_json(const Backtest& backtest);
std::string to_csv(const Backtest& backtest);
std::string to_json(const Report& report);
/// A row a group.
std::string to_csv(const Report& report);

/// Writes a list of jobs a line at a time, so that a long one need not be held whole.
class JobsDocument {
 public:
  enum class Form { kJson, kCsv };
  JobsDocument(Form form, insight::Prices prices) : form_(form), prices_(std::move(prices)) {}

  [[nodiscard]] std::string head() const;
  std::string line(const JobLine& job);
  /// `total` is the number of lines that there would be with no limit.
  [[nodiscard]] std::string tail(int64_t total) const;

 private:
  Form form_;
  insight::Prices prices_;
  bool started_ = false;
};

}  // namespace jobfit::service
