// Advice for GPUs through the real program, on made-up histories and examples/site.toml.
#include <gmock/gmock.h>

#include <functional>

#include "base/text.h"
#include "support/jobs.h"
#include "support/program.h"
#include "support/workload.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr double kGb = kGiB;
constexpr int64_t kHour = 3600;

struct Habit {
  std::string type = "a100";
  int64_t gpus = 1;
  int64_t used = 1;
  double gigabytes = 5;
  double busy = 0.2;
  int64_t cpus = 4;
  double busy_cpus = 3;
};

/// A run of an hour, measured by a series.
Job run_with(const Habit& habit, double hour, const std::string& name = "train") {
  Job job = completed_job("ann", name, hour, 8, kHour);
  job.request.cpus = habit.cpus;
  job.request.gpus = habit.gpus;
  job.request.gpu_model = habit.type;
  Usage& usage = job.usage;
  usage.cpu_time = to_seconds(habit.busy_cpus * kHour);
  usage.peak_cpu_percent = std::llround(100 * habit.busy_cpus);
  usage.gpu_time = to_seconds(habit.busy * amount(habit.used) * kHour);
  usage.peak_card_memory = to_bytes(habit.gigabytes * kGb);
  usage.peak_gpu_memory = to_bytes(habit.gigabytes * kGb * amount(habit.used));
  usage.gpus_used = habit.used;
  return job;
}

Words list(const json& texts) {
  return texts.get<Words>();
}

class GpuAdvice : public testing::Test {
 public:
  void import(const std::vector<Job>& jobs) const { jobfit.import(csv_of(jobs)); }

  void record(const Habit& habit, const std::function<void(Job&)>& change = {}, int count = 20) {
    std::vector<Job> jobs;
    for (int i = 0; i < count; ++i) {
      jobs.push_back(run_with(habit, hour_ += 2, name));
      if (change) {
        change(jobs.back());
      }
    }
    import(jobs);
  }

  [[nodiscard]] Words command(std::string_view options) const {
    Words words = {"advise", "--user", "ann", "-J", name};
    if (!site.empty()) {
      words.insert(words.end(), {"--site", site, "-p", "gpu", "-q", qos});
    }
    for (const std::string_view word : split_words(options)) {
      words.emplace_back(word);
    }
    return words;
  }

  [[nodiscard]] json advise(const std::string& options) const {
    return jobfit.json(command("-t 10:00:00 " + options + " --wrap true"));
  }
  [[nodiscard]] Words flags(const std::string& options) const {
    return list(advise(options)["sbatch_flags"]);
  }

  Program jobfit;
  std::string site = kExampleSite;
  std::string qos = "gpu";
  std::string name = "train";

 private:
  double hour_ = 0;
};

TEST_F(GpuAdvice, ALightJobGetsTheSmallestSliceAndMoreTime) {
  record({});
  const json advice = advise("-c4 --mem=16G --gres=gpu:a100:1");
  const json& gpu = advice["gpu"];
  EXPECT_THAT(list(advice["sbatch_flags"]), Contains("--gres=gpu:2g.10gb:1"));
  EXPECT_EQ(gpu["requested_type"], "a100");
  EXPECT_EQ(gpu["recommended_type"], "2g.10gb");
  EXPECT_NEAR(gpu["memory"]["p50_bytes"], 5 * kGb, 0.3 * kGb);
  EXPECT_LE(gpu["memory"]["risk"].get<double>(), 0.02);
  EXPECT_NEAR(gpu["utilisation"]["p50"], 0.2, 0.02);
  // A fifth of the hour is kernels, which have two sevenths of the SMs.
  EXPECT_GT(advice["time"]["recommended_s"], 1.5 * kHour);
  EXPECT_LT(advice["site"]["recommended_billing"].get<double>(), 20);
  EXPECT_GT(advice["site"]["saved_billing_s"], 0);
  EXPECT_THAT(list(advice["apply_flags"]), Each(Not(HasSubstr("gpu"))));
  EXPECT_LT(advice["apply"]["time"]["recommended_s"].get<double>(), 1.3 * kHour);
  EXPECT_THAT(jobfit.output(command("-t 600 --gres=gpu:a100:1 --wrap true")),
              AllOf(ContainsRegex("GPUs +1 x a100 +- +1 x 2g.10gb +- +busy 2.%"),
                    ContainsRegex("GPU memory +36.4G"), HasSubstr("GPU type: 2g.10gb")));

  // Once the advice is taken, the runs on the whole card must not take the time back.
  const json next = advise("-c4 --mem=16G --gres=gpu:2g.10gb:1");
  EXPECT_GT(next["time"]["recommended_s"], 1.5 * kHour);
  EXPECT_EQ(next["gpu"]["recommended_type"], "2g.10gb");
  EXPECT_EQ(advise("-c4")["gpu"], nullptr);
}

