// import, export, report, jobs and show, through the real program.
#include "cli/six_jobs.h"
#include "support/expect.h"
#include "support/program.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr double kHour = 3600;
constexpr double kGbHour = kHour * kGiB;

/// One key of each object, with spaces between.
std::string column(const json& objects, const char* key) {
  std::string text;
  for (const json& object : objects) {
    const json& value = object.at(key);
    text +=
        (text.empty() ? "" : " ") + (value.is_string() ? value.get<std::string>() : value.dump());
  }
  return text;
}

class History : public testing::Test, public Program {
 protected:
  History() {
    environment.insert(
        {{"JOBFIT_CPU_PRICE", "1"}, {"JOBFIT_MEMORY_PRICE", "0.5"}, {"JOBFIT_GPU_PRICE", "10"}});
    import(kSixJobs);
  }

  [[nodiscard]] std::string ids(Words flags) const {
    flags.insert(flags.begin(), {"jobs", "--no-fold"});
    return column(json(flags)["jobs"], "id");
  }

  void add_job_named(std::string_view name) const {
    import(
        fmt::format("id,user,name,submit,start,end,state,cpus,cpu_time_s\n"
                    "9,dee,\"{}\",1773500000,1773500000,1773503600,COMPLETED,64,1\n",
                    name));
  }
};

TEST_F(History, ImportingAgainChangesNothing) {
  write("sacct.txt", kSixJobs);
  EXPECT_EQ(output({"import", "sacct.txt"}),
            "sacct.txt: 6 jobs (sacct-text): 0 new, 0 updated, 6 unchanged\n");
}

TEST_F(History, ALaterStateReplacesAnEarlierOne) {
  const auto imported = json(
      {"import", "-"}, "JobID|State|Submit|Elapsed\n5|COMPLETED|2026-03-10T08:00:00|03:30:00\n");
  EXPECT_EQ(imported["files"][0]["updated"], 1);
  EXPECT_EQ(ids({"--state", "COMPLETED", "--user", "cy"}), "5");
}

TEST_F(History, ABadRowIsNamedAndStrictRefusesItsFile) {
  write("more.txt", "JobID|State|Elapsed\n7|COMPLETED|00:10:00\n8|COMPLETED|soon\n");
  const Outcome strict = run({"import", "--strict", "more.txt"});
  EXPECT_EQ(strict.code, 1);
  EXPECT_THAT(strict.err, HasSubstr("more.txt: line 3: Elapsed is 'soon'"));
  EXPECT_EQ(run({"show", "7"}).code, 1);

  const Outcome lenient = run({"import", "more.txt"});
  EXPECT_EQ(lenient.code, 0);
  EXPECT_THAT(lenient.err, HasSubstr("more.txt:3: Elapsed is 'soon'"));
  EXPECT_THAT(lenient.out, HasSubstr("1 new, 0 updated, 0 unchanged; 1 bad row left out"));
}

TEST_F(History, ARefusedFileDoesNotStopTheNext) {
  write("bare.txt", "JobID|User\n7|ann\n");
  write("rows.txt", "7;COMPLETED;00:10:00\n");
  const Outcome bare = run({"import", "bare.txt"});
  EXPECT_THAT(bare.err, AllOf(HasSubstr("lacks State"), HasSubstr("sacct --allusers")));

  const Outcome both = run({"import", "--json", "--columns", "JobID,State,Elapsed", "--user", "dee",
                            "absent", "rows.txt"});
  EXPECT_EQ(both.code, 1);
  EXPECT_EQ(column(json::parse(both.out)["files"], "error"),
            "cannot open absent: No such file or directory null");
  EXPECT_EQ(ids({"--user", "dee"}), "7");
}

TEST_F(History, AnExportImportsToTheSameJobs) {
  add_job_named("=1+1, \"\"twice\"\"\nover");
  EXPECT_EQ(output({"export", "-o", "jobs.csv"}), "jobs.csv: 7 jobs\n");
  const Program other;
  other.import(read("jobs.csv"));
  EXPECT_EQ(other.output({"export"}), read("jobs.csv"));
  EXPECT_EQ(other.json({"show", "9"})["jobs"][0]["name"], "=1+1, \"twice\"\nover");
  EXPECT_THAT(output({"import", "jobs.csv"}), HasSubstr("0 new, 0 updated, 7 unchanged"));
}

