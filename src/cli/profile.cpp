#include <unistd.h>

#include <climits>
#include <csignal>
#include <future>

#include "base/claim.h"
#include "base/text.h"
#include "cli/html.h"
#include "cli/profile_files.h"
#include "cli/profile_text.h"
#include "cli/run.h"
#include "cli/shared_flags.h"
#include "insight/thresholds.h"
#include "service/json.h"
#include "service/parameters.h"
#include "service/profiler.h"
#include "service/profiles.h"
#include "service/run_collect.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::Profiler;

constexpr size_t kUsualRate = 100;
constexpr size_t kHighestRate = 1000;
constexpr size_t kRanksShown = 4;
/// How long a file system that hangs can hold back the command's exit code.
constexpr Seconds kLongestWriting(60);

struct Taken {
  std::vector<Profile> profiles;
  std::string document;
  /// What is wrong with --rank. The document then has every rank, so that the samples are not lost.
  Status choice;
};

/// Slurm tells a job's processes this since 23.02.
std::optional<Time> start_in_slurm(const std::string& job) {
  const int64_t start =
      parse_integer(environment_value("SLURM_JOB_START_TIME").value_or("")).value_or(0);
  return environment_value("SLURM_JOB_ID") == job && start > 0 && start <= kMaxSeconds / 1000
             ? std::optional(Time(Seconds(start)))
             : std::nullopt;
}

/// Before sampling, when the ranks are not known yet.
Status check_rank_numbers(const Arguments& arguments) {
  for (const std::string& rank : arguments.list("rank")) {
    if (rank.empty() || !all_digits(rank)) {
      return misuse("--rank: {} is not a rank's number", quote(rank));
    }
  }
  return {};
}

Result<Taken> take_from(const Profiler& profiler, const Stream& job, std::optional<Time> start,
                        std::optional<Millis> stillness, const Arguments& arguments) {
  Taken taken{profiler.recorder.profiles()};
  for (Profile& profile : taken.profiles) {
    profile.stream.node = job.node.empty() ? host_name() : job.node;
  }
  const std::vector<std::string> ranks = arguments.list("rank");
  taken.choice = service::check_ranks(taken.profiles, ranks);
  TRY_ASSIGN(taken.document,
             service::profiles_document(
                 job.job_id, start, taken.profiles, [](const Profile& whole) { return whole; },
                 stillness, taken.choice.ok() ? ranks : std::vector<std::string>()));
  return taken;
}

Status tell_with_stacks(Invocation& call, const Profiler& profiler,
                        const service::RunReport* known) {
  service::RunReport report = known != nullptr ? *known : service::RunReport();
  const Seconds hang = to_seconds(insight::Thresholds().hang_s);
  TRY_ASSIGN(Taken taken,
             take_from(profiler,
                       {.node = clean_text(environment_value("SLURMD_NODENAME").value_or("")),
                        .job_id = report.job.id},
                       report.in_slurm ? start_in_slurm(report.job.id) : report.job.start,
                       report.job.state == State::kCompleted ? std::nullopt : std::optional(hang),
                       call.arguments));
  std::ranges::move(profiler.recorder.troubles(), std::back_inserter(report.warnings));
  if (!taken.choice.ok()) {
    report.warnings.push_back(taken.choice.error().message);
  }
  std::packaged_task writing([&arguments = call.arguments, document = taken.document,
                              all = std::move(taken.profiles)]() mutable {
    return write_files(arguments, document, std::move(all));
  });
  auto written = writing.get_future();
  std::thread(std::move(writing)).detach();
  std::ranges::move(written.wait_for(kLongestWriting) == std::future_status::ready
                        ? written.get()
                        : std::vector<std::string>{"the output files could not be written in time"},
                    std::back_inserter(report.warnings));
  if (call.json()) {
    TRY_ASSIGN(Json document, service::parse_document(service::to_json(report)));
    TRY_ASSIGN(const Json more, service::parse_document(taken.document));
    document.update(more);
    std::fputs((service::compact(document) + '\n').c_str(), stderr);
    return {};
  }
  if (!call.arguments.has("quiet")) {
    std::fputs(profiles_text(taken.document, kRanksShown, Style()).c_str(), stderr);
  }
  if (known != nullptr) {
    tell_run(call, report);
  } else {
    std::ranges::for_each(report.warnings, [&](const auto& each) { call.console.warn(each); });
  }
  return {};
}

Status profile_own_command(Invocation& call, int64_t rate) {
  TRY(check_rank_numbers(call.arguments));
  hold_closed_streams();
  const auto target = service::descendants_target();
  if (!target.ok()) {
    call.console.warn(target.error().within("there are no stacks").message);
    return run_measured(call, {});
  }
  Profiler profiler(*target, rate);
  if (call.arguments.has("cuda")) {
    profiler.trace_cuda();
  }
  // With --json, standard error is one document, which has the same warning.
  bool files_checked = call.json();
  return run_measured(
      call,
      {.start = [&] { profiler.recorder.start(); },
       .tend =
           [&](const Stream& job, const std::vector<gpu::Reading>& readings) {
             // Here, since a file system that hangs must not hold back the command.
             if (const Status status =
                     std::exchange(files_checked, true) ? Status() : check_files(call.arguments);
                 !status.ok()) {
               call.console.warn(status.error().message);
             }
             profiler.note_gpus(readings);
             profiler.tend(job);
           },
       .finish = [&](const Stream& job) { profiler.finish(job); },
       .send = [&](const Stream& job, auto& settings) { profiler.send(job, settings); },
       .tell =
           [&](const service::RunReport* report) {
             profiler.recorder.stop();
             if (const Status status = tell_with_stacks(call, profiler, report); !status.ok()) {
               call.console.warn(status.error().message);
             }
           }});
}