TEST_F(GpuAdvice, TheFlagIsInTheScriptsOwnForm) {
  record({});
  for (const auto& [written, advised] : std::map<std::string, std::string>{
           {"--gres=scratch:10G,gpu:a100", "--gres=scratch:10G,gpu:2g.10gb:1"},
           {"--gres=gpu:1", "--gres=gpu:2g.10gb:1"},
           {"-G a100:1", "--gpus=2g.10gb:1"},
           {"--gpus-per-node=a100:1", "--gpus-per-node=2g.10gb:1"},
           {"-n1 --gpus-per-task=a100:1", "--gpus-per-task=2g.10gb:1"},
           {"-n1 --tres-per-task=gres/gpu:a100=1", "--tres-per-task=gres/gpu:2g.10gb=1"}}) {
    EXPECT_THAT(flags(written), Contains(advised)) << written;
  }
}

TEST_F(GpuAdvice, TheTypeStaysUnlessASmallerOneIsKnownToServe) {
  const auto keeps = [&](const std::string& job, const Habit& habit, const std::string& why,
                         const std::function<void(Job&)>& change = {}, int count = 20) {
    name = job;
    record(habit, change, count);
    const json advice = advise(fmt::format("-c4 --gres=gpu:a100:{}", habit.gpus));
    EXPECT_EQ(advice["gpu"]["recommended_type"], "a100") << job;
    EXPECT_THAT(list(advice["evidence"]), Contains(HasSubstr(why))) << job;
    return advice["gpu"];
  };
  keeps("busy", {.busy = 0.95}, "would save too little");
  keeps("together", {.gpus = 2, .used = 2}, "GPU memory: 20 runs");
  keeps("new", {}, "too little evidence", {}, 2);
  keeps("blind", {}, "how much slower", [](Job& job) { job.usage.gpu_time.reset(); });
  EXPECT_LT(
      keeps("full", {.gigabytes = 39}, "peaked at 39G")["memory"]["request_risk"].get<double>(),
      0.02);
  EXPECT_EQ(keeps("grabs", {.gigabytes = 38}, "TF_FORCE_GPU_ALLOW_GROWTH=true",
                  [](Job& job) { job.usage.gpu_memory_grabbed = 1; })["memory"]["p50_bytes"],
            nullptr);
}

TEST_F(GpuAdvice, AccountingGetsAWiderMarginThanASeries) {
  record({.gigabytes = 7.2});
  EXPECT_THAT(flags("-c4 --gres=gpu:a100:1"), Contains("--gres=gpu:2g.10gb:1"));
  name = "sampled";
  record({.gigabytes = 7.2}, [](Job& job) {
    job.usage.peak_card_memory.reset();
    job.usage.gpus_used.reset();
  });
  EXPECT_THAT(flags("-c4 --gres=gpu:a100:1"), Contains("--gres=gpu:3g.20gb:1"));
}

