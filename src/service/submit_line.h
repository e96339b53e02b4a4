#pragma once

#include "script/submission.h"
#include "service/why_record.h"

// A job's sbatch command, from the line that Slurm keeps without its quotes.
namespace jobfit::service {

struct SubmitLine {
  /// Without the program's name.
  std::vector<std::string> arguments;
  script::CommandLine parsed;
};

/// Nullopt if the job did not come from sbatch, or its words cannot be told apart.
std::optional<SubmitLine> read_submit_line(const JobRecord& record);

/// The job's options, from its submit line and `script`.
std::optional<script::Submission> written_options(const JobRecord& record, std::string_view script);

/// A line for a shell that submits the job again, with `flags` in place of the options of their
/// names. Empty if that cannot be written.
std::string submit_again(const JobRecord& record, std::span<const std::string> flags);

}  // namespace jobfit::service
