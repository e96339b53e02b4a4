#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/units.h"

// Slurm is reached only through its own commands, which always match the site's version.
namespace jobfit::slurm {

using Words = std::vector<std::string>;
using Row = std::span<const std::string_view>;

/// Runs one of Slurm's commands at a time, each within a deadline. Times are read as UTC and
/// printed as Unix seconds, and the user's SACCT_FORMAT, SQUEUE_STATES and the like have no effect.
class Client {
 public:
  explicit Client(Seconds deadline) : deadline_(deadline) {}

  /// The command's output. It fails, with the command's own words, on a non-zero exit.
  [[nodiscard]] Result<std::string> run(const Words& words) const;
  /// The same for long output, which `take` is given piece by piece.
  Status stream(const Words& words, const std::function<Status(std::string_view)>& take) const;

 private:
  Seconds deadline_;
};

/// The command was killed at its deadline.
bool is_timeout(const Error& error);

/// A separator for fields that no user can have put in a job's name or command.
std::string fresh_separator();

/// Splits output in which `separator` ends each of a row's `fields` fields, and a newline follows
/// the last. Fields may hold newlines.
class RowSplitter {
 public:
  RowSplitter(std::string separator, size_t fields, std::function<Status(Row)> visit);

  Status take(std::string_view piece);
  /// Fails if the output stopped in the middle of a row.
  [[nodiscard]] Status finish() const;

 private:
  std::string separator_;
  size_t fields_;
  std::function<Status(Row)> visit_;
  std::string pending_;
};

/// `scontrol show config`, by Slurm's names for the settings. Unset ones are empty.
struct Config {
  std::map<std::string, std::string, std::less<>> values;

  [[nodiscard]] std::string_view value(std::string_view name) const;
  /// The setting is a list with this item in it, in any letter case.
  [[nodiscard]] bool lists(std::string_view name, std::string_view item) const;
};

Result<Config> read_config(const Client& client);

}  // namespace jobfit::slurm
