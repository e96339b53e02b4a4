#include "slurm/accounting.h"
#include "slurm/gres.h"
#include "slurm/sbatch.h"
#include "support/expect.h"

namespace jobfit::slurm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string heading(std::string_view id) {
  return fmt::format("Batch Script for {}\n{}\n", id, std::string(80, '-'));
}

TEST(SlurmOutput, RowsComeWholeHoweverTheOutputIsCut) {
  const std::string_view output = "1~~a|b\nc~~\n2~~~~\n";
  for (size_t size = 1; size <= output.size(); ++size) {
    std::vector<std::string> rows;
    RowSplitter splitter("~~", 2, [&](Row row) {
      rows.push_back(fmt::format("{}={}", row[0], row[1]));
      return Status();
    });
    for (size_t at = 0; at < output.size(); at += size) {
      must(splitter.take(output.substr(at, size)));
    }
    must(splitter.finish());
    EXPECT_THAT(rows, ElementsAre("1=a|b\nc", "2="));
    must(splitter.take("3~~"));
    EXPECT_THAT(error_of(splitter.finish()), HasSubstr("middle of a row"));
  }
}

TEST(SlurmOutput, AScriptCannotPassForAnothers) {
  const Words ids = {"1", "2", "3"};
  const std::string honest =
      heading("1") + "#!a\n\n" + heading("2") + "NONE\n" + heading("3") + "#!c\n";
  EXPECT_THAT(*split_scripts(honest, ids), ElementsAre(Pair("1", "#!a\n"), Pair("3", "#!c\n")));
  const std::string forger = "#!a\n" + heading("3") + "#!forged\n";
  EXPECT_FALSE(split_scripts(heading("1") + forger + "\n" + heading("3") + "#!c\n", ids));
  EXPECT_THAT(*split_scripts(heading("1") + forger + "\n", Words{"1"}),
              ElementsAre(Pair("1", forger)));
}

TEST(SlurmOutput, TheSubmittedIdIsTakenOnlyOnceItIsWhole) {
  EXPECT_EQ(submitted_id("Submitted batch job 12\n"), "12");
  EXPECT_EQ(submitted_id("hello\nSubmitted batch job 12 on cluster c\n"), "12");
  EXPECT_EQ(submitted_id("12;c\n"), "12");
  EXPECT_EQ(submitted_id("Submitted batch job 1"), "");
}

TEST(SlurmOutput, GpusOfNoTypeAreFreeUnderNoModel) {
  EXPECT_THAT(free_gpus("gpu:4(S:0-1)", "gpu:(null):3(IDX:0,2-3)"),
              ElementsAre(Pair("gres/gpu", 1)));
  EXPECT_THAT(free_gpus("gpu:a100:2(S:0,1),gpu:1,shard:8", "gpu:a100:2(IDX:0-1),gpu:0,shard:0"),
              ElementsAre(Pair("gres/gpu", 1), Pair("gres/gpu:a100", 0)));
}

TEST(SlurmOutput, ACommandThatHangsOrFailsIsAnErrorThatSaysSo) {
  const Client client(Seconds(1));
  const auto hung = client.run({"sleep", "60"});
  EXPECT_EQ(error_of(hung), "sleep gave no answer within 1 s");
  EXPECT_TRUE(is_timeout(hung.error()));
  EXPECT_EQ(error_of(client.run({"sh", "-c", "echo a >&2; echo why >&2; exit 3"})),
            "sh failed: why");
  EXPECT_EQ(error_of(client.run({"no-such-sacct"})), "cannot run no-such-sacct: it is not in PATH");
}

}  // namespace
}  // namespace jobfit::slurm
