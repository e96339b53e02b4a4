#include <fcntl.h>

#include <thread>

#include "host/fake_node.h"
#include "support/eventually.h"

namespace jobfit::host {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int kPid = FakeNode::kPid;

std::string pressure(int milliseconds) {
  return fmt::format("some avg10=0.00 avg60=0.00 avg300=0.00 total={}000\nfull total=1\n",
                     milliseconds);
}

class SamplerTest : public testing::Test {
 protected:
  void list(const std::vector<int>& offsets) const {
    std::string text;
    for (const int offset : offsets) {
      text += fmt::format("{}\n", kPid + offset);
    }
    node.put(job, {{"step_batch/user/task_0/cgroup.procs", text}});
  }
  void set_memory(int64_t anon, int64_t file, int64_t peak) const {
    node.put(job, {{"memory.current", std::to_string((anon + file) * kMiB)},
                   {"memory.peak", std::to_string(peak * kMiB)},
                   {"memory.stat", fmt::format("anon {}\nfile {}\n", anon * kMiB, file * kMiB)}});
  }

  FakeNode node;
  std::string job = node.put_job("job_1");
};

TEST_F(SamplerTest, ReadsEveryMetricOfVersion2) {
  node.put(job,
           {{"memory.stat",
             "anon 1000000\nfile 500000\nkernel 99999\nkernel_stack 1\npagetables 20\n"
             "shmem 200000\nslab_reclaimable 70000\nslab_unreclaimable 300\n"},
            {"memory.swap.current", "4000\n"},
            {"memory.peak", "2000000\n"},
            {"memory.events", "oom 3\noom_kill 2\n"},
            {"step_batch/memory.events", "oom 3\noom_kill 2\n"},
            {"io.stat",
             "8:0 rbytes=10 wbytes=200 rios=30 wios=4\n8:16 rbytes=1 wbytes=2 rios=3 wios=4\n"},
            {"cpu.pressure", pressure(11)},
            {"memory.pressure", pressure(12)},
            {"io.pressure", pressure(13)}});
  node.run({.ticks = 150, .read_bytes = 5000, .waited_ns = 8'000'000});
  node.put("proc/pressure",
           {{"cpu", pressure(100)}, {"memory", pressure(200)}, {"io", pressure(300)}});
  Sampler sampler = node.sampler();
  EXPECT_THAT(sampler.sample().programs,
              ElementsAre(ProgramUse{"solver", Millis(1500), Bytes(int64_t{330} * getpagesize())}));
  node.put("proc/pressure",
           {{"cpu", pressure(101)}, {"memory", pressure(202)}, {"io", pressure(303)}});
  EXPECT_THAT(sampler.sample().values, ElementsAre(2000, 30, 8, 1'204'321, 300'000, 2'000'000, 2,
                                                   5000, 202, 33, 8, 1, 11, 12, 13, 1, 2, 3, 0));
  EXPECT_THAT(sampler.take_steps(),
              ElementsAre(StepUse{"batch", Millis(1900), Bytes(1'204'321), 2}));
  EXPECT_EQ(sampler.stream().uid, 1000);
  EXPECT_THAT(sampler.take_troubles(), IsEmpty());
}

TEST_F(SamplerTest, WhatAKernelLacksIsUnknown) {
  Sampler sampler = node.sampler();
  const Sample sample = sampler.sample();
  for (const Metric metric : {Metric::kKernelPeak, Metric::kCpuPressure, Metric::kNodeIoPressure}) {
    EXPECT_EQ(sample[metric], std::nullopt);
  }
  EXPECT_THAT(sampler.take_troubles(), IsEmpty());
}

TEST(Version1, NeedIsApartFromCacheAndKillsOutliveTheirStep) {
  const FakeNode node;
  const std::string memory = "cgroup/memory/slurm/uid_5/job_6";
  const std::string calm = "oom_kill_disable 0\nunder_oom 0\noom_kill 0\n";
  node.put(memory,
           {{"memory.usage_in_bytes", "9000\n"},
            {"memory.max_usage_in_bytes", "9500\n"},
            {"memory.stat", "cache 0\nrss 0\ntotal_cache 5000\ntotal_rss 3000\ntotal_shmem 1000\n"},
            {"memory.oom_control", calm},
            {"step_batch/memory.stat", "total_rss 100\n"},
            {"step_batch/memory.oom_control", calm},
            {"step_0/memory.stat", "total_rss 2900\n"},
            {"step_0/task_0/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n"}});
  Sampler sampler = node.sampler();
  sampler.sample();
  // Slurm makes this one later.
  node.put("cgroup/cpuacct/slurm/uid_5/job_6",
           {{"cpuacct.usage", "7000000\n"}, {"step_0/cpuacct.usage", "6000000\n"}});
  sampler.sample();
  node.remove(memory + "/step_0");
  const Sample sample = sampler.sample();
  EXPECT_EQ(sample[Metric::kMemory], 4000);
  EXPECT_EQ(sample[Metric::kCache], 4000);
  EXPECT_EQ(sample[Metric::kKernelPeak], 9500);
  EXPECT_EQ(sample[Metric::kOomKills], 1);
  EXPECT_EQ(sample[Metric::kCpu], 7);
  EXPECT_EQ(sample[Metric::kThrottled], std::nullopt);
  EXPECT_THAT(sampler.take_steps(), ElementsAre(StepUse{"0", Millis(6), Bytes(2900), 1},
                                                StepUse{"batch", std::nullopt, Bytes(100), 0}));
}

TEST_F(SamplerTest, ASampleHasTheHighestPoll) {
  Sampler sampler = node.sampler();
  set_memory(300, 0, 0);
  sampler.poll();
  set_memory(50, 0, 0);
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 300 * kMiB);
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 50 * kMiB);
}

