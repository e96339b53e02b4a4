#include "service/run.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>

#include "base/hash.h"
#include "base/text.h"
#include "script/command_name.h"
#include "script/reading.h"
#include "script/secrets.h"
#include "service/api_client.h"
#include "service/random_id.h"
#include "service/run_collect.h"
#include "service/series.h"
#include "store/location.h"

namespace jobfit::service {
namespace {

namespace fs = std::filesystem;

constexpr Millis kPatience = Seconds(2);
constexpr Millis kLongestReading(500);
constexpr size_t kLongestCommand = 64 * kKiB;

std::string variable(const char* name) {
  return clean_text(environment_value(name).value_or(""));
}

/// In the shell that salloc gives, the job is elsewhere and the node is empty.
Stream slurm_stream(int64_t id) {
  return {.id = id,
          .observer = Stream::Observer::kRun,
          .cluster = variable("SLURM_CLUSTER_NAME"),
          .node = variable("SLURMD_NODENAME"),
          .job_id = variable("SLURM_JOB_ID"),
          .uid = getuid()};
}

Result<Watch> own_job_watch(std::vector<std::string>& troubles) {
  TRY_ASSIGN(host::Sampler sampler, host::Sampler::of_own_job());
  const Stream& found = sampler.stream();
  // The same for all the job's tasks on the node, and not the one that an agent gives it.
  Stream stream = slurm_stream(static_cast<int64_t>(Hash().with(found.id).value() >> 1));
  // In a heterogeneous job, the variable may name another component.
  stream.job_id = all_digits(found.job_id) ? found.job_id : stream.job_id;
  stream.node = stream.node.empty() ? found.node : stream.node;
  if (stream.node.empty() || stream.job_id.empty()) {
    return fail("Slurm has not set SLURM_JOB_ID and SLURMD_NODENAME");
  }
  return Watch(std::move(sampler), std::move(stream), Scope::kJob, troubles);
}

std::optional<std::string> script_at(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {
    return std::nullopt;
  }
  // Directives come first, and a program may be large.
  std::string start(256 * kKiB, '\0');
  const auto file = File::open(path == "-" ? "./-" : path);
  const auto count = file.ok() ? file->read(start) : Result<size_t>(0);
  start.resize(count.ok() ? *count : 0);
  return start;
}

std::string command_line(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), shell_word);
  return clean_text(script::without_secrets(join(words, " ")).substr(0, kLongestCommand));
}

void add_outcome(const Ending& ending, Job& job) {
  const int signal = WIFSIGNALED(ending.status) ? WTERMSIG(ending.status) : 0;
  job.exit_code = signal != 0 ? 0 : WEXITSTATUS(ending.status);
  job.exit_signal = signal;
  job.state = ending.status == 0                                          ? State::kCompleted
              : signal == SIGINT || signal == SIGTERM || signal == SIGHUP ? State::kCancelled
                                                                          : State::kFailed;
  job.end = std::max(current_time(), job.start.value_or(Time()));
  job.elapsed = std::chrono::ceil<Seconds>(ending.elapsed);
}

std::optional<Bytes> bytes_of(std::optional<int64_t> count) {
  return count ? std::optional(Bytes(*count)) : std::nullopt;
}

/// Bad settings are told of when the run is recorded.
void scrape_dcgm(RunGpus& gpus, const FindSettings& find, std::vector<std::string>& troubles) {
  const auto settings = find();
  if (const Status status = gpus.scrape(settings.ok() ? settings->dcgm_url : ""); !status.ok()) {
    troubles.push_back(status.error().message);
  }
}

void add_gpus(const std::vector<RunGpu>& gpus, Request& request) {
  if (gpus.empty()) {
    return;
  }
  request.gpus = std::ssize(gpus);
  const std::string& model = gpus.front().model;
  request.gpu_model = std::ranges::count(gpus, model, &RunGpu::model) == request.gpus ? model : "";
}

}  // namespace

Status watch_own_job(const Ended& ended, const FindSettings& settings) {
  std::vector<std::string> troubles;
  const auto gpus = RunGpus::start();
  TRY_ASSIGN(Watch watch, own_job_watch(troubles));
  if (gpus) {
    scrape_dcgm(*gpus, settings, troubles);
    watch.take_gpus = [&] { return gpus->take_of_job(); };
  }
  do {
    if (gpus) {
      gpus->tend(troubles);
    }
  } while (!ended(watch.tend()));
  watch.close();
  watch.finish();
  return troubles.empty() ? Status() : Error{join(troubles, "; ")};
}

Traits traits_of_command(std::span<const std::string> words) {
  return variable("SLURM_JOB_ID").empty()
             ? script::read_command(words, environment_value, kLongestReading).traits
             : Traits();
}

Run::Run(std::vector<std::string> words, std::string_view name, const Traits& traits)
    : words_(std::move(words)), descendants_(host::Sampler::of_descendants()) {
  Job& job = report_.job;
  set_traits(traits, job.request);
  job.request.name = clean_text(name);
  job.submit = job.start = current_time();
  job.id = variable("SLURM_JOB_ID");
  job.state = State::kRunning;
  report_.in_slurm = !job.id.empty();
}

