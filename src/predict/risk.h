#pragma once

namespace jobfit::predict {

constexpr double kDefaultRisk = 0.02;

}  // namespace jobfit::predict
