#include "script/submit.h"

namespace jobfit::script {
namespace {

using testing::ElementsAre;

TEST(PluginOptions, ArePassedOverAndListed) {
  const auto jobs = submit("--gpu_cmode=shared --x11 -t 5",
                           "#SBATCH --container-image ubuntu:22.04 --mem=2G\n"
                           "#SBATCH --no-container-remap-root\n"
                           "#SBATCH -c 2 --container-image=other");
  ASSERT_EQ(summary(jobs), "cpus=2 mem=2G time=5");
  EXPECT_THAT(jobs->front().unknown_options, ElementsAre("--container-image", "--gpu_cmode",
                                                         "--no-container-remap-root", "--x11"));
  EXPECT_EQ(jobs->front().options.size(), 3);
}

TEST(PluginOptions, BelongToTheirComponent) {
  const auto jobs = submit("", "#SBATCH -c 2\n#SBATCH hetjob\n#SBATCH --auks=yes");
  ASSERT_EQ(summary(jobs), "cpus=2 : ");
  EXPECT_THAT(jobs->front().unknown_options, ElementsAre());
  EXPECT_THAT(jobs->back().unknown_options, ElementsAre("--auks"));
}

TEST(PluginOptions, NeverSwallowTheScript) {
  EXPECT_THAT(summary(submit("--x11")), is_error("unknown option '--x11': if your site adds it"));
  EXPECT_EQ(summary(submit("--x11 --")), "");
}

TEST(PluginOptions, AreNotMisspeltOnes) {
  for (const auto& [option, meant] : Cases{{"--tmie=5", "--time?"},
                                           {"--Mem=4G", "--mem?"},
                                           {"--mem_per_cpu=1G", "--mem-per-cpu?"},
                                           {"--cpu-per-tasks=2", "--cpus-per-task?"},
                                           {"--partion=gpu", "--partition?"},
                                           {"--jobname=x", "--job-name?"}}) {
    EXPECT_THAT(summary(submit(option)), is_error(meant));
    EXPECT_THAT(summary(submit("", std::string("#SBATCH ") + option)), is_error(meant));
  }
}

}  // namespace
}  // namespace jobfit::script
