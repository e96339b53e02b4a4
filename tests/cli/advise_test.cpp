// advise and backtest on small histories, through the real program.
#include "support/expect.h"
#include "support/program.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;

constexpr double kGb = kGiB;

/// Runs of ann's job `fold`. Memory is in GB over all nodes, and time in minutes.
struct Runs {
  int count = 40;
  std::string state = "COMPLETED";
  int cpus = 4;
  int nodes = 1;
  double memory = 32;
  int limit = 600;
  double peak = 4;
  int minutes = 60;
  double busy_cpus = 3.8;
};

/// The value of a flag that the advice gives, or nothing.
std::string flag(const json& advice, const std::string& name) {
  for (const std::string given : advice["sbatch_flags"]) {
    if (given.starts_with(name + "=")) {
      return given.substr(name.size() + 1);
    }
  }
  return "";
}

double size_flag(const json& advice, const std::string& name) {
  return amount(must(parse_memory_option(flag(advice, name))));
}

class Advise : public testing::Test, public Program {
 protected:
  /// One run a day, after those added before.
  void add(const Runs& runs) {
    std::string csv =
        "id,user,name,submit,start,end,state,cpus,nodes,gpus,mem_request_bytes,time_limit_s,"
        "mem_peak_bytes,cpu_time_s,mem_source\n";
    for (int run = 0; run < runs.count; ++run) {
      const int start = 1700000000 + 86400 * ++last_id_;
      csv += fmt::format(
          "{0},ann,fold,{1},{1},{2},{3},{4},{5},0,{6:.0f},{7},{8:.0f},{9:.0f},accounting\n",
          last_id_, start, start + 60 * runs.minutes, runs.state, runs.cpus, runs.nodes,
          runs.memory * kGb, 60 * runs.limit, runs.peak * kGb, runs.busy_cpus * 60 * runs.minutes);
    }
    import(csv);
  }

  void write_script(std::string_view options) const {
    write("job.sh", fmt::format("#!/bin/sh\n#SBATCH -J fold -t 10:00:00 {}\n./fold\n", options));
  }

  [[nodiscard]] nlohmann::json advise(std::string_view options, Words words = {"job.sh"}) const {
    write_script(options);
    words.insert(words.begin(), {"advise", "--user", "ann"});
    return json(words);
  }

 private:
  int last_id_ = 0;
};

TEST_F(Advise, FitsASteadyJobAndStatesItsRisk) {
  add({});
  const auto advice = advise("-c 4 --mem=32G");
  const auto& memory = advice.at("memory");
  EXPECT_EQ(memory.at("requested_bytes"), 32 * kGb);
  EXPECT_THAT(memory.at("recommended_bytes").get<double>(), AllOf(Ge(4 * kGb), Le(6 * kGb)));
  EXPECT_NEAR(memory.at("p50_bytes"), 4 * kGb, 0.4 * kGb);
  EXPECT_EQ(memory.at("recommended_bytes"), size_flag(advice, "--mem"));
  const auto& time = advice.at("time");
  EXPECT_EQ(time.at("requested_s"), 36000);
  EXPECT_THAT(time.at("recommended_s").get<double>(), AllOf(Ge(3600), Le(5400)));
  EXPECT_NEAR(time.at("p50_s"), 3600, 360);
  EXPECT_EQ(time.at("recommended_s"), must(parse_time_option(flag(advice, "--time")))->count());
  for (const auto& resource : {memory, time}) {
    EXPECT_THAT(resource.at("risk").get<double>(), AllOf(testing::Gt(0), Le(0.05)));
    EXPECT_LT(resource.at("request_risk").get<double>(), resource.at("risk").get<double>());
  }
  EXPECT_EQ(advice.at("cpus").at("requested"), 4);
  EXPECT_EQ(advice.at("cpus").at("recommended"), 4);
  EXPECT_THAT(advice.at("evidence").dump(), HasSubstr("40 runs of 'fold'"));
  EXPECT_EQ(advice.at("warnings").dump(), "[]");
  EXPECT_THAT(output({"advise", "--user", "ann", "job.sh"}),
              HasSubstr("Submit with: --mem=" + flag(advice, "--mem")));
}