Status print(Invocation& call, Taken taken, const std::vector<std::string>& warnings) {
  if (call.json()) {
    TRY_ASSIGN(Json document, service::parse_document(taken.document));
    document["warnings"] = warnings;
    call.console.print(service::compact(document) + '\n');
  } else {
    const size_t most = call.arguments.has("rank") ? service::kMostDetailed : kRanksShown;
    call.console.print(call.arguments.has("quiet") || call.arguments.value("html") == "-"
                           ? ""
                           : profiles_text(taken.document, most, call.console.style()));
    for (const std::string& warning : warnings) {
      call.console.warn(warning);
    }
  }
  TRY(call.console.flush());
  const auto troubles = write_files(call.arguments, taken.document, std::move(taken.profiles));
  return troubles.empty() ? taken.choice : Error{join(troubles, "; ")};
}

Status attach(Invocation& call, const service::ProfileTarget& target, int64_t rate,
              std::optional<Millis> duration) {
  TRY(check_rank_numbers(call.arguments));
  const auto gpus = service::RunGpus::start();
  std::vector<std::string> warnings;
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    sigaddset(&stops, signal);
  }
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  if (const Status status = gpus ? gpus->scrape(call.settings.dcgm_url) : Status(); !status.ok()) {
    warnings.push_back(status.error().message);
  }
  // Its thread may be stuck, so it is never destroyed.
  static auto* const profiler = new Profiler(target, rate);
  const Deadline end = duration ? deadline_in(*duration) : Deadline::max();
  profiler->recorder.start();
  const timespec pause{.tv_nsec = 100'000'000};
  while (sigtimedwait(&stops, nullptr, &pause) < 0 && Deadline::clock::now() < end &&
         profiler->recorder.process_count() > 0) {
    profiler->note_gpus(gpus ? gpus->tend(warnings) : std::vector<gpu::Reading>());
    profiler->tend(target.job);
  }
  pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);
  profiler->finish(target.job);
  profiler->send(target.job, call.settings);
  std::ranges::move(profiler->recorder.troubles(), std::back_inserter(warnings));
  // Ranks that did not move while they were watched have stood still.
  std::optional<Millis> stillness;
  for (const Profile& profile : profiler->recorder.profiles()) {
    stillness = std::max<Millis>(
        {stillness.value_or(Seconds(2)), (profile.end() - profile.stream.began) * 3 / 4});
  }
  TRY_ASSIGN(Taken taken, take_from(*profiler, target.job, start_in_slurm(target.job.job_id),
                                    stillness, call.arguments));
  if (taken.profiles.empty()) {
    return Error{join(warnings, "; ")};
  }
  return print(call, std::move(taken), warnings);
}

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
  TRY(print(call, std::move(taken), warnings));
  return true;
}

/// False if that is not known.
bool has_ended(Invocation& call, const std::string& id) {
  auto api = call.api(store::Store::IfAbsent::kPretend);
  const auto answer =
      api.ok() ? api->get(fmt::format("/api/v1/jobs/{}", id),
                          service::query_of({.clusters = call.arguments.list("cluster")}))
               : api.error();
  const auto document = answer.ok() ? service::parse_document(*answer) : answer.error();
  if (!document.ok()) {
    return false;
  }
  const Json& jobs = service::member(*document, "jobs");
  return !jobs.empty() && std::all_of(jobs.begin(), jobs.end(), [](const Json& job) {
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
  return attach(call, *target, rate, duration);
}

Status run(Invocation& call) {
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
  return attach(call, target, static_cast<int64_t>(rate), duration);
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
                {"rank", "N", "Show only these ranks"},
                {"cluster", "NAME", "The job's cluster, if several have its id"},
                {"folded", "FILE", "Write folded stacks, for a flame graph"},
                {"speedscope", "FILE", "Write a file for speedscope"},
                {"trace", "FILE", "Write a Chrome trace, for Perfetto"},
                kHtmlFlag,
                {"name", "NAME", "The job's name (default: as sbatch would name the script)"},
                {"quiet", "", "Print no summary"}},
      .examples =
          "  jobfit profile --trace train.json -- python train.py\n"
          "  srun jobfit profile --quiet -- python train.py\n"
          "  jobfit profile --job 4182 --speedscope 4182.json\n\n"
          "A command is run as by jobfit run, and its summary goes to standard error.",
      .run = run,
      .own_settings = true};
}

}  // namespace jobfit::cli
