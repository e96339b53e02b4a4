#include "agent/outbox.h"

#include <random>

#include "agent/pusher.h"
#include "support/command.h"
#include "support/scratch.h"

namespace jobfit::agent {
namespace {

using testing::ElementsAre;

Batch batch_at(int64_t second, int64_t stream = 1) {
  Sample sample{.at = Instant(Seconds(second))};
  std::mt19937_64 random(second);
  std::ranges::generate(sample.values, [&] { return random() >> 10; });
  return {{.stream = {.id = stream, .node = "n", .job_id = "1"}, .samples = {sample}}};
}

/// The seconds of all that is sent.
std::vector<int64_t> drain(Outbox& outbox) {
  std::vector<int64_t> seconds;
  for (outbox.seal(); const auto parcel = must(outbox.oldest()); outbox.seal()) {
    for (const Chunk& chunk : parcel->batch) {
      for (const Sample& sample : chunk.samples) {
        seconds.push_back(sample.at.time_since_epoch() / Seconds(1));
      }
    }
    outbox.remove(parcel->segment);
  }
  return seconds;
}

TEST(Outbox, DropsAndCountsTheOldestWhenFull) {
  const Scratch scratch;
  const auto outbox = must(Outbox::open(scratch.path("spool"), Bytes(128 * kKiB)));
  constexpr int64_t kAdded = 2000;
  for (int64_t second = 1; second <= kAdded; ++second) {
    must(outbox->add(batch_at(second)));
  }
  uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path("spool"))) {
    bytes += entry.file_size();
  }
  EXPECT_LE(bytes, 128 * kKiB);
  const int64_t dropped = outbox->counts().dropped_samples;
  const std::vector<int64_t> kept = drain(*outbox);
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(std::ssize(kept), kAdded - dropped);
  EXPECT_EQ(kept.front(), dropped + 1);
  EXPECT_EQ(outbox->counts().bytes, 0);
}

TEST(Outbox, KeepsTheLatestInMemoryWhileItCannotWrite) {
  const Scratch scratch;
  const auto outbox = must(Outbox::open(scratch.path("spool"), Bytes(kGiB)));
  std::filesystem::remove(scratch.path("spool"));
  constexpr int64_t kAdded = 4100;
  for (int64_t second = 1; second <= kAdded; ++second) {
    ASSERT_FALSE(outbox->add(batch_at(second)).ok());
  }
  EXPECT_EQ(outbox->counts().dropped_samples, 100);
  const std::vector<int64_t> kept = drain(*outbox);
  EXPECT_EQ(std::ssize(kept), kAdded - 100);
  EXPECT_EQ(kept.front(), 101);

  EXPECT_FALSE(outbox->add(batch_at(5001)).ok());
  std::filesystem::create_directory(scratch.path("spool"));
  must(outbox->add(batch_at(5002)));
  EXPECT_GT(outbox->counts().bytes, 0);
  EXPECT_THAT(drain(*outbox), ElementsAre(5001, 5002));
}

TEST(Outbox, SurvivesDamageAndATornTail) {
  const Scratch scratch;
  auto outbox = must(Outbox::open(scratch.path("."), Bytes(kMiB)));
  for (int64_t second = 1; second <= 4; ++second) {
    must(outbox->add(batch_at(second)));
  }
  outbox.reset();
  std::string bytes = contents_of(scratch.path("000000000001.spool"));
  bytes[bytes.size() * 3 / 8] ^= 1;
  bytes.pop_back();
  scratch.write("000000000001.spool", bytes);
  outbox = must(Outbox::open(scratch.path("."), Bytes(kMiB)));
  must(outbox->add(batch_at(5)));
  EXPECT_THAT(drain(*outbox), ElementsAre(1, 3, 5));
  EXPECT_EQ(outbox->counts().damaged_records, 1);
}

TEST(Outbox, RemembersOpenStreamsWhenAllHasBeenSent) {
  const Scratch scratch;
  auto outbox = must(Outbox::open(scratch.path("."), Bytes(kMiB)));
  must(outbox->add(batch_at(1, 1)));
  must(outbox->add(batch_at(2, 2)));
  must(outbox->add({{.stream = batch_at(0, 1)[0].stream, .last = true}}));
  drain(*outbox);
  outbox.reset();
  EXPECT_THAT(must(Outbox::open(scratch.path("."), Bytes(kMiB)))->open_streams(),
              ElementsAre(std::pair(2, batch_at(2, 2)[0])));
}

TEST(Pusher, BacksOffWithJitterAndHeedsTheServer) {
  const auto range = [](int failures, std::optional<Seconds> asked) {
    return std::array{amount(push_delay(Seconds(30), failures, asked, 0)),
                      amount(push_delay(Seconds(30), failures, asked, 1))};
  };
  EXPECT_THAT(range(0, {}), ElementsAre(22.5, 37.5));
  EXPECT_THAT(range(2, {}), ElementsAre(45, 75));
  EXPECT_THAT(range(1000, {}), ElementsAre(180, 300));
  EXPECT_THAT(range(1, Seconds(100)), ElementsAre(100, 150));
  EXPECT_THAT(range(1, Seconds::max()), ElementsAre(3600, 5400));
}

}  // namespace
}  // namespace jobfit::agent
