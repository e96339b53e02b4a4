#include <set>

#include "pyprof/lines.h"
#include "pyprof/stack.h"
#include "pyprof/watched.h"

namespace jobfit::pyprof {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

constexpr const char* kTwoSleepers = R"(
threading.Thread(target=lambda: time.sleep(tell("side"))).start()
time.sleep(tell("main"))
)";

/// The functions of a stack, as "<module> a b".
std::string functions_of(const Seen& seen) {
  Words names;
  for (const std::string& frame : seen.frames) {
    names.push_back(frame.substr(0, frame.find(' ')));
  }
  return join(names, " ");
}

class EachPython : public Watched, public testing::WithParamInterface<std::string> {
 protected:
  void run(const std::string& script, const std::string& name = "job.py") {
    start({python(GetParam())}, script, name);
  }
};
INSTANTIATE_TEST_SUITE_P(Sampler, EachPython,
                         testing::Values("3.9", "3.10", "3.11", "3.12", "3.13", "3.14"),
                         [](const auto& version) { return "3_" + version.param.substr(2); });

TEST_P(EachPython, GivesExactFunctionsAndLines) {
  run(R"(
class Loader:
    def __init__(self, last):
        if last:
            self.load_batch()
    def load_batch(self):
        total = [i for i in range(3)]
)" + std::string(300, '\n') +
      "        total = " + std::string(150, '-') + R"(len(total)
        try:
            raise ValueError
        except ValueError:
            sorted(
                [1],
                key=lambda _: time.sleep(tell("here")))
for i in range(100):  # Often enough for the interpreter to inline __init__.
    Loader(i == 99)
)");
  const Seen seen = await("here");
  EXPECT_EQ(seen.frames.size(), 4);
  EXPECT_TRUE(seen.is_main);
  EXPECT_EQ(seen.pid, root);
  EXPECT_EQ(seen.thread, root);
  ASSERT_EQ(sampler.interpreters().size(), 1);
  EXPECT_EQ("Python " + sampler.interpreters()[0].version + "\n",
            output_of(run_command({python(GetParam()), "-V"})));
  EXPECT_THAT(sampler.take_troubles(), IsEmpty());
}

TEST_P(EachPython, ReadsDeepStacksAndCutsEndlessOnes) {
  run(R"(
sys.setrecursionlimit(100000)
threading.stack_size(256 << 20)
def down(depth, name):
    return down(depth - 1, name) if depth else time.sleep(tell(name))
threading.Thread(target=down, args=(9000, "deeper")).start()
down(3000, "deep")
)");
  EXPECT_EQ(await("deep").frames.size(), 3002);
  Words cut = told("deeper");
  cut.erase(cut.begin(), cut.end() - kMostFrames);
  cut.insert(cut.begin(), "(outer frames) :0");
  until("a cut stack",
        [&](const auto& all) { return std::ranges::count(all, cut, &Seen::frames); });
}

TEST_P(EachPython, ReadsGeneratorsAndCoroutines) {
  run(R"(
def inner():
    yield 1
    yield time.sleep(tell("generator"))
def outer():
    yield from inner()
async def fetch():
    yield time.sleep(tell("coroutine"))
async def gather():
    async for _ in fetch():
        pass
async def serve():
    await gather()
threading.Thread(target=lambda: serve().send(None)).start()
sum(x for x in outer())
)");
  EXPECT_THAT(functions_of(await("generator")), testing::EndsWith("<genexpr> outer inner"));
  EXPECT_THAT(functions_of(await("coroutine")), testing::EndsWith("serve gather fetch"));
}

TEST_P(EachPython, ReadsNamesOfEveryWidth) {
  run(R"(
def 𠮷田():
    time.sleep(tell("here"))
def 读取():
    𠮷田()
def größe():
    读取()
größe()
)",
      "données 🐍.py");
  const Seen seen = await("here");
  EXPECT_EQ(functions_of(seen), "<module> größe 读取 𠮷田");
  EXPECT_THAT(seen.frames[0], HasSubstr("/données 🐍.py:"));
}

