// Real jobs that show each pattern. They need the machine's CPUs to themselves: see Quiet* in
// tests/CMakeLists.txt.
#include <thread>

#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr std::string_view kPatterns = R"(#!/usr/bin/python3 -S
import mmap, os, random, sys, time
end = time.time() + 7
def until_the_end(step):
    while time.time() < end: step()
def burn(copies=1):
    for _ in range(int(copies) - 1):
        if os.fork() == 0: until_the_end(int); os._exit(0)
    until_the_end(int)
def await_go():
    while not os.path.exists('go'): time.sleep(0.5)
def rank(*loads):
    load = float(loads[int(os.environ['SLURM_PROCID'])])
    def step():
        busy = time.time() + load / 10
        while time.time() < busy: pass
        time.sleep((1 - load) / 10)
    until_the_end(step)
def leak():
    held = []
    while not os.path.exists('go') and len(held) < 280:
        held.append(b'x' * (1 << 20)); time.sleep(0.2)
    await_go()
def hang():
    burn(); await_go()
def sync():
    file = os.open('synced', os.O_WRONLY | os.O_CREAT | os.O_DSYNC | os.O_DIRECT)
    block = mmap.mmap(-1, 8 << 20)
    until_the_end(lambda: os.pwrite(file, block, 0))
def jot():
    file = os.open('jotted', os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
    block = mmap.mmap(-1, 4096)
    until_the_end(lambda: (os.pwrite(file, block, 0), time.sleep(0.1)))
def flood():
    file = os.open('flooded', os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
    block = mmap.mmap(-1, 4 << 20)
    while not os.path.exists('go'): os.pwrite(file, block, 0)
def hoard(megabytes):
    held = b'x' * (int(megabytes) << 20)
    open('hoarded', 'w').close(); await_go()
def crumbs():
    for name in range(200): open(f'crumb{name}', 'w').write('x' * 300)
    until_the_end(lambda: open(f'crumb{random.randrange(200)}').read())
def thrash(megabytes):
    with open('large', 'wb') as file:
        for _ in range(200): file.write(bytes(1 << 20)); file.flush(); os.fsync(file.fileno())
    held = b'x' * (int(megabytes) << 20)
    large = mmap.mmap(os.open('large', os.O_RDONLY), 0, prot=mmap.PROT_READ)
    stop = time.time() + 15
    while time.time() < stop: large[random.randrange(len(large))]
globals()[sys.argv[1]](*sys.argv[2:])
)";

class QuietFindings : public LabTest {
 protected:
  void prepare() override {
    alice.write("do", kPatterns);
    alice.write("burn.py", "import time\nend = time.time() + 7\nwhile time.time() < end: pass\n");
    alice.write(".config/jobfit/config.toml", "[findings]\nleast_run_s = 5\nhang_s = 4\n");
  }

  std::string start(Words options, const std::string& command) const {
    options.insert(options.begin(), {"jobfit", "sbatch", "--measure"});
    options.insert(options.end(), {"--wrap", command});
    return job_id_in(alice.output(options));
  }
  std::string run(const Words& options, const std::string& command) const {
    std::string job = start(options, command);
    // Asking Slurm would take the job's CPUs.
    std::this_thread::sleep_for(Seconds(7));
    EXPECT_EQ(await_end(job), "COMPLETED");
    return job;
  }
  /// A run in which nothing else on the machine took its CPUs, if one of a few is such.
  std::string undisturbed(const Words& options, const std::string& command) const {
    std::string job = run(options, command);
    for (int left = 4; left > 0 && findings(job).contains("cpu_contention"); --left) {
      job = run(options, command);
    }
    return job;
  }
  /// Makes a cgroup within the lab's, with one limit. Returns the command by which a job joins it.
  std::string limited(const std::string& cgroup, const std::string& file, const std::string& to) {
    const std::string path = "/sys/fs/cgroup/" + cgroup;
    root.output({"sh", "-c", R"(mkdir -p "$0" && echo "$2" >"$0/$1" && chown alice "$0/tasks")",
                 path, file, to});
    return fmt::format("echo 0 >{}/tasks", path);
  }
  /// By id.
  [[nodiscard]] json findings(const std::string& job) const {
    alice.output({"jobfit", "sync", "--since", "1h", "--no-train"});
    const Outcome shown = alice.run({"jobfit", "show", job, "--json"});
    json by_id = json::object();
    for (const json& each :
         shown.code == 0 ? json::parse(shown.out)["jobs"][0]["findings"] : json()) {
      by_id[each["id"].get<std::string>()] = each;
    }
    return by_id;
  }
  [[nodiscard]] Words ids(const std::string& job) const {
    Words found;
    for (const json& each : findings(job)) {
      found.push_back(each["id"]);
    }
    return found;
  }
};

TEST_F(QuietFindings, OfCpus) {
  EXPECT_THAT(ids(undisturbed({"-c2"}, "./do burn 2")), IsEmpty());
  const std::string serial = undisturbed({"-c2", "--mem=400M"}, "./do burn");
  EXPECT_THAT(ids(serial), ElementsAre("serial_program"));
  EXPECT_EQ(findings(serial)["serial_program"]["sbatch_flags"], json({"--cpus-per-task=1"}));
  EXPECT_THAT(ids(undisturbed({"-c1"}, "./do burn 4")), ElementsAre("too_many_threads"));
  // The lab's two nodes are one machine, so these two get the same CPU.
  const std::string first = start({"-c1", "-w", "n1"}, "./do burn");
  run({"-c1", "-w", "n2"}, "./do burn");
  await_end(first);
  EXPECT_THAT(ids(first), ElementsAre("cpu_contention"));
}

TEST_F(QuietFindings, OfNodes) {
  const auto ranks = [&](const std::string& cpus, const std::string& loads) {
    return run({"-N2", "--mem=200M", "-c", cpus},
               fmt::format("srun -c {} jobfit run --quiet -- ./do rank {}", cpus, loads));
  };
  const std::string idle = ranks("2", "1 0");
  EXPECT_THAT(ids(idle), Contains("idle_nodes"));
  EXPECT_THAT(findings(idle)["idle_nodes"].dump(), HasSubstr("1 did no work: n2"));
  EXPECT_THAT(ids(ranks("2", "1 0.2")), Contains("node_imbalance"));
  EXPECT_THAT(ids(ranks("1", "0.4 0.4")), Contains("too_many_nodes"));
  EXPECT_THAT(ids(undisturbed({"-N2"}, "python3 burn.py")), Contains("idle_nodes"));
}

TEST_F(QuietFindings, OfInputAndOutput) {
  EXPECT_THAT(ids(undisturbed({}, "./do sync")), ElementsAre("io_bound"));
  EXPECT_THAT(ids(undisturbed({}, "./do crumbs")), ElementsAre("tiny_io"));
  EXPECT_THAT(ids(undisturbed(
                  {}, "timeout 7 seq 2000000000 | grep --line-buffered 77 | gzip -9 >/dev/null")),
              testing::Not(Contains("tiny_io")));
  // With one CPU for both, a fast disk has answered by the time that the watcher looks at the job.
  EXPECT_THAT(ids(undisturbed({"-c2", "--mem=100M"}, "./do thrash 65")),
              Contains("memory_pressure"));
}

TEST_F(QuietFindings, OfAQuota) {
  // Slurm sets no quota itself. This is the cgroup on which a site's prolog would set one.
  const std::string job = start({"-w", "n1", "--hold"},
                                "echo 0 >/sys/fs/cgroup/cpu/slurm_n1/uid_$(id -u)/"
                                "job_$SLURM_JOB_ID/tasks && ./do burn");
  limited("cpu/slurm_n1/uid_20001/job_" + job, "cpu.cfs_quota_us", "30000");
  alice.output({"scontrol", "release", job});
  EXPECT_EQ(await_end(job), "COMPLETED");
  EXPECT_THAT(ids(job), ElementsAre("cpu_throttled"));
}

TEST_F(QuietFindings, OfANeighbourThatTakesTheMemory) {
  // The node has less than Slurm has given out.
  afterwards({"sh", "-c", "echo -1 >/sys/fs/cgroup/memory/slurm_n1/memory.limit_in_bytes"});
  const std::string join = limited("memory/slurm_n1", "memory.limit_in_bytes", "470M");
  // The neighbour takes only its memory from n1, which leaves a CPU each to the job and its
  // watcher.
  start({"-w", "n2", "--mem=500M"}, join + " && ./do hoard 400");
  eventually("the neighbour has its memory", [&] { return alice.shell("ls hoarded").code == 0; });
  const std::string job = run({"-w", "n1", "-c2", "--mem=400M"}, "./do thrash 1");
  const json found = findings(job);
  ASSERT_THAT(ids(job), Contains("memory_contention")) << found;
  EXPECT_FALSE(found.contains("memory_pressure") || found.contains("io_bound")) << found;
  EXPECT_EQ(found["memory_contention"]["sbatch_flags"], json({"--exclude=n1"}));
}

TEST_F(QuietFindings, OfANeighbourThatFillsTheDisk) {
  // To these jobs, the disk is a slow one.
  const std::string disk = alice.output({"sh", "-c", "findmnt -nro MAJ:MIN -T . | tr -d '\\n'"});
  const std::string join =
      limited("blkio/slow", "blkio.throttle.write_bps_device", disk + " 4000000");
  EXPECT_THAT(ids(run({"-w", "n1"}, join + " && ./do jot")),
              testing::Not(Contains(testing::StartsWith("io_"))));
  const std::string neighbour = start({"-w", "n1"}, join + " && ./do flood");
  const std::string job = run({"-w", "n1"}, join + " && ./do jot");
  alice.write("go", "");
  await_end(neighbour);
  EXPECT_THAT(ids(job), ElementsAre("io_contention"));
  EXPECT_THAT(ids(neighbour), ElementsAre("io_bound"));
}

TEST_F(QuietFindings, OfWhatIsHeldAndOfRunningJobs) {
  const std::string leaking = start({"-w", "n2", "--mem=330M"}, "./do leak");
  const std::string hanging = start({"-w", "n1"}, "./do hang");
  const std::string notebook = start({"-w", "n2", "-J", "jupyter-lab"}, "sleep 15");
  const std::string asleep =
      run({"-w", "n1", "--mem=2G", "-t", "60", "-J", unique("nap")}, "sleep 7");
  eventually("the leak is found", [&] { return findings(leaking).contains("memory_growth"); });
  // It takes 5M a second at most, and so would need over a minute to fill its memory.
  const int64_t kill = findings(leaking)["memory_growth"].value("expected_kill", 0);
  const int64_t began = alice.json({"show", leaking})["jobs"][0]["start"];
  EXPECT_THAT(kill - began, testing::AllOf(testing::Gt(50), testing::Lt(120)));
  eventually("the hang is found", [&] { return findings(hanging).contains("hang"); });
  alice.write("go", "");
  await_end(notebook);
  EXPECT_THAT(ids(notebook), ElementsAre("idle_interactive"));
  EXPECT_THAT(ids(asleep),
              UnorderedElementsAre("low_cpu_use", "memory_oversized", "time_oversized"));
}

}  // namespace
}  // namespace jobfit
