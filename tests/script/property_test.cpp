#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

#include "script/submit.h"

namespace jobfit::script {
namespace {

int64_t any_in(int64_t least, int64_t most) {
  return *rc::gen::inRange(least, most + 1);
}

// Options that bear on the totals, in any mix, whether or not sbatch takes it.
std::vector<std::string> any_options() {
  static const std::vector<std::string> kStarts = words_of(
      "-n -c -N -N2- -G -B -t --gres=gpu: --gpus-per-node= --gpus-per-task= --cpus-per-gpu= "
      "--ntasks-per-node= --ntasks-per-gpu= --mincpus= --mem= --mem-per-cpu= --mem-per-gpu= "
      "--tres-per-task=cpu= --sockets-per-node= --gpus-per-socket=");
  std::vector<std::string> options(any_in(0, 5));
  for (std::string& option : options) {
    option = *rc::gen::elementOf(kStarts) + std::to_string(any_in(1, 8));
  }
  return options;
}

std::string as_directives(const std::vector<std::string>& options) {
  return "#SBATCH " + join(options, "\n#SBATCH ");
}

TEST(ScriptProperty, OptionsMeanTheSameInAScriptAsOnTheCommandLine) {
  EXPECT_TRUE(rc::check([] {
    const auto options = any_options();
    const auto given = submit(join(options, " "));
    const auto written = submit("", as_directives(options));
    RC_ASSERT(given.ok() == written.ok());
    RC_ASSERT(!given.ok() || summary(given) == summary(written));
  }));
}

TEST(ScriptProperty, EveryNodeHasATaskAndEveryTaskACpu) {
  EXPECT_TRUE(rc::check([] {
    const auto jobs = submit(join(any_options(), " "));
    RC_PRE(jobs.ok());
    const Submission& job = jobs->front();
    RC_ASSERT(*job.request.nodes >= 1);
    RC_ASSERT(job.tasks >= *job.request.nodes);
    RC_ASSERT(*job.request.cpus >= job.tasks * job.cpus_per_task.value_or(1));
  }));
}

TEST(ScriptProperty, AMemoryFlagGivesTheTotalWithLessThanAMegabyteOverInEachPart) {
  EXPECT_TRUE(rc::check([] {
    const std::string lines = as_directives(any_options());
    const auto before = submit("", lines);
    RC_PRE(before.ok());
    const Submission& job = before->front();
    const Bytes total(any_in(1, kTiB));
    const auto after = submit(memory_flag(job, total, *job.request.cpus), lines);
    RC_ASSERT(after.ok());
    const int64_t excess = after->front().request.memory->count() - total.count();
    RC_ASSERT(excess >= 0);
    RC_ASSERT(excess < memory_parts(job, *job.request.cpus) * kMiB);
  }));
}

TEST(ScriptProperty, AnEscapedValueReadsBackAndItsBytesAreKnown) {
  EXPECT_TRUE(rc::check([] {
    const auto letters = rc::gen::elementOf(std::string("ab \t\"'\\#:$-="));
    const auto value = *rc::gen::container<std::string>(letters);
    const auto* mark = *rc::gen::element<const char*>("", "'", "\"");
    std::string escaped;
    for (const char c : value) {
      escaped += {'\\', c};
    }
    const std::string written = fmt::format("--comment={0}{1}{0}", mark, escaped);
    const std::string text = fmt::format("#!/bin/sh\n#SBATCH -n 2 {} -t 5\n", written);
    const auto jobs = submit_text("", text);
    RC_ASSERT(summary(jobs) == "cpus=2 time=5");
    const Option& comment = *jobs->front().find("comment");
    RC_ASSERT(*comment.value == value);
    RC_ASSERT(text.substr(comment.offset, comment.length) == written);
  }));
}

TEST(ScriptProperty, AnArrayCountsEachIndexOnce) {
  EXPECT_TRUE(rc::check([] {
    std::set<int64_t> indices;
    std::vector<std::string> ranges(any_in(1, 5));
    for (std::string& range : ranges) {
      const int64_t first = any_in(0, 50);
      const int64_t last = any_in(first, 100);
      const int64_t step = any_in(1, 7);
      range = fmt::format("{}-{}:{}", first, last, step);
      for (int64_t index = first; index <= last; index += step) {
        indices.insert(index);
      }
    }
    RC_ASSERT(submit("-a " + join(ranges, ","))->front().array_elements == std::ssize(indices));
  }));
}

}  // namespace
}  // namespace jobfit::script
