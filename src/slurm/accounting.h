#pragma once

#include <map>
#include <optional>

#include "formats/history.h"
#include "slurm/client.h"

namespace jobfit::slurm {

/// A job as accounting has it. The texts are as their owner typed them, secrets and all.
struct Accounted {
  Job job;
  std::string submit_line;
  std::string work_dir;
  /// It ran outside the window too. sacct leaves out the steps of that time, so its usage is
  /// unknown.
  bool partial = false;
};

using AccountedVisitor = std::function<Status(Accounted&&)>;

/// Asks sacct about one user's jobs, or everyone's, on the local cluster.
class Accounting {
 public:
  /// An empty `user` is everyone. `client` must outlive the result.
  static Result<Accounting> open(const Client& client, std::string user);

  /// Every attempt that was waiting to start, or running, at some time in the window, in its
  /// present state. With `ids`, only attempts of those jobs.
  Result<formats::ReadSummary> jobs(Time from, Time until, std::span<const std::string> ids,
                                    const AccountedVisitor& visit) const;

  /// The scripts of the latest jobs with these ids, for those that have one.
  [[nodiscard]] Result<std::map<std::string, std::string>> scripts(
      std::span<const std::string> ids) const;

 private:
  Accounting(const Client& client, std::string user) : client_(client), user_(std::move(user)) {}

  [[nodiscard]] Words sacct() const;

  const Client& client_;
  std::string user_;
  Words columns_;
};

/// How many records the controller has yet to hand to slurmdbd, if sdiag says.
std::optional<int64_t> accounting_backlog(const Client& client);

/// Takes apart what `sacct --batch-script` printed for `ids`. Nullopt if a script holds text that
/// looks like another's heading, so that where each ends is in doubt.
std::optional<std::map<std::string, std::string>> split_scripts(std::string_view output,
                                                                std::span<const std::string> ids);

}  // namespace jobfit::slurm
