// The expected values are what sbatch 22.05 and 24.11 gave.

#include "script/submit.h"

namespace jobfit::script {
namespace {

TEST(Precedence, IsCommandLineThenVariablesThenScript) {
  const Variables variables = {{"SBATCH_TIMELIMIT", "2"}, {"SBATCH_JOB_NAME", "variable"}};
  const auto jobs = submit("-t 3", "#SBATCH -t 1 -J script -p cpu", variables);
  EXPECT_EQ(summary(jobs), "time=3 name=variable partition=cpu");
  EXPECT_EQ(jobs->front().find("time")->origin, Origin::kCommandLine);
  EXPECT_EQ(jobs->front().find("job-name")->origin, Origin::kEnvironment);
  EXPECT_EQ(jobs->front().find("mem"), nullptr);
}

TEST(Precedence, RefusesTwoMemoryFormsEvenFromScriptAndCommandLine) {
  EXPECT_THAT(summary(submit("--mem=1G --mem-per-cpu=2G")), is_error("cannot be combined"));
  EXPECT_THAT(summary(submit("--mem=1G", "#SBATCH --mem-per-cpu=2G")),
              is_error("--mem and --mem-per-cpu (line 2) cannot be combined"));
  EXPECT_THAT(summary(submit("-c 3 -G 2", "#SBATCH --cpus-per-gpu=4")),
              is_error("cannot be combined"));
}

TEST(Precedence, LetsAVariableGiveWayToARival) {
  const Variables one = {{"SBATCH_MEM_PER_NODE", "3G"}};
  const Variables two = {{"SBATCH_MEM_PER_NODE", "3G"}, {"SBATCH_MEM_PER_CPU", "1G"}};
  EXPECT_EQ(summary(submit("", "#SBATCH --mem=2G", one)), "mem=3G");
  EXPECT_EQ(summary(submit("", "#SBATCH --mem-per-cpu=2G", one)), "mem=2G");
  EXPECT_EQ(submit("--mem-per-cpu=2G", "", one)->front().find("mem"), nullptr);
  EXPECT_EQ(summary(submit("--mem=2G", "", two)), "mem=2G");
  EXPECT_THAT(summary(submit("", "", two)), is_error("SBATCH_MEM_PER_NODE and SBATCH_MEM_PER_CPU"));
  EXPECT_EQ(summary(submit("-G 2 -c 3", "", {{"SBATCH_CPUS_PER_GPU", "4"}})), "cpus=3 gpus=2");
  EXPECT_EQ(summary(submit("-c 2", "", {{"SBATCH_TRES_PER_TASK", "cpu=4"}})), "cpus=2");
  EXPECT_EQ(summary(submit("-s", "", {{"SBATCH_EXCLUSIVE", ""}})), "");
}

TEST(Variables, AreCheckedEvenWhenOutranked) {
  EXPECT_THAT(summary(submit("--mem=2G", "", {{"SBATCH_MEM_PER_NODE", "x"}})),
              is_error("SBATCH_MEM_PER_NODE: --mem: 'x'"));
  EXPECT_THAT(summary(submit("", "", {{"SBATCH_EXCLUSIVE", "1"}})), is_error("SBATCH_EXCLUSIVE"));
}

TEST(Variables, TurnASwitchOnOrOff) {
  for (const auto& [value, expected] :
       Cases{{"", ""}, {"yes", ""}, {"2", ""}, {"0", "cpus=4"}, {"true", "cpus=4"}}) {
    EXPECT_EQ(summary(submit("-n 4", "", {{"SBATCH_OVERCOMMIT", value}})), expected) << value;
  }
  EXPECT_EQ(summary(submit("-n 4", "#SBATCH -O", {{"SBATCH_OVERCOMMIT", "0"}})), "cpus=4");
}

TEST(Components, ArePartedByALineOfTheirOwn) {
  for (const auto& [lines, expected] : Cases{
           {"#SBATCH -n 2\n#SBATCH hetjob # c\n#SBATCH -n 3", "cpus=2 : cpus=3"},
           {"#SBATCH -n 2\n#SBATCH PackJob\n#SBATCH -n 3", "cpus=2 : cpus=3"},
           {"#SBATCH -n 2\n#SBATCH hetjob -n 3", "cpus=2 : "},
           {"#SBATCH -n 2 hetjob -n 3\n#SBATCH -c 2", "cpus=4"},
           {"#SBATCH -J hetjob_x", "name=hetjob_x"},
       }) {
    EXPECT_EQ(summary(submit("", lines)), expected) << lines;
  }
}

TEST(Components, InheritOnlySomeOptions) {
  EXPECT_EQ(summary(submit("-J a -t 5 -q long -p big -c 2 --mem=1G -C x : -n 3")),
            "cpus=2 mem=1G time=5 name=a partition=big qos=long features=x : "
            "cpus=3 mem=1G time=5 name=a qos=long");
  EXPECT_EQ(summary(submit("--mem-per-cpu=1G -G 2 : -H")), "gpus=2 mem=1G : ");
  EXPECT_THAT(summary(submit("--mem=1G : --mem-per-cpu=2G")), is_error("cannot be combined"));
}

TEST(Components, InheritBackwardsOnlyOnTheCommandLine) {
  EXPECT_EQ(summary(submit("-t 5 : -t 9 --mem=1G")), "mem=1G time=5 : mem=1G time=9");
  EXPECT_EQ(summary(submit("", "#SBATCH hetjob\n#SBATCH --mem=2G")), " : mem=2G");
}

TEST(Components, TakeTheCommandLinesLastForTheRest) {
  const auto* lines = "#SBATCH --mem=1G\n#SBATCH hetjob\n#SBATCH --mem=2G\n#SBATCH hetjob";
  EXPECT_EQ(summary(submit("--mem=3G", lines)), "mem=3G : mem=3G : mem=3G");
  EXPECT_EQ(summary(submit("-n 4 : -n 5", lines)), "cpus=4 mem=1G : cpus=5 mem=2G : cpus=5 mem=2G");
}

TEST(Components, CannotBeAnArray) {
  EXPECT_THAT(summary(submit("-a 1-2 : -n 2")), is_error("cannot be an array"));
}

}  // namespace
}  // namespace jobfit::script
