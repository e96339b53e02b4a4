#include <random>

#include "base/text.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

/// Holds some MiB, and as many again as its input has KiB, and notes that it got to its end.
constexpr std::string_view kHoldBySize = R"(#!/usr/bin/python3 -S
import os, sys, time
size = os.path.getsize(sys.argv[2]) >> 10 if sys.argv[2:] else 0
held = b'x' * (int(sys.argv[1]) + size << 20)
time.sleep(2)
with open('ran', 'a') as file: print(os.environ['JOBFIT_JOB'], file=file)
open(os.environ['JOBFIT_JOB'] + '.out', 'w').write('x' * (size << 9))
)";

constexpr std::string_view kSixtyJobs = R"toml(
[defaults]
time = "P0DT30M"
account = "physics"

[classes.align]
memory = "2G"
[classes.count]
memory = "1500M"
[classes.plot]
memory = "1G"

[[jobs]]
name = "align-{stem}"
class = "align"
glob = "*.in"
command = "./hold 10 {file}"

[[jobs]]
name = "count"
class = "count"
params = { n = { from = 1, to = 20 } }
command = "./hold $(( {n} == 7 ? 250 : 30 ))"

[[jobs]]
name = "plot"
class = "plot"
params = { n = { from = 1, to = 20 } }
after = "align-{n}"
inputs = "align-{n}.out"
command = "test -e align-{n}.out; ./hold 5"
)toml";

class Campaign : public LabTest {
 protected:
  /// Returns the spec's name, which is also the start of its jobs' names.
  std::string write_sixty_jobs() {
    alice.write("hold", kHoldBySize);
    for (size_t number = 1; number <= 20; ++number) {
      alice.write(fmt::format("{}.in", number), std::string(5 * number * kKiB, 'x'));
    }
    const std::string name = unique("sixty");
    alice.write(name + ".toml", kSixtyJobs);
    return name;
  }

  /// By Slurm's own accounting, and by what the jobs wrote.
  void check_sixty_jobs(const std::string& name, const json& status) {
    EXPECT_EQ(status["counts"]["completed"], 60);
    const std::string ran = alice.read("ran");
    const auto lines = split_words(ran);
    EXPECT_EQ(lines.size(), 60);
    EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), 60);

    std::map<std::string, int64_t> states;
    double allocated = 0;
    double guessed = 0;
    const std::map<std::string, double> guesses = {
        {name + "-align", 2048}, {name + "-count", 1500}, {name + "-plot", 1024}};
    eventually("accounting has all the jobs", [&] {
      states.clear();
      allocated = guessed = 0;
      const std::string rows =
          alice.output({"sacct", "-XDnP", "--units=M", "-o", "JobName,State,ReqMem,ElapsedRaw",
                        "--name", fmt::format("{0}-align,{0}-count,{0}-plot", name)});
      for (const std::string_view row : split(trim(rows), '\n')) {
        const auto cells = split(row, '|');
        const double seconds = std::stod(std::string(cells[3]));
        ++states[std::string(cells[1])];
        allocated += std::stod(std::string(cells[2])) * seconds;
        guessed += cells[1] == "COMPLETED" ? guesses.at(std::string(cells[0])) * seconds : 0;
      }
      return states["COMPLETED"] >= 60;
    });
    EXPECT_THAT(states, testing::ElementsAre(testing::Pair("COMPLETED", 60),
                                             testing::Pair("OUT_OF_MEMORY", 1)));
    EXPECT_GE(1 - allocated / guessed, 0.6);
    const json& savings = status["savings"];
    const double told = 1 - savings["allocated"]["memory_byte_s"].get<double>() /
                                savings["guessed"]["memory_byte_s"].get<double>();
    EXPECT_NEAR(told, 1 - allocated / guessed, 0.15);
    fmt::print("saved {} of memory-time by sacct, and {} by jobfit\n",
               format_share(1 - allocated / guessed), format_share(told));
  }
};

