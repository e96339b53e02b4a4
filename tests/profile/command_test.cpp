// The real jobfit profile on Debian's Python.

#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "support/eventually.h"
#include "support/program.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kPython = "/usr/bin/python3";
constexpr std::string_view kProgram = R"py(
import contextlib, fcntl, mmap, multiprocessing, os, sys, tempfile, threading, time
from concurrent.futures import ThreadPoolExecutor
def spin(seconds):
    end = time.time() + seconds
    while time.time() < end: pass
def compute():
    end = time.time() + 2
    while time.time() < end: pass
def contend():
    threads = [threading.Thread(target=spin, args=[2]) for _ in range(4)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
def save():
    file, block, end = tempfile.TemporaryFile(dir='/var/tmp'), mmap.mmap(-1, 8 << 20), time.time() + 2.5
    with contextlib.suppress(OSError): fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT)
    while time.time() < end: os.pwrite(file.fileno(), block, 0); os.fsync(file)
def nap(seconds=2): time.sleep(seconds)
def phases():
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(time.sleep, [0.05] * 8))
        compute(); contend(); save(); nap()
def swell(): held = b'x' * (300 << 20); time.sleep(0.5); return held
def grow():
    nap(0.5); held = swell()
    with multiprocessing.get_context('fork').Pool(3) as pool: pool.map(nap, [0.7] * 3)
def workers():
    with multiprocessing.Pool(4) as pool: pool.apply(compute)
def stay():
    print(os.getpid(), file=open('pid', 'w'), flush=True)
    while not os.path.exists('go'): time.sleep(0.2)
def play(busy):
    print(f'card uuid=GPU-a name=A100 minor=0 memory=1024 busy={busy}\nprocess pid={os.getpid()} memory=5',
          file=open('next', 'w'), flush=True)
    os.rename('next', 'nvml')
def train():
    play(95); spin(3); play(0); nap(3)
def launch():
    import subprocess
    with subprocess.Popen(sys.argv[2], stdin=subprocess.PIPE, text=True) as host:
        print('init', file=host.stdin, flush=True)
        start = time.time_ns(); spin(2); end = time.time_ns(); nap()
        print(f'kernels 1 gemm 0 {start} {end}\ncopy 1 4096 0 {end} {end + 5000}', file=host.stdin)
def strange():
    code = compute.__code__.replace(co_name='a;b\n"\\\x1b[2J', co_qualname='a;b\n"\\\x1b[2J', co_filename='é;\n.py')
    exec(code)
globals()[sys.argv[1]]()
)py";

/// Each as its label and its first function: "io save".
std::vector<std::string> stretches_of(const json& profile) {
  std::vector<std::string> all;
  for (const json& stretch : profile["stretches"]) {
    all.push_back(
        stretch["bound"].get<std::string>() + (stretch["gpu_idle"] == true ? " idle " : " ") +
        (stretch["functions"].empty() ? ""
                                      : stretch["functions"][0]["function"].get<std::string>()));
  }
  return all;
}

class Profiling : public testing::Test {
 protected:
  void SetUp() override { jobfit.write("job.py", kProgram); }
  void TearDown() override {
    jobfit.write("go", "");
    if (child > 0) {
      wait_for(child);
    }
  }

  json profile(Words words) const {
    words.insert(words.begin(), {"profile", "--json"});
    const Outcome outcome = jobfit.run(words);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    return json::parse(outcome.err);
  }

  /// Returns the interpreter's id.
  std::string start(Words words) {
    words.insert(words.end(), {kPython, "job.py", "stay"});
    child = start_command(jobfit.at_home(words), "", -1, -1);
    eventually("its start", [&] { return jobfit.read("pid").ends_with('\n'); });
    return std::to_string(std::stoi(jobfit.read("pid")));
  }

  Program jobfit;
  pid_t child = 0;
};

