#pragma once

#include <span>
#include <string>

#include "service/backtest.h"
#include "service/import.h"
#include "service/job_advice.h"
#include "service/jobs.h"
#include "service/json.h"
#include "service/report.h"
#include "service/train.h"

// Results as programs get them. docs/reference/json.md lists the keys, which are a promise: add,
// never change.
namespace jobfit::service {

std::string to_json(std::span<const Imported> files);
std::string export_json(const std::string& file, int64_t jobs);
/// The first component at the top level, and all of them under "components" if there are several.
std::string to_json(std::span<const JobAdvice> components);
/// Of that document, what a client shows and submits with.
Result<std::vector<JobAdvice>> advice_in(std::string_view document);
std::string to_json(const Trained& trained);
std::string to_json(const Backtest& backtest);
std::string to_csv(const Backtest& backtest);
/// 0 for `most_groups` is all.
std::string to_json(const Report& report, size_t most_groups);
Json savings_json(const insight::Savings& savings, const insight::Prices& prices);
/// Of a report's document, a row a group.
std::string report_csv(const Json& report);

/// An entry of a list of jobs, and the job in one.
Json job_json(const JobLine& line, const insight::Prices& prices);
Job job_in(const Json& entry);

/// Writes a list of jobs a line at a time, so that a long one need not be held whole.
class JobsDocument {
 public:
  enum class Form { kJson, kCsv };
  explicit JobsDocument(Form form) : form_(form) {}

  [[nodiscard]] std::string head() const;
  std::string line(Json entry);
  /// `total` is the number of lines that there would be with no limit.
  [[nodiscard]] std::string tail(int64_t total) const;

 private:
  Form form_;

  bool started_ = false;
};

}  // namespace jobfit::service
