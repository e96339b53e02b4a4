#include <filesystem>

#include "base/text.h"
#include "support/expect.h"
#include "support/program.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kJobsHeader =
    "id,user,name,cluster,submit,start,end,state,cpus,mem_request_bytes,time_limit_s,"
    "mem_peak_bytes\n";

class Emit : public testing::Test {
 public:
  /// A trace of ten-minute tasks that asked for 4 CPUs, 32 GB and 8 hours.
  std::string trace(std::string_view process, std::initializer_list<int> gigabytes,
                    int percent = 390) {
    std::string text =
        "hash\tprocess\tstatus\tcpus\tmemory\ttime\tsubmit\tduration\trealtime\t%cpu\tpeak_rss\n";
    for (const int peak : gigabytes) {
      ++tasks_;
      text += fmt::format("00/{:06x}\t{}\tCOMPLETED\t4\t32 GB\t8h\t{}000\t11m\t10m\t{}%\t{} GB\n",
                          tasks_, process, 1772359200 + tasks_, percent, peak);
    }
    return text;
  }

  void benchmarks(const std::string& rule) const {
    jobfit.output({"import", "--rule", rule, "-"},
                  fmt::format("s\th:m:s\tmax_rss\n{0}\t0:10:00\t1000\n{0}\t0:10:00\t1100\n"
                              "{0}\t0:10:00\t1200\n",
                              600 + rule.size()));
  }

  /// By name.
  [[nodiscard]] json plans(Words words) const {
    words.insert(words.begin(), "emit");
    json plans;
    const json document = jobfit.json(words);
    for (const json& plan : document["processes"]) {
      plans[plan["name"].get<std::string>()] = plan;
    }
    return plans;
  }

  Program jobfit;

 private:
  int tasks_ = 0;
};

TEST_F(Emit, ATaskIsImportedOnce) {
  const auto added = [&](const std::string& path) {
    return jobfit.json({"import", path})["files"][0]["added"];
  };
  std::string text = trace("A", {2});
  EXPECT_EQ(added(jobfit.write("trace.txt", text)), 1);
  text.replace(text.find("COMPLETED"), 9, "CACHED");
  EXPECT_EQ(added(jobfit.write("trace.txt", text + trace("A", {2}))), 1);

  std::filesystem::create_directories(jobfit.path("benchmarks/sort"));
  const std::string path = jobfit.write("benchmarks/sort/A.tsv", "s\th:m:s\n3.1415\t0:00:03\n");
  EXPECT_EQ(added(path), 1);
  std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - Seconds(999));
  EXPECT_EQ(added(path), 0);
  EXPECT_EQ(added(jobfit.write("benchmarks/sort/A.tsv", "s\th:m:s\n3.2718\t0:00:03\n")), 1);
  EXPECT_EQ(jobfit.json({"jobs", "--name", "sort"})["total"], 2);
}

TEST_F(Emit, TasksStayOutOfTheSchedulersTotalsAndAdvice) {
  jobfit.output({"import", "--user", "alice", "-"}, trace("align", {2, 2, 2, 2}));
  EXPECT_EQ(jobfit.json({"report"})["total"]["jobs"], 4);
  EXPECT_THAT(jobfit.output({"report"}), HasSubstr("jobfit emit nextflow"));
  jobfit.import(fmt::format("{}7,alice,align,lab,100,100,700,COMPLETED,4,{},28800,{}\n",
                            kJobsHeader, 32 * kGiB, 2 * kGiB));
  EXPECT_EQ(jobfit.json({"report"})["total"]["jobs"], 1);
  EXPECT_EQ(jobfit.json({"report", "--cluster", "nextflow"})["total"]["jobs"], 4);
  EXPECT_EQ(jobfit.json({"jobs"})["total"], 5);
  const json advice =
      jobfit.json({"advise", "--user", "alice", "-J", "align", "--mem=32G", "--wrap", "true"});
  EXPECT_EQ(advice["memory"]["recommended_bytes"], 32 * kGiB);
  EXPECT_EQ(plans({"nextflow", "--user", "alice"})["align"]["tasks"], 4);
  EXPECT_THAT(jobfit.run({"emit", "nextflow", "--user", "bob"}).err, HasSubstr("jobfit import"));
}

