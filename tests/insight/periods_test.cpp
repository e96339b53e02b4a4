#include "insight/periods.h"

#include "support/expect.h"

namespace jobfit {
namespace {

using std::chrono::days;
using std::chrono::hours;

constexpr Time kMidnight{days(19'700)};

TEST(Periods, AreRoundAndNoMoreThanAsked) {
  const auto over = [](Seconds from, Seconds until, int64_t most, const char* zone = "UTC") {
    const auto found = insight::Periods::over(kMidnight + from, kMidnight + until, most,
                                              must(Timezone::named(zone)));
    return std::tuple(found.first - kMidnight, found.step, found.count);
  };
  EXPECT_EQ(over(Seconds(61), Seconds(62), 120), std::tuple(Seconds(60), Seconds(60), 1));
  EXPECT_EQ(over(hours(5), days(10), 10), std::tuple(days(0), days(1), 10));
  EXPECT_EQ(over(hours(5), days(9), 10, "+02:00"), std::tuple(hours(-2), days(1), 10));
  EXPECT_EQ(over(days(0), days(60), 10), std::tuple(days(-5), days(7), 10)) << "from a Monday";
  EXPECT_EQ(over(Seconds(-1), Seconds(1), 1), std::tuple(Seconds(-1), Seconds(60), 1));
}

}  // namespace
}  // namespace jobfit