TEST_F(GpuAdvice, RunningOutLeadsToALargerGpuAndItsQos) {
  qos = "gpu-small";
  record({.type = "2g.10gb", .gigabytes = 8});
  record(
      {.type = "2g.10gb", .gigabytes = 6},
      [](Job& job) {
        job.state = State::kFailed;
        job.failure_cause = "gpu_oom";
      },
      1);
  const json advice = advise("-c4 --mem=16G --gres=gpu:2g.10gb:1");
  EXPECT_THAT(list(advice["sbatch_flags"]),
              AllOf(Contains("--gres=gpu:a100:1"), Contains("--qos=gpu")));
  EXPECT_GE(advice["gpu"]["memory"]["request_risk"], 0.75);
  EXPECT_GE(advice["request_risk"], 0.75);
  EXPECT_LT(advice["risk"].get<double>(), 0.07);
  EXPECT_THAT(list(advice["warnings"]), Contains(HasSubstr("ran out of GPU memory with 10G")));
}

TEST_F(GpuAdvice, TheSiteSaysWhatAUserMayHaveAndHowLargeItIs) {
  record({.type = "big", .gigabytes = 12});
  const auto at = [&](const std::string& limits) {
    site = jobfit.write("site.toml", R"(version = 1
      gpu_memory = { big = "80G" }
      partition = [{ name = "gpu", nodes = [{ cpus = 64, memory = "500G", gpus = { big = 1, "2g.20gb" = 1, "3g.40gb" = 1 } }] }]
      [[qos]]
      name = "gpu"
      )" + limits);
    return advise("-c4 --mem=16G --gres=gpu:big:1")["gpu"];
  };
  EXPECT_EQ(at("")["recommended_type"], "2g.20gb");
  EXPECT_NEAR(at("")["memory"]["requested_bytes"], 0.91 * 80 * kGb, 1);
  EXPECT_EQ(at(R"(max_per_job = { "gres/gpu:2g.20gb" = 0 })")["recommended_type"], "3g.40gb");
  EXPECT_EQ(at(R"(max_time = "01:20:00")")["recommended_type"], "big");
  EXPECT_THAT(jobfit.output({"site", "--toml", "--site", site}),
              HasSubstr(R"(gpu_memory = { big = "80G" })"));
  EXPECT_EQ(jobfit.json({"site", "--site", site})["gpu_memory_bytes"]["big"], 80 * kGiB);
  site = jobfit.write("bad.toml", "version = 1\ngpu_memory = { big = 80 }");
  EXPECT_THAT(jobfit.run({"site", "--site", site}).err, HasSubstr("line 2: gpu_memory: big"));
}

TEST_F(GpuAdvice, IdleGpusGoAndLeaveTheirMemoryAndCpus) {
  record({.gpus = 4, .used = 2, .gigabytes = 25, .busy = 0.9, .cpus = 8, .busy_cpus = 7});
  const std::string request = "--gres=gpu:a100:4 --cpus-per-gpu=2 --mem-per-gpu=4G";
  const json advice = advise(request);
  EXPECT_THAT(list(advice["sbatch_flags"]),
              AllOf(Contains("--gres=gpu:a100:2"), Contains("--cpus-per-gpu=4"),
                    Contains(ContainsRegex("--mem-per-gpu=(4[2-9]..M|5G)"))));
  EXPECT_THAT(list(advice["apply_flags"]), Contains(ContainsRegex("--mem-per-gpu=2...M")));

  const json ranks = advise("-N1 -n4 --gpus-per-task=a100:1");
  EXPECT_EQ(ranks["gpu"]["recommended"], 4);
  EXPECT_THAT(list(ranks["warnings"]), Contains(HasSubstr("more than 2 GPUs")));

  site = "";
  EXPECT_THAT(flags(request), Contains("--gres=gpu:a100:2"));
  EXPECT_NEAR(advise(request)["gpu"]["utilisation"]["p50"], 0.9, 0.05);
  record({.gpus = 4, .used = 4, .gigabytes = 25}, {}, 1);
  EXPECT_EQ(advise(request)["gpu"]["recommended"], 4);
}

TEST_F(GpuAdvice, AGpuThatNeverWorkedIsNamedAndUnknownIsNotIdle) {
  record({.used = 0, .gigabytes = 0});
  EXPECT_THAT(list(advise("-G 1")["warnings"]), Contains(HasSubstr("used a GPU at all")));
  name = "unmeasured";
  record({.used = 0, .gigabytes = 0}, [](Job& job) { job.usage.gpus_used.reset(); });
  const json advice = advise("-G 1");
  EXPECT_THAT(list(advice["warnings"]), Each(Not(HasSubstr("GPU"))));
  EXPECT_EQ(advice["gpu"]["utilisation"]["p50"], nullptr);
}

