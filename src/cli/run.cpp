#include "cli/run.h"

#include <unistd.h>

#include <climits>
#include <future>
#include <mutex>
#include <thread>

#include "base/relay.h"
#include "base/text.h"

namespace jobfit::cli {
namespace {

using service::RunReport;

/// How long a store or a file system that hangs can hold back the command's exit code.
constexpr Seconds kLongestFinish(5);

std::string outcome_of(const Job& job) {
  if (job.exit_signal > 0) {
    return fmt::format("was killed by signal {}", *job.exit_signal);
  }
  return job.exit_code > 0 ? fmt::format("failed with exit code {}", *job.exit_code) : "completed";
}

std::string span_text(Millis span) {
  return span < Seconds(60) ? fmt::format("{:.2f} s", amount(span))
                            : format_duration(std::chrono::round<Seconds>(span));
}

std::string line_of(const service::RunGpu& gpu) {
  std::string text =
      fmt::format("\njobfit: {}: busy {}", printable(gpu.model.empty() ? gpu.uuid : gpu.model),
                  gpu.busy ? format_share(*gpu.busy) : "unknown");
  text += gpu.peak_memory ? ", peak memory " + format_size(*gpu.peak_memory) : "";
  text += gpu.peak_memory && gpu.memory ? " of " + format_size(*gpu.memory) : "";
  return text + (gpu.joules ? fmt::format(", {} Wh", format_number(*gpu.joules / 3600)) : "");
}

std::string summary_of(const RunReport& report) {
  const Job& job = report.job;
  const Millis cpu = job.usage.cpu_time.value_or(Millis());
  std::string text = fmt::format(
      "jobfit: {} {} in {}: CPU time {} ({:.1f} CPUs)", quote(job.request.name), outcome_of(job),
      span_text(report.elapsed), span_text(cpu), amount(cpu) / amount(report.elapsed));
  for (const auto& [label, size] :
       {std::pair("peak memory", job.usage.peak_memory), std::pair("read", report.read),
        std::pair("wrote", report.written)}) {
    text += size ? fmt::format(", {} {}", label, format_size(*size)) : "";
  }
  for (const auto& gpu : report.gpus.value_or(std::vector<service::RunGpu>())) {
    text += line_of(gpu);
  }
  if (!report.store.empty()) {
    text +=
        report.passes_server
            ? fmt::format("\njobfit: recorded in {}, not on the server: jobfit show --server '' {}",
                          report.store, job.id)
            : fmt::format("\njobfit: recorded: jobfit show {}", job.id);
  } else if (!report.spool.empty()) {
    text += fmt::format("\njobfit: {} is kept in {} for jobfit sync{}",
                        report.in_slurm ? "the series of job " + printable(job.id) : job.id,
                        printable(report.spool), report.in_slurm ? "" : " or the next run");
  }
  return text;
}

/// All that may block or fail, on a thread that the command does not depend on.
class Observer {
 public:
  Observer(const Arguments& arguments, const RunExtras& extras)
      : arguments_(arguments),
        extras_(extras),
        run_(arguments.operands, arguments.value("name").value_or(""),
             service::traits_of_command(arguments.operands)) {}

  void start() {
    try {
      if (extras_.start) {
        extras_.start();
      }
      std::thread([this] { work(); }).detach();
    } catch (const std::system_error& error) {
      end_with(error.what());
    }
  }

  /// The report as far as it has got by the deadline, and why it got no further.
  std::pair<std::optional<RunReport>, std::string> finish(const Ending& ending) {
    ending_.set_value(ending);
    const bool late = done_.get_future().wait_for(kLongestFinish) != std::future_status::ready;
    const std::scoped_lock lock(mutex_);
    return {report_, late ? "a store or a file system does not answer" : fault_};
  }

 private:
  void work() {
    try {
      run_.on_turn = extras_.tend;
      run_.follow([&](Millis wait) { return ended_.wait_for(wait) == std::future_status::ready; },
                  [&] { return settings_for(arguments_); });
      run_.conclude(ended_.get());
      publish();
      if (extras_.finish) {
        extras_.finish(run_.stream());
      }
      const auto settings = settings_for(arguments_);
      run_.record(settings);
      publish();
      if (extras_.send && settings.ok()) {
        extras_.send(run_.stream(), *settings);
      }
      end_with("");
    } catch (const std::exception& error) {
      end_with(error.what());
    }
  }

