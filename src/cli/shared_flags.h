#pragma once

#include <vector>

#include "cli/command.h"
#include "formats/history.h"
#include "job/summary.h"

// Groups of flags that several commands take, each beside the code that reads it.
namespace jobfit::cli {

std::vector<Flag> operator+(std::vector<Flag> first, const std::vector<Flag>& second);

/// --db, --server and --json, which every command takes.
std::vector<Flag> global_flags();
std::vector<Flag> price_flags();
constexpr Flag kCsvFlag = {"csv", "", "Print CSV"};
constexpr Flag kRiskFlag = {"risk", "P",
                            "The share of jobs that each resource may kill (default 0.02)"};
constexpr Flag kTimezoneFlag = {"timezone", "ZONE",
                                "The zone of times that carry no offset (default: the local one)"};

constexpr Flag kClusterFlag = {"cluster", "NAME", "The job's cluster, if several have its id"};
constexpr Flag kSiteFlag = {"site", "FILE",
                            "A file of the site's limits (default: those that sync has stored)"};
constexpr Flag kTimeoutFlag = {"timeout", "SECONDS",
                               "The deadline of each of Slurm's commands (default 60)"};

/// Warns of each of `own` that stands among a script's arguments, and not before the script too.
void warn_of_late_flags(const Invocation& call, const std::vector<Flag>& own,
                        std::span<const std::string> script_arguments);

/// "12h", "30d" or "4w".
std::optional<Seconds> parse_span(std::string_view text);
/// A flag's date, or a span back from now such as "30d". A date that `closes` a range includes its
/// whole day.
Result<std::optional<Time>> read_date(const Invocation& call, std::string_view flag, bool closes);

std::vector<Flag> filter_flags();
Result<JobFilter> read_filter(const Invocation& call);

std::vector<Flag> file_flags();
Result<formats::ReadOptions> read_file_options(const Invocation& call);

}  // namespace jobfit::cli
