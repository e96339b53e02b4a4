
#include <climits>

#include <algorithm>
#include "base/text.h"
#include "cli/html.h"
#include "cli/output_file.h"
#include "cli/profile_files.h"
#include "cli/profile_live.h"
#include "cli/profile_result.h"
#include "cli/run.h"
#include "cli/shared_flags.h"
#include "service/fetch.h"
#include "service/parameters.h"
#include "service/profiles.h"
#include "service/run_collect.h"

namespace jobfit::cli {
namespace {

using service::Json;

constexpr size_t kUsualRate = 100;
constexpr size_t kHighestRate = 1000;

/// False if the job has none.
Result<bool> show_stored(Invocation& call, const std::string& id) {
  TRY_ASSIGN(service::Api api, call.api(store::Store::IfAbsent::kCreate));
  std::vector<std::string> warnings = api.local_store() != nullptr
                                          ? service::collect_spools(*api.local_store(), false)
                                          : std::vector<std::string>();
  std::ranges::move(service::send_profiles(api, service::is_of_slurm).troubles,
                    std::back_inserter(warnings));
  const net::Query place = service::query_of({.clusters = call.arguments.list("cluster")});
  const std::vector<std::string> ranks = call.arguments.list("rank");
  net::Query query = place;
  for (const std::string& rank : ranks) {
    query.emplace("rank", rank);
  }
  Taken taken;
  TRY_ASSIGN(taken.document, service::fetch_profiles(api, id, query, {}));
  if (taken.document.empty()) {
    std::ranges::for_each(warnings, [&](const auto& warning) { call.console.warn(warning); });
    return false;
  }
  TRY_ASSIGN(const Json document, service::parse_document(taken.document));
  for (const Json& entry : service::member(document, "profiles")) {
    if ((wants_exports(call.arguments) || (call.arguments.has("html") && is_detailed(entry))) &&
        (ranks.empty() ||
         std::ranges::count(ranks, service::compact(service::member(entry, "rank"))) > 0)) {
      TRY_ASSIGN(taken.profiles.emplace_back(), fetch_profile(api, id, place, entry));
    }
  }
  TRY(print_taken(call, std::move(taken), warnings));
  return true;
}

/// False if that is not known.
bool has_ended(Invocation& call, const std::string& id) {
  auto api = call.api(store::Store::IfAbsent::kPretend);
  const net::Query place = service::query_of({.clusters = call.arguments.list("cluster")});
  const auto document = api.ok() ? service::fetch_job(*api, id, place) : api.error();
  if (!document.ok()) {
    return false;
  }
  const Json& jobs = service::member(*document, "jobs");
  return std::all_of(jobs.begin(), jobs.end(), [](const Json& job) {
    const auto state = parse_state(service::text_at(job, "state"));
    return state && !is_active(*state);
  });
}

Status profile_job(Invocation& call, const std::string& id, int64_t rate,
                   std::optional<Millis> duration) {
  TRY_ASSIGN(const auto target, service::job_target(id));
  if (!duration) {
    const Result<bool> shown = show_stored(call, id);
    if (shown.ok() ? *shown : !target || shown.error().wrong_usage) {
      return shown.ok() ? Status() : shown.error();
    }
  }
  if (!target && has_ended(call, id)) {
    return fail("job {} has ended{}", printable(id),
                duration
                    ? ", so it cannot be sampled. Without --duration, any stored profile is shown"
                    : ", and has no stored profile that you may see. One is kept where Python ran "
                      "under jobfit profile, and a Slurm job's arrives with jobfit sync");
  }
  if (!target) {
    return fail(
        "job {0} has no process of yours on this node{1}. If it is running, use: srun --jobid {0} "
        "--overlap --ntasks-per-node=1 jobfit profile --job {0} --duration 30. If it ran under "
        "jobfit profile, run jobfit sync",
        printable(shell_word(id)), duration ? "" : ", and no stored profile that you may see");
  }
  return profile_target(call, *target, rate, duration);
}

Status run_profile(Invocation& call) {
  const Arguments& arguments = call.arguments;
  const bool has_command = !arguments.operands.empty();
  if (std::ranges::count(std::array{has_command, arguments.has("pid"), arguments.has("job")},
                         true) != 1) {
    return misuse(
        "give one of a command, --pid and --job, as in: jobfit profile -- python train.py");
  }
  TRY_ASSIGN(const size_t rate, arguments.count("rate", kUsualRate));
  if (rate == 0 || rate > kHighestRate) {
    return misuse("--rate is from 1 to {} samples a second", kHighestRate);
  }
  if (has_command ? arguments.has("duration") : arguments.has("cuda") || arguments.has("name")) {
    return misuse("--cuda and --name are for a command, and --duration for --pid and --job");
  }
  TRY(check_file_names(arguments));
  if (has_command) {
    return profile_own_command(call, static_cast<int64_t>(rate));
  }
  std::optional<Millis> duration;
  if (const auto given = arguments.value("duration")) {
    const double seconds = parse_real(*given).value_or(0);
    if (seconds <= 0 || seconds > 1e8) {
      return misuse("--duration: {} is not a number of seconds above 0", quote(*given));
    }
    duration = Millis(static_cast<int64_t>(seconds * 1000));
  }
  if (call.json() && arguments.value("html") == "-") {
    return misuse("--json and --html - would both go to standard output: name a file");
  }
  TRY(check_files(arguments));
  TRY_ASSIGN(call.settings, settings_for(arguments));
  if (const auto path = arguments.value("html")) {
    TRY(check_output(call, *path).within("--html"));
  }
  if (const auto id = arguments.value("job")) {
    return profile_job(call, *id, static_cast<int64_t>(rate), duration);
  }
  TRY_ASSIGN(const size_t pid, arguments.count("pid", 0));
  if (pid == 0 || pid > INT_MAX) {
    return misuse("--pid takes a process's id");
  }
  TRY_ASSIGN(const auto target, service::process_target(static_cast<int>(pid)));
  return profile_target(call, target, static_cast<int64_t>(rate), duration);
}

}  // namespace

Command profile_command() {
  return {
      .name = "profile",
      .summary = "Show in which lines of Python a job spends its time, and what holds it back",
      .operands = Command::Operands::kCommand,
      .operand_name = "COMMAND",
      .flags = {{"pid", "PID", "Run nothing: sample this process and its descendants"},
                {"job", "JOB", "Show the job's stored profiles, or else sample it on this node"},
                {"duration", "SECONDS",
                 "Sample --pid or --job for this long (default: to its end)"},
                {"rate", "HZ", "Samples a second (default 100)"},
                {"cuda", "", "Record the command's kernels and copies too"},
                {"rank", "LIST", "Show only these ranks"},
                kClusterFlag,
                {"folded", "FILE", "Write folded stacks, for a flame graph"},
                {"speedscope", "FILE", "Write a file for speedscope"},
                {"trace", "FILE", "Write a Chrome trace, for Perfetto"},
                kHtmlFlag,
                kRunNameFlag,
                kQuietFlag},
      .examples =
          "  jobfit profile --trace train.json -- python train.py\n"
          "  srun jobfit profile --quiet -- python train.py\n"
          "  jobfit profile --job 4182 --speedscope 4182.json\n\n"
          "A command is run as by jobfit run, and its summary goes to standard error.",
      .run = run_profile,
      .own_settings = true};
}

}  // namespace jobfit::cli
