#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/units.h"

// The text of files in /proc and cgroups, to numbers. Nothing here reads a file. A number that is
// negative or above 2^60 counts as absent.
namespace jobfit::host {

std::optional<int64_t> parse_count(std::string_view text);
/// From lines of "key value", "key: value" or "key: value kB", the last in bytes.
std::optional<int64_t> keyed(std::string_view text, std::string_view key);
std::vector<int> parse_pids(std::string_view text);

struct MemoryUse {
  int64_t need = 0;
  int64_t cache = 0;
  /// Only version 1 has it in this file.
  std::optional<int64_t> limit;
};
/// memory.stat, of either version.
Result<MemoryUse> parse_memory_stat(std::string_view text);

/// The milliseconds in which some task stalled, from a pressure file.
Result<int64_t> parse_pressure(std::string_view text);

struct IoCounts {
  int64_t read_bytes = 0;
  int64_t write_bytes = 0;
  int64_t read_ops = 0;
  int64_t write_ops = 0;
  /// Of a process only: bytes fetched into the page cache, or dirtied there.
  int64_t cached_bytes = 0;
};
/// io.stat, summed over devices.
IoCounts parse_io_stat(std::string_view text);
/// /proc/PID/io: what passed through calls to read and write, on any file system.
Result<IoCounts> parse_process_io(std::string_view text);

/// /proc/PID/stat. Times are in clock ticks.
struct ProcessStat {
  std::string name;
  char state = '?';
  int parent = 0;
  /// It has not called exec since it was forked.
  bool only_forked = false;
  /// Its own and its reaped children's.
  int64_t faults = 0;
  int64_t cpu = 0;
  int64_t children_cpu = 0;
  int64_t threads = 0;
  /// Since boot.
  int64_t started = 0;
  int64_t resident_pages = 0;
};
Result<ProcessStat> parse_process_stat(std::string_view text);

/// The number in "slurmstepd: [123.batch]".
std::optional<std::string> job_in_title(std::string_view title);
/// SLURM_JOB_ID in /proc/PID/environ.
std::optional<std::string> job_in_environment(std::string_view variables);

}  // namespace jobfit::host
