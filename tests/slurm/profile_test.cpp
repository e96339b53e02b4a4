#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::ContainsRegex;

constexpr std::string_view kRanks = R"(#!/usr/bin/python3 -S
import os, time
def barrier(): time.sleep(600)
def load_batch(): time.sleep(600)
load_batch() if os.environ['SLURM_PROCID'] == '1' else barrier()
)";

using Profiled = LabTest;

TEST_F(Profiled, WhyNamesTheRankThatHangsElsewhere) {
  alice.write("train.py", kRanks);
  alice.write(".config/jobfit/config.toml", "[findings]\nhang_s = 3\n");
  const std::string job =
      alice.submit({"-n2", "--mem=200M", "--wrap", "srun jobfit profile --quiet -- ./train.py"});
  await_state(job, "RUNNING");
  const auto odd_rank = [&] {
    alice.output({"jobfit", "sync", "--since", "1h", "--no-train"});
    return alice.json({"why", job})["profile"]["odd_rank"];
  };
  eventually("a rank stands out", [&] { return !odd_rank().is_null(); });
  EXPECT_THAT(alice.output({"jobfit", "why", job}),
              ContainsRegex("Rank 1 on .* is stuck in another place.*load_batch at .*train.py:4\n"
                            "  while rank 0 is in:.*barrier at .*train.py:3\n"));

  // Yama may let only a process's ancestors read it.
  if (const auto scope = contents_of("/proc/sys/kernel/yama/ptrace_scope");
      scope.empty() || scope == "0\n") {
    const json live = alice.json({"profile", "--job", job, "--duration", "1.5"});
    EXPECT_EQ(live["profiles"].size(), 2U) << live;
  }

  alice.output({"scancel", job});
  await_end(job);
  const json odd = odd_rank();
  EXPECT_EQ(odd["rank"], 1) << odd;
  EXPECT_EQ(odd["certain"], true);
}

}  // namespace
}  // namespace jobfit