TEST_P(EachPython, KnowsWhatEachThreadDoesAndWhoHasTheGil) {
  run(R"(
import ctypes
lock = threading.Lock()
lock.acquire()
reader, writer = os.pipe()
def in_native_code():
    libc, spin = ctypes.CDLL(None), ctypes.byref(ctypes.c_int())
    libc.pthread_spin_init(spin, 0)
    libc.pthread_spin_lock(spin)
    tell("native") and libc.pthread_spin_lock(spin)
def wanting_the_gil():
    tell("wanting") and [*map(time.sleep, [0.01] * 60000)]
for work in (in_native_code, wanting_the_gil, lambda: tell("lock") and lock.acquire(),
             lambda: os.read(reader, tell("pipe"))):
    threading.Thread(target=work).start()
while not os.path.exists("go"):
    time.sleep(0.01)
tell("holder") and sum(range(1 << 60))
)");
  for (const char* name : {"lock", "pipe", "wanting"}) {
    const Seen seen = await(name);
    EXPECT_EQ(seen.thread, told_id);
    EXPECT_FALSE(seen.is_main);
  }
  await("native", Activity::kRunning);
  folder.write("go", "");
  EXPECT_TRUE(await("holder", Activity::kRunning, true).is_main);
  const Seen wanting = await("wanting", Activity::kWaitingForGil);
  EXPECT_EQ(wanting.thread, told_id);
  EXPECT_EQ(std::ranges::count(sample(), true, &Seen::holds_gil), 1);
}

TEST_P(EachPython, SeesWaitsForADisk) {
  // /var/tmp is on a disk even where /tmp is in memory.
  run(R"(
import tempfile
file = tempfile.TemporaryFile(dir="/var/tmp")
def save(): os.pwrite(file.fileno(), bytes(1 << 20), 0); os.fsync(file.fileno())
while True:
    save()
)");
  until("a wait for I/O", [](const std::vector<Seen>& all) {
    return !all.empty() && all[0].activity == Activity::kWaitingForIo && !all[0].holds_gil &&
           functions_of(all[0]) == "<module> save";
  });
}

TEST_P(EachPython, FollowsForksAndWorkers) {
  run(R"(
import multiprocessing
def work(name):
    time.sleep(tell(name))
if __name__ == "__main__":
    for method in ("fork", "spawn"):
        multiprocessing.get_context(method).Process(target=work, args=(method,)).start()
    threading.Thread(target=lambda: os.fork() or work("from a thread")).start()
    work("parent")
)");
  std::set<int> pids;
  for (const char* name : {"fork", "spawn", "from a thread", "parent"}) {
    const Seen seen = await(name);
    EXPECT_EQ(seen.pid, told_id);
    EXPECT_EQ(seen.thread, told_id);
    pids.insert(seen.pid);
  }
  EXPECT_EQ(pids.size(), 4);
}

TEST_P(EachPython, NoticesThatAnAddressHoldsOtherCode) {
  run(R"py(
import gc
for turn in range(8):
    os.mkfifo(f"turn{turn}")
    names = {"tell": tell}
    exec(compile(f"def step{turn}():\n tell('{turn}'); open('turn{turn}').close()\nstep{turn}()",
                 f"made{turn}.py", "exec"), names)
    del names
    gc.collect()
)py");
  for (int turn = 0; turn < 8; ++turn) {
    EXPECT_EQ(await(std::to_string(turn)).frames.back(), fmt::format("step{0} made{0}.py:2", turn));
    folder.write(fmt::format("turn{}", turn), "");
  }
}

TEST_P(EachPython, KeepsTheStacksOfBusyCodeWhole) {
  run(R"(
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
def numbers():
    for i in range(2000):
        yield i
def add():
    return sum(numbers())
tell("ready")
while True:
    fib(14)
    add()
)");
  told("ready");
  until("the loop",
        [](const auto& all) { return !all.empty() && functions_of(all[0]).ends_with("fib"); });
  const Counts before = sampler.counts();
  std::set<std::string> distinct;
  int64_t rootless = 0;
  until("many stacks", [&](const auto&) {
    for (int i = 0; i < 20; ++i) {
      for (const Seen& seen : sample()) {
        distinct.insert(functions_of(seen));
        rootless += seen.frames[0].starts_with("<module>") ? 0 : 1;
      }
    }
    return sampler.counts().stacks > before.stacks + 4000 &&
           distinct.contains("<module> add numbers");
  });
  // The bounds are loose, as a thread that loses its CPU at a bad moment spoils many reads in a
  // row.
  const int64_t stacks = sampler.counts().stacks - before.stacks;
  EXPECT_LT(rootless, stacks / 20);
  EXPECT_LT(sampler.counts().torn - before.torn, stacks / 4);
}

