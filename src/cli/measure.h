#pragma once

#include <optional>
#include <string>
#include <vector>

#include "script/submission.h"

namespace jobfit::cli {

/// What `jobfit sbatch --measure` gives sbatch in place of the user's script.
class MeasuredCopy {
 public:
  MeasuredCopy() = default;
  MeasuredCopy(const MeasuredCopy&) = delete;
  MeasuredCopy& operator=(const MeasuredCopy&) = delete;
  ~MeasuredCopy() { remove(); }

  /// Changes sbatch's arguments or its input, or on failure neither. The first component's options
  /// still end where `command_line` says.
  Status arrange(const script::CommandLine& command_line, std::vector<std::string>& words,
                 std::optional<std::string>& piped);
  /// For when sbatch has read it.
  void remove();

 private:
  /// Returns its path.
  Result<std::string> save(const std::string& name, std::string_view text);

  std::string folder_;
};

}  // namespace jobfit::cli
