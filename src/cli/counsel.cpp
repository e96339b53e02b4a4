#include "cli/counsel.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/pack.h"
#include "base/text.h"
#include "cli/advice_text.h"

#include "service/submit.h"

namespace jobfit::cli {
namespace {

/// With the start of the program and the record afterwards, a job is at most a second late.
constexpr Millis kDeadline(700);
constexpr Millis kPatience(450);
constexpr Millis kLongestQuickReading(200);
constexpr Millis kLongestCounselFinish(100);

enum Fate : uint8_t { kNotSubmitted, kAsWritten, kAsAdvised };

std::string no_advice(std::string_view reason, const Arguments& arguments) {
  return arguments.has("no-submit") ? "" : Counsel::none(reason).text;
}

std::string reply(std::string_view text, const std::vector<std::string>& flags) {
  Packer packer;
  packer.text(text);
  packer.number(flags.size());
  for (const std::string& flag : flags) {
    packer.text(flag);
  }
  return packer.bytes;
}

/// Like sbatch, looks in PATH for a bare name that is not in the working folder.
Result<std::string> script_text(const std::string& name) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path path = name;
  const std::string folders = environment_value("PATH").value_or("");
  for (const std::string_view folder : split(folders, ':')) {
    if (name.find('/') == std::string::npos && !fs::exists(path, error) &&
        fs::exists(fs::path(folder) / name, error)) {
      path = fs::path(folder) / name;
    }
  }
  // What is read from a pipe would be lost to sbatch.
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    return fail("{} is not a plain file", printable(name));
  }
  return read_file(path == "-" ? "./-" : path.string(), script::kMaxScriptBytes);
}

/// `reading` has the checks even if this fails.
Result<std::vector<script::Submission>> read_job(const script::CommandLine& command_line,
                                                 const std::optional<std::string>& piped,
                                                 script::Reading& reading) {
  std::string text = piped.value_or("");
  if (command_line.script_path) {
    TRY_ASSIGN(text, script_text(*command_line.script_path));
  }
  auto resolved = script::resolve(command_line, text, environment_value);
  if (!resolved.ok()) {
    reading = service::read_into({}, command_line, text, kLongestQuickReading);
    return resolved.error();
  }
  std::vector<script::Submission>& components = *resolved;
  for (const char* option : {"clusters", "uid"}) {
    if (components.front().find(option) != nullptr) {
      return fail("with --{} the job may not be like yours here", option);
    }
  }
  reading = service::read_into(components, command_line, text, kLongestQuickReading);
  return resolved;
}

std::string check_lines(const script::Reading& reading) {
  std::string text;
  for (const script::Check& check : reading.checks) {
    text += fmt::format("jobfit: warning: {}\n", check_text(check));
  }
  return text;
}

std::string advice_lines(std::span<const service::JobAdvice> components, const Arguments& arguments,
                         bool applied, bool quiet) {
  std::vector<std::string> lines;
  for (const service::JobAdvice& job : components) {
    std::ranges::copy(short_advice(job, applied), std::back_inserter(lines));
  }
  const service::JobAdvice& first = components.front();
  const bool changes = !first.in_place.flags.empty();
  if (components.size() > 1 && arguments.has("apply")) {
    lines.emplace_back("a heterogeneous job is submitted as written");
  } else if (components.size() == 1 && changes && !applied) {
    lines.front() += "; jobfit sbatch --apply takes it";
  } else if (lines.empty() && first.warnings == first.asides && !arguments.has("no-submit")) {
    const bool judged = predict::known(first.in_place.advice.of(predict::Target::kTime).risk);
    const std::string name = quote(first.request.name);
    lines.push_back(judged ? "the request fits " + name : "too few runs to advise on " + name);
  }
  lines.resize(quiet && !applied ? 0 : lines.size());
  for (const service::JobAdvice& job : components) {
    for (const std::string& warning : job.warnings) {
      const bool is_aside = std::ranges::count(job.asides, warning) > 0;
      if (!is_aside || !(quiet || arguments.has("no-submit"))) {
        lines.push_back("warning: " + warning);
      }
    }
  }
  std::string text;
  for (const std::string& line : lines) {
    text += fmt::format("jobfit: {}\n", line);
  }
  return text;
}

