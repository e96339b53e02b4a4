#include <netinet/in.h>
#include <sys/wait.h>

#include <csignal>

#include "base/text.h"
#include "support/eventually.h"
#include "support/program.h"

namespace jobfit {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::AllOf;
using testing::Ge;
using testing::HasSubstr;
using testing::Le;
using testing::Not;

/// dd holds one buffer of that size.
std::string holding(int megabytes) {
  return fmt::format("dd if=/dev/zero of=/dev/null bs={}M count=1 2>/dev/null", megabytes);
}

/// Spends 0.3 s of CPU time, however busy the machine is.
constexpr const char* kBurn =
    R"(perl -e 'for (my $n; (times)[0] + (times)[1] < 0.3;) { $n++ for 1..9999 }')";

class Measuring : public testing::Test, public Program {
 protected:
  /// The summary of a line of sh.
  Json measure(const std::string& line) const {
    return Json::parse(run({"run", "--json", "sh", "-c", line}).err);
  }
  Json shown(const std::string& id) const { return json({"show", id})["jobs"][0]; }

  /// Words that run a line of bash in the home, in which `jobfit` is the program.
  Words in_bash(const std::string& line) const {
    const std::string programs = fs::path(JOBFIT_PROGRAM).parent_path();
    return at_home({"PATH=/usr/bin:/bin:" + programs, "bash", "--norc", "-c", line});
  }
  /// Starts jobfit on a line of sh, and returns once that has made the file "ready".
  pid_t start(const std::string& line) const {
    const File nowhere = must(File::scratch());
    const pid_t child = start_command(in_bash("exec jobfit run sh -c " + shell_word(line)), "",
                                      nowhere.descriptor(), nowhere.descriptor());
    eventually([&] { return fs::exists(path("ready")); });
    return child;
  }
  std::vector<fs::path> spooled() const {
    std::error_code absent;
    return {fs::directory_iterator(path(".local/share/jobfit/spool"), absent), {}};
  }
};

TEST_F(Measuring, PassesArgumentsStreamsAndTheExitCode) {
  const char* line = R"(cat; printf '<%s>' "$@"; echo oops >&2; exit 7)";
  for (Words words : {Words{"run", "--quiet", "--"}, Words{"run", "--name", "sh", "--quiet"}}) {
    words.insert(words.end(), {"sh", "-c", line, "sh", "--json", "--", "-h", "", "a b"});
    const Outcome outcome = run(words, "input");
    EXPECT_EQ(outcome.out, "input<--json><--><-h><><a b>");
    EXPECT_EQ(outcome.err, "oops\n");
    EXPECT_EQ(outcome.code, 7);
  }
  EXPECT_THAT(run({"run", "false"}).err,
              AllOf(HasSubstr("'false' failed with exit code 1"), HasSubstr("jobfit show run-")));
  EXPECT_EQ(run({"run"}).code, 2);
  EXPECT_EQ(run({"run", "--nonsense", "true"}).code, 2);
}

TEST_F(Measuring, TheCommandInheritsWhatItWouldAlone) {
  const auto seen = [&](const char* wrapper) {
    return output_of(run_command(in_bash(fmt::format(
        "for probe in 'grep -E ^Sig(Blk|Ign) /proc/self/status' 'ls /proc/self/fd' 'env -u _'; do "
        "env --ignore-signal=HUP,CHLD --block-signal=USR1 {} $probe <&-; done",
        wrapper))));
  };
  EXPECT_EQ(seen("jobfit run"), seen(""));
}

TEST_F(Measuring, ACommandThatCannotRunIsAsInAShell) {
  EXPECT_EQ(run({"run", "no-such-program"}).code, 127);
  EXPECT_THAT(run({"run", "no-such-program"}).err, HasSubstr("not in PATH"));
  EXPECT_EQ(run({"run", write("data", "exit 3\n")}).code, 126);
  EXPECT_EQ(json({"jobs"})["jobs"].size(), 0);
  fs::permissions(path("data"), fs::perms::owner_all);
  EXPECT_EQ(run({"run", "./data"}).code, 3);
}

TEST_F(Measuring, PassesSignalsOnAndDiesOfTheCommands) {
  const pid_t child = start("trap 'touch heard' USR1; touch ready; while :; do sleep 0.05; done");
  kill(child, SIGUSR1);
  eventually([&] { return fs::exists(path("heard")); });
  kill(child, SIGTERM);
  const int status = wait_for(child);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
  EXPECT_EQ(json({"jobs"})["jobs"][0]["state"], "CANCELLED");
}

TEST_F(Measuring, ATerminalsKeysWorkAsWithoutIt) {
  write("job", R"(trap 'echo interrupted >>log; exit 5' INT
                  [ -t 0 ] && [ -t 1 ] && echo terminal >>log
                  read line; echo "$line" >>log; read line)");
  const Words words =
      in_bash("set -m; jobfit run sh job; echo stopped $? >>log; fg; echo ended $? >>log");
  int terminal = -1;
  const pid_t shell = forkpty(&terminal, nullptr, nullptr, nullptr);
  if (shell == 0) {
    std::ignore = become({.words = words});
    _exit(127);
  }
  const File keys(terminal);
  for (const auto& [cue, typed] :
       {std::pair("terminal", "\x1a"), {"stopped", "typed\n"}, {"typed", "\x03"}, {"ended", ""}}) {
    eventually([&, text = cue] { return read("log").find(text) != std::string::npos; });
    must(keys.write(typed));
  }
  wait_for(shell);
  EXPECT_EQ(read("log"), "terminal\nstopped 148\ntyped\ninterrupted\nended 5\n");
}

TEST_F(Measuring, ABurstAfterAQuietStartIsNotMissed) {
  const Json summary = measure("sleep 2.3; " + holding(100));
  EXPECT_NEAR(summary["mem_peak_bytes"].get<double>() / (100 * kMiB), 1, 0.03);
}

TEST_F(Measuring, AShortCommandHasItsPeakAndItsCpuTime) {
  const Json summary = measure(holding(200) + "; " + kBurn + "; times >times");
  EXPECT_THAT(summary["mem_peak_bytes"].get<int64_t>(), AllOf(Ge(194 * kMiB), Le(206 * kMiB)));
  double told = 0;
  const std::string times = read("times");
  for (const std::string_view word : split_words(times)) {
    told += parse_real(word.substr(2, word.size() - 3)).value_or(0);
  }
  EXPECT_GE(told, 0.3);
  EXPECT_NEAR(summary["cpu_time_s"].get<double>(), told, 0.06);
  const Json job = shown(summary["id"]);
  // Stored series are rounded.
  EXPECT_NEAR(job["mem_peak_bytes"].get<double>() / summary["mem_peak_bytes"].get<double>(), 1,
              0.004);
  EXPECT_EQ(job["cpu_time_s"], summary["cpu_time_s"]);
  EXPECT_EQ(job["state"], "COMPLETED");
  EXPECT_THAT(spooled(), testing::IsEmpty());
}

TEST_F(Measuring, OrphansCountAndAreNotWaitedFor) {
  const Json summary =
      measure(fmt::format("( ({}; touch burnt) & ); (sleep 600 & echo $! >daemon); "
                          "until [ -e burnt ]; do sleep 0.1; done",
                          kBurn));
  EXPECT_GE(summary["cpu_time_s"].get<double>(), 0.29);
  EXPECT_EQ(kill(std::stoi(read("daemon")), SIGKILL), 0);
}

TEST_F(Measuring, AFewRunsGiveAdvice) {
  write("job.sh", "#!/bin/bash\n#SBATCH -J fold --mem=16G --time=4:00:00\n" + holding(100));
  fs::permissions(path("job.sh"), fs::perms::owner_all);
  for (const Words& words : std::vector<Words>{{"run", "./job.sh"},
                                               {"run", "bash", "job.sh"},
                                               {"run", "--", "bash", "-o", "pipefail", "job.sh"},
                                               {"run", "--name=fold", "sh", "-c", holding(100)}}) {
    EXPECT_THAT(run(words).err, HasSubstr("'fold' completed"));
  }
  EXPECT_THAT(json({"advise", "job.sh"})["memory"]["recommended_bytes"].get<int64_t>(),
              AllOf(Ge(100 * kMiB), Le(kGiB)));
  EXPECT_THAT(run({"run", "sh", write("plain.sh", "true")}).err, HasSubstr("'plain.sh'"));
}

TEST_F(Measuring, KeepsTheCommandWithoutItsSecrets) {
  const Json summary = Json::parse(run({"run", "--json", "true", "--password=sesame", "x y"}).err);
  EXPECT_THAT(output({"show", "--json", summary["id"]}),
              AllOf(HasSubstr("true --password=[removed] 'x y'"), Not(HasSubstr("sesame"))));
}

TEST_F(Measuring, FailsOpenAndStoresTheRunLater) {
  write("junk", "not a store, and long enough to show it");
  for (const auto& [name, value] : {std::pair("JOBFIT_RISK", "much"), {"JOBFIT_DB", "junk"}}) {
    const auto before = std::exchange(environment, {{"HOME", path("")}, {name, value}});
    const Outcome outcome = run({"run", "sh", "-c", "echo ran; exit 4"});
    EXPECT_EQ(outcome.out, "ran\n");
    EXPECT_EQ(outcome.code, 4);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("not in the store"), HasSubstr("is kept in")));
    environment = before;
  }
  EXPECT_EQ(spooled().size(), 2);
  output({"run", "true"});
  EXPECT_EQ(json({"jobs"})["jobs"].size(), 3);
  EXPECT_THAT(spooled(), testing::IsEmpty());
  environment = {};
  EXPECT_EQ(run({"run", "--db", "own.db", "sh", "-c", "exit 4"}).code, 4);
  EXPECT_EQ(json({"jobs", "--db", "own.db"})["jobs"][0]["exit_code"], 4);
}

