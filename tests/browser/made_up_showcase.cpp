#include "browser/made_up_site.h"
#include "service/series.h"
#include "store/profiles.h"
#include "store/texts.h"

namespace jobfit::made_up {
namespace {

using std::chrono::minutes;

constexpr const char* kId = "900001";
constexpr Millis kSlice(4000);
constexpr int64_t kRate = 100;
constexpr const char* kScript = R"(#!/bin/bash
#SBATCH --job-name=train-segmenter
#SBATCH --partition=gpu
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --gres=gpu:a100:2
#SBATCH --mem=256G
#SBATCH --time=12:00:00

srun python stage.py /data/frames "$TMPDIR"
srun python augment.py --workers 24 "$TMPDIR"
srun python train.py --epochs 12 --batch-size 96 "$TMPDIR"
srun python score.py checkpoints/last.pt
)";

struct Part {
  double share;
  Doing doing;
  CallStack stack;
};

struct Phase {
  minutes until;
  Load load;
  /// The GB that it gains from its start to its end.
  double growth;
  std::vector<Part> parts;
};

std::vector<Phase> phases() {
  const auto in = [](const std::string& file,
                     const std::vector<std::pair<const char*, int64_t>>& calls) {
    CallStack stack = {{"<module>", "/home/alice/segmenter/" + file, 140}};
    for (const auto& [function, line] : calls) {
      stack.push_back({function, line > 0 ? stack.front().file : "", line});
    }
    return stack;
  };
  using enum Doing;
  return {
      {minutes(8),
       {"stage.py", 1.2, 3, 0, 0, 620, 580, 0.7},
       1,
       {{0.7, kWaitingForIo, in("stage.py", {{"main", 61}, {"copy_shard", 34}})},
        {0.18, kWaitingForIo, in("stage.py", {{"main", 58}, {"list_shards", 17}})},
        {0.12, kRunning, in("stage.py", {{"main", 61}, {"copy_shard", 38}, {"checksum", 12}})}}},
      {minutes(24),
       {"augment.py", 23, 22, 0, 0, 90, 140},
       36,
       {{0.52, kRunning, in("augment.py", {{"main", 96}, {"augment", 71}, {"elastic_warp", 44}})},
        {0.27, kRunning, in("augment.py", {{"main", 96}, {"augment", 68}, {"decode_jpeg", 23}})},
        {0.14, kRunning, in("augment.py", {{"main", 96}, {"augment", 74}, {"normalise", 52}})},
        {0.07, kWaitingForIo, in("augment.py", {{"main", 99}, {"write_shard", 85}})}}},
      {minutes(48),
       {"train.py", 6, 41, 0.91, 27, 160, 2},
       0,
       {{0.5, kWaiting, in("train.py", {{"fit", 118}, {"step", 87}, {"backward", 64}})},
        {0.3, kRunning, in("train.py", {{"fit", 118}, {"step", 84}, {"forward", 41}})},
        {0.12, kRunning, in("train.py", {{"fit", 116}, {"next_batch", 29}})},
        {0.08, kRunning, in("train.py", {{"fit", 118}, {"step", 89}, {"update", 73}})},
        {0.52, kKernel,
         in("train.py", {{"fit", 118}, {"step", 87}, {"backward", 64}, {"conv_wgrad", 0}})},
        {0.33, kKernel,
         in("train.py", {{"fit", 118}, {"step", 84}, {"forward", 41}, {"conv_fprop", 0}})},
        {0.06, kCopy, in("train.py", {{"fit", 116}, {"next_batch", 29}, {"host to device", 0}})}}},
      {minutes(60),
       {"score.py", 1, 12, 0, 0, 12, 4},
       0,
       {{0.83, kRunning, in("score.py", {{"main", 77}, {"score_masks", 52}, {"overlap", 19}})},
        {0.17, kRunning, in("score.py", {{"main", 80}, {"write_report", 66}})}}}};
}

void add_slice(const Phase& phase, const Load& load, Instant at, ProfileBuilder& builder) {
  Slice& slice = builder.slice_at(at);
  slice.watched = kSlice;
  for (const Part& part : phase.parts) {
    StackId stack = 0;
    for (const CodeLine& line : part.stack) {
      stack = builder.call(stack, line);
    }
    slice.spent[{stack, part.doing, part.doing < Doing::kKernel}] +=
        {round<Micros>(kSlice * part.share)};
  }
  for (const auto& [gauge, value] : {std::pair(Gauge::kCpus, load.cpus),
                                     {Gauge::kMemory, load.memory * kGiB},
                                     {Gauge::kReading, load.reading * kMiB},
                                     {Gauge::kWriting, load.writing * kMiB},
                                     {Gauge::kGpuBusy, load.gpu_busy},
                                     {Gauge::kGpuMemory, load.gpu_memory * kGiB}}) {
    slice.note(gauge, value, amount(kSlice));
  }
  builder.profile.stacks += kRate * kSlice / Seconds(1);
}

Status watch_node(store::Store& store, int64_t row, int64_t rank, Time start, Dice& dice) {
  const std::string node = fmt::format("gpu{:03}", rank + 1);
  const std::array gpus = {gpu_of(node, 0), gpu_of(node, 1)};
  Chunk chunk{
      .stream = {.id = rank + 1, .cluster = kCluster, .node = node, .job_id = kId, .began = start},
      .last = true};
  ProfileBuilder builder;
  builder.profile = {.stream = chunk.stream,
                     .rank = Rank{kRankVariables.size() - 1, rank},
                     .rate = kRate,
                     .width = kSlice};
  Sample sample{start};
  Millis time{0};
  for (const Phase& phase : phases()) {
    for (const Millis began = time; time < phase.until; time += kSlice) {
      Load load = phase.load;
      load.memory += phase.growth * amount(time - began) / amount(phase.until - began);
      load.memory *= rank == 0 ? 1 : 0.85;
      add_slice(phase, load, start + time, builder);
      if (time == Millis()) {
        chunk.samples.push_back(next_sample(sample, start, load, gpus, dice));
      } else if ((time + kSlice) % (3 * kSlice) == Millis()) {
        sample = next_sample(sample, start + time + kSlice, load, gpus, dice);
        chunk.samples.push_back(sample);
      }
    }
  }
  TRY(service::ingest(store, {chunk}));
  return store::save_profile(store.database(), row, builder.profile);
}

}  // namespace

