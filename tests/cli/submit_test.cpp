// Advice under the example site's limits, and `jobfit sbatch` around a stand-in that records how it
// was called. tests/slurm/ has the real sbatch.
#include <sys/stat.h>

#include <csignal>

#include "base/calendar.h"
#include "base/text.h"
#include "store/store.h"
#include "store/texts.h"
#include "support/expect.h"
#include "support/jobs.h"
#include "support/program.h"
#include "support/workload.h"

namespace jobfit {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view kScript =
    "#!/bin/sh\n#SBATCH -J fold -c 4 --mem=16G -t 10:00:00\n./fold\n";

class Submit : public testing::Test, public Program {
 protected:
  Submit() {
    environment["PATH"] = path("") + ":/usr/bin:/bin";
    environment["JOBFIT_DB"] = path("jobs.db");
    write("job.sh", kScript);
    stand_in("echo Submitted batch job 77");
  }

  void stand_in(std::string_view ending) const {
    write_program("sbatch",
                  fmt::format("#!/bin/sh\necho \"$@\" >>calls\ncat >input\n{}\n", ending));
  }
  void add(const Job& job) const { import(csv_of({&job, 1})); }
  void add_runs(double gigabytes, int64_t seconds, Seconds limit = Seconds(36000)) const {
    std::vector<Job> jobs;
    for (int run = 1; run <= 30; ++run) {
      Job job = completed_job(current_user(), "fold", 1000 * run, gigabytes, seconds);
      job.request.time_limit = limit;
      jobs.push_back(job);
    }
    import(csv_of(jobs));
  }
  /// Job 77 as accounting would have it.
  static Job submitted(const nlohmann::json& advice, State state) {
    Job job = completed_job(current_user(), "fold", 0, 1, 600);
    job.id = "77";
    job.state = state;
    job.submit = job.start = current_time();
    job.end = *job.start + *job.elapsed;
    job.request.memory = Bytes(advice["memory"]["recommended_bytes"].get<int64_t>());
    job.request.time_limit = Seconds(advice["time"]["recommended_s"].get<int64_t>());
    return job;
  }
  [[nodiscard]] nlohmann::json at_example(const std::string& options) const {
    Words words = {"advise", "--site", kExampleSite};
    for (const std::string_view word : split_words(options)) {
      words.emplace_back(word);
    }
    return json(words);
  }
  static Words list(const nlohmann::json& strings) { return strings; }
  void expect_goes_as_written(std::string_view reason) const {
    std::filesystem::remove(path("calls"));
    const Outcome outcome = run({"sbatch", "--apply", "-c", "4", "job.sh", "x"});
    EXPECT_EQ(outcome.code, 0);
    EXPECT_EQ(outcome.out, "Submitted batch job 77\n");
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("goes as written"), HasSubstr(reason)));
    EXPECT_EQ(read("calls"), "-c 4 job.sh x\n");
  }
};

TEST_F(Submit, TheExampleSiteGivesItsDefaults) {
  const auto advice = at_example("-p gpu --gres=gpu:a100:2 --wrap true");
  EXPECT_EQ(advice["cpus"]["requested"], 24);
  EXPECT_EQ(advice["memory"]["requested_bytes"], 192 * kGiB);
  EXPECT_EQ(advice["time"]["requested_s"], 1800);
  EXPECT_EQ(advice["site"]["qos"], "short");
  EXPECT_EQ(advice["site"]["requested_billing"], 24 + 24 + 96);
  EXPECT_THAT(list(advice["sbatch_flags"]), IsEmpty());
}

TEST_F(Submit, TheSignalComesAfterTheExpectedEnd) {
  add_runs(1, 600);
  const auto limit = [&](const std::string& signal) {
    return json({"advise", signal, "job.sh"})["apply"]["time"]["recommended_s"].get<int64_t>();
  };
  const int64_t plain = limit("--nice");
  EXPECT_GE(limit("--signal=B:USR1@3600"), plain + 3660);
  EXPECT_GE(limit("--signal=TERM"), plain + 120);
  EXPECT_EQ(limit("--signal=USR1@36000"), 36000);
}

TEST_F(Submit, MemoryThatAStepAsksForIsNotTakenAway) {
  add_runs(1, 600);
  write("job.sh", std::string(kScript) + "srun --mem=12G ./more\n");
  const auto advice = json({"advise", "job.sh"});
  EXPECT_THAT(list(advice["apply_flags"]), ElementsAre(StartsWith("--time=")));
  EXPECT_THAT(list(advice["warnings"]), Contains(HasSubstr("lower both together")));
  EXPECT_THAT(output({"advise", "--diff", "job.sh"}), ContainsRegex("\\+#SBATCH.*--mem=16G"));
  write("job.sh", std::string(kScript) + "srun --mem=$SLURM_MEM_PER_NODE ./more\n");
  EXPECT_THAT(list(json({"advise", "job.sh"})["apply_flags"]), Contains(StartsWith("--mem=")));
}

