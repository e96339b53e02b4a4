#include "base/natural_order.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace jobfit {
namespace {

TEST(NaturalOrder, CountsNumbersAndIgnoresCase) {
  std::vector<std::string> names = {
      "n10", "n", "N3", "n02", "n2a", "n2", "m99999999999999999999999", "n1-10", "n1-9"};
  std::ranges::sort(names, [](auto& a, auto& b) { return std::is_lt(natural_order(a, b)); });
  EXPECT_THAT(names, testing::ElementsAre("m99999999999999999999999", "n", "n1-9", "n1-10", "n02",
                                          "n2", "n2a", "N3", "n10"));
}

}  // namespace
}  // namespace jobfit
