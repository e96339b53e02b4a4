#include "browser/made_up_site.h"

#include "base/hash.h"
#include "store/submissions.h"

namespace jobfit::made_up {
namespace {

using std::chrono::days;
using std::chrono::hours;

// clang-format off
constexpr auto kKinds = std::to_array<Kind>({
  // user   account     name                program       partition nodes cpus gpus asked: GB, h  used: GB, h  CPU  GPU, GB  fail  a day applied
  {"alice", "vision",   "train-resnet-{}",  "python",     "gpu",    1, 16, 2, 128, 24,   38, 5,    0.45, 0.82, 29,  0.08, 4,  0.7},
  {"alice", "vision",   "embed-frames",     "python",     "gpu",    1, 8,  1, 64,  8,    7,  1.5,  0.2,  0.2,  4,   0.03, 6,  0.8},
  {"bob",   "genomics", "basecall",         "basecall",   "gpu",    1, 8,  1, 48,  12,   9,  2,    0.4,  0.7,  6,   0,    0,  0},
  {"dmitri", "vision",  "finetune-{}",      "python",     "gpu",    1, 32, 4, 256, 48,   60, 7,    0.12, 0.22, 31,  0.15, 1.2, 0},
  {"hana",  "vision",   "notebook",         "jupyter",    "gpu",    1, 8,  1, 64,  12,   5,  6,    0.03, 0.04, 22,  0.01, 1.5, 0},
  {"alice", "vision",   "decode-video",     "ffmpeg",     "cpu",    1, 16, 0, 32,  6,    6,  1.2,  0.7,  0,    0,   0.02, 5,  0.6},
  {"bob",   "genomics", "align-sample-{}",  "bwa",        "cpu",    1, 16, 0, 64,  24,   11, 2.5,  0.85, 0,    0,   0.03, 14, 0.85},
  {"bob",   "genomics", "call-variants",    "bcftools",   "cpu",    1, 8,  0, 32,  12,   3,  1.5,  0.13, 0,    0,   0.02, 1,  0, 12},
  {"erin",  "genomics", "assemble-{}",      "spades",     "bigmem", 1, 32, 0, 700, 72,   420, 11,  0.55, 0,    0,   0.05, 1.5, 0},
  {"erin",  "genomics", "fastqc",           "java",       "cpu",    1, 4,  0, 16,  4,    1,  0.3,  0.26, 0,    0,   0.01, 10, 0.9},
  {"carol", "climate",  "ocean-model-{}",   "ocean.x",    "cpu",    4, 64, 0, 200, 24,   90, 9,    0.94, 0,    0,   0.06, 1.5, 0},
  {"carol", "climate",  "regrid",           "cdo",        "cpu",    1, 32, 0, 128, 12,   14, 2,    0.04, 0,    0,   0.02, 6,  0.5},
  {"farid", "climate",  "ensemble-{}",      "atmos.x",    "cpu",    1, 32, 0, 64,  6,    41, 4.2,  0.91, 0,    0,   0.04, 8,  0},
  {"grace", "climate",  "plot-maps",        "Rscript",    "cpu",    1, 8,  0, 96,  10,   4,  0.6,  0.12, 0,    0,   0.1,  7,  0},
});
// clang-format on

constexpr double kSpread = 0.22;
/// Of a log-normal with that spread, 2% lie above this many medians.
constexpr double kSafe = 1.571;
constexpr double kRisk = 0.02;

/// The submission by which a job gets its advice, and the job's request if that is taken.
store::Submitted advise(const Kind& kind, bool applied, int64_t key, Job& job) {
  Request& request = job.request;
  const Bytes memory = to_bytes(std::ceil(kSafe * kind.usual_memory * 8) / 8 * kGiB);
  const Seconds time = ceil<std::chrono::minutes>(to_seconds(kSafe * kind.usual_hours * 3600));
  store::Submitted submitted{.key = key,
                             .at = *job.submit,
                             .user = request.user,
                             .name = request.name,
                             .job_id = job.id,
                             .advised = {request.memory, request.time_limit, request.cpus, memory,
                                         time, request.cpus, applied ? 1 : 0},
                             .promise = {kRisk, kRisk, to_bytes(kind.usual_memory * kGiB),
                                         to_seconds(kind.usual_hours * 3600)}};
  if (applied) {
    request.memory = memory;
    request.time_limit = time;
  }
  return submitted;
}

void run(const Kind& kind, Dice& dice, Job& job) {
  const Request& request = job.request;
  double seconds = dice.around(kind.usual_hours * 3600, kSpread);
  Bytes peak = to_bytes(dice.around(kind.usual_memory * amount(kind.nodes) * kGiB, kSpread));
  job.state = peak > request.memory                      ? State::kOutOfMemory
              : dice.chance(kind.failing)                ? State::kFailed
              : dice.chance(0.02)                        ? State::kCancelled
              : to_seconds(seconds) > request.time_limit ? State::kTimeout
                                                         : State::kCompleted;
  const bool whole = job.state == State::kCompleted || job.state == State::kTimeout;
  job.elapsed = std::min(to_seconds(whole ? seconds : seconds * dice.between(0.02, 0.7)),
                         *request.time_limit);
  seconds = amount(*job.elapsed);
  peak = std::min(peak, *request.memory);
  job.start = *job.submit + to_seconds(dice.around(400, 1.2));
  job.end = *job.start + *job.elapsed;
  job.exit_code = job.state == State::kFailed ? 1 : 0;
  job.exit_signal = 0;
  const double cpus = amount(*request.cpus) * std::min(dice.around(kind.cpu_share, 0.08), 1.0);
  job.usage = {.peak_memory = peak,
               .memory_source = Source::kAgent,
               .cpu_time = to_seconds(cpus * seconds),
               .cpu_source = Source::kAgent};
  if (kind.gpus > 0) {
    const double busy = std::min(dice.around(kind.gpu_busy, 0.1), 1.0);
    const double held = dice.around(kind.gpu_memory * kGiB, 0.04);
    Usage& usage = job.usage;
    usage.gpu_time = to_seconds(busy * amount(kind.gpus) * seconds);
    usage.peak_gpu_memory = to_bytes(held * amount(kind.gpus));
    usage.peak_card_memory = to_bytes(held);
    usage.card_memory = Bytes(40 * kGiB);
    usage.gpus_used = kind.gpus;
    usage.gpu_joules = std::llround((55 + 300 * busy) * amount(kind.gpus) * seconds);
  }
  job.node_list = kind.gpus > 0                   ? "gpu001"
                  : kind.nodes > 1                ? "c[001-004]"
                  : request.partition == "bigmem" ? "mem001"
                                                  : "c001";
}

/// Fewer jobs come at night and at weekends.
double busyness(Time time) {
  const int64_t hour = floor<hours>(time).time_since_epoch().count() % 24;
  const bool weekend = std::chrono::weekday(floor<days>(time)).iso_encoding() > 5;
  return (hour >= 8 && hour < 19 ? 1.8 : 0.45) * (weekend ? 0.5 : 1.1);
}

}  // namespace

std::span<const Kind> kinds() {
  return kKinds;
}

Request request_of(const Kind& kind, int64_t number) {
  return {.user = kind.user,
          .account = kind.account,
          .name = fmt::format(fmt::runtime(kind.name), number % 97),
          .partition = kind.partition,
          .gpu_model = kind.gpus > 0 ? "a100" : "",
          .cpus = kind.cpus * kind.nodes,
          .nodes = kind.nodes,
          .gpus = kind.gpus * kind.nodes,
          .memory = to_bytes(kind.memory * amount(kind.nodes) * kGiB),
          .time_limit = to_seconds(kind.limit_hours * 3600)};
}

Gpu gpu_of(const std::string& node, int64_t index, bool small) {
  const uint64_t high = Hash().with(node).with(index).value();
  const uint64_t low = Hash().with(index).with(node).value();
  return {fmt::format("GPU-{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, high >> 16 & 0xffff,
                      high & 0xffff, low >> 48, low << 16 >> 16),
          small ? "Tesla T4" : "NVIDIA A100-SXM4-40GB", Bytes((small ? 16 : 40) * kGiB)};
}

Sample next_sample(const Sample& before, Instant at, const Load& load, std::span<const Gpu> gpus,
                   Dice& dice) {
  using enum Metric;
  const double seconds = amount(at - before.at);
  Sample sample{at};
  for (const auto& [metric, rate] : {std::pair(kCpu, 1000 * load.cpus),
                                     {kReadBytes, load.reading * kMiB},
                                     {kWriteBytes, load.writing * kMiB},
                                     {kIoPressure, 1000 * load.io_pressure},
                                     {kMemoryPressure, 1000 * load.memory_pressure},
                                     {kNodeCpuPressure, 1.5 * load.cpus},
                                     {kNodeIoPressure, 1000 * load.io_pressure},
                                     {kNodeMemoryPressure, 1000 * load.memory_pressure}}) {
    sample[metric] =
        before[metric].value_or(0) + std::llround(seconds * rate * dice.between(0.92, 1));
  }
  const Bytes memory = to_bytes(dice.around(load.memory * kGiB, 0.01));
  sample[kMemory] = memory.count();
  sample[kCache] = 2 * kGiB;
  sample[kThreads] = std::llround(load.cpus) + 1;
  sample.programs = {{load.program, Millis(*sample[kCpu] - before[kCpu].value_or(0)), memory}};
  for (const Gpu& gpu : gpus) {
    const double busy = std::min(dice.around(load.gpu_busy, 0.05), 1.0);
    GpuUse& use = sample.gpus.emplace_back(GpuUse{gpu.uuid, gpu.model});
    use[GpuMetric::kBusy] = std::llround(100 * busy);
    use[GpuMetric::kMemory] = to_bytes(load.gpu_memory * kGiB).count();
    use[GpuMetric::kMemorySize] = gpu.size.count();
    use[GpuMetric::kPower] = std::llround(55'000 + 300'000 * busy);
    use[GpuMetric::kPowerLimit] = 400'000;
    use[GpuMetric::kTemperature] = std::llround(33 + 42 * busy);
  }
  return sample;
}

Status add_history(store::Store& store, Time now, Dice& dice) {
  std::vector<Job> jobs;
  TRY_ASSIGN(auto transaction, store::Transaction::begin(store.database(), store::Access::kWrite));
  int64_t number = 880'000;
  for (Time time = now - days(60); time < now; time += Seconds(300)) {
    for (const Kind& kind : kKinds) {
      if (!dice.chance(kind.a_day / 288 * busyness(time))) {
        continue;
      }
      ++number;
      for (int64_t element = 1; element <= kind.elements; ++element) {
        Job job{.cluster = kCluster,
                .id = kind.elements > 1 ? fmt::format("{}_{}", number, element)
                                        : std::to_string(number),
                .request = request_of(kind, number),
                .submit = time};
        if (kind.applied > 0 && time > now - days(36)) {
          TRY(store::save_submission(store.database(),
                                     advise(kind, dice.chance(kind.applied), number, job)));
        }
        run(kind, dice, job);
        if (job.end < now) {
          jobs.push_back(std::move(job));
        }
      }
    }
  }
  TRY(transaction.commit());
  TRY_ASSIGN(auto writer, store.write_jobs());
  for (Job& job : jobs) {
    normalise(job);
    TRY(writer.add(std::move(job)));
  }
  TRY(writer.commit());
  return {};
}

}  // namespace jobfit::made_up