TEST_F(Emit, MarginsFollowHowFewAndHowVariedTheTasksAre) {
  jobfit.import(trace("STEP1", {4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4}) + trace("STEP2", {4, 4, 4}) +
                trace("STEP3", {2, 3, 4}) + trace("STEP4", {4, 4}) +
                trace("SERIAL", {1, 1, 1}, 99));
  const json all = plans({"nextflow"});
  const auto first = [&](const char* name) { return all[name]["memory"]["attempts_bytes"][0]; };
  EXPECT_GT(first("STEP1"), 4 * kGiB);
  EXPECT_LT(first("STEP1"), first("STEP2"));
  EXPECT_LT(first("STEP2"), first("STEP3"));
  EXPECT_LT(
      plans({"nextflow", "--risk", "0.2"})["STEP3"]["memory"]["attempts_bytes"][0].get<int64_t>(),
      first("STEP3"));
  EXPECT_EQ(all["STEP4"]["sized"], false);
  EXPECT_EQ(all["STEP1"]["cpus"]["attempts"], json::array());
  EXPECT_EQ(all["SERIAL"]["cpus"]["attempts"], json({1, 4, 4, 4}));
  const int64_t least = first("SERIAL");
  EXPECT_EQ(all["SERIAL"]["memory"]["attempts_bytes"],
            json({least, 2 * least, 4 * least, 32 * kGiB}));

  const std::string text = jobfit.output({"emit", "nextflow"});
  EXPECT_THAT(text, HasSubstr(fmt::format(
                        "withName: '^SERIAL$' {{\n"
                        "        cpus = {{ [1, 4, 4, 4][Math.min(task.attempt, 4) - 1] }}\n"
                        "        memory = {{ [{}.MB, ",
                        least / kMiB)));
  EXPECT_THAT(text, HasSubstr("// STEP4: 2 tasks, left alone"));
  EXPECT_THAT(text, Not(HasSubstr("^STEP4")));
}

TEST_F(Emit, RetriesStayWithinTheLimitsAndANeedBeyondThemIsLeftAlone) {
  jobfit.import(trace("WIDE", {100, 100, 100}) + trace("HUGE", {600, 600, 600}));
  const json all = plans({"nextflow", "--site", kExampleSite});
  EXPECT_EQ(all["WIDE"]["memory"]["attempts_bytes"][3], 512 * kGiB);
  EXPECT_EQ(all["WIDE"]["time"]["attempts_s"][3], 1800);
  EXPECT_EQ(all["HUGE"]["memory"]["attempts_bytes"], json::array());
  EXPECT_THAT(all["HUGE"]["warnings"].dump(), HasSubstr("partition cpu allows at most 512G"));
  EXPECT_EQ(plans({"nextflow", "--site", kExampleSite, "--qos",
                   "cpu-long"})["WIDE"]["time"]["attempts_s"][3],
            8 * 3600);
  EXPECT_THAT(jobfit.run({"emit", "nextflow", "--site", kExampleSite, "--queue", "big"}).err,
              HasSubstr("no partition 'big'"));
}

TEST_F(Emit, NamesStayText) {
  jobfit.import(trace(R"(!.*|it's${x}\u000a)", {1, 1, 1}) + trace("QC", {1, 1, 1}) +
                trace("SUB:QC", {9}));
  const std::string config = jobfit.output({"emit", "nextflow"});
  EXPECT_THAT(config,
              HasSubstr(R"(withName: '^\\x21\\x2e\\x2a\\x7cit\\x27s\\x24\\x7bx\\x7d\\x5cu000a$')"));
  EXPECT_THAT(config, Not(HasSubstr("\\u")));
  EXPECT_THAT(config, HasSubstr("would also reach SUB:QC"));
  EXPECT_THAT(config, Not(HasSubstr("^QC$")));

  benchmarks("a\"\n- b\xe2\x80\xa8jobs: 9");
  const std::string profile = jobfit.output({"emit", "snakemake"});
  EXPECT_THAT(profile, HasSubstr("# a\"?- b???jobs: 9: 3 tasks, left alone"));
  for (const std::string_view line : split(profile, '\n')) {
    EXPECT_TRUE(line.empty() || line.starts_with('#') || line == "{}") << line;
  }
  EXPECT_THAT(jobfit.run({"emit", "dask", "--memory", "1G", "--queue", "a\nrm x"}).err,
              HasSubstr("not safe"));
}

