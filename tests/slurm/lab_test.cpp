#include "support/lab.h"

namespace jobfit {
namespace {

using testing::HasSubstr;

TEST_F(LabTest, ImportsAJobThatSlurmRan) {
  alice.write("job.sh", "#!/bin/sh\n#SBATCH --mem=300M -t 7 -o out\nid -un\n");
  const std::string job = alice.submit({"job.sh"});
  EXPECT_EQ(await_end(job), "COMPLETED");
  EXPECT_EQ(alice.read("out"), "alice\n");

  alice.output({"jobfit", "import", "--strict", "-"},
               alice.output({"sacct", "-Po", "ALL", "-j", job}));
  EXPECT_THAT(alice.json({"show", job}).dump(), HasSubstr("\"time_limit_s\":420"));
  EXPECT_NE(bob.run({"jobfit", "show", job}).code, 0);
}

TEST_F(LabTest, ChangesASettingAndStopsTheDatabase) {
  configure({"DefMemPerCPU=123"});
  EXPECT_THAT(root.output({"scontrol", "show", "config"}),
              testing::ContainsRegex("DefMemPerCPU += 123\n"));
  stop("slurmdbd");
  EXPECT_NE(alice.run({"sacct"}).code, 0);
  start("slurmdbd");
  EXPECT_EQ(alice.run({"sacct"}).code, 0);
  await_state(alice.submit({"--wrap", "sleep 60"}), "RUNNING");
}

}  // namespace
}  // namespace jobfit
