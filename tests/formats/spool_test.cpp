#include "formats/spool.h"

#include "formats/prometheus.h"
#include "support/expect.h"
#include "support/scratch.h"

namespace jobfit::formats {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

TEST(Spool, ATornRecordDoesNotTakeTheStartOfTheNext) {
  const std::string payload = "ends as a record starts" + spool_record("").substr(0, 2);
  std::string torn = spool_record(payload);
  torn.resize(torn.size() - 2);
  EXPECT_THAT(parse_spool(torn + spool_record("kept")).records, ElementsAre(payload, "kept"));
}

TEST(Spool, TheFormatIsFixed) {
  // The checksums are those of Python's zlib.crc32.
  EXPECT_EQ(spool_record("abc"),
            "\xf5\x4a\x46\x53\x01\x03\x00\x00\x00\xc2\x41\x24\x35\x2b\xea\xfc\x2d"s + "abc");
}

TEST(Spool, ACrashAtAnyByteCostsOnlyThatRecord) {
  const std::string second = spool_record(std::string(40, 'b'));
  for (size_t length = 1; length < second.size(); ++length) {
    const Scratch scratch;
    const std::string path = scratch.write("s", spool_record("a") + second.substr(0, length));
    const SpoolContents torn = must(read_spool(path, kMiB));
    EXPECT_THAT(torn.records, ElementsAre("a"));
    EXPECT_TRUE(torn.torn);
    EXPECT_EQ(torn.damaged, 0);
    const SpoolWriter writer = must(SpoolWriter::open(path));
    must(writer.append("c"));
    must(writer.append(""));
    EXPECT_THAT(must(read_spool(path, kMiB)).records, ElementsAre("a", "c", "")) << length;
  }
}

TEST(Spool, AnyWrongBitCostsOnlyItsRecord) {
  const std::string second = spool_record("second");
  for (size_t bit = 0; bit < 8 * second.size(); ++bit) {
    std::string wrong = second;
    wrong[bit / 8] = static_cast<char>(wrong[bit / 8] ^ (1 << (bit % 8)));
    const SpoolContents read = parse_spool(spool_record("a") + wrong + spool_record("c"));
    EXPECT_THAT(read.records, ElementsAre("a", "c"));
    EXPECT_EQ(read.damaged, 1);
    EXPECT_FALSE(read.torn);
  }
}

TEST(Spool, ARecordOfALaterVersionIsCountedAndPassedOver) {
  const SpoolContents read =
      parse_spool("\xf5\x4a\x46\x53\x02\x03\x00\x00\x00\xc2\x41\x24\x35\xee\xd6\x71\x14"s + "abc" +
                  spool_record("d"));
  EXPECT_THAT(read.records, ElementsAre("d"));
  EXPECT_EQ(read.unknown, 1);
  EXPECT_EQ(read.damaged, 0);
}

TEST(Prometheus, EscapesLabelsAndLeavesOutEmptyFamilies) {
  PrometheusText text;
  text.gauge("unused", "Never given.");
  text.counter("a_total", "One\\two\n\"three\"")
      .add(1099511627777)
      .add(0.25, {{"x", "q\"\\\n\xff"}, {"y", ""}});
  EXPECT_EQ(text.text(),
            "# HELP a_total One\\\\two\\n\"three\"\n# TYPE a_total counter\na_total 1099511627777\n"
            "a_total{x=\"q\\\"\\\\\\nÿ\",y=\"\"} 0.25\n");
}

}  // namespace
}  // namespace jobfit::formats