TEST_F(GpuAdvice, CpusFollowWhatTheGpuNeeds) {
  record({.busy = 0.3, .busy_cpus = 3.9});
  const json starved = advise("-c4 --mem-per-cpu=4G --gres=gpu:a100:1");
  EXPECT_THAT(list(starved["sbatch_flags"]), Contains("--cpus-per-task=8"));
  EXPECT_EQ(starved["gpu"]["recommended_type"], "a100");
  EXPECT_EQ(starved["apply"]["cpus"]["recommended"], 4);
  name = "capped";
  record({.busy = 0.3, .cpus = 16, .busy_cpus = 15.8});
  EXPECT_THAT(flags("-c16 --gres=gpu:a100:1"), Contains("--cpus-per-task=24"));
  name = "idle";
  record({.busy = 0.95, .cpus = 12, .busy_cpus = 1.6});
  EXPECT_THAT(flags("--gres=gpu:a100:1"),
              AllOf(Contains("--cpus-per-task=3"), Contains(StartsWith("--mem="))));
}

TEST_F(GpuAdvice, WriteChangesGpusUnlessTheCommandsCountOnThem) {
  record({.gpus = 4, .used = 1});
  const auto written = [&](const std::string& commands) {
    jobfit.write("job.sh",
                 "#!/bin/bash\n#SBATCH -t 600 -c4 --gres gpu:a100:4 # cards\n" + commands + "\n");
    jobfit.output(command("--write job.sh"));
    return jobfit.read("job.sh");
  };
  EXPECT_THAT(written("torchrun --nproc_per_node=$SLURM_GPUS_ON_NODE t.py"),
              HasSubstr("--gres gpu:2g.10gb:1 # cards"));
  EXPECT_THAT(written("torchrun --nproc_per_node=4 t.py"), HasSubstr("--gres gpu:a100:4 # cards"));
  EXPECT_THAT(written("srun --gres=gpu:a100:1 ./t"), HasSubstr("--gres gpu:a100:4 # cards"));
  for (const char* line : {"srun -G4 ./t", "./t --device cuda:3", "./t --trainer.devices=4"}) {
    EXPECT_THAT(written(line), HasSubstr("--gres gpu:a100:4 # cards")) << line;
  }
}

TEST_F(GpuAdvice, AJobThatNamesItsNodesKeepsItsType) {
  record({});
  for (const std::string place : {"-w g01", "--reservation=course"}) {
    EXPECT_EQ(advise("-c4 --gres=gpu:a100:1 " + place)["gpu"]["recommended_type"], "a100");
  }
  EXPECT_THAT(jobfit.output(command("-t 600 --gres=gpu:1 --wrap true")),
              ContainsRegex("GPUs +1 +- "));
}

TEST_F(GpuAdvice, TheScriptsFrameworkExplainsAPeakFromAccounting) {
  record({.gigabytes = 37.8}, [](Job& job) { job.usage.peak_card_memory.reset(); });
  jobfit.write("t.py", "import tensorflow as tf\n");
  jobfit.write("job.sh", "#!/bin/bash\npython3 t.py\n");
  const json gpu = jobfit.json(command("-t 600 -c4 --gres=gpu:3g.20gb:1 job.sh"))["gpu"];
  EXPECT_EQ(gpu["memory"]["p50_bytes"], nullptr);
  EXPECT_EQ(gpu["recommended_type"], "3g.20gb");
}

TEST_F(GpuAdvice, IdleCpusGoWithIdleGpusAndTheReportPricesThem) {
  record({.gpus = 4, .gigabytes = 25, .busy = 0.9, .cpus = 48, .busy_cpus = 2},
         [](Job& job) { job.usage.peak_cpu_percent.reset(); });
  EXPECT_THAT(flags("--gres=gpu:a100:4 --mem=32G"), Contains("--cpus-per-task=12"));
  EXPECT_GT(jobfit.json({"report", "--site", site})["top"][0]["saving"], 55);
}