TEST_P(EachPython, SurvivesExecsAndAnExitInMidRead) {
  // Each program ends on its own while it is read without a pause, and the last is another version.
  const std::string other = GetParam() == "3.9" ? "3.14" : "3.9";
  run(fmt::format(R"(
left = int(sys.argv[1]) if sys.argv[1:] else 4
def down(depth):
    if depth:
        return down(depth - 1)
    tell(str(left))
    while not os.path.exists("seen" + str(left)): time.sleep(0.001)
    if not left:
        os._exit(0)
    program = sys.executable if left > 1 else "{}"
    os.execv(program, [program, sys.argv[0], str(left - 1)])
down(500 + left)
)",
                  python(other)));
  for (int left = 4; left >= 0; --left) {
    const size_t depth = told(std::to_string(left)).size();
    until("this program",
          [&](const auto& all) { return !all.empty() && all[0].frames.size() == depth; });
    EXPECT_THAT(sampler.interpreters().at(0).version, StartsWith(left > 0 ? GetParam() : other));
    folder.write(fmt::format("seen{}", left), "");
    const Deadline deadline = deadline_in(Seconds(60));
    while (!sampler.interpreters().empty()) {
      ASSERT_LT(std::chrono::steady_clock::now(), deadline);
      sampler.sample([&](const ThreadSample& thread) {
        EXPECT_EQ(sampler.frame(thread.stack[0]).function, "<module>");
      });
    }
  }
  follow();
  EXPECT_THAT(sample(), IsEmpty());
  EXPECT_THAT(sampler.take_troubles(), IsEmpty());
}

TEST_P(EachPython, ReadsASharedLibraryInAContainer) {
  const Words contain = {"unshare", "--map-root-user", "--mount",
                         "--pid",   "--fork",          "--kill-child"};
  Words words = contain;
  words.emplace_back("true");
  if (const Outcome tried = run_command(words); tried.code != 0) {
    SKIP_OR_FAIL(tried.err);
  }
  // The library is at a path that is an empty folder outside the container.
  const std::string inside = folder.path("inside");
  std::filesystem::create_directory(inside);
  const std::string program = folder.path("embedding");
  output_of(
      run_command({"cc", "-xc", "-", "-o", program, "-L" + prefix(GetParam()) + "/lib",
                   "-lpython" + GetParam(), "-Wl,-rpath," + inside + "/lib"},
                  "int Py_BytesMain(int, char**);"
                  "int main(int count, char** words) { return Py_BytesMain(count, words); }"));
  words = contain;
  words.insert(words.end(), {"sh", "-c", R"(mount --bind "$0" "$1" && PYTHONHOME=$0 "$2" "$3")",
                             prefix(GetParam()), inside, program});
  start(words, kTwoSleepers);
  const Seen main = await("main");
  EXPECT_TRUE(main.is_main);
  EXPECT_THAT(contents_of(fmt::format("/proc/{}/maps", main.pid)), HasSubstr(inside));
  const Seen side = await("side");
  EXPECT_THAT(contents_of(fmt::format("/proc/{}/task/{}/status", main.pid, side.thread)),
              HasSubstr(fmt::format("NSpid:\t{}\t{}\n", side.thread, told_id)));
}

using Sampling = Watched;

TEST_F(Sampling, ReadsTheSystemsPythonWhenAShellBecomesIt) {
  start({"sh", "-c", R"(until [ -e go ]; do sleep 0.01; done; exec /usr/bin/python3 "$0")"},
        kTwoSleepers);
  int rounds = 0;
  until("a shell for long", [&](const auto&) { return ++rounds > 100; });
  EXPECT_THAT(sampler.interpreters(), IsEmpty());
  folder.write("go", "");
  EXPECT_EQ(await("main").pid, root);
  await("side");
  sampler.follow({});
  EXPECT_THAT(sample(), IsEmpty());
}

TEST_F(Sampling, ChoosesTheRuntimeThatRunsWhenTwoAreMapped) {
  start({python("3.12")}, fmt::format("import ctypes\nctypes.CDLL('{}/lib/libpython3.11.so')\n{}",
                                      prefix("3.11"), kTwoSleepers));
  told("main");
  sampler.follow({});
  await("main");
  EXPECT_THAT(sampler.interpreters().at(0).version, StartsWith("3.12."));
  EXPECT_THAT(sampler.take_troubles(), IsEmpty());
}

TEST_F(Sampling, KeepsUpWithThreadsThatComeAndGo) {
  start({python("3.10")}, R"(
for _ in range(150):
    threading.Thread(target=time.sleep, args=(600,)).start()
for _ in range(300):
    brief = threading.Thread(target=time.sleep, args=(0.001,))
    brief.start()
    brief.join()
)" + std::string(kTwoSleepers));
  await("side");
  until("152 threads", [](const auto& all) { return all.size() == 152; });
}

