#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/command.h"
#include "support/eventually.h"

namespace jobfit {

/// One user of the lab, in a folder that is new for each test. It is their working folder and their
/// HOME, and so holds their store and settings. A call that must succeed throws if it does not.
class LabUser {
 public:
  explicit LabUser(std::string name) : name_(std::move(name)) {}

  /// Added to what every command inherits: HOME, USER, LOGNAME, TZ=UTC, and a PATH with jobfit.
  std::map<std::string, std::string> environment;

  Outcome run(const Words& words, std::string_view input = "") const;
  /// Runs a line of bash.
  Outcome shell(const std::string& line, std::string_view input = "") const;
  /// What a command that must succeed prints.
  std::string output(const Words& words, std::string_view input = "") const;
  /// The same of `jobfit --json WORDS`, parsed.
  [[nodiscard]] nlohmann::json json(Words words, std::string_view input = "") const;
  /// Runs `sbatch WORDS`, and returns the job's id.
  std::string submit(Words words, std::string_view input = "") const;
  /// The words that run a command as this user, for `start_command`.
  [[nodiscard]] Words command(const Words& words) const;

  /// The same inside the cluster and outside it.
  [[nodiscard]] std::string path(std::string_view name) const;
  /// Writes an executable file, and the folders above it, as the user. Returns its path.
  std::string write(std::string_view name, std::string_view bytes) const;
  [[nodiscard]] std::string read(std::string_view name) const { return contents_of(path(name)); }

 private:
  std::string name_;
  mutable std::string home_;
};

/// The id in sbatch's output, with or without --parsable.
std::string job_id_in(const std::string& output);

/// A test against the real Slurm of tests/lab/slurm-lab. It uses the cluster in $SLURM_LAB_DIR if
/// that is up, and otherwise starts one for this program's run. Its jobs are cancelled when it
/// ends. The accounting database keeps the jobs of earlier tests: tell yours apart by id or by
/// `unique`.
class LabTest : public testing::Test {
 public:
  LabUser root{"root"};
  LabUser alice{"alice"};
  LabUser bob{"bob"};
  LabUser carol{"carol"};
  LabUser dave{"dave"};

  /// `stem` and some letters that are this test's own. (jobfit ignores digits in a job's name.)
  [[nodiscard]] std::string unique(std::string_view stem) const;
  /// As 2205 or 2411.
  [[nodiscard]] int slurm_version() const;

  /// Waits until squeue shows the state, as "RUNNING".
  void await_state(const std::string& job, const std::string& state) const;
  /// Waits until sacct shows the job and its steps ended. Returns its state, as "COMPLETED".
  std::string await_end(const std::string& job) const;
  /// A field of the job's own row in sacct, as "ReqMem".
  [[nodiscard]] std::string accounted(const std::string& job, const std::string& field) const;

  /// Puts lines into slurm.conf for this test, and restarts slurmctld and slurmd. Each replaces the
  /// line with its key; a node's or partition's replaces that of the same name. A bare key removes.
  void configure(const Words& lines);
  /// The same with no restart, for settings that only commands such as sbatch read.
  void configure_clients(const Words& lines);
  /// Writes a file under the cluster's /etc, as "slurm/cli_filter.lua", for this test.
  void write_etc(const std::string& name, std::string_view bytes);
  /// Runs a command as root when the test ends, after its jobs have gone: to undo a `sacctmgr`,
  /// say.
  void afterwards(Words words) { afterwards_.push_back(std::move(words)); }

  /// "slurmdbd", "slurmctld" or "slurmd". One that is left stopped is started when the test ends.
  void stop(const std::string& daemon);
  void start(const std::string& daemon);

 protected:
  void SetUp() final;
  /// A suite's own set-up, which runs only where the lab does.
  virtual void prepare() {}
  void TearDown() override;

 private:
  void restart();

  bool in_lab_ = false;
  bool restarted_ = false;
  std::string letters_;
  Words stopped_;
  std::vector<Words> afterwards_;
  /// By path; nullopt where there was no file.
  std::map<std::string, std::optional<std::string>> original_files_;
};

}  // namespace jobfit
