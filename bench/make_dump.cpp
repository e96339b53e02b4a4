// Writes a made-up `sacct -P` dump with the columns of sacct_command(): each job has its own row, a
// batch step and an extern step. The same arguments give the same bytes on every machine.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <random>
#include <vector>

#include "base/text.h"
#include "base/units.h"

namespace {

using namespace jobfit;

constexpr int64_t kUsers = 600;
constexpr int64_t kKindsAUser = 12;
constexpr auto kPrograms = std::to_array<std::string_view>(
    {"align", "assemble", "train", "relax", "md_run", "sweep", "postprocess", "variant_call"});

/// The standard's distributions differ between libraries; its engines do not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  int64_t below(int64_t bound) { return static_cast<int64_t>(engine_() % bound); }
  /// Favours low numbers, as a few users submit most jobs.
  int64_t skewed(int64_t bound) { return below(below(bound) + 1); }

 private:
  std::mt19937_64 engine_;
};

enum class Naming { kFixed, kNumbered, kHashed };

/// A script that a user submits again and again.
struct Kind {
  int64_t user;
  std::string name;
  Naming naming;
  bool is_array;
  int64_t cpus;
  int64_t gpus;
  int64_t megabytes;
  int64_t minutes;
  int64_t percent_used;
};

Kind make_kind(int64_t user, Dice& dice) {
  return {.user = user,
          .name = fmt::format("{}_{:c}", kPrograms.at(dice.below(kPrograms.size())),
                              static_cast<char>('g' + dice.below(20))),
          .naming = static_cast<Naming>(dice.skewed(3)),
          .is_array = dice.below(40) == 0,
          .cpus = int64_t{1} << dice.skewed(7),
          .gpus = dice.below(10) == 0 ? 1 + dice.skewed(4) : 0,
          .megabytes = kKiB << dice.below(8),
          .minutes = 30 << dice.below(8),
          .percent_used = 5 + dice.skewed(80)};
}

std::string name_of(const Kind& kind, Dice& dice) {
  if (kind.naming == Naming::kFixed) {
    return kind.name;
  }
  return kind.naming == Naming::kNumbered
             ? fmt::format("{}_{}", kind.name, dice.below(5000))
             : fmt::format("{}-{:012x}", kind.name, dice.below(int64_t{1} << 48));
}