TEST_F(Profiling, EachPhaseIsLabelledStoredAndWritten) {
  const json report = profile({"--folded", "folded", "--speedscope", "scope", "--trace", "trace",
                               "--", kPython, "job.py", "phases"});
  EXPECT_THAT(stretches_of(report["profiles"].at(0)),
              testing::IsSupersetOf({"compute compute", "gil spin", "io save", "waiting nap"}));
  EXPECT_GT(report["stacks"], report["torn_stacks"]);
  EXPECT_THAT(jobfit.read("folded"),
              ContainsRegex("phases \\([^;]*\\);nap \\([^;]*job.py:18\\) [0-9]+\n"));
  EXPECT_THAT(jobfit.read("folded"), Not(ContainsRegex("_worker \\([^;]*\\) [0-9]{3}")));
  EXPECT_EQ(json::parse(jobfit.read("scope"))["profiles"].size(), 4U);
  std::map<std::string, int> kinds;
  const json trace = json::parse(jobfit.read("trace"));
  for (const json& event : trace["traceEvents"]) {
    ++kinds[event["ph"]];
  }
  EXPECT_EQ(kinds["B"], kinds["E"]);
  EXPECT_GT(std::min({kinds["B"], kinds["C"], kinds["X"]}), 3);

  const std::string id = report["id"];
  EXPECT_EQ(jobfit.json({"profile", "--job", id, "--trace", "again"})["profiles"],
            report["profiles"]);
  EXPECT_TRUE(jobfit.read("again") == jobfit.read("trace"));
  EXPECT_EQ(jobfit.json({"show", id})["jobs"][0]["profile"]["profiles"], report["profiles"]);
  EXPECT_THAT(jobfit.output({"show", id}),
              ContainsRegex("it waited\n +[0-9]+% in nap at job.py:18"));
  EXPECT_EQ(report["job_start"], jobfit.json({"show", id})["jobs"][0]["profile"]["job_start"]);
  EXPECT_THAT(jobfit.output({"why", id}), HasSubstr("it was bound by the GIL"));
}

TEST_F(Profiling, MemoryIsBlamedOnWhatAllocatedIt) {
  const json peak = profile({"--", kPython, "job.py", "grow"})["profiles"].at(0)["memory_peak"];
  EXPECT_GT(peak["memory_bytes"], 300 * kMiB);
  EXPECT_LT(peak["memory_bytes"].get<double>(), 600 * kMiB) << "forked workers share it";
  EXPECT_EQ(peak["functions"].at(0)["function"], "swell") << peak;
}

TEST_F(Profiling, AScriptsRanksAndTheirWorkersAreFollowed) {
  jobfit.write("job.sh",
               "RANK=1 /usr/bin/python3 job.py nap & RANK=0 /usr/bin/python3 job.py workers; wait");
  const json profiles = profile({"--", "/bin/sh", "job.sh"})["profiles"];
  ASSERT_EQ(profiles.size(), 2U);
  EXPECT_EQ(profiles[1]["rank"], 1);
  EXPECT_THAT(stretches_of(profiles[0]), Contains("compute compute"));
  EXPECT_THAT(stretches_of(profiles[1]), Contains("waiting nap"));
}

TEST_F(Profiling, TimeWithoutPythonHasItsStretchAndUnknownRanksAreRefused) {
  jobfit.write("job.sh", "/usr/bin/python3 job.py nap; sleep 2");
  const json report = profile({"--rank", "7", "--", "/usr/bin/env", "RANK=2", "/bin/sh", "job.sh"});
  EXPECT_THAT(stretches_of(report["profiles"].at(0)),
              testing::IsSupersetOf({"waiting nap", "no_python "}));
  EXPECT_THAT(report["warnings"].dump(), HasSubstr("the ranks are 2"));
  for (const char* rank : {"7", "two"}) {
    const Outcome outcome = jobfit.run({"profile", "--job", report["id"], "--rank", rank});
    EXPECT_EQ(outcome.code, 2);
    EXPECT_THAT(outcome.err, HasSubstr("the ranks are 2"));
  }
}

TEST_F(Profiling, WhatCannotWorkIsRefusedBeforeSampling) {
  const std::string pid = std::to_string(getpid());
  std::filesystem::create_symlink("a", jobfit.path("link"));
  jobfit.write("a", "kept");
  EXPECT_THAT(jobfit.run({"profile", "--pid", pid, "--duration", "0.1", "--trace", "no/file"}).err,
              HasSubstr("--trace: cannot write no/file"));
  for (const char* same : {"./a", "link"}) {
    EXPECT_THAT(
        jobfit.run({"profile", "--pid", pid, "--duration", "0.1", "--folded", "a", "--trace", same})
            .err,
        HasSubstr("is the file of --folded too"));
  }
  EXPECT_EQ(jobfit.read("a"), "kept");
  const Outcome outcome = jobfit.run({"profile", "--job", profile({"--", "/bin/true"})["id"]});
  EXPECT_THAT(outcome.err, HasSubstr("has ended, and has no stored profile"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("srun")));
}

TEST_F(Profiling, WhatRanWhileTheGpuWasIdleIsNamed) {
  jobfit.environment["LD_LIBRARY_PATH"] = JOBFIT_FAKE_NVML;
  jobfit.environment["FAKE_NVML"] =
      jobfit.write("nvml", "card uuid=GPU-a name=A100 minor=0 busy=0");
  const json found = profile({"--", kPython, "job.py", "train"})["profiles"].at(0);
  EXPECT_THAT(stretches_of(found), testing::IsSupersetOf({"gpu spin", "waiting idle nap"}));
  EXPECT_EQ(found["gpu_idle"]["functions"].at(0)["function"], "nap");
}

