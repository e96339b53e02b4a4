#include <random>

#include "base/file.h"
#include "base/text.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// Each stage is fed for a fixed time, so that load changes how much it does, and not how long it
// takes. The reads repeat, and only what is distinct is kept, so the output is always the same.
// minimap2 starts threads for each batch, and only those that outlast a sample show their waits.
constexpr std::string_view kPipeline = R"sh(#!/bin/bash
#SBATCH --job-name="align reads" --cpus-per-task=2 --mem=1500M --time=20
#SBATCH --output=pipeline.log --comment='it is "mine"'
set -euo pipefail
sample=$1
threads=$SLURM_CPUS_PER_TASK
mkdir -p "$sample" && cd "$sample"
reads() { SECONDS=0; while cat ../reads.fa && ((SECONDS < 8)); do :; done; }

echo "aligning $sample"
{
  reads | minimap2 -t "$threads" -K 16M -c ../reference.fa - 2>/dev/null |
    awk '!seen[$0]++' >hits.paf
  echo $SECONDS >took
}
python3 ../depth.py hits.paf >depth.txt
echo "counted $sample"
)sh";

constexpr std::string_view kDepth = R"(import sys, time
until = time.monotonic() + 20
while True:
    depth = [0] * 200_000
    for line in open(sys.argv[1]):
        fields = line.split('\t')
        for place in range(int(fields[7]), int(fields[8])):
            depth[place] += 1
    if time.monotonic() > until:
        break
print(*depth, sep='\n')
)";

class QuietSplit : public LabTest {
 protected:
  void write_reads() const {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the same on each run
    std::string reference(200'000, 'A');
    std::ranges::generate(reference, [&] { return "ACGT"[random() / 7 % 4]; });
    std::string reads;
    for (int count = 0; count < 200; ++count) {
      std::string read = reference.substr(random() % 195'000, 5000);
      for (int errors = 0; errors < 300; ++errors) {
        read[random() % read.size()] = "ACGT"[errors % 4];
      }
      reads += fmt::format(">read{}\n{}\n", count, read);
    }
    alice.write("reference.fa", fmt::format(">chr\n{}\n", reference));
    alice.write("reads.fa", reads);
  }
  [[nodiscard]] double core_seconds(const std::string& job) const {
    return std::stod(accounted(job, "CPUTimeRAW"));
  }
};

TEST_F(QuietSplit, AChainGivesTheSameOutputAndSavesWhatWasPredicted) {
  if (alice.shell("command -v minimap2").code != 0) {
    SKIP_OR_FAIL("minimap2 is not installed");
  }
  write_reads();
  alice.write("depth.py", kDepth);
  alice.write("pipeline.sh", kPipeline);
  const std::string job =
      job_id_in(alice.output({"jobfit", "sbatch", "--measure", "pipeline.sh", "whole"}));
  ASSERT_EQ(await_end(job), "COMPLETED") << alice.read("pipeline.log");
  alice.output({"jobfit", "sync", "--since", "1h", "--no-train"});

  const json shown = alice.json({"show", job})["jobs"][0];
  const json& phases = shown["phases"];
  ASSERT_GE(phases.size(), 2) << shown;
  EXPECT_THAT(phases.front()["name"].get<std::string>(), HasSubstr("minimap2"));
  EXPECT_EQ(phases.back()["name"], "python3");
  ASSERT_EQ(shown["pipes"].size(), 1) << shown;
  // The kernel may leave both of its threads on one CPU, and then they are rightly not the limit.
  const json& pipe = shown["pipes"][0];
  const double aligner = pipe["stages"][1].value("mean_cpus", 0.0);
  EXPECT_GT(aligner, 0.4) << pipe;
  EXPECT_TRUE(aligner < 1.7 || pipe["limiting_stage"] == "minimap2") << pipe;

  const std::string text = alice.output({"jobfit", "split", job, "-o", "a chain"});
  ASSERT_THAT(text, HasSubstr("sh 'a chain/submit.sh'"));
  EXPECT_THAT(alice.run({"jobfit", "split", job, "-o", "a chain"}).err, HasSubstr("--force"));
  const json plan = alice.json({"split", job, "-o", "a chain", "--force"});
  ASSERT_EQ(plan["parts"].size(), 2) << plan;
  EXPECT_EQ(alice.output({"squeue", "--me", "--noheader"}), "");

  const std::string submitted = alice.output({"sh", "a chain/submit.sh", "parts"});
  double allocated = 0;
  for (int64_t cpus = 2; const std::string_view word : split_words(submitted)) {
    const std::string part(word);
    ASSERT_EQ(await_end(part), "COMPLETED") << alice.read("pipeline.log");
    EXPECT_EQ(accounted(part, "ReqCPUS"), std::to_string(cpus--));
    EXPECT_EQ(accounted(part, "Comment"), "it is \"mine\"");
    allocated += core_seconds(part);
  }
  EXPECT_EQ(std::ranges::count(alice.read("whole/hits.paf"), '\n'), 200);
  for (const std::string name : {"hits.paf", "depth.txt"}) {
    EXPECT_TRUE(alice.read("parts/" + name) == alice.read("whole/" + name)) << name;
  }
  EXPECT_EQ(alice.read("pipeline.log"), "aligning parts\ncounted parts\n");

  const double predicted = plan["saving"]["cpu_s"];
  const double real = core_seconds(job) - allocated;
  // The alignment ends with the batches that it has begun, and those take what load allows.
  const double drift =
      2 * (std::stod(alice.read("parts/took")) - std::stod(alice.read("whole/took")));
  fmt::print("{}Of {} core-seconds, {} were to be saved and {} were; load added {}.\n", text,
             core_seconds(job), predicted, real, drift);
  EXPECT_GT(predicted, 12);
  EXPECT_NEAR(real + drift, predicted, 10);
}

}  // namespace
}  // namespace jobfit
