#pragma once

#include "base/process.h"
#include "service/why_record.h"

// Logs are read by the client alone, as the user who runs it.
namespace jobfit::service {

struct LogsRead {
  /// Its lines are free of secrets.
  insight::LogVerdict verdict;
  std::vector<std::string> files;
  std::vector<std::string> warnings;
};

/// All of a file that the user named; "-" is standard input.
Result<LogsRead> read_named_log(const std::string& path);

/// Finds a job's logs and reads the last `most` bytes of each. It takes regular files only and, for
/// root or another user's job, only those of the job's owner. It returns soon after the deadline,
/// even from a file system that hangs.
LogsRead read_job_logs(const JobRecord& record, Bytes most, Deadline deadline);

}  // namespace jobfit::service