/// Returns an error only if nothing has been sent yet.
Status advise_and_record(const Arguments& arguments, const script::CommandLine& command_line,
                         const std::optional<std::string>& piped, script::Reading& reading,
                         const Link& parent) {
  TRY_ASSIGN(const service::Settings settings, settings_for(arguments));
  TRY_ASSIGN(const auto job, read_job(command_line, piped, reading));
  const bool submits = !arguments.has("no-submit") && job.front().find("test-only") == nullptr;
  // The first job's traits are worth a store, as nothing else can tell the size of its input.
  const bool keeps = submits && !job.front().request.traits.empty();
  using IfAbsent = store::Store::IfAbsent;
  TRY_ASSIGN(service::Api api,
             service::Api::open(settings, keeps ? IfAbsent::kCreate : IfAbsent::kPretend,
                                settings.server.empty() ? kPatience : kDeadline));
  TRY_ASSIGN(const auto answer, service::ask_advice(api, settings, job, std::nullopt));
  const std::vector<service::JobAdvice>& advice = answer.components;

  const bool applies = arguments.has("apply") && !arguments.has("no-submit") && job.size() == 1 &&
                       !advice.front().in_place.flags.empty();
  TRY_ASSIGN(const std::string document, arguments.has("json")
                                             ? service::with_reading(answer.document, reading)
                                             : std::string());
  service::SubmissionRecord record(job, advice, applies);
  // Advice that left no trace would be mistaken for its owner's own request.
  TRY(applies && submits ? record.announce(api) : Status());
  std::string lines =
      advice_lines(advice, arguments, applies, job.front().find("quiet") != nullptr);
  if (arguments.has("measure") && !settings.server.empty()) {
    lines +=
        "jobfit: the server will not get the series: give --server '' to jobfit sync and show\n";
  }
  parent.send(reply(arguments.has("json") ? document : lines + check_lines(reading),
                    applies ? advice.front().in_place.flags : std::vector<std::string>()));
  if (!submits) {
    return {};
  }
  const std::string outcome = parent.receive(Deadline::max()).value_or("");
  Unpacker unpacker(outcome);
  const uint64_t fate = unpacker.number();
  const std::string job_id(unpacker.text());
  // No one is left to tell of a failure, and a store that hangs must not keep this process.
  alarm(60);
  if (applies && fate != kAsAdvised) {
    TRY(record.discard(api));
    record = service::SubmissionRecord(job, advice, false);
  }
  constexpr int kTries = 20;
  for (int tried = 0; fate != kNotSubmitted && tried < kTries; ++tried) {
    const Status status = record.confirm(api, job_id);
    if (status.ok() ||
        (status.error().cause != Cause::kBusy && status.error().cause != Cause::kTimeout)) {
      break;
    }
    sleep(1);
  }
  // Closing the store takes longer than the record did, and need not be waited for.
  parent.send("done");
  return {};
}

}  // namespace

Counsel Counsel::none(std::string_view reason) {
  Counsel counsel;
  counsel.text = fmt::format("jobfit: no advice, so the job goes as written: {}\n", reason);
  return counsel;
}

Counsel Counsel::seek(const Arguments& arguments, const script::CommandLine& command_line,
                      const std::optional<std::string>& piped) {
  const Deadline deadline = deadline_in(kDeadline);
  auto worker = Worker::start([&](const Link& parent) {
    script::Reading reading;
    if (const Status status = advise_and_record(arguments, command_line, piped, reading, parent);
        !status.ok()) {
      parent.send(reply(no_advice(status.error().message, arguments) + check_lines(reading), {}));
    }
  });
  Counsel counsel;
  const auto message = worker.ok() ? worker->link.receive(deadline) : std::nullopt;
  counsel.time_left_ =
      std::chrono::duration_cast<Millis>(deadline - std::chrono::steady_clock::now());
  if (!message) {
    if (worker.ok()) {
      abandon(worker->pid);
    }
    counsel.text = no_advice(!worker.ok()                     ? worker.error().message
                             : counsel.time_left_ > Millis(0) ? "jobfit's adviser has crashed"
                                                              : "none came in time",
                             arguments);
    return counsel;
  }
  Unpacker unpacker(*message);
  counsel.text = unpacker.text();
  for (size_t left = unpacker.count(); left > 0; --left) {
    counsel.flags.emplace_back(unpacker.text());
  }
  counsel.worker_ = *std::move(worker);
  return counsel;
}

void Counsel::submitted(const std::string& job_id, bool as_advised) {
  if (worker_ && !std::exchange(told_, true)) {
    Packer packer;
    packer.number(as_advised ? kAsAdvised : kAsWritten);
    packer.text(job_id);
    worker_->link.send(packer.bytes);
  }
}

void Counsel::not_submitted() {
  if (worker_ && !std::exchange(told_, true)) {
    worker_->link.send(std::string(1, kNotSubmitted));
  }
}

void Counsel::finish() {
  not_submitted();
  if (worker_) {
    std::ignore = worker_->link.receive(deadline_in(std::min(time_left_, kLongestCounselFinish)));
  }
}

}  // namespace jobfit::cli
