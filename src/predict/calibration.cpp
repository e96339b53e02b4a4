#include "predict/calibration.h"

#include <algorithm>
#include <numeric>

namespace jobfit::predict {
namespace {

/// Price bins for each factor of e.
constexpr double kBinsAnE = 4;
constexpr float kFadeEvery = 64;
/// About how many jobs the count of kills remembers, and how many the rest does.
constexpr float kKillMemory = 50000;
constexpr float kPriceMemory = 20000;
/// The middle of each bin of chances.
constexpr std::array<float, 6> kChances = {0.0003F, 0.001F, 0.003F, 0.01F, 0.03F, 0.1F};

}  // namespace

template <class Self, class Visit>
void Calibration::for_each_figure(Self& self, Visit visit) {
  for (auto& level : self.levels_) {
    std::ranges::for_each(level.jobs, visit);
    visit(level.excess_kills);
  }
  for (auto& bin : self.chances_) {
    visit(bin.stated);
    visit(bin.kills);
  }
  visit(self.lessons_);
  visit(self.fresh_);
}

void Calibration::learn(const Lesson& lesson) {
  for (size_t place = 0; place < levels_.size(); ++place) {
    const auto& [critical_price, stated, killed] = lesson.levels[place];
    const double bin = std::clamp(std::log(critical_price) * kBinsAnE, 0.0, kPriceBins - 1.0);
    levels_[place].jobs[static_cast<size_t>(bin)] += lesson.weight;
    levels_[place].excess_kills += (killed ? 1.0F : 0.0F) - static_cast<float>(kRiskLevels[place]);
    if (stated < 2 * kChances.back()) {
      ChanceBin& near =
          chances_[std::ranges::lower_bound(kChances.begin(), kChances.end() - 1, stated / 1.8F) -
                   kChances.begin()];
      near.stated += stated * lesson.weight;
      near.kills += killed ? lesson.weight : 0;
    }
  }
  ++lessons_;
  if (++fresh_ >= kFadeEvery) {
    const float slow = 1 - kFadeEvery / kKillMemory;
    const float fast = 1 - kFadeEvery / kPriceMemory;
    for (Level& level : levels_) {
      std::ranges::for_each(level.jobs, [&](float& jobs) { jobs *= fast; });
      level.excess_kills *= slow;
    }
    for (ChanceBin& bin : chances_) {
      bin = {bin.stated * fast, bin.kills * fast};
    }
    lessons_ *= slow;
    fresh_ = 0;
  }
}

double Calibration::log_price(size_t level, double risk) const {
  const auto& [jobs, excess_kills] = levels_[level];
  // Kills beyond the promise are paid back by a stricter aim, within bounds, so that one bad burst
  // cannot drive the price to its end.
  const double overshoot = excess_kills / (kRiskLevels[level] * (lessons_ + 1000));
  const double aim = risk * std::clamp(1 - 2 * overshoot, 0.35, 1.5);
  const double total = std::reduce(jobs.begin(), jobs.end(), 0.0);
  // The last bin holds jobs that no price would have saved.
  double allowed = std::max(aim * total - jobs.back(), 0.25 * aim * total);
  size_t bin = kPriceBins - 1;
  while (bin > 0 && allowed >= jobs[bin - 1]) {
    allowed -= jobs[--bin];
  }
  return total == 0
             ? kPriceBins / kBinsAnE
             : (static_cast<double>(bin) - (bin > 0 ? allowed / jobs[bin - 1] : 0)) / kBinsAnE;
}

double Calibration::price(double risk) const {
  const size_t above = std::ranges::lower_bound(kRiskLevels, risk) - kRiskLevels.begin();
  if (above == 0 || above == kRiskLevels.size() || kRiskLevels[above] == risk) {
    return std::exp(log_price(std::min(above, kRiskLevels.size() - 1), risk));
  }
  const double share = std::log(risk / kRiskLevels[above - 1]) /
                       std::log(kRiskLevels[above] / kRiskLevels[above - 1]);
  return std::exp(std::lerp(log_price(above - 1, kRiskLevels[above - 1]),
                            log_price(above, kRiskLevels[above]), share));
}

void Calibration::correct(std::vector<float>& chances) const {
  // Each job is counted once for each level, so the prior is worth about two kills.
  constexpr float kPrior = 10;
  std::array<float, kChanceBins + 3> from{0};
  std::array<float, kChanceBins + 3> to{0};
  for (size_t bin = 0; bin < kChanceBins; ++bin) {
    from[bin + 1] = kChances[bin];
    const float rate =
        kChances[bin] * (chances_[bin].kills + kPrior) / (chances_[bin].stated + kPrior);
    to[bin + 1] = std::clamp(rate, std::min(to[bin] * 1.2F, 0.4F), 0.4F);
  }
  from[kChanceBins + 1] = to[kChanceBins + 1] = 0.5F;
  from.back() = to.back() = 1;
  size_t below = from.size() - 2;
  for (float& chance : chances) {
    while (below > 0 && chance < from[below]) {
      --below;
    }
    chance = to[below] +
             (to[below + 1] - to[below]) * (chance - from[below]) / (from[below + 1] - from[below]);
  }
}

void Calibration::pack(Packer& packer) const {
  for_each_figure(*this, [&](float figure) { packer.real(figure); });
}

Calibration Calibration::unpack(Unpacker& unpacker) {
  Calibration calibration;
  for_each_figure(calibration, [&](float& figure) { figure = unpacker.real(); });
  return calibration;
}

}  // namespace jobfit::predict