  void publish() {
    const std::scoped_lock lock(mutex_);
    report_ = run_.report();
  }

  void end_with(std::string fault) {
    const std::scoped_lock lock(mutex_);
    fault_ = std::move(fault);
    done_.set_value();
  }

  const Arguments& arguments_;
  const RunExtras& extras_;
  service::Run run_;
  std::promise<Ending> ending_;
  std::future<Ending> ended_ = ending_.get_future();
  std::promise<void> done_;
  std::mutex mutex_;
  std::optional<RunReport> report_;
  std::string fault_;
};

Status attach(const Invocation& call) {
  TRY_ASSIGN(const size_t process, call.arguments.count("attach", 0));
  if (process == 0 || process > INT_MAX || !call.arguments.operands.empty()) {
    return misuse("--attach takes a process's id, and no command");
  }
  // It outlasts whatever is sent to the whole job, and ends with the process.
  block_all_signals();
  const ProcessEnd end(static_cast<pid_t>(process));
  return service::watch_own_job([&](Millis wait) { return end.comes_within(wait); },
                                [&] { return settings_for(call.arguments); });
}

Status run_measured(Invocation& call) {
  if (call.arguments.has("attach")) {
    return attach(call);
  }
  if (call.arguments.operands.empty()) {
    return misuse("name a command, as in: jobfit run -- ./job.sh");
  }
  return run_measured(call, {});
}

}  // namespace

void tell_run(const Invocation& call, const RunReport& report) {
  if (const auto path = call.arguments.value("summary")) {
    if (const Status status = replace_file(*path, service::to_json(report)); !status.ok()) {
      call.console.warn(status.error().message);
    }
  }
  if (call.json()) {
    std::fputs(service::to_json(report).c_str(), stderr);
    return;
  }
  if (!call.arguments.has("quiet")) {
    call.console.note(summary_of(report));
  }
  for (const std::string& warning : report.warnings) {
    call.console.warn(warning);
  }
}

Status run_measured(Invocation& call, const RunExtras& extras) {
  const std::vector<std::string>& words = call.arguments.operands;
  hold_closed_streams();
  Observer observer(call.arguments, extras);
  auto supervisor = Supervisor::start(words);
  if (!supervisor.ok()) {
    call.console.warn(supervisor.error().within("the command is not measured").message);
    become_or_exit(words);
  }
  if (!supervisor->is_running()) {
    call.exit_code = pass_on(supervisor->wait().status);
    return {};
  }
  observer.start();
  const Ending ending = supervisor->wait();
  auto [report, fault] = observer.finish(ending);
  if (report) {
    report->warnings.insert(report->warnings.end(), fault.empty() ? 0 : 1, fault);
  } else {
    call.console.warn("the command was not measured to its end: " + fault);
  }
  if (extras.tell) {
    extras.tell(report ? &*report : nullptr);
  } else if (report) {
    tell_run(call, *report);
  }
  // The observer may be stuck, so nothing that it uses can be destroyed.
  _exit(pass_on(ending.status));
}

Command run_command() {
  return {
      .name = "run",
      .summary = "Run a command, measure it, and record it as a job",
      .operands = Command::Operands::kCommand,
      .operand_name = "COMMAND",
      .flags = {kRunNameFlag,
                kQuietFlag,
                {"summary", "FILE", "Write the summary to this file too, as JSON"},
                {"attach", "PID", "Run nothing: measure this Slurm job until that process ends"}},
      .examples =
          "  jobfit run -- ./job.sh input.txt\n  srun jobfit run --quiet -- ./solver\n\n"
          "The streams, the signals and the exit code are the command's own. The "
          "summary goes to\nstandard error, with --json too.",
      .run = run_measured,
      .own_settings = true};
}

}  // namespace jobfit::cli
