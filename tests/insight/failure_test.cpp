#include "insight/failure.h"

#include <gmock/gmock.h>

#include "base/text.h"

// These logs were written for the tests. tests/slurm/failure_test.cpp has real ones.
namespace jobfit::insight {
namespace {

using testing::ElementsAre;

LogVerdict judge(std::string_view log) {
  LogJudge judge;
  int64_t number = 0;
  for (const std::string_view line : split(log, '\n')) {
    if (++number, !line.empty()) {
      judge.add(number, line);
    }
  }
  return judge.verdict();
}

std::string_view name(const std::optional<Failure>& failure) {
  return failure ? words_of(failure->cause).name : "none";
}

void expect_causes(std::initializer_list<std::pair<std::string_view, std::string>> cases) {
  for (const auto& [cause, log] : cases) {
    EXPECT_EQ(name(failure_in(judge(log))), cause) << log;
  }
}

std::string steps(int count) {
  std::string text;
  for (int step = 0; step < count; ++step) {
    text += fmt::format("epoch {} loss 0.25\n", step);
  }
  return text;
}

std::string traceback(std::string_view error, std::string_view prefix = "") {
  return fmt::format(
      "{0}Traceback (most recent call last):\n{0}  File \"run.py\", line 9, in <module>\n{0}    "
      "main(\"No space left on device\")\n{0}{1}\n",
      prefix, error);
}

const std::string kTimeUp =
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***\n";
const std::string kOomKill =
    "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch. Some of the step tasks have "
    "been OOM Killed.\n";
const std::string kCudaOom =
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.";
const std::string kWatchdog =
    "[rank0]:[E105 10:30:00.1 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught collective "
    "operation timeout: WorkNCCL(SeqNum=8)\n";
const std::string kExited = "srun: error: n1: task 0: Exited with exit code 1\n";
const std::string kChain =
    "\nDuring handling of the above exception, another exception occurred:\n\n";

TEST(Log, EveryPhraseCanBeFound) {
  for (const LogRule& rule : log_rules()) {
    for (const std::string_view phrase : split(rule.phrases, '|')) {
      std::string line;
      for (const char c : phrase) {
        line += c == '#' ? "12" : c == '*' ? "x" : c == '^' || c == '$' ? "" : std::string(1, c);
      }
      EXPECT_TRUE(may_matter(line) && rule_for(line, {.body = line}).rule != nullptr) << phrase;
    }
  }
}

TEST(Log, KnowsTheWordings) {
  expect_causes({
      {"host_oom",
       "slurmstepd: error: Job 7 exceeded memory limit (9 > 8), being killed\nslurmstepd: error: "
       "*** JOB 7 ON n1 CANCELLED AT 2018-01-01T00:00:00 ***"},
      {"host_oom", "[2026-01-05T10:00:00.1] error: Detected 2 oom_kill events in StepId=7.0."},
      {"host_oom",
       traceback(
           "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 9.00 GiB for an array")},
      {"host_oom",
       "terminate called after throwing an instance of 'std::bad_alloc'\n  what():  "
       "std::bad_alloc\nAborted (core dumped)"},
      {"host_oom", "Error: cannot allocate vector of size 7.5 Gb\nExecution halted"},
      {"host_oom",
       "Exception in thread \"main\" java.lang.OutOfMemoryError: Java heap space\n\tat "
       "A.main(A.java:3)"},
      {"host_oom",
       "/var/spool/slurmd/job7/slurm_script: line 4:  812 Killed                  ./a.out"},
      {"gpu_oom", traceback("jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of "
                            "memory while trying to allocate 9 bytes.")},
      {"gpu_oom", traceback("tensorflow.python.framework.errors_impl.ResourceExhaustedError: Graph "
                            "execution error:")},
      {"gpu_oom", traceback(kCudaOom, "ERROR 01-05 10:00:00 [core.py:7] ")},
      {"time_limit", kTimeUp},
      {"node_failure",
       "srun: error: Node failure on n2\nslurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT "
       "2026-01-05T10:00:00 ***"},
      {"preempted",
       "slurmstepd-n1: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO PREEMPTION "
       "***"},
      {"cancelled", "slurmstepd: *** JOB 7 CANCELLED AT 2015-01-05T10:00:00 ***"},
      {"cancelled",
       "[2026-01-05T10:00:00.1] error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE to "
       "SIGNAL Terminated ***"},
      {"gpu_fault",
       traceback("RuntimeError: CUDA error: uncorrectable ECC error encountered", " 3: ")},
      {"communication", kWatchdog + "terminate called after throwing an instance of "
                                    "'c10::DistBackendError'\nAborted (core dumped)"},
      {"communication",
       "Abort(15) on node 3 (rank 3 in comm 0): Fatal error in PMPI_Bcast: Other MPI error, error "
       "stack:"},
      {"disk_full", "cp: error writing 'out.bam': Disk quota exceeded"},
      {"missing_software", "slurm_script: line 3: bwa: command not found\nDone"},
      {"missing_software",
       "./a: error while loading shared libraries: libx.so.1: cannot open shared object file: No "
       "such file or directory"},
      {"missing_software",
       "slurmstepd: error: execve(): solve: No such file or directory\n" + kExited},
      {"missing_software",
       "Error in library(edgeR) : there is no package called 'edgeR'\nExecution halted"},
      {"missing_file", traceback("FileNotFoundError: [Errno 2] No such file or directory: 'a.csv'",
                                 "[1,0]<stderr>:")},
      {"missing_file",
       "Error in file(file, \"rt\") : cannot open the connection\nCalls: read.csv -> file\nIn "
       "addition: Warning message:\nIn file(file, \"rt\") :\n  cannot open file 'a.csv': No such "
       "file or directory\nExecution halted"},
      {"missing_file",
       "Exception in thread \"main\" java.lang.RuntimeException: no\n\tat A.main(A.java:3)\nCaused "
       "by: java.nio.file.NoSuchFileException: a"},
      {"permission",
       "Exception in thread \"main\" java.io.FileNotFoundException: /a (Permission denied)"},
      {"permission", "slurm_script: line 3: ./run: Permission denied"},
      {"crash", "forrtl: severe (174): SIGSEGV, segmentation fault occurred"},
      {"crash",
       "=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n=   KILLED BY SIGNAL: 9 "
       "(Killed)\n=   KILLED BY SIGNAL: 11 (Segmentation fault)"},
      {"program_error", traceback("ValueError: bad shape")},
      {"program_error", traceback("mine.Unhappy")},
      {"program_error",
       "terminate called after throwing an instance of 'std::out_of_range'\n  what():  at\nAborted "
       "(core dumped)"},
      {"program_error",
       "application called MPI_Abort(MPI_COMM_WORLD, 1) - process 0\nslurmstepd: error: *** STEP "
       "7.0 ON n1 CANCELLED AT 2026-01-05T10:00:00 ***\nsrun: error: n1: tasks 0-3: Killed"},
  });
}

TEST(Log, GivesTheFirstCauseAndNotWhatFollowed) {
  const std::string peer =
      traceback("RuntimeError: Connection closed by peer [10.0.0.2]:4", "[rank0]: ");
  expect_causes({
      {"gpu_oom",
       traceback(kCudaOom, "[rank3]: ") + steps(4) + kWatchdog +
           traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError:") +
           kExited},
      {"gpu_oom", kWatchdog + traceback(kCudaOom, "[rank3]: ")},
      {"gpu_oom", traceback(kCudaOom) + kTimeUp},
      {"gpu_oom", "cp: cannot stat 'old': No such file or directory\n" + traceback(kCudaOom)},
      {"missing_file", peer + traceback("FileNotFoundError: a", "[rank1]: ")},
      {"missing_file",
       traceback("FileNotFoundError: a") + kChain + traceback("RuntimeError: cannot load")},
      {"missing_file", traceback("KeyError: 'a'") + kChain + traceback("FileNotFoundError: a")},
      {"program_error",
       traceback("ValueError: a") + kChain + traceback("FileNotFoundError: report")},
      {"host_oom",
       traceback("RuntimeError: DataLoader worker (pid 5) is killed by signal: Killed.") +
           kOomKill},
      {"host_oom",
       "x.sh: line 4: 812 Killed   ./a\n" + traceback("FileNotFoundError: a.out") + kOomKill},
      {"host_oom",
       peer + "E0105 10:00:00.1 77 torch/distributed/elastic/multiprocessing/api.py:869] failed "
              "(exitcode: -9) local_rank: 1"},
      {"time_limit", kTimeUp + traceback("ValueError: closed") +
                         "Segmentation fault\nsrun: error: n1: task 0: Killed"},
      {"time_limit", peer + kTimeUp},
      {"time_limit", traceback("ValueError: one bad sample") + steps(5) + kTimeUp},
      {"node_failure",
       kWatchdog + "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO "
                   "NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***"},
      {"disk_full",
       "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO PREEMPTION "
       "***\n" +
           steps(12) + traceback("OSError: [Errno 28] No space left on device")},
      {"gpu_oom", "Retrying (3/3)\n" + traceback(kCudaOom) + kExited},
      {"gpu_oom", traceback(kCudaOom) + steps(1000)},
      {"gpu_oom", traceback(kCudaOom) + "10/300 [00:06<02:00, 2.1it/s]\nDone"},
      {"program_error", "INFO: start\n" + traceback("ValueError: a") +
                            "mv: cannot stat 'out': No such file or directory\nFinished"},
  });
}

TEST(Log, SeesNoFailureInWhatWasHarmlessOrHandled) {
  for (const std::string& log : std::initializer_list<std::string>{
           "Done: 0 errors, 0 warnings\noom_score_adj = 0\nmean squared error: 0.03",
           "Error: 1.5e-06\nError in energy: 0.1",
           "2026-01-05 10:00:00.1: E xla/cuda_dnn.cc:9261] Unable to register cuDNN factory",
           "2026-01-05 10:00:00.2: W loader.cc:64] libx.so: cannot open shared object file",
           "n1:12:13 [0] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file",
           "2026-01-05 10:00:00,1 - train - WARNING - CUDA out of memory at batch size 64",
           "a.py:3: UserWarning: slow\n  warn(\"CUDA out of memory\")",
           "Warning message:\nIn file(a) :\n  cannot open file 'a': No such file or directory",
           "+ grep 'CANCELLED AT x DUE TO TIME LIMIT' old.out",
           "rm: cannot remove 'a': No such file or directory",
           "Exception ignored in: <function A.__del__ at 0x1>\n" + traceback("AttributeError: a"),
           traceback("ConnectionResetError: [Errno 104]") + "Retrying in 5 s\n",
           traceback(kCudaOom) + steps(3) + "Training complete\n",
           "x.sh: line 2: nvcc: command not found\n" + steps(5),
       }) {
    expect_causes({{"none", log}});
  }
}

TEST(Log, KnowsSystemErrorsInSmallLettersAndByNumber) {
  expect_causes({
      {"communication",
       "ERROR: LoadError: TaskFailedException\n    nested task error: IOError: read: connection "
       "timed out (ETIMEDOUT)"},
      {"disk_full", "write /tmp/layer: no space left on device"},
      {"permission", "mkdir /opt/cache: permission denied"},
      {"missing_file",
       "terminate called after throwing an instance of 'c10::Error'\n  what():  no luck because of "
       "errno 2 on fopen"},
  });
}

TEST(Log, TakesVagueWordsForAMissingFileOnlyInAnError) {
  expect_causes({
      {"missing_file",
       "[E::load] could not find the index file\nx.sh: line 3: /a: Permission denied"},
      {"missing_file", "(ERR): \"genome\" does not exist"},
      {"missing_file", "FATAL ERROR: unable to open the mesh file"},
      {"missing_file", "STOP cannot open the grid file"},
      {"missing_file", " Error opening unit 8\nSegmentation fault"},
      {"none", "could not find a checkpoint file, so this is a new run"},
      {"none", "out/plots does not exist yet"},
      {"program_error", "Error: column `age` does not exist\nExecution halted"},
  });
}

TEST(Log, DoesNotTakeAFatalErrorBackForAClosingWord) {
  expect_causes({
      {"program_error", "FATAL: the image is damaged\nFinished at noon"},
      {"program_error", "10:00 ... FATAL ERROR in the solver\nDone"},
      {"permission", "FATAL: open a.sif: permission denied\n" + steps(1) + "Finished at noon"},
      {"none", "ERROR: one sample is damaged\nFinished at noon"},
  });
}

TEST(Log, ReadsHowAChildEndedInItsLaunchersWords) {
  expect_causes({
      {"permission", "Process `align (1)` terminated with an error exit status (126)"},
      {"missing_software", "Process `align (1)` terminated with an error exit status (127)"},
      {"crash", "assemble finished abnormally, err code: -11"},
      {"host_oom", "the worker ended with code -9"},
      {"program_error", "the worker finished abnormally, err code: -60"},
      {"crash", "MPT: Received signal 11"},
      {"program_error", "srun: error: Application launch failed: Invalid job credential"},
      {"permission",
       "srun: error: cannot read a.conf: Permission denied\nsrun: fatal: no settings"},
      {"missing_file",
       "sort: a.txt: No such file or directory\nException in thread \"main\" "
       "java.lang.RuntimeException: sort exited with non-zero code 2"},
      {"program_error",
       "error: *** STEP 7.0 ON n1 CANCELLED AT noon DUE TO TASK FAILURE ***\nsrun: error: n1: "
       "tasks 1-3: Terminated"},
      {"cancelled", "srun: error: n1: tasks 0-3: Terminated\nExecution halted"},
      {"missing_file", "MissingOutputException in rule sort"},
      {"missing_software", "Not a conda environment: /e\nMissingOutputException in rule sort"},
      {"program_error", "sbatch: error: Batch job submission failed: Invalid account"},
      {"node_failure", "ORTE has lost communication with its daemon on n2"},
      {"communication", "An ORTE daemon has unexpectedly failed on n2"},
  });
}

TEST(Log, KnowsHowRuntimesWordTheirErrors) {
  expect_causes({
      {"gpu_oom", "RuntimeError: in storage.h\ncuda failed with code 2, out of memory"},
      {"gpu_oom", "Execution of replica 1 failed: INTERNAL: Failed to allocate 64 bytes"},
      {"host_oom", "Error using zeros\nOut of memory during the copy"},
      {"permission", "Error using save\nUnable to write a.mat: permission denied."},
      {"host_oom",
       "Error occurred during initialization of VM\nUnable to allocate 8KB for a 64KB heap."},
      {"host_oom", "Error using fit\nbad library\nfailed to map segment: Cannot allocate memory"},
      {"permission", "Error in install.packages(\"a\") : unable to install packages"},
      {"gpu_oom", "CudaPoolAllocator out of memory"},
      {"program_error", "     Error in routine mix (1):\n     too many bands"},
      {"program_error", " SOLVE: fatal error in the line search"},
      {"crash", "Assertion failed in file queue.c at line 3: n > 0"},
      {"crash", "Floating point exception!\n" + kTimeUp},
      {"missing_software", "x.sh: line 2: /opt/mod/libexec/mod: No such file or directory"},
  });
}

TEST(Log, TellsNoiseFromErrorsThatResembleIt) {
  expect_causes({
      {"none", "tput: No such file or directory"},
      {"disk_full", "sort: write failed: standard output: Disk quota exceeded"},
      {"none", "slurmstepd: error: cannot make a cgroup: No space left on device"},
      {"none", "level=warning msg=\"stat /run/a: no such file or directory\""},
      {"none", "--> 12     die('FATAL ERROR')"},
      {"program_error", "--> FOAM FATAL ERROR:\nthe mesh is open\nAborted (core dumped)"},
      {"none", "Control socket connect(/tmp/s): Connection refused"},
      {"none",
       "Traceback (most recent call last):\n  File \"util.py\", line 3, in _run_finalizers\n    "
       "f()\n  File \"shutil.py\", line 4, in rmtree\nOSError: [Errno 16] Device or resource busy"},
      {"program_error", traceback("OSError: [Errno 16] Device or resource busy")},
  });
}

TEST(Log, ShowsTheLinesOfTheCause) {
  const auto failure = failure_in(judge(steps(2) + traceback(kCudaOom) + kWatchdog + kExited));
  ASSERT_TRUE(failure);
  EXPECT_THAT(failure->lines, ElementsAre(testing::Field(&LogLine::number, 4),
                                          testing::Field(&LogLine::text, kCudaOom)));
}

Aftermath ended(State state, int64_t exit_code, std::string_view log = "") {
  return {.job = {.request = {.memory = Bytes(kGiB)},
                  .state = state,
                  .exit_code = exit_code,
                  .node_list = "n[1-2]"},
          .log = judge(log)};
}

TEST(Failure, JoinsTheRecordWithTheLog) {
  EXPECT_EQ(name(failure_of(ended(State::kFailed, 127))), "missing_software");
  EXPECT_EQ(name(failure_of(ended(State::kOutOfMemory, 0, traceback("EOFError")))), "host_oom");
  EXPECT_EQ(name(failure_of(ended(State::kTimeout, 0, traceback(kCudaOom)))), "gpu_oom");
  EXPECT_EQ(name(failure_of(ended(State::kCompleted, 0, traceback(kCudaOom)))), "gpu_oom");
  EXPECT_EQ(name(failure_of(ended(State::kCompleted, 0, "Killed"))), "none");
  EXPECT_EQ(name(failure_of(ended(State::kRunning, 0, traceback(kCudaOom)))), "none");
}

TEST(Failure, TakesSigkillForMemoryOnlyAtTheLimit) {
  Aftermath killed = ended(State::kFailed, 137, "Killed");
  EXPECT_EQ(name(failure_of(killed)), "crash");
  killed.job.usage.peak_memory = Bytes(kGiB);
  EXPECT_EQ(name(failure_of(killed)), "host_oom");
}

TEST(Failure, BlamesASickGpuForWhatNothingElseExplains) {
  Aftermath hung = ended(State::kFailed, 1, kWatchdog);
  hung.gpu_troubles = {{"n1", "thermal_throttle", "hot"}};
  EXPECT_EQ(name(failure_of(hung)), "communication");
  hung.gpu_troubles.push_back({"n2", "xid", "Xid 79"});
  EXPECT_EQ(name(failure_of(hung)), "gpu_fault");
  EXPECT_THAT(failure_of(hung).value_or(Failure()).nodes, ElementsAre("n2"));
  hung.log = judge(traceback("ValueError: a"));
  EXPECT_EQ(name(failure_of(hung)), "program_error");
}

}  // namespace
}  // namespace jobfit::insight