TEST_F(SamplerTest, NeedThatTakesThePlaceOfCacheIsSeen) {
  node.put(job, {{"memory.max", std::to_string(500 * kMiB)}});
  set_memory(100, 400, 500);
  Sampler sampler = node.sampler();
  sampler.sample();
  set_memory(450, 50, 500);
  sampler.poll();
  set_memory(100, 50, 500);
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 450 * kMiB);
}

TEST_F(SamplerTest, AJobsFiguresThatLagAreMadeUpFromItsTasks) {
  Sampler sampler = node.sampler();
  sampler.sample();
  node.put(job, {{"memory.current", std::to_string(500 * kMiB)},
                 {"step_batch/user/task_0/memory.stat", fmt::format("anon {}\n", 300 * kMiB)},
                 {"step_batch/user/task_1/memory.stat", fmt::format("anon {}\n", 150 * kMiB)}});
  sampler.poll();
  EXPECT_EQ((*sampler.take())[Metric::kMemory], 450 * kMiB);
  // They catch up with no further move of the charge.
  set_memory(500, 0, 0);
  sampler.poll();
  EXPECT_EQ((*sampler.take())[Metric::kMemory], 500 * kMiB);
}

TEST_F(SamplerTest, TheKernelsPeakShowsABurstButNotCache) {
  set_memory(100, 20, 120);
  Sampler sampler = node.sampler();
  sampler.sample();
  set_memory(100, 20, 420);
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 400 * kMiB);
  // A file that was read and deleted since.
  set_memory(100, 20, 920);
  node.run({.read_bytes = 800 * kMiB, .fetched_bytes = 800 * kMiB});
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 100 * kMiB);
  // What comes from a pipe or a device makes no cache.
  set_memory(100, 20, 1020);
  node.run({.ticks = 1, .read_bytes = 1800 * kMiB, .fetched_bytes = 800 * kMiB});
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 1000 * kMiB);
  // A file that is mapped.
  set_memory(100, 1900, 2000);
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 100 * kMiB);
}

