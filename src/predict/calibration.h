#pragma once

#include <array>
#include <vector>

#include "base/pack.h"
#include "predict/run.h"

namespace jobfit::predict {

/// The risks for which a price is kept. One between them gets a price between theirs.
constexpr std::array<double, 7> kRiskLevels = {0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3};

/// What one completed job shows of the advice that it got, or would have got, for one resource.
struct Lesson {
  struct Level {
    /// The job would have been killed at any price of risk below this, and at none above.
    double critical_price = 0;
    /// The model's own chance of a kill at the advice, and whether there was one.
    float stated = 0;
    bool killed = false;
  };

  std::array<Level, kRiskLevels.size()> levels;
  /// Less than 1 for a job of a burst: their fates are much alike.
  float weight = 1;
};

/// Learns from each finished job, for one resource, what price on risk holds each kill rate and
/// how far the model's chances are off.
class Calibration {
 public:
  void learn(const Lesson& lesson);
  /// The waste that one kill is worth, if `risk` of all jobs are to be killed.
  [[nodiscard]] double price(double risk) const;
  /// Replaces the model's chances, which fall, by the rates at which such chances came true.
  void correct(std::vector<float>& chances) const;

  void pack(Packer& packer) const;
  static Calibration unpack(Unpacker& unpacker);

 private:
  static constexpr size_t kPriceBins = 240;
  static constexpr size_t kChanceBins = 6;

  struct Level {
    /// Recent jobs by the logarithm of their critical price.
    std::array<float, kPriceBins> jobs{};
    /// Recent kills beyond those promised.
    float excess_kills = 0;
  };
  struct ChanceBin {
    float stated = 0;
    float kills = 0;
  };

  [[nodiscard]] double log_price(size_t level, double risk) const;
  template <class Self, class Visit>
  static void for_each_figure(Self& self, Visit visit);

  std::array<Level, kRiskLevels.size()> levels_;
  std::array<ChanceBin, kChanceBins> chances_;
  /// Lessons since the figures last faded.
  float fresh_ = 0;
  float lessons_ = 0;
};

}  // namespace jobfit::predict