TEST_F(History, ExportSparesTheStoreAndWritesNoFalseGzip) {
  output({"import", "--db", "own.db", "-"}, output({"export"}));
  EXPECT_EQ(run({"export", "--db", "own.db", "-o", "own.db"}).code, 2);
  EXPECT_EQ(run({"export", "-o", "jobs.csv.gz"}).code, 2);
  EXPECT_EQ(json({"export", "-o", "ann.csv", "--user", "ann"})["jobs"], 2);
}

TEST_F(History, NoCsvHoldsAFormula) {
  add_job_named("=cmd()");
  for (const Words& words : std::vector<Words>{{"export"},
                                               {"jobs", "--csv"},
                                               {"show", "9", "--csv"},
                                               {"report", "--by", "name", "--csv"}}) {
    EXPECT_THAT(output(words), HasSubstr("'=cmd()")) << words[0];
  }
}

TEST_F(History, NoTableHoldsAnEscape) {
  add_job_named("a\x1b[Kb");
  for (const Words& words :
       std::vector<Words>{{"jobs"}, {"show", "9"}, {"report", "--by", "name"}}) {
    EXPECT_THAT(output(words), AllOf(HasSubstr("a\\x1b[Kb"), Not(HasSubstr("\x1b")))) << words[0];
  }
}

TEST_F(History, ReportAddsUpEachResource) {
  const auto total = json({"report"})["total"];
  EXPECT_EQ(total["jobs"], 6);
  EXPECT_EQ(total["running_jobs"], 1);
  EXPECT_EQ(total["failed_jobs"], 2);
  EXPECT_EQ(total["failed_elapsed_s"], 3 * kHour);
  EXPECT_EQ(total["time_limit_accuracy"], 0.4);
  EXPECT_EQ(total["cpu"]["allocated_s"], 23 * kHour);
  EXPECT_EQ(total["cpu"]["used_s"], 6 * kHour);
  EXPECT_EQ(total["cpu"]["wasted_s"], 11 * kHour);
  EXPECT_EQ(total["cpu"]["failed_s"], 4 * kHour);
  EXPECT_NEAR(total["cpu"]["unmeasured_share"], 6.0 / 23, 1e-8);
  EXPECT_EQ(total["memory"]["allocated_byte_s"], 46 * kGbHour);
  EXPECT_EQ(total["memory"]["used_byte_s"], 12 * kGbHour);
  EXPECT_EQ(total["memory"]["wasted_byte_s"], 22 * kGbHour);
  EXPECT_EQ(total["gpu"]["allocated_s"], kHour);
  EXPECT_EQ(total["gpu"]["used_s"], nullptr);
  EXPECT_EQ(total["gpu"]["unmeasured_share"], 1);
  EXPECT_EQ(total["cost"].dump(), R"({"allocated":56,"avoidable":36.5,"failed":18,"wasted":22})");
}

TEST_F(History, ReportAsATable) {
  EXPECT_EQ(output({"report", "--top", "0"}), R"(6 jobs, submitted from 2026-03-02 to 2026-03-10

                 ALLOCATED   USED  WASTED  EFFICIENCY  UNMEASURED  IN FAILED JOBS
core-hours              23      6      11         35%         26%               4
memory GB-hours         46     12      22         35%         26%               8
GPU-hours                1      -       -           -        100%               1
cost, USD            56.00  12.00   22.00                                   18.00

Used and wasted cover measured jobs only: of 6 that ran, 5 for CPU and 5 for memory.
1 job had not ended when recorded: a later sync or import will measure the use.
Completed jobs used 40% of their time limits.
2 jobs failed, after 3 hours of running.
Prices: 1 a core-hour, 0.5 a GB-hour, 10 a GPU-hour.

GPUs
Their use is unknown: it takes jobfit-agent, or gres/gpuutil in Slurm's accounting.

USER  JOBS  FAILED  CORE-H  USED  GB-H  USED  GPU-H  LIMIT USED  WASTE COST  FAILURE COST
bob      3       2       5   60%    10   60%      1         50%        4.00         18.00
ann      2       0      12   25%    24   25%      0         38%       18.00          0.00
cy       1       0       6     -    12     -      0           -           -          0.00
)");
}

