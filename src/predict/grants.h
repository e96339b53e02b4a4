#pragma once

#include <vector>

#include "predict/outlook.h"

namespace jobfit::predict {

/// No job is given more than this many times the risk that is asked for on average.
constexpr double kRiskCap = 5;

/// The least value on the curve whose risk is within `risk`, or its last.
double least_within(const Curve& need, double risk);

/// The grants that a model's forecast allows at a target risk, and which to take at each price.
class Grants {
 public:
  /// `costs` are those of expected_costs().
  Grants(const Forecast& forecast, const std::vector<double>& costs, double risk);

  /// The place on the curve that has the least expected waste + price x risk.
  [[nodiscard]] size_t best(double price) const;
  /// The least price at which the grant would cover `use`: 0 if all do, infinite if none.
  [[nodiscard]] double critical_price(double use) const;

 private:
  struct Choice {
    size_t place;
    /// It is the best from this price up to that of the next.
    double from_price;
  };

  const Forecast& forecast_;
  std::vector<Choice> choices_;
};

/// For each value on the curve, all that the job is expected to be granted if it starts there and
/// is retried at double after each kill. Waste is that less the use, which no choice changes.
std::vector<double> expected_costs(const Forecast& forecast);

}  // namespace jobfit::predict
