#include <gmock/gmock.h>

#include "support/program.h"

namespace jobfit {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr int64_t kG = int64_t{1} << 30;

/// On a machine with no Slurm.
class Failures : public testing::Test, public Program {
 public:
  Failures() { environment["PATH"] = path("bin"); }

  /// Jobs of 4G and an hour, from "ID,STATE,PARTITION,GPUS,GPU_MODEL".
  void import_jobs(const Words& jobs) const {
    std::string csv =
        "id,state,partition,gpus,gpu_model,user,name,submit,start,end,cpus,nodes,mem_request_bytes,"
        "time_limit_s,mem_peak_bytes,node_list\n";
    for (const std::string& job : jobs) {
      csv += fmt::format("{},{},fit,1700000000,1700000000,1700003000,1,1,{},3600,{},n1\n", job,
                         current_user(), 4 * kG, 3 * kG);
    }
    import(csv);
  }

  void describe_site() {
    environment["JOBFIT_SITE"] = write("site.toml", R"(version = 1
[[partition]]
name = "cpu"
default = true
max_time = "01:10:00"
nodes = [{ count = 2, cpus = 8, memory = "64G" }]
[[partition]]
name = "gpu"
nodes = [{ count = 1, cpus = 8, memory = "64G", gpus = { t4 = 1, a100 = 1 } }]
)");
  }
};

TEST_F(Failures, ReadsALogWhateverIsInIt) {
  const std::string error = "\x1b[31mMemoryError\x1b[0m: API_TOKEN=abcd1234 \x1b]0;title\a\xff\r\n";
  const std::string junk =
      std::string("\177ELF\0\0\x01", 7) + std::string(600'000, 'x') + "\n 1%\r 2%\r 3%\r";
  const auto why = json({"why", "--log", "-"}, junk + error);
  EXPECT_EQ(why["cause"], "host_oom");
  EXPECT_EQ(why["failures"][0]["lines"][0]["number"], 2);
  EXPECT_EQ(why["failures"][0]["lines"][0]["text"], "MemoryError: API_TOKEN=[removed] ÿ");
  EXPECT_THAT(output({"why", "--log", write("a.out", error)}), HasSubstr("1 | MemoryError"));
  EXPECT_TRUE(json({"why", "--log", "-"}, junk)["cause"].is_null());
  EXPECT_EQ(output({"why", "--log", "-"}), "The log shows no failure.\n");
  // The phrase lies across the end of a piece of the line.
  EXPECT_EQ(json({"why", "--log", "-"}, std::string(4090, '.') + "No space left on device" +
                                            std::string(9000, '.'))["cause"],
            "disk_full");
  EXPECT_EQ(json({"why", "--log", "-"}, output_of(run_command({"gzip"}, error)))["cause"],
            "host_oom");
  EXPECT_EQ(json({"why", "--log", "-"},
                 output_of(run_command({"iconv", "-t", "UTF-16"}, "Bus error\n")))["cause"],
            "crash");
  EXPECT_THAT(run({"why", "--log", "absent"}).err, HasSubstr("absent"));
  EXPECT_EQ(run({"why", "--log", "."}).code, 1);
  EXPECT_EQ(run({"why"}).code, 2);
}

TEST_F(Failures, RunningOutOfMemoryRaisesTheAdvice) {
  import_jobs({"1,FAILED,cpu,0,"});
  const Words advise = {
      "advise", write("job.sh", "#!/bin/sh\n#SBATCH -J fit -p cpu --mem=4G -t 60\n./fit\n")};
  EXPECT_LE(json(advise)["memory"]["recommended_bytes"].get<double>(), 4 * kG);
  EXPECT_EQ(json({"why", "1"})["failures"][0]["certain"], false);
  const auto why = json({"why", "1", "--log", "-"}, "MemoryError\n");
  EXPECT_THAT(why["failures"][0]["sbatch_flags"], ElementsAre(testing::StartsWith("--mem=")));
  EXPECT_GT(json(advise)["memory"]["recommended_bytes"], 4 * kG);
  EXPECT_THAT(output({"show", "1"}), HasSubstr("[host_oom]"));
  EXPECT_EQ(json({"why", "1"})["cause"], "host_oom");
}

TEST_F(Failures, RunningOutOfGpuMemoryLeadsToALargerGpu) {
  describe_site();
  import_jobs({"1,FAILED,gpu,1,t4", "2,FAILED,gpu,1,a100"});
  const Words advise = {
      "advise",
      write("job.sh", "#!/bin/sh\n#SBATCH -J fit -p gpu --gres=gpu:t4:1 --mem=4G -t 60\n./fit\n")};
  EXPECT_THAT(json(advise)["sbatch_flags"].dump(), Not(HasSubstr("a100")));
  const std::string log = write("a.out", "RuntimeError: CUDA out of memory.\n");
  EXPECT_THAT(json({"why", "1", "--log", log})["failures"][0]["sbatch_flags"],
              ElementsAre("--gres=gpu:a100:1"));
  EXPECT_THAT(json(advise)["sbatch_flags"].dump(), HasSubstr("a100"));
  EXPECT_THAT(json({"why", "2", "--log", log})["failures"][0]["sbatch_flags"], testing::IsEmpty());
}

TEST_F(Failures, AnArrayIsExplainedByCauseWithinTheSitesLimits) {
  describe_site();
  import_jobs({"5_1,TIMEOUT,cpu,0,", "5_2,TIMEOUT,cpu,0,", "5_3,COMPLETED,cpu,0,",
               "5_4,NODE_FAIL,cpu,0,", "5_7,TIMEOUT,cpu,0,"});
  const auto why = json({"why", "5"});
  EXPECT_EQ(why["cause"], "time_limit");
  EXPECT_THAT(why["failures"][0]["sbatch_flags"], ElementsAre("--time=01:10:00", "--array=1-2,7"));
  EXPECT_THAT(why["failures"][1]["sbatch_flags"],
              ElementsAre("--exclude=n1", "--requeue", "--array=4"));
  EXPECT_THAT(output({"why", "5_3"}), HasSubstr("nothing wrong"));
  EXPECT_EQ(run({"why", "5", "--log", "-"}).code, 2);
}

TEST_F(Failures, ARunOutsideSlurmIsExplainedToo) {
  EXPECT_EQ(run({"run", "--", "/bin/sh", "-c", "kill -SEGV $$"}).code, 139);
  EXPECT_EQ(json({"why", json({"jobs"})["jobs"][0]["id"]})["cause"], "crash");
}

}  // namespace
}  // namespace jobfit