TEST_F(Measuring, ARunThatIsKilledKeepsWhatWasSpooled) {
  const pid_t child =
      start(R"(exec perl -e 'vec($held, 50 << 20, 8) = 1; open F, ">pid"; print F $$; close F;
                             open F, ">ready"; sleep 600')");
  eventually([&] { return spooled().size() == 1; });
  for (int samples = 0; samples < 2; ++samples) {
    const auto size = fs::file_size(spooled().at(0));
    eventually([&] { return fs::file_size(spooled().at(0)) > size; });
  }
  output({"run", "true"});
  EXPECT_EQ(json({"jobs"})["jobs"].size(), 1) << "a run that lives is left alone";
  kill(child, SIGKILL);
  wait_for(child);
  EXPECT_EQ(kill(std::stoi(read("pid")), SIGKILL), 0) << "the command outlives jobfit";
  output({"run", "true"});
  const Json job = json({"jobs", "--name", "sh"})["jobs"].at(0);
  EXPECT_EQ(job["state"], "CANCELLED");
  EXPECT_GE(job["mem_peak_bytes"].get<int64_t>(), 50 * kMiB);
}

TEST_F(Measuring, RecordsLocallyBesideAServerAndSaysSo) {
  const File server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  ASSERT_TRUE(server.is_open());
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(server.descriptor(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(listen(server.descriptor(), 1), 0);
  getsockname(server.descriptor(), reinterpret_cast<sockaddr*>(&address), &size);
  environment["JOBFIT_SERVER"] = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  EXPECT_THAT(run({"run", "true"}).err, HasSubstr("not on the server"));
  EXPECT_EQ(json({"jobs", "--server", ""})["jobs"].size(), 1);
  EXPECT_FALSE(wait_readable(server, deadline_in(Millis(0)))) << "nothing was sent";
}

TEST_F(Measuring, InSlurmWithNoCgroupItSpoolsAPartAndOpensNoStore) {
  environment["SLURM_JOB_ID"] = "77";
  EXPECT_THAT(run({"run", "true"}).err, HasSubstr("put jobfit run after srun"));
  EXPECT_THAT(spooled(), testing::IsEmpty());
  environment["SLURMD_NODENAME"] = "n1";
  EXPECT_THAT(run({"run", "true"}).err, HasSubstr("only this command"));
  EXPECT_TRUE(spooled().at(0).filename().string().starts_with("part-"));
  EXPECT_FALSE(fs::exists(path(".local/share/jobfit/jobfit.db")));
}

}  // namespace
}  // namespace jobfit
