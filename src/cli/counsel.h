#pragma once

#include "base/worker.h"
#include "cli/command.h"
#include "script/submission.h"

namespace jobfit::cli {

/// All of `jobfit sbatch` that can fail or hang: the settings, the script, the store and the
/// advice. It is done in another process, so that no fault of it can hold up the submission.
class Counsel {
 public:
  /// Waits for the advice until the deadline. `piped` is the script, if it came on standard input.
  static Counsel seek(const Arguments& arguments, const script::CommandLine& command_line,
                      const std::optional<std::string>& piped);
  /// For a job that gets no advice, for this reason.
  static Counsel none(std::string_view reason);

  /// Lines for standard error.
  std::string text;
  /// The options to submit with. They are in the store already.
  std::vector<std::string> flags;

  // What became of the submission. Only the first of these calls counts.
  /// `job_id` is empty if sbatch did not print one.
  void submitted(const std::string& job_id, bool as_advised);
  void not_submitted();
  /// Gives the record a moment to be written, which otherwise goes on in the background.
  void finish();

 private:
  std::optional<Worker> worker_;
  Millis time_left_{0};
  bool told_ = false;
};

}  // namespace jobfit::cli