TEST_F(Advise, ALowerRiskAsksForMore) {
  add({});
  EXPECT_GT(advise("-c 4 --mem=32G", {"--risk", "0.001", "job.sh"})["memory"]["recommended_bytes"],
            advise("-c 4 --mem=32G", {"--risk", "10%", "job.sh"})["memory"]["recommended_bytes"]);
}

TEST_F(Advise, TooLittleEvidenceKeepsTheRequest) {
  add({.count = 2});
  const auto advice = advise("-c 4 --mem=32G");
  EXPECT_EQ(advice["sbatch_flags"].dump(), "[]");
  EXPECT_EQ(advice["memory"]["recommended_bytes"], 32 * kGb);
  EXPECT_EQ(advice["time"]["recommended_s"], 36000);
  EXPECT_EQ(advice["memory"]["risk"], nullptr);
  EXPECT_THAT(advice["evidence"].dump(), HasSubstr("too little evidence"));
}

TEST_F(Advise, AnotherUsersRunsAreNoEvidence) {
  add({});
  const auto advice = advise("-c 4 --mem=32G", {"--user", "bob", "job.sh"});
  EXPECT_EQ(advice["sbatch_flags"].dump(), "[]");
  EXPECT_THAT(advice["warnings"].dump(), HasSubstr("no finished job of 'bob'"));
}

TEST_F(Advise, OptionsBeforeTheScriptAreSbatchsAndThoseAfterAreItsOwn) {
  environment["SBATCH_TIMELIMIT"] = "90";
  const auto advice = advise("-c 4 --mem=32G", {"-c", "8", "--risk", "0.1", "--mem=1G", "job.sh",
                                                "--mem=2G", "--risk=0.3"});
  EXPECT_EQ(advice["cpus"]["requested"], 8);
  EXPECT_EQ(advice["memory"]["requested_bytes"], kGb);
  EXPECT_EQ(advice["time"]["requested_s"], 5400);
  EXPECT_EQ(advice["target_risk"], 0.1);
  EXPECT_EQ(json({"advise", "--mem=3G", "--wrap", "true"})["memory"]["requested_bytes"], 3 * kGb);
  EXPECT_EQ(json({"advise"}, read("job.sh"))["memory"]["requested_bytes"], 32 * kGb);
  EXPECT_EQ(run({"advise", "--no-such-option", "job.sh"}).code, 2);
  EXPECT_THAT(run({"advise", "job.sh", "--server="}).err, HasSubstr("--server comes after"));
}

TEST_F(Advise, MemoryPerCpuKeepsItsForm) {
  add({});
  const auto advice = advise("-c 4 --mem-per-cpu=8G");
  EXPECT_EQ(advice["memory"]["requested_bytes"], 32 * kGb);
  EXPECT_EQ(advice["memory"]["recommended_bytes"], 4 * size_flag(advice, "--mem-per-cpu"));
  EXPECT_THAT(size_flag(advice, "--mem-per-cpu"), AllOf(Ge(kGb), Le(1.5 * kGb)));
  EXPECT_EQ(flag(advice, "--mem"), "");
}

TEST_F(Advise, MemoryOnSeveralNodesIsAskedForEachNode) {
  add({.nodes = 2});
  const auto advice = advise("-N 2 -n 4 --mem=16G");
  EXPECT_EQ(advice["memory"]["requested_bytes"], 32 * kGb);
  EXPECT_EQ(advice["memory"]["recommended_bytes"], 2 * size_flag(advice, "--mem"));
  EXPECT_THAT(size_flag(advice, "--mem"), AllOf(Ge(2 * kGb), Le(4 * kGb)));
}