TEST_F(Submit, TimeIsNotRaisedPastADeadline) {
  add_runs(1, 35900);
  write("job.sh", "#!/bin/sh\n#SBATCH -J fold -c 4 --mem=16G -t 5:00:00\n");
  EXPECT_THAT(list(json({"advise", "job.sh"})["apply_flags"]), Contains(StartsWith("--time=")));
  EXPECT_THAT(list(json({"advise", "--deadline=now+11hours", "job.sh"})["apply_flags"]),
              ElementsAre(StartsWith("--mem=")));
}

TEST_F(Submit, ARaiseOfMemoryStaysWithinTheLimitsThatItCountsTowards) {
  add_runs(12, 600);
  write("job.sh", "#!/bin/sh\n#SBATCH -J fold -c 2 --mem=8G -t 10\n");
  const auto with = [&](std::string_view qos) {
    write("site.toml", fmt::format(R"(version = 1
      qos = [{{ name = "normal", {} }}]
      [[partition]]
      name = "p"
      default = true
      max_memory_per_cpu = "4G"
      nodes = [{{ count = 1, cpus = 64, memory = "256G" }}])",
                                   qos));
    return json({"advise", "--site", "site.toml", "job.sh"});
  };
  EXPECT_GT(with("priority = 1")["apply"]["memory"]["recommended_bytes"], 12 * kGiB);
  const auto capped = with("max_per_job = { cpu = 2 }");
  EXPECT_EQ(capped["apply"]["memory"]["recommended_bytes"], 8 * kGiB);
  EXPECT_EQ(capped["site"]["submittable"], true);
  EXPECT_EQ(capped["site"]["max_memory_bytes"], 8 * kGiB);
  EXPECT_THAT(list(with("max_minutes_per_job = { cpu = 20 }")["apply_flags"]), IsEmpty());
}

TEST_F(Submit, AnExclusiveJobHasMemoryForEveryCpuOfItsNode) {
  add_runs(1, 600);
  const Words job = {"-J", "fold", "--exclusive", "--mem-per-cpu=1G", "--wrap", "true"};
  const auto advise = [&](Words words) {
    words.insert(words.end(), job.begin(), job.end());
    return json(words);
  };
  EXPECT_THAT(list(advise({"advise"})["apply_flags"]), Not(Contains(StartsWith("--mem"))));
  write("site.toml", R"(version = 1
    partition = [{ name = "p", default = true, nodes = [{ count = 1, cpus = 4, memory = "9G" }] }])");
  const auto advice = advise({"advise", "--site", "site.toml"});
  EXPECT_EQ(advice["memory"]["requested_bytes"], 4 * kGiB);
  EXPECT_THAT(list(advice["apply_flags"]), Contains(ContainsRegex("--mem-per-cpu=[2-5]..M")));
  EXPECT_THAT(run({"sbatch", "--site", "site.toml", "-Jfold", "--exclusive", "--mem-per-cpu=1G",
                   "--wrap", "true"})
                  .err,
              HasSubstr("in place of 4G in all"));
}

TEST_F(Submit, TheReportKeepsTheScriptsFormOfMemoryAndTheCallForCheckpoints) {
  add_runs(1, 35000);
  {
    auto store = must(store::Store::open(path("jobs.db"), store::Store::IfAbsent::kCreate));
    for (int row = 1; row <= 30; ++row) {
      must(store::add_texts(store.database(), row, "sbatch --mem-per-cpu=4G job.sh", "/", false));
    }
  }
  environment["JOBFIT_SITE"] = write("site.toml", R"(version = 1
    partition = [{ name = "p", default = true, max_time = "6:00:00" }])");
  EXPECT_THAT(output({"report"}),
              AllOf(HasSubstr("--mem-per-cpu="), HasSubstr("2 successive jobs")));
}

TEST_F(Submit, EachJobOfTheExampleSiteFindsItsQos) {
  const std::pair<std::string, std::string> cases[] = {
      {"-t 20", "cpu short"},
      {"-t 3-0", "cpu cpu-long"},
      {"-t 20 --gres=gpu:1", "gpu short"},
      {"-t 10:00:00 -p gpu --gres=gpu:3g.20gb:1", "gpu gpu"},
      {"-t 10:00:00 -p gpu -q gpu-small --gres=gpu:2g.10gb:1", "gpu gpu-small"},
      {"-t 10:00:00 -p gpu -q gpu-small --gres=gpu:a100:1", "gpu gpu"},
      {"-t 10:00:00 -p gpu -q gpu-small --gres=gpu:2g.10gb:1 -a 1-8", "gpu gpu"},
      {"-t 10:00:00 -p nowhere", "cpu cpu-long"}};
  for (const auto& [options, placement] : cases) {
    const auto site = at_example(options + " --wrap true")["site"];
    EXPECT_EQ(site["partition"].get<std::string>() + " " + site["qos"].get<std::string>(),
              placement)
        << options;
    EXPECT_EQ(site["submittable"], true);
  }
  const auto hopeless = at_example("--gres=gpu:a100:9 -N 1 --wrap true");
  EXPECT_EQ(hopeless["site"]["submittable"], false);
  EXPECT_THAT(list(hopeless["warnings"]), Contains(HasSubstr("no partition or QoS")));
}