TEST_F(History, ReportGroupsPutTheCostliestFirst) {
  const auto groups = [&](const std::string& flag, const std::string& key) {
    const auto list = json({"report", flag, key})["groups"];
    return column(list, "key") + ": " + column(list, "jobs");
  };
  EXPECT_EQ(groups("--by", "user"), "bob ann cy: 3 2 1");
  EXPECT_EQ(groups("--by", "account"), "biology physics: 3 3");
  EXPECT_EQ(groups("--by", "partition"), "cpu gpu: 5 1");
  EXPECT_EQ(groups("--by", "name"), "fold_# train scan watch: 2 1 2 1");
  EXPECT_EQ(groups("--group-by", "week"), "2026-03-02 2026-03-09: 3 3");
  EXPECT_EQ(groups("--limit", "1"), "bob: 3");
  EXPECT_EQ(groups("--gpu-price", "0"), "ann bob cy: 2 3 1");
  EXPECT_THAT(
      output({"report", "--csv", "--user", "ann"}),
      AllOf(StartsWith(
                "key,jobs,ran_jobs,running_jobs,failed_jobs,failed_elapsed_s,cpu_allocated_s,"),
            HasSubstr("\nann,2,2,0,0,0,43200,")));
}

TEST_F(History, ReportLeadsWithTheCostliestKinds) {
  const auto top = json({"report"})["top"];
  EXPECT_EQ(column(top, "name"), "fold_# train scan");
  EXPECT_EQ(column(top, "latest_job"), "2 3 4_1");
  EXPECT_THAT(top[1]["notes"].dump(), HasSubstr("lost to failure"));
  EXPECT_THAT(output({"report", "--top", "1"}),
              AllOf(HasSubstr("Fix these first\n 1. ann, fold_#: 18.00 USD unused or lost (2 jobs, "
                              "memory 25% used, CPU 25% used)\n"),
                    Not(HasSubstr(" 2. "))));
}

TEST_F(History, FiltersNarrowTogether) {
  EXPECT_EQ(ids({}), "5 4_1 4_0 3 2 1");
  EXPECT_EQ(ids({"--user", "ann,cy"}), "5 2 1");
  EXPECT_EQ(ids({"-u", "ann", "-u", "cy"}), "5 2 1");
  EXPECT_EQ(ids({"--account", "biology", "--partition", "cpu"}), "4_1 4_0");
  EXPECT_EQ(ids({"--name", "fold_#"}), "2 1");
  EXPECT_EQ(ids({"--name", "fold_1,*an"}), "4_1 4_0 1");
  EXPECT_EQ(ids({"--state", "failed,TO"}), "4_1 3");
  EXPECT_EQ(ids({"--cluster", "other"}), "");
  EXPECT_EQ(ids({"--since", "2026-03-03", "--until", "2026-03-08"}), "3 2");
  EXPECT_EQ(ids({"--since", "2026-03-03", "--until", "2026-03-08", "--timezone", "+01:00"}), "2");
  EXPECT_EQ(ids({"--since", "2026-03-02T10:01", "--until", "2026-03-08T23:30"}), "2");
  EXPECT_EQ(json({"report", "--state", "COMPLETED"})["total"]["cpu"]["allocated_s"], 13 * kHour);
  EXPECT_EQ(output({"report", "--user", "nobody"}), "No jobs match.\n");
}

