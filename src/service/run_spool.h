#pragma once

#include <filesystem>
#include <functional>
#include "formats/spool.h"
#include "job/job.h"
#include "job/series.h"

// The files in which `jobfit run` keeps what it has seen until a store has it: one for each stream,
// in the format of formats/spool.h. A record's first byte says what the rest is:
//   C   a batch of series
//   J   a run outside Slurm, as it then stood: its command, its folder, and its job's fields
//   E   nothing; whoever was writing has finished
// A reader passes over other kinds.
namespace jobfit::service {

/// Longer than between any two samples, with time for a network file system to show them.
constexpr Seconds kSpoolQuiet(300);
/// For a writer that cannot be asked whether it lives, and may only be suspended.
constexpr std::chrono::days kSpoolAbandoned(7);

/// What a file's stream measures, which is how its name starts.
enum class Scope : uint8_t {
  /// A command outside Slurm.
  kRun,
  /// A Slurm job's cgroup on one node.
  kJob,
  /// One command of a Slurm job.
  kPart,
};

/// A command outside Slurm, as a job.
struct LocalRun {
  Job job;
  std::string command;
  std::string work_dir;
};

/// The name of the stream's file, and of the Claim that its writer holds.
std::string spool_name(Scope scope, int64_t stream);
std::optional<Scope> scope_of(std::string_view name);
Result<std::string> spool_folder();
/// The same, made private if it is not there.
Result<std::string> make_spool_folder();

/// Gives `collect` each plain file of that folder whose name is `wanted`, and adds its failures to
/// `troubles`. False if it gave up on a store or a server that is busy.
bool collect_files(const std::function<bool(std::string_view name)>& wanted,
                   const std::function<Status(const std::filesystem::path&)>& collect,
                   std::vector<std::string>& troubles);

class RunSpool {
 public:
  static Result<RunSpool> open(const std::string& name);

  [[nodiscard]] const std::string& path() const { return path_; }
  Status add(const Chunk& chunk) const;
  Status add(const LocalRun& run) const;
  Status finish() const;

 private:
  RunSpool(formats::SpoolWriter writer, std::string path)
      : writer_(std::move(writer)), path_(std::move(path)) {}

  formats::SpoolWriter writer_;
  std::string path_;
};

struct Spooled {
  /// In order, with short ones joined.
  Batch chunks;
  /// The first sample of each who wrote.
  std::vector<Sample> openings;
  std::optional<LocalRun> run;
  bool finished = false;
  /// Records that could not be read.
  int64_t lost = 0;
};

/// Fails if the file is from a later jobfit.
Result<Spooled> read_spooled(const std::string& path);

}  // namespace jobfit::service