void Run::watch_in_slurm() {
  std::vector<std::string>& warnings = report_.warnings;
  Stream stream = slurm_stream(random_id());
  std::optional<Scope> scope;
  if (auto whole = own_job_watch(warnings); whole.ok()) {
    job_.emplace(*std::move(whole));
  } else if (stream.node.empty()) {
    warnings.emplace_back("this is not on one of the job's nodes: put jobfit run after srun");
  } else {
    warnings.push_back(whole.error().within("only this command of the job is measured").message);
    scope = Scope::kPart;
  }
  if (descendants_.ok()) {
    command_.emplace(std::move(*descendants_), std::move(stream), scope, warnings);
  }
}

void Run::watch_alone() {
  Job& job = report_.job;
  const int64_t id = random_id();
  job.cluster = "local";
  job.id = fmt::format("run-{:08x}", static_cast<uint32_t>(id));
  job.node_list = host_name();
  job.request.user = clean_text(current_user());
  job.request.nodes = 1;
  std::error_code ignored;
  local_ = {job, command_line(words_), clean_text(fs::current_path(ignored).string())};
  if (descendants_.ok()) {
    command_.emplace(
        std::move(*descendants_),
        Stream{id, Stream::Observer::kRun, job.cluster, job.node_list, job.id, getuid()},
        Scope::kRun, report_.warnings);
    command_->note(local_);
  }
}

void Run::follow(const Ended& ended, const FindSettings& settings) {
  if (std::string& name = report_.job.request.name; name.empty()) {
    const auto in_path = find_in_path(words_.front());
    const bool searched = words_.front().find('/') == std::string::npos && !in_path.empty();
    std::vector<std::string> words = words_;
    words.front() = searched ? in_path.front() : words.front();
    name = script::command_name(words, script_at, environment_value);
  }
  if (!descendants_.ok()) {
    report_.warnings.push_back(descendants_.error().within("there is no series").message);
  }
  report_.in_slurm ? watch_in_slurm() : watch_alone();
  const auto tend = [](std::optional<Watch>& watch) {
    return watch ? watch->tend() : Millis(Seconds(60));
  };
  if (gpus_) {
    scrape_dcgm(*gpus_, settings, report_.warnings);
  }
  if (gpus_ && job_) {
    job_->take_gpus = [this] { return gpus_->take_of_job(); };
  }
  if (gpus_ && command_) {
    command_->take_gpus = [this] { return gpus_->take_of_command(); };
  }
  for (bool over = false; !over;) {
    over = ended(std::min(tend(job_), tend(command_)));
    const auto readings = gpus_ ? gpus_->tend(report_.warnings) : std::vector<gpu::Reading>();
    if (on_turn) {
      on_turn(stream(), readings);
    }
  }
}

Stream Run::stream() const {
  const Job& job = report_.job;
  if (!report_.in_slurm) {
    return {.cluster = job.cluster, .node = job.node_list, .job_id = job.id};
  }
  const Stream stream = slurm_stream(0);
  return stream.node.empty() ? Stream() : stream;
}

void Run::conclude(const Ending& ending) {
  Job& job = report_.job;
  add_outcome(ending, job);
  report_.elapsed = ending.elapsed;
  job.usage = {ending.largest_resident, {}, Source::kAgent, ending.cpu, Source::kAgent};
  if (job_) {
    job_->close();
    job_->finish();
    report_.spool = job_->path();
    report_.of_job = job_->most();
  }
  if (command_) {
    command_->close(ending.cpu, ending.largest_resident);
    const Sample& most = command_->most();
    job.usage.peak_memory = bytes_of(most[Metric::kMemory]);
    job.usage.cpu_time = Millis(most[Metric::kCpu].value_or(0));
    report_.read = bytes_of(most[Metric::kReadBytes]);
    report_.written = bytes_of(most[Metric::kWriteBytes]);
  }
  if (gpus_) {
    report_.gpus = gpus_->totals();
    add_gpus(report_.gpus.value_or(std::vector<RunGpu>()), job.request);
  }
  // Nothing was allocated. The CPUs that it kept busy tell advice how long it would take on fewer.
  const double busy =
      amount(job.usage.cpu_time).value_or(0) / std::max(amount(ending.elapsed), 0.1);
  job.request.cpus = std::max<int64_t>(std::llround(std::ceil(busy - 0.1)), 1);
  local_.job = job;
  if (command_ && (report_.in_slurm || command_->note(local_))) {
    command_->finish();
    report_.spool = job_ ? report_.spool : command_->path();
  }
}

void Run::record(const Result<Settings>& settings) {
  if (report_.in_slurm) {
    return;
  }
  const auto save = [&]() -> Status {
    TRY(settings);
    TRY_ASSIGN(store::Store store,
               open_store(*settings, store::Store::IfAbsent::kCreate, kPatience));
    const std::string path = command_ ? command_->path() : "";
    auto read = path.empty() ? Spooled() : read_spooled(path);
    Spooled spooled = read.ok() ? std::move(*read) : Spooled();
    spooled.run = local_;
    TRY(store_run(store, std::move(spooled)));
    report_.store = store::shown(settings->db);
    report_.passes_server = !settings->server.empty();
    if (std::error_code error; read.ok() && fs::remove(path, error)) {
      report_.spool.clear();
    }
    std::ranges::move(collect_spools(store, false), std::back_inserter(report_.warnings));
    // What is left over is joined by the next run or sync.
    std::ignore = join_series(store);
    return {};
  };
  if (const Status status = save(); !status.ok()) {
    report_.warnings.push_back(status.error().within("the run is not in the store").message);
  }
}

}  // namespace jobfit::service
