// Real processes, read from the real /proc.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <thread>

#include "host/sampler.h"
#include "support/command.h"

namespace jobfit::host {
namespace {

/// Runs Python to its end and that of its orphans. The sample covers the whole run.
Sample measure(const std::string& program) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Sampler sampler = must(Sampler::of_descendants());
  must(start_process(
      {.words = {"python3", "-Sc", "import mmap, os, time\nM = 1 << 20\n" + program}}));
  int status = 0;
  for (pid_t ended = 0; ended >= 0; ended = waitpid(-1, &status, WNOHANG)) {
    Sampler::read(std::array{&sampler}, Pass::kFull);
    std::this_thread::sleep_for(sampler.poll_interval());
    EXPECT_EQ(status, 0);
  }
  return sampler.sample();
}

TEST(Tree, MemoryIsWithin3Percent) {
  const auto peak = [](const std::string& program) {
    return amount(*measure(program + "\ntime.sleep(1.5)")[Metric::kMemory]) / kMiB;
  };
  const double python = peak("");
  const std::map<std::string, std::string> workloads = {
      {"private", "a = b'x' * (300 * M)"},
      {"inherited by three", "a = b'x' * (300 * M)\nos.fork(); os.fork()"},
      {"half of it inherited", "a = b'x' * (150 * M)\nos.fork()\nb = b'y' * (75 * M)"},
      {"shared",
       "m = mmap.mmap(-1, 300 * M)\nos.fork()\nfor i in range(0, 300 * M, 4096): m[i] = 1"},
      {"a burst", "a = b'x' * (300 * M)\ndel a"},
      {"held while spawning",
       "a = b'x' * (300 * M)\n"
       "for _ in range(500): os.waitpid(os.posix_spawn('/bin/true', ['true'], {}), 0)"}};
  for (const auto& [name, program] : workloads) {
    EXPECT_NEAR(peak(program) - python, 300, 9) << name;
  }
}

TEST(Tree, CountsShortChildrenAndOrphansOnce) {
  const auto children_cpu = [] {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000 +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1000;
  };
  const int64_t before = children_cpu();
  const Sample sample = measure(R"(
def work(seconds):
    while time.process_time() < seconds: pass
    os.write(os.open('/dev/null', os.O_WRONLY), b'x' * M)
    os._exit(0)
for seconds in [0.002] * 20 + [0.2]:
    if not os.fork(): work(seconds)
    os.wait()
if not os.fork(): work(0.3)
)");
  EXPECT_NEAR(*amount(sample[Metric::kCpu]), amount(children_cpu() - before), 30);
  EXPECT_NEAR(*amount(sample[Metric::kWriteBytes]), 22 * kMiB, 4096);
  EXPECT_EQ(sample.programs.at(0).name, "python3");
}

}  // namespace
}  // namespace jobfit::host