TEST_F(Sampling, NoticesThatALongSleeperHasMoved) {
  start({python("3.12")}, R"(
os.mkfifo("bell")
def sleeper():
    tell("before") and open("bell")
    time.sleep(tell("after"))
threading.Thread(target=sleeper).start()
while True:
    time.sleep(0.001)
)");
  await("before");
  for (int i = 0; i < 500; ++i) {
    sample();
  }
  folder.write("bell", "");
  await("after");
}

TEST_F(Sampling, MakesOddNamesValidAndShort) {
  start({python("3.13")}, R"(
def odd(): time.sleep(600)
odd.__code__ = odd.__code__.replace(co_qualname="n" * 100000, co_filename="caf\udce9\ud800.py")
odd()
)");
  const std::string frame = std::string(512, 'n') + " café\uFFFD.py:4";
  until(frame, [&](const auto& all) { return !all.empty() && all[0].frames.back() == frame; });
}

TEST_F(Sampling, SaysOnceThatAFreeThreadedBuildIsNotSupported) {
  start({python("free-threaded")}, "time.sleep(tell('parent' if os.fork() else 'child'))");
  told("parent");
  told("child");
  follow();
  EXPECT_THAT(sampler.take_troubles(),
              ElementsAre(AllOf(HasSubstr("a free-threaded build of Python 3.13."),
                                HasSubstr("standard 64-bit build of CPython 3.9 to 3.14"))));
  follow();
  EXPECT_THAT(sampler.take_troubles(), IsEmpty());
  EXPECT_THAT(sample(), IsEmpty());
}

TEST_F(Sampling, SaysWhoseProcessItMayNotRead) {
  if (geteuid() != 0) {
    SKIP_OR_FAIL("only root can be two users");
  }
  start({python("3.12")}, kTwoSleepers);
  told("main");
  const auto look_as_nobody = [&] {
    if (setuid(65534) == 0) {
      Sampler stranger;
      stranger.follow({&root, 1});
      std::cerr << join(stranger.take_troubles(), "\n");
    }
    _exit(0);
  };
  EXPECT_EXIT(look_as_nobody(), testing::ExitedWithCode(0),
              "it belongs to root. Run jobfit as that user");
}

TEST(Refusal, HasTheFixForEachSettingOfYama) {
  EXPECT_THAT(refusal(7, std::nullopt).message, HasSubstr("seccomp"));
  EXPECT_THAT(refusal(7, 1).message, HasSubstr("jobfit profile -- COMMAND"));
  EXPECT_THAT(refusal(7, 2).message, HasSubstr("as root"));
  EXPECT_THAT(refusal(7, 3).message, HasSubstr("reboot"));
  EXPECT_EQ(refusal(7, 1).cause, refusal(8, 1).cause);
}

TEST(Symbols, OfADamagedProgramAreAtWorstMissing) {
  const std::string whole = contents_of("/usr/bin/python3");
  const Scratch folder;
  const auto runtime_in = [&](const std::string& bytes) {
    return read_symbols(must(File::open(folder.write("program", bytes)))).runtime;
  };
  const Address runtime = runtime_in(whole);
  EXPECT_NE(runtime, 0);
  for (const size_t size : {size_t{0}, size_t{20}, size_t{64}, whole.size() - 1}) {
    EXPECT_EQ(runtime_in(whole.substr(0, size)), 0);
  }
  for (size_t at = 0; at < 64; at += 4) {
    EXPECT_THAT(runtime_in(std::string(whole).replace(at, 4, 4, '\xff')),
                testing::AnyOf(0, runtime));
  }
}

TEST(Lines, AreUnknownPastTheEndOfADamagedTable) {
  EXPECT_EQ(line_at(10, "\x04\x01\x04", 7, 2), 8);
  EXPECT_EQ(line_at(10, "\x04\x01\x04", 7, 4), 0);
  EXPECT_EQ(line_at(12, "\xe8\x7f\x7f\x7f\x7f\x7f\x7f\x7f", 7, 0), 0);
  EXPECT_EQ(line_at(12, "", 7, 0), 0);
}

TEST(FrameTable, GivesAStandInWhenItIsFull) {
  FrameTable table(1000);
  const FrameId first = table.add("f", "a.py", 1);
  for (int line = 2; line < 100; ++line) {
    table.add("f", "a.py", line);
  }
  EXPECT_EQ(table[table.add("g", "a.py", 1)].function, "(other)");
  EXPECT_EQ(table.add("f", "a.py", 1), first);
  EXPECT_EQ(table[first].line, 1);
}

}  // namespace
}  // namespace jobfit::pyprof