TEST_F(History, JobsFoldsAnArray) {
  EXPECT_EQ(
      output({"jobs"}),
      R"(JOB      USER  NAME    SUBMITTED          ELAPSED  OF LIMIT  CPUS  USED  MEMORY  USED  GPUS  STATE
5        cy    watch   2026-03-10T08:00  03:00:00       75%     2     -      4G     -     0  RUNNING
4_* (2)  bob   scan    2026-03-09T08:00  02:00:00      100%     1   67%      2G   50%     0  1 COMPLETED, 1 TIMEOUT
3        bob   train   2026-03-08T23:30  01:00:00       50%     2   50%      4G   75%     1  FAILED
2        ann   fold_2  2026-03-03T10:00  02:00:00       50%     4   25%      8G   25%     0  COMPLETED
1        ann   fold_1  2026-03-02T10:00  01:00:00       25%     4   25%      8G   25%     0  COMPLETED
)");
  const auto array = json({"jobs", "--name", "scan"})["jobs"][0];
  EXPECT_EQ(array["id"], "4");
  EXPECT_EQ(array["elements"], 2);
  EXPECT_EQ(array["state"], nullptr);
  EXPECT_EQ(array["states"].dump(), R"(["COMPLETED=1","TIMEOUT=1"])");
  EXPECT_EQ(array["cost"]["avoidable"], 4.5);
}

TEST_F(History, JobsSortsByWasteAndSaysWhatItLeftOut) {
  const auto list = json({"jobs", "--sort", "waste", "--limit", "3"});
  EXPECT_EQ(column(list["jobs"], "id"), "3 2 1");
  EXPECT_EQ(list["total"], 5);
  EXPECT_EQ(run({"jobs", "--limit", "3"}).err, "... and 2 more; --limit 0 shows all\n");
}

TEST_F(History, ShowOneJob) {
  EXPECT_THAT(output({"show", "1"}), testing::StartsWith(R"(Job        1
Name       fold_1
State      COMPLETED
User       ann
Account    physics
Partition  cpu
Submitted  2026-03-02T10:00:00
Started    2026-03-02T10:05:00
Ended      2026-03-02T11:05:00

               ALLOCATED      USED  EFFICIENCY
Memory (peak)         8G        2G         25%
CPUs (mean)            4         1         25%
Time            04:00:00  01:00:00         25%

Findings
)"));
  EXPECT_EQ(column(json({"show", "1"})["jobs"][0]["findings"], "id"),
            "serial_program memory_oversized");
  EXPECT_NE(json({"digest", "--since", "2026-03-01"})["notes"].size(), 0);
  EXPECT_EQ(json({"digest", "--since", "2026-03-01", "--min-cost", "1000"})["notes"].size(), 0);
  EXPECT_THAT(output({"show", "4_1"}), HasSubstr("Note: It was stopped at its time limit"));
  EXPECT_EQ(json({"show", "5"})["jobs"][0]["mem_peak_bytes"], nullptr);
}

TEST_F(History, ShowListsElementsAndAttempts) {
  EXPECT_EQ(column(json({"show", "4"})["jobs"], "id"), "4_0 4_1");
  EXPECT_EQ(output({"show", "4_*"}), output({"show", "4"}));
  import("JobID|State|Submit|Elapsed\n3|COMPLETED|2026-03-09T02:00:00|00:30:00\n");
  EXPECT_EQ(column(json({"show", "3"})["jobs"], "state"), "FAILED COMPLETED");
  EXPECT_THAT(output({"show", "3"}), AllOf(HasSubstr("FAILED"), HasSubstr("State      COMPLETED")));
}

TEST_F(History, ShowDetailsTheContainerThatFailed) {
  const auto add = [&](std::string_view id, int start, std::string_view state) {
    import(
        fmt::format("id,user,account,submit,start,end,state,scheduler\n"
                    "{},ml:default,ml,100,{},900,{},kubernetes\n",
                    id, start, state));
  };
  add("fit:ml:main", 110, "OUT_OF_MEMORY");
  add("fit:ml:logs", 120, "COMPLETED");
  EXPECT_THAT(output({"show", "ml/fit"}), HasSubstr("Job        fit:ml:main\n"));
  add("fit:ml:main:1", 115, "COMPLETED");
  EXPECT_THAT(output({"show", "ml/fit"}), HasSubstr("Job        fit:ml:logs\n"));
}

}  // namespace
}  // namespace jobfit
