#include "base/text.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;

constexpr const char* kScript = "#!/bin/sh\n#SBATCH -J align --mem=3G -t 50 -H\ntrue\n";
constexpr const char* kSubmitted = "Submitted batch job [0-9]+\n";

class CliFilter : public LabTest {
 protected:
  void prepare() override {
    write_etc("slurm/cli_filter.lua",
              contents_of(JOBFIT_SOURCE_DIR "/packaging/slurm/cli_filter.lua"));
    configure_clients({"CliFilterPlugins=lua"});
    alice.write("job.sh", kScript);
  }

  /// Thirty runs of the job, which used a small part of its request.
  void give_history(const std::string& name) {
    std::string history =
        "JobID|User|JobName|State|Submit|Start|End|Elapsed|Timelimit|ReqMem|AllocCPUS|NNodes|"
        "MaxRSS\n";
    for (int64_t run = 1; run <= 30; ++run) {
      const int64_t start = time(nullptr) - 3600 * run;
      history += fmt::format("{0}|alice|{1}|COMPLETED|{2}|{2}|{3}|00:02:00|00:50:00|3G|1|1|200M\n",
                             900'000 - run, name, start, start + 120);
    }
    alice.output({"jobfit", "import", "--strict", "-"}, history);
  }

  /// Puts a shell script in the place of jobfit.
  void replace_jobfit(const std::string& commands) {
    alice.write("bin/jobfit", "#!/bin/sh\n" + commands + "\n");
    alice.environment["PATH"] = alice.path("bin") + ":/usr/bin:/bin";
  }

  /// What `jobfit sbatch` says of the job.
  std::string advice(Words words, std::string_view input = "") {
    words.insert(words.begin(), {"jobfit", "sbatch", "--no-submit", "--"});
    return alice.run(words, input).err;
  }

  std::string queue() { return alice.output({"squeue", "--me", "-ho", "%j %m %l"}); }
};

TEST_F(CliFilter, ShowsTheAdviceAndChangesNothing) {
  give_history("align");
  const Outcome outcome = alice.run({"sbatch", "job.sh"});
  EXPECT_THAT(outcome.out, MatchesRegex(kSubmitted));
  EXPECT_THAT(outcome.err, HasSubstr("--mem="));
  EXPECT_EQ(outcome.err, advice({"job.sh"}));
  EXPECT_EQ(queue(), "align 3G 50:00\n");
}

TEST_F(CliFilter, AdvisesOnAScriptFromAStream) {
  give_history("align");
  const std::string expected = advice({"job.sh"});
  ASSERT_THAT(expected, HasSubstr("--mem="));
  for (const char* line :
       {"sbatch <job.sh", "cat job.sh | sbatch /dev/stdin", "sbatch <(cat job.sh)"}) {
    EXPECT_EQ(alice.shell(line).err, expected) << line;
  }
}

TEST_F(CliFilter, RebuildsTheRequestThatTheScriptMade) {
  replace_jobfit(R"(shift 3; printf '%s\0' "$@" >arguments)");
  const std::string jobfit = output_of(bob.shell("command -v jobfit"));
  for (const char* options : {"", "-N 1-2 --ntasks-per-node=1 --mem-per-cpu=1500K -t 0:30:1 -Q",
                              "-p gpu --gres=gpu:a100:1 --cpus-per-gpu=2 --mem-per-gpu=1536M",
                              "-O -n 4 -a 1-3 -q long -A physics --exclusive --mem=0"}) {
    const std::string script = fmt::format("#!/bin/sh\n#SBATCH -H {}\ntrue\n", options);
    alice.submit({}, script);
    EXPECT_EQ(output_of(alice.shell("xargs -0 <arguments " + std::string(trim(jobfit)) +
                                    " --json advise")),
              alice.output({std::string(trim(jobfit)), "--json", "advise"}, script))
        << options;
  }
}

TEST_F(CliFilter, LeavesTheAdviceToJobfitSbatch) {
  give_history("align");
  const std::string expected = advice({"job.sh"});
  ASSERT_THAT(expected, HasSubstr("--mem="));
  EXPECT_EQ(alice.run({"jobfit", "sbatch", "job.sh"}).err, expected);
}

TEST_F(CliFilter, SpeaksOnceForAHeterogeneousJobAndOnlyForSbatch) {
  replace_jobfit("echo advice >&2");
  EXPECT_EQ(alice.run({"sbatch", "-H", "-n1", ":", "-n1", "--wrap", "true"}).err, "advice\n");
  for (const char* command : {"srun", "salloc"}) {
    const Outcome outcome = alice.run({command, "-Q", "true"});
    EXPECT_EQ(outcome.code, 0) << command;
    EXPECT_EQ(outcome.err, "") << command;
  }
}

TEST_F(CliFilter, PassesTextAsText) {
  replace_jobfit(R"(printf '[%s]' "$@" >arguments)");
  const std::string text = "a'b\"c $(touch ran) `touch ran`; touch ran \\ %s *\n'";
  alice.submit({"-J", text, "job.sh", "", text});
  EXPECT_EQ(alice.read("arguments"),
            fmt::format("[sbatch][--no-submit][--][-J][{0}][job.sh][][{0}]", text));
  alice.submit({"-J", text}, kScript);
  EXPECT_THAT(alice.read("arguments"), HasSubstr("[--job-name=" + text + "]"));
  EXPECT_NE(alice.run({"test", "-e", "ran"}).code, 0);
}

// Each stand-in that hangs would outlast the 20 s. bench/sbatch.py measures the delay itself.
TEST_F(CliFilter, FailsOpen) {
  std::string expected;
  const auto submits_silently = [&](const std::string& fault) {
    const Outcome outcome = alice.run({"timeout", "20", "sbatch", "job.sh"});
    EXPECT_EQ(outcome.code, 0) << fault;
    EXPECT_THAT(outcome.out, MatchesRegex(kSubmitted)) << fault;
    EXPECT_EQ(outcome.err, "") << fault;
    expected += "align 3G 50:00\n";
  };
  for (const char* fault : {"sleep 60", "trap '' TERM; echo half >&2; sleep 60", "kill -STOP $$",
                            "setsid sleep 30 & sleep 60", "echo half >&2; kill -SEGV $$",
                            "echo 'no such command' >&2; exit 2", "echo 12345", "yes >&2",
                            "head -c 100000 /dev/urandom >&2"}) {
    replace_jobfit(fault);
    submits_silently(fault);
  }
  alice.environment["PATH"] = "/usr/bin:/bin";
  submits_silently("no jobfit");
  EXPECT_EQ(queue(), expected);
}

TEST_F(CliFilter, KeepsEscapesFromTheTerminal) {
  replace_jobfit(R"(printf '\033[2Jtext\r\n' >&2)");
  EXPECT_EQ(alice.run({"sbatch", "job.sh"}).err, "[2Jtext\n");
}

TEST_F(CliFilter, SubmitsWhenNobodyReadsItsAdvice) {
  replace_jobfit("sleep 0.2; echo advice >&2");
  EXPECT_THAT(alice.shell("sbatch job.sh 2> >(true)").out, MatchesRegex(kSubmitted));
}

TEST_F(CliFilter, SubmitsArgumentsTooLongForTheShell) {
  const std::string word(100'000, '\'');
  const Outcome outcome = alice.run({"sbatch", "job.sh", word});
  EXPECT_THAT(outcome.out, MatchesRegex(kSubmitted));
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace jobfit