TEST_F(Profiling, KernelsShareTheTimeline) {
#ifdef JOBFIT_CUPTI_HOST
  jobfit.environment["JOBFIT_CUPTI"] = JOBFIT_FAKE_CUPTI;
  jobfit.environment["TMPDIR"] = jobfit.path("tmp");
  std::filesystem::create_directory(jobfit.path("tmp"));
  const json report =
      profile({"--cuda", "--trace", "trace", "--", kPython, "job.py", "launch", JOBFIT_CUPTI_HOST});
  const json& found = report["profiles"].at(0);
  EXPECT_THAT(stretches_of(found), testing::IsSupersetOf({"gpu spin", "waiting idle nap"}))
      << report;
  EXPECT_THAT(found["stretches"].dump(), HasSubstr(R"("kernels":[{"file":null,"function":"gemm")"));
  EXPECT_THAT(jobfit.read("trace"), HasSubstr("copy to the GPU"));
  EXPECT_TRUE(std::filesystem::is_empty(jobfit.path("tmp")));
#else
  EXPECT_THAT(profile({"--cuda", "--", "/bin/true"})["warnings"].dump(),
              HasSubstr("kernels are not recorded"));
#endif
}

TEST_F(Profiling, NamesStayText) {
  const Outcome outcome = jobfit.run(
      {"profile", "--speedscope", "scope", "--trace", "trace", "--", kPython, "job.py", "strange"});
  EXPECT_THAT(outcome.err, HasSubstr("in a;b"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("\x1b")));
  for (const char* file : {"scope", "trace"}) {
    EXPECT_THAT(json::parse(jobfit.read(file)).dump(), HasSubstr(R"("a;b\n\"\\\u001b[2J)"));
  }
}

TEST_F(Profiling, TheCommandRunsAsItWouldWhateverIsWrong) {
  const Outcome outcome = jobfit.run(
      {"profile", "--folded", "no/such/file", "--", "/bin/sh", "-c", "read a; echo $a; exit 3"},
      "hi\n");
  EXPECT_EQ(std::pair(outcome.code, outcome.out), std::pair(3, std::string("hi\n")));
  EXPECT_THAT(outcome.err, HasSubstr("no Python was seen"));
  EXPECT_THAT(outcome.err, HasSubstr("--folded: "));
  for (const Words& words : std::vector<Words>{{"profile"},
                                               {"profile", "--rate", "0", "true"},
                                               {"profile", "--pid", "1", "true"},
                                               {"profile", "--job", "1", "--duration", "soon"}}) {
    EXPECT_EQ(jobfit.run(words).code, 2);
  }
  EXPECT_THAT(jobfit.run({"profile", "--job", "987654"}).err,
              HasSubstr("srun --jobid 987654 --overlap"));
}

TEST_F(Profiling, AKilledRunKeepsItsProfile) {
  const int python = std::stoi(start({JOBFIT_PROGRAM, "profile", "--"}));
  // Its file has grown twice, so it holds more than the interpreter's start.
  std::set<uintmax_t> sizes;
  eventually("the spool's growth", [&] {
    std::error_code error;
    for (const auto& file :
         std::filesystem::directory_iterator(jobfit.path(".local/share/jobfit/spool"), error)) {
      if (file.path().filename().string().starts_with("profile-") &&
          file.path().extension() == ".spool") {
        sizes.insert(file.file_size(error));
      }
    }
    return sizes.size() > 2;
  });
  kill(child, SIGKILL);
  kill(python, SIGKILL);
  wait_for(std::exchange(child, 0));
  jobfit.output({"run", "--name", "next", "--", "/bin/true"});
  const json killed = jobfit.json({"jobs", "--state", "CANCELLED"})["jobs"].at(0);
  const json found = jobfit.json({"profile", "--job", killed["id"]})["profiles"].at(0);
  EXPECT_THAT(stretches_of(found), Contains("waiting stay"));
}

TEST_F(Profiling, ARunningProcessOrJobIsSampled) {
  const std::string scope = contents_of("/proc/sys/kernel/yama/ptrace_scope");
  if (!scope.empty() && scope != "0\n") {
    GTEST_SKIP() << "Yama lets only a process's ancestors read it";
  }
  const std::string job = std::to_string(9'000'000 + getpid());
  const std::string pid = start({"SLURM_JOB_ID=" + job, "SLURMD_NODENAME=n7", "SLURM_PROCID=5"});
  for (const auto& [flag, value] : {std::pair("--pid", pid), std::pair("--job", job)}) {
    const json report = jobfit.json({"profile", flag, value, "--duration", "1.5"});
    EXPECT_EQ(report["id"], job);
    EXPECT_EQ(report["profiles"].at(0)["rank"], 5);
    EXPECT_THAT(stretches_of(report["profiles"][0]), Contains("waiting stay"));
  }
}

}  // namespace
}  // namespace jobfit
