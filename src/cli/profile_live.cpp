#include "cli/profile_live.h"

#include <algorithm>
#include <csignal>
#include <future>
#include "base/claim.h"
#include "base/text.h"
#include "cli/profile_files.h"
#include "cli/profile_result.h"
#include "cli/profile_text.h"
#include "cli/run.h"
#include "insight/thresholds.h"
#include "service/json.h"
#include "service/profiles.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::Profiler;

/// How long a file system that hangs can hold back the command's exit code.
constexpr Seconds kLongestWriting(60);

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

}  // namespace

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

Status profile_target(Invocation& call, const service::ProfileTarget& target, int64_t rate,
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
  return print_taken(call, std::move(taken), warnings);
}

}  // namespace jobfit::cli