TEST_F(Campaign, SixtyJobsStepByStepHoldMuchLessThanTheirGuesses) {
  const std::string name = write_sixty_jobs();
  const std::string spec = name + ".toml";
  EXPECT_THAT(alice.output({"jobfit", "tune", "--dry-run", spec}), HasSubstr("align-20, align-1"));
  EXPECT_EQ(alice.output({"squeue", "--me", "-h"}), "");
  EXPECT_EQ(alice.json({"tune", "pilot", spec, "--poll=1"})["counts"]["completed"], 9);
  const json sized = alice.json({"tune", "size", spec})["classes"][0];
  EXPECT_EQ(sized["follows_input"][0], "memory");
  EXPECT_LT(sized["size"]["memory_bytes"].get<int64_t>(), 400 * kMiB);
  EXPECT_THAT(alice.output({"jobfit", "tune", "nodes", spec, "--deadline=1h"}),
              HasSubstr("meets the deadline"));
  check_sixty_jobs(name, alice.json({"tune", "run", spec, "--poll=1"}));
}

TEST_F(Campaign, SixtyJobsSurviveKillsAtEveryStepOfASubmission) {
  const std::string name = write_sixty_jobs();
  // These stand before the real commands, and kill jobfit at the moment that $DIE names.
  const std::string wrapper =
      "#!/bin/bash\nme=${0##*/}\n[[ $me == sbatch || $1 == release ]] || DIE=\n"
      "[[ $DIE != before-$me ]] || exec kill -9 $PPID\n"
      "[[ $DIE != during-$me ]] || { kill -9 $PPID; sleep 1; }\n"
      "/usr/bin/$me \"$@\" || exit\n[[ $DIE != after-$me ]] || kill -9 $PPID\n";
  alice.write("bin/sbatch", wrapper);
  alice.write("bin/scontrol", wrapper);
  const std::string tune = fmt::format("jobfit tune {}.toml --poll=1", name);
  for (const char* moment :
       {"before-sbatch", "during-sbatch", "after-sbatch", "before-scontrol", "after-scontrol"}) {
    const Outcome killed = alice.shell(fmt::format("PATH=$PWD/bin:$PATH DIE={} {}", moment, tune));
    EXPECT_EQ(killed.code, 137) << moment << killed.err;
  }
  std::mt19937 random(1);
  for (int kills = 0; kills < 12; ++kills) {
    alice.shell(fmt::format("timeout -s KILL {:.2f} {}",
                            std::uniform_real_distribution(0.05, 3.0)(random), tune));
  }
  check_sixty_jobs(name, alice.json({"tune", name + ".toml", "--poll=1"}));
}

TEST_F(Campaign, KeepsToAQosAndToWhatSlurmSaysAfterItHasForgottenTheJobs) {
  configure({"MinJobAge=2"});
  alice.write("a.yaml", R"(
defaults: {memory: 100M, time: 10}
classes:
  few: {qos: long}
  wide: {nodes: 2, memory: 500M}
  gpu: {partition: gpu, gpus: 1, gpu_type: a100}
jobs:
- {class: few, params: {n: {to: 5}}, command: 'test $(squeue --me -hr --qos=long | wc -l) -le 3'}
- {class: wide, command: 'srun sleep 2'}
- {class: gpu, name: fails, command: 'test -n "$CUDA_VISIBLE_DEVICES"; exit 3'}
- {class: gpu, name: held, after: fails, command: 'true'}
- {class: gpu, name: cancelled, command: 'scancel $SLURM_JOB_ID; sleep 100'}
)");
  alice.shell("timeout -s KILL 3 jobfit tune a.yaml --poll=1");
  eventually("the controller has forgotten the jobs", [&] {
    return alice.output({"squeue", "--me", "-h", "-t", "all"}).empty();
  });
  const Outcome outcome = alice.run({"jobfit", "tune", "a.yaml", "--poll=1", "--json"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("warning")));
  const json status = json::parse(outcome.out);
  EXPECT_EQ(status["counts"]["completed"], 6);
  EXPECT_EQ(status["counts"]["held_back"], 1);
  EXPECT_GT(status["jobs"][5]["attempts"][0]["mem_peak_bytes"], 0);
  EXPECT_EQ(status["classes"][1]["size"]["memory_bytes"], 500 * kMiB);
  EXPECT_EQ(status["jobs"][6]["attempts"][0]["exit_code"], 3);
  EXPECT_EQ(status["jobs"][8]["attempts"][0]["outcome"], "cancelled");

  alice.write("b.yaml", "classes:\n  c: {memory: 100M, time: PT2H}\njobs: [{command: 'true'}]");
  EXPECT_THAT(alice.run({"jobfit", "tune", "b.yaml"}).err,
              HasSubstr("line 2: the class 'c' cannot run: QoS normal allows at most 01:00:00"));
}

}  // namespace
}  // namespace jobfit