std::string cpu_time_text(int64_t millis) {
  return millis >= 3'600'000
             ? format_duration(Seconds(millis / 1000))
             : fmt::format("{:02}:{:02}.{:03}", millis / 60'000, millis / 1000 % 60, millis % 1000);
}

struct Ending {
  std::string_view job;
  std::string_view batch;
  std::string_view exit_code;
};

/// In twentieths of all jobs; the rest complete.
constexpr auto kEndings = std::to_array<Ending>({{"TIMEOUT", "CANCELLED", "0:0"},
                                                 {"OUT_OF_MEMORY", "OUT_OF_MEMORY", "0:125"},
                                                 {"CANCELLED by 1001", "CANCELLED", "0:0"},
                                                 {"FAILED", "FAILED", "1:0"},
                                                 {"COMPLETED", "COMPLETED", "0:0"}});

struct Submission {
  std::string id;
  int64_t raw_id;
  std::string name;
  int64_t time;
};

void print_job(const Kind& kind, const Submission& job, Dice& dice) {
  const Ending& ending = kEndings.at(std::min<size_t>(dice.below(20), kEndings.size() - 1));
  const auto used = [&](int64_t granted) {
    return 1 + granted * kind.percent_used * (800 + dice.below(400)) / 100'000;
  };
  const int64_t elapsed = ending.job == "TIMEOUT" ? kind.minutes * 60 : used(kind.minutes * 60);
  const int64_t granted = kind.megabytes * kMiB;
  const int64_t peak = ending.job == "OUT_OF_MEMORY" ? granted : used(granted) / 4096 * 4096;
  const int64_t cpu_millis = used(elapsed * kind.cpus * 1000);
  const int64_t start = job.time + dice.skewed(7200);
  const std::string account = fmt::format("project{:03}", kind.user / 6);
  const std::string node = fmt::format("{}{:03}", kind.gpus > 0 ? "gpu" : "c", dice.below(400));
  const std::string tres =
      fmt::format("cpu={},{}mem={}M,node=1", kind.cpus,
                  kind.gpus > 0 ? fmt::format("gres/gpu:a100={0},gres/gpu={0},", kind.gpus) : "",
                  kind.megabytes);
  const std::string span = fmt::format("{}|{}|{}", start, start + elapsed, elapsed);
  fmt::print(
      "{0}|{1}|tern|user{2:03}|{3}|{4}|normal|{5}|{6}|{7}|{8}|{9}|{10}|{10}|1||{11}M|"
      "billing={10},{12}|billing={10},{12}|{13}||||{14}|{15}\n",
      job.id, job.raw_id, kind.user, account, kind.gpus > 0 ? "gpu" : "cpu", ending.job,
      ending.exit_code, job.time, span, kind.minutes, kind.cpus, kind.megabytes, tres,
      cpu_time_text(cpu_millis), node, job.name);
  const auto print_step = [&](std::string_view step, std::string_view state, int64_t millis,
                              int64_t bytes) {
    fmt::print(
        "{0}.{2}|{1}.{2}|tern||{3}|||{4}|0:0|{5}|{6}||{7}|{7}|1|1|||{8}|{9}|{10}|{10}|"
        "cpu={11},energy=0,fs/disk={12},mem={10},pages=0,vmem={13}|{14}|{2}\n",
        job.id, job.raw_id, step, account, state, start, span, kind.cpus, tres,
        cpu_time_text(millis), bytes, format_duration(Seconds(millis / 1000)), dice.below(bytes),
        bytes + bytes / 8, node);
  };
  print_step("batch", ending.batch, cpu_millis, peak);
  print_step("extern", "COMPLETED", 1, 256 * kKiB);
}

void print_dump(int64_t jobs, Dice& dice) {
  std::vector<Kind> kinds;
  kinds.reserve(kUsers * kKindsAUser);
  for (int64_t i = 0; i < kUsers * kKindsAUser; ++i) {
    kinds.push_back(make_kind(i / kKindsAUser, dice));
  }
  fmt::print(
      "JobID|JobIDRaw|Cluster|User|Account|Partition|QOS|State|ExitCode|Submit|Start|End|"
      "ElapsedRaw|TimelimitRaw|ReqCPUS|AllocCPUS|NNodes|NTasks|ReqMem|ReqTRES|AllocTRES|TotalCPU|"
      "MaxRSS|AveRSS|TRESUsageInTot|NodeList|JobName\n");
  constexpr int64_t kFirstId = 4'000'000;
  int64_t now = 1'767'225'600;
  for (int64_t done = 0; done < jobs; now += dice.below(60)) {
    const int64_t user = dice.skewed(kUsers);
    const Kind& kind = kinds[user * kKindsAUser + dice.skewed(kKindsAUser)];
    const std::string name = name_of(kind, dice);
    const int64_t count = std::min(kind.is_array ? 2 + dice.skewed(200) : 1, jobs - done);
    const int64_t id = kFirstId + done;
    for (int64_t element = 1; element <= count; ++element) {
      // The last element to start takes the array's own number.
      print_job(kind,
                {kind.is_array ? fmt::format("{}_{}", id, element) : std::to_string(id),
                 id + element % count, name, now},
                dice);
    }
    done += count;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto jobs = argc > 1 ? parse_integer(argv[1]) : std::nullopt;
  const auto seed = argc > 2 ? parse_integer(argv[2]) : 1;
  if (!jobs || !seed || argc > 3) {
    fmt::print(stderr, "usage: make_dump JOBS [SEED] > sacct.txt\n");
    return 2;
  }
  Dice dice(*seed);
  print_dump(*jobs, dice);
  return std::fflush(stdout) == 0 ? 0 : 1;
}