TEST_F(Advise, ASerialProgramGetsOneCpuAndAllTheMemoryItNeeds) {
  add({.peak = 20, .busy_cpus = 0.99});
  const auto advice = advise("-c 4 --mem-per-cpu=8G");
  EXPECT_EQ(advice["cpus"]["recommended"], 1);
  EXPECT_EQ(flag(advice, "--cpus-per-task"), "1");
  EXPECT_GE(size_flag(advice, "--mem-per-cpu"), 20 * kGb);
  EXPECT_EQ(advice["memory"]["recommended_bytes"], size_flag(advice, "--mem-per-cpu"));
  EXPECT_GT(advice["time"]["recommended_s"], 3600);
}

TEST_F(Advise, AMeanOfEightOfTwentyCpusIsNoReasonToCut) {
  add({.cpus = 20, .minutes = 180, .busy_cpus = 8});
  const auto advice = advise("-c 20 --mem=32G");
  EXPECT_EQ(advice["cpus"]["recommended"], 20);
  EXPECT_EQ(flag(advice, "--cpus-per-task"), "");
}

TEST_F(Advise, ALimitFilledByCacheIsNotRaised) {
  add({.count = 5, .memory = 8, .peak = 8});
  EXPECT_EQ(advise("-c 4 --mem=8G")["memory"]["recommended_bytes"], 8 * kGb);
}

TEST_F(Advise, AKillIsALowerBoundWhateverPeakWasSeen) {
  add({.count = 1, .state = "OUT_OF_MEMORY", .memory = 8, .peak = 1});
  const auto advice = advise("-c 4 --mem=8G");
  EXPECT_GT(size_flag(advice, "--mem"), 8 * kGb);
  EXPECT_GT(advice["memory"]["request_risk"], 0.25);
}

TEST_F(Advise, ATimeoutRaisesTheLimit) {
  add({.count = 1, .state = "TIMEOUT", .minutes = 600});
  EXPECT_GT(advise("-c 4 --mem=32G")["time"]["recommended_s"], 36000);
}

TEST_F(Advise, TheReportGivesTheSameFlagsAndWhatTheySave) {
  add({});
  const auto advice = advise("-c 4 --mem=32G");
  const auto fix = json({"report", "--memory-price", "1"})["top"][0];
  EXPECT_EQ(fix["sbatch_flags"], advice["sbatch_flags"]);
  EXPECT_NEAR(fix["saving"], 40 * (32 - size_flag(advice, "--mem") / kGb), 1e-3);
}

TEST_F(Advise, BacktestScoresTheRequestsAndKnowsNoLaterJob) {
  add({});
  const auto memory = json({"backtest", "--advice", "before.csv"})["memory"];
  const double jobs = memory["jobfit"]["jobs"];
  EXPECT_GT(jobs, 30);
  EXPECT_EQ(memory["jobfit"]["kills"], 0);
  EXPECT_EQ(memory["request"]["waste_byte_s"], jobs * 28 * kGb * 3600);
  EXPECT_LT(memory["jobfit"]["waste_byte_s"].get<double>(), jobs * 3 * kGb * 3600);

  add({.count = 5, .peak = 30});
  EXPECT_GE(json({"backtest", "--advice", "after.csv"})["memory"]["jobfit"]["kills"], 1);
  EXPECT_THAT(read("before.csv"), HasSubstr("\n40,"));
  EXPECT_THAT(read("after.csv"),
              AllOf(testing::StartsWith(read("before.csv")), HasSubstr("\n45,")));
}

TEST_F(Advise, BacktestOfAFileLeavesTheStoreAlone) {
  add({});
  const Program other;
  EXPECT_EQ(other.json({"backtest", "-"}, output({"export"})), json({"backtest"}));
  EXPECT_EQ(other.json({"jobs"})["total"], 0);
}

}  // namespace
}  // namespace jobfit
