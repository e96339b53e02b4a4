#pragma once

#include "insight/log_cues.h"
#include "insight/log_signs.h"

namespace jobfit::insight {

struct LogVerdict {
  /// The first cause, with the lines that show it. Absent if the log shows no failure.
  std::optional<Sign> cause;
  /// The last error that the job seemed to get over, for a job that is known to have failed.
  std::optional<Sign> passed;
  /// The job wrote much after `cause`.
  bool went_on = false;
};

/// Reads a log a line at a time, in bounded memory. docs/reference/explaining.md says how it
/// judges.
class LogJudge {
 public:
  /// The next lines are this file's. A job's standard output goes before its standard error.
  void begin_file(std::string name);
  void add(std::optional<int64_t> number, std::string_view line);
  [[nodiscard]] LogVerdict verdict() const;

 private:
  /// A Python traceback that has not come to its exception yet.
  struct Traceback {
    bool ignored = false;
    int64_t strays = 0;
    std::optional<LogLine> frame;
  };

  [[nodiscard]] LogLine keep(std::string_view line, size_t at) const;
  /// True if the line is part of a traceback's stack, or opens one.
  bool follow_traceback(std::string_view line, const LineShape& shape, Cue cue);
  void read(std::string_view line, bool may_have_rule);
  void add_exception(std::string_view line, std::string_view name, RuleFound found);
  void add_sign(Sign sign);
  void add_ordinary(const LineShape& shape, Cue cue);
  [[nodiscard]] bool starts_afresh(const Sign& sign) const;
  [[nodiscard]] bool only_complaints() const;
  [[nodiscard]] bool could_be_caught() const;
  [[nodiscard]] bool worked(int64_t steps) const;
  [[nodiscard]] bool got_over_it() const;
  void pass();

  std::string file_;
  std::optional<int64_t> number_;
  std::string last_line_;
  /// The first of each cause and weight, since the job was last seen to be well.
  std::vector<Sign> signs_;
  std::optional<Sign> passed_;
  /// The job may still turn out to have died of `passed_`.
  bool passed_lately_ = false;
  std::optional<Traceback> traceback_;
  /// Lines of progress since the first sign, and lines of any kind since the last.
  int64_t steps_ = 0;
  int64_t quiet_ = 0;
  /// Lines left in which the last sign, a bare error, may be given its cause.
  int open_for_ = 0;
  /// That error is one that Python code raises in order to catch it.
  bool open_to_chain_ = false;
  /// Lines left of a warning's text.
  int warning_for_ = 0;
  /// The first sign came with word that it was being handled.
  bool announced_ = false;
};

}  // namespace jobfit::insight
