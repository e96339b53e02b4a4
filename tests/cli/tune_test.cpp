// Campaigns of real jobs, on this machine.
#include <csignal>

#include "base/text.h"
#include "support/eventually.h"
#include "support/program.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class CampaignHere : public testing::Test {
 protected:
  void SetUp() override { program.environment["PATH"] = "/usr/bin:/bin"; }

  [[nodiscard]] pid_t start() const {
    const File nothing = must(File::create("/dev/null"));
    return start_command(program.command({"tune", "--local", "--cpus=2", "c.yaml"}), "",
                         nothing.descriptor(), nothing.descriptor());
  }
  void await_lines(const std::string& file, int64_t lines) const {
    eventually([&] { return std::ranges::count(program.read(file), '\n') >= lines; });
  }

  Program program;
};

TEST_F(CampaignHere, RunsWithinTheMachineRetriesAKillAndHoldsBackOnlyDependants) {
  program.write("c.yaml", R"(
classes: {c: {memory: 500M, time: 10}}
jobs:
- name: hold
  params: {n: {to: 7}}
  command: |
    echo + >>live
    [ {n} != 2 ] || [ -e mended ]
    [ {n} != 3 ] || timeout 500 python3 -Sc 'import os, time; held = b"x" * (150 << 20); time.sleep(45 * (os.environ["JOBFIT_ATTEMPT"] == "1"))'; true
- {name: last, after: hold-2, command: 'touch last'}
- {name: slow, params: {n: {to: 3}}, command: 'mkdir one || mkdir two; sleep 0.5; rmdir two || rmdir one'}
)");
  const json plan = program.json({"tune", "--local", "--dry-run", "c.yaml"})["plan"];
  EXPECT_EQ(plan[0]["jobs"].size(), 2);
  EXPECT_FALSE(std::filesystem::exists(program.path("c.campaign")));

  const Outcome first = program.run({"tune", "--local", "--cpus=2", "c.yaml"});
  EXPECT_EQ(first.code, 1) << first.err;
  EXPECT_THAT(first.out, HasSubstr("1 job failed, holding back 1 more\n  hold-2: exit code 1"));
  const json job = program.json({"tune", "status", "c.yaml"})["jobs"][2];
  EXPECT_EQ(job["state"], "completed");
  EXPECT_EQ(job["attempts"][0]["outcome"], "out_of_memory");
  EXPECT_THAT(program.output({"tune", "events", "c.yaml"}),
              HasSubstr("(attempt 1 was killed for memory)"));

  const std::string before = program.read("live");
  program.write("mended", "");
  EXPECT_EQ(program.json({"tune", "--local", "--retry-failed", "c.yaml"})["counts"]["completed"],
            11);
  EXPECT_EQ(program.read("live"), before + "+\n");
}

TEST_F(CampaignHere, CarriesOnAfterAKillWithItsJobsStillRunning) {
  program.write("c.yaml",
                "classes: {c: {memory: 200M, time: 10}}\n"
                "jobs: [{params: {n: {to: 6}}, command: 'echo {n} >>began; until [ -e go ]; do "
                "sleep 0.1; done'}]");
  const pid_t first = start();
  await_lines("began", 2);
  EXPECT_THAT(program.run({"tune", "--local", "c.yaml"}).err, HasSubstr("another jobfit tune"));
  kill(first, SIGKILL);
  wait_for(first);
  EXPECT_EQ(program.json({"tune", "c.yaml", "status"})["counts"]["running"], 2);
  std::filesystem::rename(program.path("c.campaign"), program.path("moved"));
  EXPECT_THAT(program.run({"tune", "--state=moved", "c.yaml"}).err, HasSubstr("move it back"));
  std::filesystem::rename(program.path("moved"), program.path("c.campaign"));
  const pid_t second = start();
  program.write("go", "");
  EXPECT_EQ(wait_for(second), 0);
  EXPECT_THAT(split_words(program.read("began")),
              testing::UnorderedElementsAre("1", "2", "3", "4", "5", "6"));
}

TEST_F(CampaignHere, AStopEndsItsJobsAndTheyAreRunAgain) {
  program.write("c.yaml",
                "classes: {c: {memory: 200M, time: 10}}\njobs: [{command: 'trap \"exit 0\" TERM; "
                "echo >>began; [ -e go ] "
                "|| sleep 500'}]");
  const pid_t first = start();
  await_lines("began", 1);
  kill(first, SIGINT);
  EXPECT_EQ(exit_code_of(wait_for(first)), 1);
  program.write("go", "");
  const json attempts = program.json({"tune", "--local", "c.yaml"})["jobs"][0]["attempts"];
  EXPECT_EQ(attempts[0]["outcome"], "interrupted");
  EXPECT_EQ(attempts[1]["outcome"], "completed");
}

TEST_F(CampaignHere, WhatTheJobsWriteBecomesNoJobUnlessItIsAskedFor) {
  program.write("it's $(x).txt", "a");
  program.write("c.yaml",
                "classes: {c: {memory: 200M, time: 10}}\njobs: [{glob: '*.txt', command: 'cp "
                "{file} \"{stem}-copy.txt\"'}]");
  program.output({"tune", "--local", "c.yaml"});
  EXPECT_EQ(program.read("it's $(x)-copy.txt"), "a");
  EXPECT_EQ(program.json({"tune", "--local", "c.yaml"})["counts"]["jobs"], 1);
  EXPECT_EQ(program.json({"tune", "--local", "--rescan", "c.yaml"})["counts"]["completed"], 2);
  EXPECT_EQ(
      program.json({"tune", "size", "c.yaml", "--set", "c.time=PT5M"})["changes"].back()["new"],
      300);
  EXPECT_EQ(program.run({"tune", "size", "c.yaml", "--set", "d.time=5"}).code, 2);
}

TEST_F(CampaignHere, AnEditNeitherRepeatsWorkUnaskedNorLeavesItStale) {
  std::filesystem::create_directories(program.path("in/deep/er"));
  program.write("in/deep/er/a.x", "a");
  const auto spec = [](const std::string& name) {
    return "classes: {c: {memory: 200M, time: 10}}\njobs:\n- {name: " + name +
           ", glob: 'in/**/*.x', inputs: gone, command: 'cp {file} {stem}.y'}\n- {name: merge, "
           "after: " +
           name + ", command: 'cat *.y >all'}";
  };
  program.write("c.yaml", spec("copy"));
  EXPECT_THAT(program.run({"tune", "--local", "c.yaml"}).err,
              HasSubstr("1 input missing or too large to size, such as 'gone'"));
  program.write("in/b.x", "b");
  EXPECT_EQ(program.json({"tune", "--local", "--rescan", "c.yaml"})["jobs"][0]["input_bytes"], 1);
  EXPECT_EQ(program.read("all"), "ab");

  program.write("c.yml", spec("copy"));
  EXPECT_THAT(program.run({"tune", "--local", "c.yml"}).err, HasSubstr("is that of 'c.yaml'"));
  program.write("c.yaml", spec("renamed"));
  EXPECT_THAT(program.run({"tune", "--local", "c.yaml"}).err, HasSubstr("no longer has 2 jobs"));
  EXPECT_EQ(program.json({"tune", "--local", "--forget", "c.yaml"})["counts"]["completed"], 3);
}

}  // namespace
}  // namespace jobfit