TEST_F(GpuAdvice, ALargerBatchIsSeenBeforeItRuns) {
  jobfit.write("t.py",
               "import argparse\nimport torch\np = argparse.ArgumentParser()\n"
               "p.add_argument('--batch-size', type=int)\np.parse_args()\n");
  const auto with = [&](int batch) {
    jobfit.write("job.sh", fmt::format("#!/bin/bash\npython3 t.py --batch-size {}\n", batch));
    return jobfit.json(command("-t 600 -c4 --gres=gpu:2g.10gb:1 job.sh"));
  };
  for (const int batch : {8, 16, 32, 64}) {
    const std::string traits = with(batch)["traits"];
    record(
        {.type = "2g.10gb", .gigabytes = 1 + batch / 10.0, .busy = 0.8},
        [&](Job& job) { job.request.traits = traits; }, 3);
  }
  EXPECT_EQ(with(32)["gpu"]["recommended_type"], "2g.10gb");
  const json doubled = with(128)["gpu"];
  EXPECT_EQ(doubled["memory"]["method"], "program");
  EXPECT_NEAR(doubled["memory"]["p50_bytes"], 13.8 * kGb, 2 * kGb);
  EXPECT_GT(doubled["memory"]["recommended_bytes"], 13.8 * kGb);
}

TEST_F(GpuAdvice, TheStatedRiskHoldsAndAModelLearnsGpus) {
  // Advice follows a history that is ahead of the clock at once, so no run ages from day to day.
  constexpr double kAhead = 500'000;
  std::mt19937 random(11);
  const auto roll = [&] { return (static_cast<double>(random()) + 0.5) / 0x1p32; };
  std::vector<Job> jobs;
  for (int i = 0; i < 1500; ++i) {
    const auto kind = static_cast<int>(random() % 8);
    // Log-logistic: its tail is long enough that a margin alone does not cover it.
    const double scatter = std::pow(1 / roll() - 1, 0.12);
    jobs.push_back(run_with({.gigabytes = (2 + kind) * scatter, .busy = 0.1 * (kind + roll())},
                            kAhead + i / 2.0, std::string("job-") + static_cast<char>('a' + kind)));
  }
  import(jobs);
  const json scored = jobfit.json({"backtest", "--risk", "0.05"})["gpu_memory"];
  EXPECT_EQ(scored["jobfit"]["jobs"], 1350);
  EXPECT_THAT(scored["jobfit"]["kill_rate"].get<double>(),
              AllOf(testing::Gt(0.01), testing::Le(0.05)));
  EXPECT_NEAR(scored["interval_coverage"], 0.9, 0.05);
  EXPECT_LT(scored["jobfit"]["waste_byte_s"].get<double>(),
            scored["request"]["waste_byte_s"].get<double>() / 3);

  EXPECT_EQ(jobfit.json({"train"})["outcome"], "accepted");
  // A model of so few jobs is noisy for any one of them, and its risk holds on average.
  double risk = 0;
  double error = 0;
  for (int kind = 0; kind < 8; ++kind) {
    name = std::string("job-") + static_cast<char>('a' + kind);
    const json gpu = advise("-c4 --mem=16G --gres=gpu:a100:1")["gpu"];
    EXPECT_EQ(gpu["memory"]["method"], "model");
    EXPECT_EQ(gpu["utilisation"]["method"], "model");
    EXPECT_NEAR(gpu["utilisation"]["p50"], 0.1 * (kind + 0.5), 0.06);
    const double median = (2 + kind) * kGb;
    error += std::abs(gpu["memory"]["p50_bytes"].get<double>() / median - 1) / 8;
    risk += 1 / (1 + std::pow(gpu["memory"]["safe_bytes"].get<double>() / median, 1 / 0.12)) / 8;
  }
  EXPECT_LT(error, 0.15);
  EXPECT_LT(risk, 0.03);
}

}  // namespace
}  // namespace jobfit
