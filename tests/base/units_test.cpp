#include "base/units.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "base/calendar.h"
#include "base/text.h"

namespace jobfit {
namespace {

using Figures = std::initializer_list<std::pair<const char*, int64_t>>;

TEST(MemoryOption, ReadsAsSbatchDoes) {
  for (const auto& [text, megabytes] : Figures{
           {"0", 0}, {"4", 4}, {"+4", 4}, {"1k", 1}, {"1025K", 2}, {"2g", 2048}, {"2GB", 2048}}) {
    EXPECT_EQ(*parse_memory_option(text), Bytes(megabytes * kMiB)) << text;
  }
  for (const char* text : {"", "+", "++4", "-4", "G", "1.5G", "4 G", "4X", "1P", "9999999999T"}) {
    EXPECT_FALSE(parse_memory_option(text).ok()) << text;
  }
}

TEST(TimeOption, ReadsAsSbatchDoes) {
  for (const auto& [text, minutes] : Figures{{"30", 30},
                                             {"30:00", 30},
                                             {"0:01", 1},
                                             {"1:30:00", 90},
                                             {"1-", 1440},
                                             {"1-2", 1560},
                                             {"1-2:3", 1563},
                                             {"1-2:3:4", 1564}}) {
    EXPECT_EQ(*parse_time_option(text), Seconds(minutes * 60)) << text;
  }
  for (const char* text : {"0", "-1", "unlimited", "INFINITE"}) {
    EXPECT_EQ(*parse_time_option(text), std::nullopt) << text;
  }
  for (const char* text : {"", "-", "1h", "1:", "1:2:3:4", "1-2-3", "1.5", "99999999999999"}) {
    EXPECT_FALSE(parse_time_option(text).ok()) << text;
  }
}

RC_GTEST_PROP(Options, ReadBackRoundedUp, (uint32_t count)) {
  const int64_t figure = int64_t{count} + 1;
  RC_ASSERT(parse_memory_option(format_memory_option(Bytes(figure * kKiB)))->count() ==
            (figure + kKiB - 1) / kKiB * kMiB);
  RC_ASSERT((*parse_time_option(format_duration(Seconds(figure))))->count() ==
            (figure + 59) / 60 * 60);
}

TEST(Figures, AreWrittenForPeople) {
  EXPECT_EQ(format_size(Bytes(364 * kKiB)), "364K");
  EXPECT_EQ(format_size(Bytes(1536 * kMiB)), "1.5G");
  EXPECT_EQ(format_size(Bytes(1000 * kMiB)), "1000M");
  EXPECT_EQ(format_memory_option(Bytes(6 * kGiB)), "6G");
  EXPECT_EQ(format_duration(Seconds(100'800)), "1-04:00:00");
  EXPECT_EQ(format_share(0.004), "0.4%");
  EXPECT_EQ(format_share(0.0001), "<0.1%");
  EXPECT_EQ(format_number(-1234567), "-1,234,567");
  EXPECT_EQ(count_of(1200, "job"), "1,200 jobs");
}

TEST(Text, IsCleanedAndMadeSafeToShow) {
  EXPECT_EQ(clean_text(std::string_view("\x80 e\xcc\x81\0", 6)), "\xe2\x82\xac \xc3\xa9");
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\n");
  EXPECT_EQ(shorten("\xe6\x97\xa5\xe6\x9c\xac\xe8\xaa\x9e", 5), "\xe6\x97\xa5...");
  EXPECT_EQ(shell_word("it's $x"), "'it'\\''s $x'");
  EXPECT_EQ(parse_real("nan"), std::nullopt);
}

RC_GTEST_PROP(Text, CleaningTwiceChangesNothing, (const std::string& text)) {
  RC_ASSERT(clean_text(clean_text(text)) == clean_text(text));
}

TEST(Timezone, TakesTheFirstOfTwoReadingsAndStartsWeeksOnMonday) {
  const Timezone oslo = *Timezone::named("Europe/Oslo");
  const Time first(Seconds(1761438600));
  EXPECT_EQ(oslo.format(first), "2025-10-26T02:30:00");
  EXPECT_EQ(oslo.to_instant(oslo.to_local(first + Seconds(3600))), first);
  EXPECT_EQ(format_date(oslo.week_of(first)), "2025-10-20");
  EXPECT_EQ(Timezone::named("-03:30")->format(first), "2025-10-25T21:00:00");
  EXPECT_TRUE(Timezone::named("Mars/Olympus").error().wrong_usage);
}

}  // namespace
}  // namespace jobfit