TEST_F(Submit, AJobTooLongForAnyLimitIsToldToCheckpoint) {
  add_runs(2, 60L * 3600, std::chrono::hours(70));
  const auto advice = at_example("-p gpu -q gpu --gres=gpu:a100:1 -t 70:00:00 job.sh");
  EXPECT_EQ(advice["site"]["successive_jobs"], 3);
  EXPECT_THAT(list(advice["sbatch_flags"]), Contains("--time=1-00:00:00"));
  EXPECT_GT(advice["time"]["risk"], 0.9);
  EXPECT_THAT(list(advice["warnings"]), Contains(HasSubstr("as 3 successive jobs of 1-00:00:00")));
  EXPECT_THAT(list(advice["apply_flags"]), ElementsAre(StartsWith("--mem=")));
}

TEST_F(Submit, ARaiseBeyondTheQosIsSuggestedWholeAndAppliedUpToTheLimit) {
  add_runs(2, 3000);
  const auto advice = at_example("-t 20 job.sh");
  EXPECT_GT(advice["time"]["recommended_s"], 3000);
  EXPECT_THAT(list(advice["sbatch_flags"]), Contains("--qos=cpu-long"));
  EXPECT_THAT(list(advice["apply_flags"]), ElementsAre(StartsWith("--mem="), "--time=00:30:00"));
  const double freed =
      (16.0 * kGiB - advice["memory"]["recommended_bytes"].get<double>()) / kGiB / 8;
  EXPECT_NEAR(advice["site"]["saved_billing_s"], freed * advice["time"]["p50_s"].get<double>(), 5);
}

TEST_F(Submit, WriteChangesTheScriptAsTheDiffSays) {
  add_runs(2, 3000);
  chmod(path("job.sh").c_str(), 0750);
  std::filesystem::create_symlink("job.sh", path("link.sh"));
  const std::string diff = output({"advise", "--diff", "job.sh"});
  EXPECT_EQ(read("job.sh"), kScript);
  write("copy.sh", kScript);
  output_of(run_command({"patch", path("copy.sh")}, diff));
  output({"advise", "--write", "link.sh"});
  EXPECT_THAT(read("job.sh"), AllOf(Not(kScript), read("copy.sh")));
  EXPECT_EQ(std::filesystem::status(path("job.sh")).permissions(), std::filesystem::perms(0750));
  EXPECT_EQ(run({"advise", "--write"}, kScript).code, 2);
}

TEST_F(Submit, AdvisesAndSubmitsAsWrittenUnlessAsked) {
  add_runs(2, 3000);
  const Outcome plain = run({"sbatch", "-J", "fold", "job.sh", "--apply", "a b"});
  EXPECT_EQ(plain.out, "Submitted batch job 77\n");
  EXPECT_THAT(plain.err, HasSubstr("in place of 16G and 10:00:00"));
  const std::string flags = join(list(json({"advise", "job.sh"})["apply_flags"]), " ");
  output({"sbatch", "--apply", "--mem=16G", "job.sh", "x"});
  output({"sbatch", "--apply"}, kScript);
  EXPECT_EQ(read("input"), kScript);
  output({"sbatch", "--no-submit", "job.sh"});
  EXPECT_EQ(read("calls"),
            fmt::format("-J fold job.sh --apply a b\n--mem=16G {0} job.sh x\n{0}\n", flags));
  EXPECT_EQ(read("job.sh"), kScript);
}

TEST_F(Submit, AFlagAfterTheScriptIsPointedOut) {
  const auto warned = HasSubstr("comes after the script");
  EXPECT_THAT(run({"sbatch", "job.sh", "--apply"}).err, warned);
  EXPECT_THAT(run({"advise", "job.sh", "--diff"}).err, warned);
  EXPECT_THAT(run({"sbatch", "--apply", "job.sh", "--apply"}).err, Not(warned));
  EXPECT_THAT(run({"sbatch", "job.sh", "--db", "nr"}).err, Not(warned));
}

