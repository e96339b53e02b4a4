#include "service/dataset.h"

#include <sys/fsuid.h>
#include <sys/stat.h>

#include "support/expect.h"
#include "support/scratch.h"

namespace jobfit::service {
namespace {

TEST(DatasetWalk, TellsWhatItLeftOut) {
  const Scratch scratch;
  const std::string top = scratch.path("");
  std::filesystem::create_directories(top + "a/b/c/d");
  std::filesystem::create_directories(top + "shut/inner");
  const Dataset whole = must(check_dataset(top, {.entries = 6}));
  EXPECT_EQ(std::pair(whole.tally.directories, whole.stopped_by), std::pair(7L, std::string()));
  const Dataset cut = must(check_dataset(top, {.entries = 3}));
  EXPECT_EQ(std::pair(cut.entries, cut.stopped_by), std::pair(3L, std::string("entries")));
  const Dataset late = must(check_dataset(top, {.time = Millis(0)}));
  EXPECT_EQ(late.stopped_by, "time");
  EXPECT_EQ(late.tally.near_empty.count, 0);
  EXPECT_THAT(must(check_dataset(top, {.depth = 2})).too_deep.examples.at(0).path,
              testing::EndsWith("/a/b/c"));

  // Root may read anything, unless it takes another's place.
  for (const char* name : {"", "a", "a/b", "a/b/c", "a/b/c/d"}) {
    chmod(scratch.path(name).c_str(), 0755);
  }
  chmod(scratch.path("shut").c_str(), 0);
  const int self = setfsuid(65534);
  const auto barred = check_dataset(top);
  setfsuid(self);
  chmod(scratch.path("shut").c_str(), 0700);
  EXPECT_EQ(must(barred).unreadable.count, 1);
  EXPECT_EQ(must(barred).tally.directories, 5);
}

}  // namespace
}  // namespace jobfit::service