TEST_F(SamplerTest, MemoryThatIsBeingFreedHidesNoBurst) {
  set_memory(460, 20, 480);
  Sampler sampler = node.sampler();
  sampler.sample();
  set_memory(390, 20, 520);
  node.put(job, {{"memory.current", std::to_string(450 * kMiB)}});
  sampler.poll();
  set_memory(1, 20, 520);
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 500 * kMiB);
}

TEST_F(SamplerTest, CountersFromProcCountEachProcessOnce) {
  node.remove(job + "/cpu.stat");
  Sampler sampler = node.sampler();
  const auto totals = [&] {
    const Sample sample = sampler.sample();
    return std::array{*sample[Metric::kCpu], *sample[Metric::kReadBytes],
                      *sample[Metric::kRunQueue]};
  };
  FakeNode::Process child{
      .pid = kPid + 1, .parent = kPid, .ticks = 100, .read_bytes = 1000, .waited_ns = 5'000'000};
  node.run(child);
  node.run({.pid = kPid + 2, .ticks = 10, .read_bytes = 50});
  list({0, 1, 2});
  EXPECT_THAT(totals(), ElementsAre(1100, 1050, 5));
  // The child is a zombie for a while, and the orphan goes to a reaper outside the job.
  child.state = 'Z';
  node.run(child);
  node.end(kPid + 2);
  list({0});
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(totals(), ElementsAre(1100, 1050, 5));
  }
  // Its parent is read just before reaping it, and then has it and one that was never seen.
  node.end(kPid + 1);
  EXPECT_THAT(totals(), ElementsAre(1100, 1050, 5));
  node.run({.ticks = 1, .children_ticks = 130, .read_bytes = 1300});
  EXPECT_THAT(totals(), ElementsAre(1410, 1350, 5));
  // The pid is used again.
  node.run({.ticks = 2, .started = 95'000, .read_bytes = 1, .waited_ns = 1'000'000});
  EXPECT_THAT(totals(), ElementsAre(1430, 1351, 6));
}

TEST(Descendants, AreNotChargedWithTheReadsOfAWatchersThreadThatEnded) {
  const FakeNode node;
  const std::string tasks = fmt::format("proc/{}/task/", kPid);
  const auto put_thread = [&](int id, int64_t bytes) {
    node.put(tasks + std::to_string(id),
             {{"io", fmt::format("rchar: {}\nwchar: 0\nsyscr: 0\nsyscw: 0\n", bytes)}});
  };
  node.run({.read_bytes = 1000});
  put_thread(kPid, 100);
  put_thread(kPid + 1, 900);
  Sampler sampler =
      Sampler::of_descendants(must(Machine::open(node.roots(), Millis(60'000))), kPid);
  node.remove(tasks + std::to_string(kPid + 1));
  // The rest is from a child that it has reaped.
  node.run({.read_bytes = 1050});
  EXPECT_EQ(sampler.sample()[Metric::kReadBytes], 50);
}

TEST_F(SamplerTest, KeepsTheBusiestProgramsByName) {
  node.run({.name = "slurmstepd", .ticks = 999});
  const std::array names = {"a", "b\xff", "a", "c", "d"};
  for (int i = 1; i <= 5; ++i) {
    node.run({.pid = kPid + i,
              .name = names[i - 1],
              .parent = i < 3 ? kPid : kPid + 1,
              .ticks = 10 - i});
  }
  list({0, 1, 2, 3, 4, 5});
  Sampler sampler = node.sampler();
  const Sample sample = sampler.sample();
  const int64_t each = int64_t{330} * getpagesize();
  EXPECT_THAT(sample.programs, ElementsAre(ProgramUse{"a", Millis(160), Bytes(2 * each)},
                                           ProgramUse{"bÿ", Millis(80), Bytes(each)},
                                           ProgramUse{"c", Millis(60), Bytes(each)}));
  EXPECT_EQ(sample[Metric::kThreads], 5);
  EXPECT_THAT(sampler.tasks(), ElementsAre(kPid + 1, kPid + 2));
}

TEST_F(SamplerTest, KeepsMoreProgramsWhereMoreAreBusy) {
  Sampler sampler = node.sampler();
  sampler.sample();
  for (int i = 1; i <= 6; ++i) {
    node.run(
        {.pid = kPid + i, .name = std::to_string(i), .parent = kPid, .ticks = i < 6 ? 90'000 : 1});
  }
  list({1, 2, 3, 4, 5, 6});
  EXPECT_EQ(sampler.sample().programs.size(), 5);
}

TEST_F(SamplerTest, GoesOnAfterARestartWithTheClockSetBack) {
  Chunk earlier{.stream = {.job_id = "1", .began = Instant(Millis(5))}, .samples = {{}}};
  Sample& last = earlier.samples[0];
  last.at = std::chrono::floor<Millis>(std::chrono::system_clock::now()) + std::chrono::hours(1);
  last[Metric::kCpu] = 1500;
  last[Metric::kReadBytes] = 9000;
  last[Metric::kNodeCpuPressure] = 40;
  node.put("proc/pressure", {{"cpu", pressure(777)}});
  Sampler sampler = node.sampler();
  sampler.resume(earlier);
  const Sample first = sampler.sample();
  node.run({.read_bytes = 10});
  const Sample second = sampler.sample();
  EXPECT_GT(first.at, last.at);
  EXPECT_GT(second.at, first.at);
  EXPECT_EQ(second[Metric::kCpu], 2000);
  EXPECT_EQ(second[Metric::kReadBytes], 9010);
  EXPECT_EQ(second[Metric::kNodeCpuPressure], 40);
  EXPECT_EQ(sampler.stream().began, earlier.stream.began);
}

TEST_F(SamplerTest, FindsTheNumberOfASluid) {
  node.remove(job);
  job = node.put_job("sEKNKTV3WPV500");
  const auto id = [&] {
    Sampler sampler = node.sampler();
    sampler.sample();
    return sampler.stream().job_id;
  };
  EXPECT_EQ(id(), "sEKNKTV3WPV500");
  node.put(fmt::format("proc/{}", kPid), {{"environ", "XSLURM_JOB_ID=1\0SLURM_JOB_ID=41\0"s}});
  EXPECT_EQ(id(), "41");
  // The title outranks it, but only if it is root's.
  list({0, 1});
  node.put(fmt::format("proc/{}", kPid + 1), {{"cmdline", "slurmstepd: [42.batch]\0\0"s}});
  node.run({.pid = kPid + 1, .name = "slurmstepd"});
  EXPECT_EQ(id(), "41");
  node.run({.pid = kPid + 1, .name = "slurmstepd", .uid = 0});
  EXPECT_EQ(id(), "42");
}

TEST_F(SamplerTest, AFailureCostsOnlyItsOwnMetricsAndIsToldOnce) {
  node.put(job, {{"memory.stat", "nonsense"}});
  Sampler sampler = node.sampler();
  sampler.sample();
  const Sample sample = sampler.sample();
  EXPECT_EQ(sample[Metric::kMemory], std::nullopt);
  EXPECT_EQ(sample[Metric::kCpu], 2000);
  EXPECT_THAT(sampler.take_troubles(),
              ElementsAre(HasSubstr("memory collector fails: memory.stat")));
}

TEST_F(SamplerTest, AHangCostsOnlyItsOwnMetricsAndOnlyWhileItLasts) {
  const std::string io = node.path(fmt::format("proc/{}/io", kPid));
  std::filesystem::remove(io);
  ASSERT_EQ(mkfifo(io.c_str(), 0600), 0);
  Sampler sampler = node.sampler(Millis(1000));
  sampler.sample();
  const Sample sample = sampler.sample();
  EXPECT_EQ(sample[Metric::kThreads], std::nullopt);
  EXPECT_EQ(sample[Metric::kMemory], 100 * kMiB);
  EXPECT_THAT(sampler.take_troubles(), testing::Contains("the processes collector hangs").Times(1));

  const File other_end(open(io.c_str(), O_RDWR));
  eventually([&] { return sampler.sample()[Metric::kThreads] == 1; });
}

}  // namespace
}  // namespace jobfit::host