TEST_F(Emit, WritesAProfileAndSparesAnothersFile) {
  benchmarks("sort");
  EXPECT_EQ(jobfit.output({"emit", "snakemake", "-o", "sized"}),
            "sized/config.yaml: 1 sized, 0 left alone\n");
  EXPECT_THAT(jobfit.read("sized/config.yaml"),
              ContainsRegex("  - \"sort:mem_mb=[0-9]+\"\n  - \"sort:runtime=[0-9]+\"\n"));
  jobfit.output({"emit", "snakemake", "-o", "sized", "--grow"});
  EXPECT_THAT(jobfit.read("sized/config.yaml"),
              ContainsRegex(R"(retries: 3.*sort:mem_mb=\[[0-9,]+\]\[min\(attempt,4\)-1\])"));
  jobfit.write("sized/config.yaml", "jobs: 5\n");
  EXPECT_THAT(jobfit.run({"emit", "snakemake", "-o", "sized"}).err, HasSubstr("--force"));
  EXPECT_EQ(jobfit.read("sized/config.yaml"), "jobs: 5\n");
  EXPECT_EQ(jobfit.run({"emit", "snakemake", "--cores", "2"}).code, 2);
  EXPECT_EQ(jobfit.run({"emit", "cromwell"}).code, 2);
  EXPECT_EQ(jobfit.output({"emit", "Snakemake"}), jobfit.output({"emit", "snakemake"}));
}

TEST_F(Emit, DaskGoesWhereItsGpusAreAllowed) {
  const json dask = jobfit.json({"emit", "dask", "--site", kExampleSite, "--cores", "12", "--gpus",
                                 "a100:1", "--qos", "gpu", "--walltime", "2-0"});
  EXPECT_EQ(dask["settings"], json::parse(R"({"cores": 12, "processes": 1, "memory": "98304MiB",
    "job_mem": "96G", "walltime": "1-00:00:00", "queue": "gpu",
    "job_extra_directives": ["--qos=gpu", "--gres=gpu:a100:1"],
    "worker_extra_args": ["--resources", "GPU=1", "--lifetime", "85860s",
                          "--lifetime-stagger", "240s"]})"));
  EXPECT_EQ(dask["adapt"]["maximum_jobs"], 4);
  EXPECT_THAT(jobfit.run({"emit", "dask", "--site", kExampleSite, "--cores", "200"}).err,
              HasSubstr("cannot give 200 CPUs"));
  EXPECT_THAT(jobfit.run({"emit", "dask"}).err, HasSubstr("--memory"));
  EXPECT_THAT(
      jobfit.run({"emit", "dask", "--cores", "4", "--processes", "3", "--memory", "8G"}).err,
      HasSubstr("evenly"));
}

TEST_F(Emit, DaskLearnsFromCancelledWorkersAndLeavesThemRoomBelowSpilling) {
  std::string history(kJobsHeader);
  for (int job = 0; job < 6; ++job) {
    const int start = 1000 + 5000 * (job / 3);
    history += fmt::format("{},,dask-worker,lab,{},{},{},CANCELLED,8,{},7200,{}\n", job + 1, start,
                           start, start + 3000, 64 * kGiB, 6 * kGiB);
  }
  jobfit.import(history);
  const json dask = jobfit.json({"emit", "dask"});
  EXPECT_GE(dask["memory_bytes"], 10 * kGiB);
  EXPECT_LE(dask["memory_bytes"].get<double>(), 16 * kGiB);
  EXPECT_EQ(dask["settings"]["cores"], 8);
  EXPECT_EQ(dask["walltime_s"], 7200);
  EXPECT_EQ(dask["adapt"]["maximum_jobs"], 3);
}

}  // namespace
}  // namespace jobfit