TEST_F(Submit, NeverAppliesACutInCpus) {
  std::vector<Job> jobs;
  for (int run = 1; run <= 30; ++run) {
    Job job = completed_job(current_user(), "fold", 1000 * run, 2, 3000);
    job.usage.cpu_time = job.elapsed;
    jobs.push_back(job);
  }
  import(csv_of(jobs));
  EXPECT_THAT(run({"sbatch", "--apply", "job.sh"}).err, HasSubstr("--cpus-per-task=1"));
  EXPECT_THAT(read("calls"), AllOf(HasSubstr("--mem="), Not(HasSubstr("--cpus-per-task"))));
}

TEST_F(Submit, TheExitIsSbatchsOwn) {
  stand_in("echo no >&2; exit 42");
  const Outcome refused = run({"sbatch", "--no-such-option", "job.sh"});
  EXPECT_EQ(refused.code, 42);
  EXPECT_THAT(refused.err, testing::EndsWith("no\n"));
  stand_in("kill -TERM $PPID; exec sleep 60");
  EXPECT_EQ(run({"sbatch", "job.sh"}).code, 128 + SIGTERM);
}

TEST_F(Submit, FailsOpen) {
  add_runs(2, 3000);
  {
    store::Store store = must(store::Store::open(path("jobs.db"), store::Store::IfAbsent::kCreate));
    const auto lock = must(store.write_jobs());
    expect_goes_as_written("is locked");
  }
  environment["JOBFIT_RISK"] = "high";
  expect_goes_as_written("not a risk");
  environment.erase("JOBFIT_RISK");
  // Nothing ever writes to it, as with a home on a file server that has gone.
  std::filesystem::create_directories(path(".config/jobfit"));
  mkfifo(path(".config/jobfit/config.toml").c_str(), 0600);
  expect_goes_as_written("none came in time");
  std::filesystem::remove_all(path(".config"));
  write("jobs.db", read("jobs.db").substr(0, 20'000));
  expect_goes_as_written("damaged");
}

TEST_F(Submit, AScriptInAPipeIsLeftForSbatch) {
  mkfifo(path("pipe").c_str(), 0600);
  EXPECT_THAT(run({"sbatch", "pipe"}).err, HasSubstr("not a plain file"));
  EXPECT_EQ(read("calls"), "pipe\n");
}

TEST_F(Submit, RefusedAdviceGivesWayOnlyIfNothingWasSubmitted) {
  add_runs(2, 3000);
  const auto failing_with = [&](std::string_view reason) {
    stand_in(
        fmt::format("[ $# = 1 ] || {{ echo 'sbatch: error: Batch job submission failed: {}' >&2; "
                    "exit 1; }}",
                    reason));
    std::filesystem::remove(path("calls"));
    const int code = run({"sbatch", "--apply", "job.sh"}).code;
    return std::pair(code, split(trim(read("calls")), '\n').size());
  };
  EXPECT_EQ(failing_with("Requested time limit is invalid"), std::pair(0, size_t{2}));
  EXPECT_EQ(failing_with("Socket timed out on send/recv operation"), std::pair(1, size_t{1}));
}

TEST_F(Submit, TheReportShowsWhatTheAdviceSaved) {
  add_runs(2, 3000);
  const Job job = submitted(json({"advise", "job.sh"}), State::kCompleted);
  output({"sbatch", "--apply", "job.sh"});
  add(job);
  const auto shown = json({"show", "77"})["jobs"][0];
  EXPECT_EQ(shown["original_mem_bytes"], 16 * kGiB);
  EXPECT_EQ(shown["advised_mem_bytes"], shown["mem_request_bytes"]);
  const auto saved = json({"report"})["advice"];
  EXPECT_EQ(saved["applied_jobs"], 1);
  EXPECT_NEAR(saved["saved_memory_byte_s"], (16 * kGiB - amount(*job.request.memory)) * 600, 1e5);
  EXPECT_EQ(saved["saved_time_limit_s"], 36000 - job.request.time_limit->count());
  EXPECT_EQ(saved["memory_kills"], 0);
}

TEST_F(Submit, AKillByTheAdviceIsOwnedUpToAndRaisesTheNext) {
  add_runs(2, 3000);
  const Job job = submitted(json({"advise", "job.sh"}), State::kOutOfMemory);
  stand_in("");  // As with --quiet, there is no id to go by.
  output({"sbatch", "--apply", "job.sh"});
  add(job);
  const auto saved = json({"report"})["advice"];
  EXPECT_EQ(saved["memory_kills"], 1);
  EXPECT_EQ(saved["saved_memory_byte_s"], 0);
  // The kill was at the advice, so it says nothing against the 16G of the script.
  const int64_t next = json({"advise", "job.sh"})["memory"]["recommended_bytes"];
  EXPECT_GT(next, job.request.memory->count());
  EXPECT_LT(next, 16 * kGiB);
}

}  // namespace
}  // namespace jobfit
