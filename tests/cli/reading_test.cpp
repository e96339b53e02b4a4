// From reading a job to advice on it, through the real program.

#include <filesystem>

#include "support/jobs.h"
#include "support/program.h"
#include "support/workload.h"

namespace jobfit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ReadJob : public testing::Test, public Program {
 protected:
  ReadJob() {
    environment["PATH"] = "/usr/bin:/bin";
    write("job.sh", "#!/bin/bash\n#SBATCH -J hold --mem=8G -t 1:00:00\npython3 hold.py \"$1\"\n");
    write("hold.py",
          "import os, sys, time\nheld = b'x' * (100 * "
          "os.path.getsize(sys.argv[1]))\ntime.sleep(0.3)\n");
  }

  std::string input(int kilobytes) const {
    const std::string name = fmt::format("in.{}", kilobytes);
    std::filesystem::resize_file(write(name, ""), kilobytes * kKiB);
    return name;
  }

  /// Runs of another user's, which needed a gigabyte for each 1,000K of input.
  void add_others_runs() const {
    std::vector<Job> jobs;
    for (int run = 1; run <= 8; ++run) {
      Job job = completed_job("stranger", "private-name", run, run / 10.0, 100L * run);
      job.request.traits = json({"advise", "job.sh", input(100 * run)})["traits"];
      jobs.push_back(job);
    }
    import(csv_of(jobs));
  }
};

TEST_F(ReadJob, RunsTeachAdviceForALargerInput) {
  // Under ASan no peak is below 50M, which a child has from jobfit until it becomes the command.
  for (const int kilobytes : {600, 900, 1200, 1600, 2000}) {
    output({"run", "--", "bash", "job.sh", input(kilobytes)});
  }
  const auto advice = json({"advise", "job.sh", input(8200)});
  EXPECT_EQ(advice["input_bytes"], 8200 * kKiB);
  EXPECT_NEAR(advice["memory"]["p50_bytes"].get<double>() / (820'000 * kKiB), 1, 0.25);
  EXPECT_GT(advice["memory"]["recommended_bytes"], 840'000 * kKiB);
  EXPECT_LT(advice["memory"]["recommended_bytes"].get<double>(), 4 * kGiB);
  EXPECT_THAT(advice["evidence"].dump(), HasSubstr("input is 4.1 times the largest seen"));
  EXPECT_THAT(output({"export"}), HasSubstr(";n:input=614400"));
}

TEST_F(ReadJob, AFirstJobIsSizedByOthersRunsOfItsCode) {
  add_others_runs();
  const auto advice = json({"advise", "job.sh", input(450)});
  EXPECT_EQ(advice["memory"]["method"], "program");
  EXPECT_NEAR(advice["memory"]["p50_bytes"].get<double>() / (0.45 * kGiB), 1, 0.03);
  EXPECT_THAT(advice.dump(), AllOf(Not(HasSubstr("stranger")), Not(HasSubstr("private-name"))));
}

TEST_F(ReadJob, AnArrayIsAdvisedForItsLargestElement) {
  add_others_runs();
  write("job.sh",
        "#!/bin/bash\n#SBATCH --mem=8G -t 60 -a 100-700:300\npython3 hold.py "
        "in.$SLURM_ARRAY_TASK_ID\n");
  const auto advice = json({"advise", "job.sh"});
  EXPECT_NEAR(advice["memory"]["p50_bytes"].get<double>() / (0.7 * kGiB), 1, 0.03);
  EXPECT_GT(advice["expected_kills"], 0);
  EXPECT_LT(advice["expected_kills"].get<double>(), 3 * advice["risk"].get<double>());
  EXPECT_THAT(output({"advise", "job.sh"}), HasSubstr(" of 3 elements."));
}

TEST_F(ReadJob, ChecksAreShownByEachCommandAndDoNotStopTheJob) {
  write("job.sh", "#!/bin/bash\ndate\n#SBATCH --mem=1G\n");
  write_program("sbatch", "#!/bin/sh\necho Submitted batch job 7\n");
  environment["PATH"].insert(0, path("") + ':');
  const auto check = json({"advise", "job.sh"})["checks"].at(0);
  EXPECT_EQ(check["line"], 3);
  EXPECT_THAT(run({"advise", "job.sh"}).err, HasSubstr("job.sh:3: "));
  const Outcome submitted = run({"sbatch", "job.sh"});
  EXPECT_EQ(submitted.out, "Submitted batch job 7\n");
  EXPECT_THAT(submitted.err, HasSubstr(check["fix"].get<std::string>()));

  write("job.sh", "#!/bin/bash\n#SBATCH --mem=$MEM\n");
  EXPECT_THAT(run({"advise", "job.sh"}).err, HasSubstr("job.sh:2: "));
  EXPECT_THAT(run({"sbatch", "job.sh"}).err, HasSubstr("job.sh:2: "));
}

TEST_F(ReadJob, NoSecretOrPathIsStored) {
  write("job.sh", "#!/bin/bash\nsort --password hunter2 -S 1M " + path(input(1)) + " || true\n");
  output({"run", "--", "bash", "job.sh"});
  EXPECT_THAT(output({"export"}),
              AllOf(HasSubstr("p:sort"), Not(HasSubstr("hunter2")), Not(HasSubstr("in.1"))));
}

}  // namespace
}  // namespace jobfit