Status add_showcase(store::Store& store, Time now, Dice& dice) {
  const Time start = floor<std::chrono::duration<int64_t, std::ratio<480>>>(now) - minutes(120);
  Job job{.cluster = kCluster,
          .id = kId,
          .request = {.user = "alice",
                      .account = "vision",
                      .name = "train-segmenter",
                      .partition = "gpu",
                      .gpu_model = "a100",
                      .cpus = 64,
                      .nodes = 2,
                      .gpus = 4,
                      .memory = Bytes(512 * kGiB),
                      .time_limit = minutes(720)},
          .submit = start - minutes(7),
          .start = start,
          .end = start + minutes(60),
          .elapsed = minutes(60),
          .state = State::kCompleted,
          .exit_code = 0,
          .exit_signal = 0,
          .node_list = "gpu[001-002]"};
  normalise(job);
  store::Database& database = store.database();
  TRY_ASSIGN(auto writer, store.write_jobs());
  TRY_ASSIGN(const int64_t row, writer.add(std::move(job)));
  TRY(store::add_texts(database, row, "sbatch train.sh", "/home/alice/segmenter", true));
  TRY_ASSIGN(const int64_t script, store::add_script(database, kScript));
  TRY(store::set_script(database, row, script));
  TRY(watch_node(store, row, 0, start, dice));
  TRY(watch_node(store, row, 1, start, dice));
  TRY(writer.commit());
  return service::join_waiting_series(store);
}

}  // namespace jobfit::made_up
