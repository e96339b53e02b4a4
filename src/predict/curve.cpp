#include "predict/curve.h"

#include <algorithm>
#include <array>

namespace jobfit::predict {
namespace {

struct Stretch {
  int64_t step;
  int64_t last;
};

struct Ladder {
  std::vector<double> values;
  std::vector<float> logs;

  void add(double unit, std::initializer_list<Stretch> stretches) {
    int64_t count = 0;
    for (const auto [step, last] : stretches) {
      while (count < last) {
        count = (count / step + 1) * step;
        if (values.empty() || amount(count) * unit > values.back()) {
          logs.push_back(static_cast<float>(std::log(values.emplace_back(amount(count) * unit))));
        }
      }
    }
  }
};

const Ladder& ladder_of(Target target) {
  static const auto kLadders = [] {
    std::array<Ladder, kTargets> ladders;
    Ladder& memory = ladders[index_of(Target::kMemory)];
    memory.add(
        kMiB,
        {{1, 10}, {2, 50}, {5, 150}, {10, 500}, {20, 1000}, {50, 2000}, {100, 6000}, {200, 10000}});
    memory.add(kMiB, {{500, 20000}});
    memory.add(kGiB, {{1, 50},
                      {2, 100},
                      {5, 200},
                      {10, 500},
                      {20, 1000},
                      {100, 4000},
                      {500, 16000},
                      {4000, 256000}});
    // Whole gigabytes are typed more readily than the megabytes beside them.
    for (int gigabytes = 1; gigabytes < 20; ++gigabytes) {
      const auto size = static_cast<double>(gigabytes * kGiB);
      const auto place = std::ranges::lower_bound(memory.values, size) - memory.values.begin() - 1;
      memory.values[place] = size;
      memory.logs[place] = static_cast<float>(std::log(size));
    }
    Ladder& time = ladders[index_of(Target::kTime)];
    time.add(1, {{1, 10}, {2, 20}, {5, 55}});
    time.add(60, {{1, 30}, {2, 50}, {5, 150}, {10, 300}, {15, 480}, {30, 1440}});
    time.add(3600, {{1, 48}, {2, 96}, {6, 240}, {12, 480}, {24, 1440}, {240, 9600}});
    Ladder& cpus = ladders[index_of(Target::kCpus)];
    cpus.add(0.05, {{1, 24}, {2, 40}, {5, 80}, {10, 160}});
    cpus.add(1, {{1, 32}, {2, 64}, {8, 256}, {32, 1024}, {256, 8192}, {4096, 131072}});
    ladders[index_of(Target::kGpuMemory)] = memory;
    ladders[index_of(Target::kGpuUse)].add(0.01, {{1, 30}, {2, 100}});
    return ladders;
  }();
  return kLadders[index_of(target)];
}

}  // namespace

std::span<const double> ladder(Target target) {
  return ladder_of(target).values;
}

double least_grant(Target target) {
  return std::array<double, kTargets>{10 * kMiB, 60, 1, 10 * kMiB, 0.01}[index_of(target)];
}

double round_up(Target target, double value) {
  const auto values = ladder(target);
  const auto found = std::ranges::lower_bound(values, std::max(value, least_grant(target)));
  return found == values.end() ? value : *found;
}

Curve Curve::over(Target target, double top, double request) {
  const Ladder& all = ladder_of(target);
  const auto count =
      std::min(std::ranges::lower_bound(all.values, std::fmax(top, 2 * least_grant(target))) -
                   all.values.begin() + 1,
               std::ssize(all.values));
  Curve curve{target,
              {all.values.begin(), all.values.begin() + count},
              {all.logs.begin(), all.logs.begin() + count}};
  const auto place = std::ranges::lower_bound(curve.values, request);
  if (known(request) && (place == curve.values.end() || *place != request)) {
    curve.logs.insert(curve.logs.begin() + (place - curve.values.begin()),
                      static_cast<float>(std::log(request)));
    curve.values.insert(place, request);
  }
  curve.above.resize(curve.size());
  return curve;
}

double Curve::chance_above(double value) const {
  const size_t next = std::ranges::lower_bound(values, value) - values.begin();
  if (next == 0 || next == size()) {
    return next == 0 ? above.front() : above.back();
  }
  return std::lerp(double{above[next - 1]}, double{above[next]},
                   (value - values[next - 1]) / (values[next] - values[next - 1]));
}

double Curve::quantile(double probability) const {
  const double chance = 1 - probability;
  const size_t next =
      std::ranges::partition_point(above, [&](float at) { return at > chance; }) - above.begin();
  if (next == 0 || next == size()) {
    return next == 0 ? values.front() : values.back();
  }
  return std::lerp(values[next - 1], values[next],
                   (above[next - 1] - chance) / (above[next - 1] - above[next]));
}

double Curve::mean() const {
  double total = values.front();
  for (size_t i = 1; i < size(); ++i) {
    total += (values[i] - values[i - 1]) * (above[i - 1] + above[i]) / 2;
  }
  return total;
}

Curve Curve::stretched(double factor) const {
  Curve longer = *this;
  for (size_t i = 0; i < size(); ++i) {
    longer.above[i] = static_cast<float>(chance_above(values[i] / factor));
  }
  return longer;
}

double chance_beyond_kill(double value, double bound) {
  const double ratio = std::min(bound / value, 1.0);
  return ratio * ratio * ratio * ratio;
}

}  // namespace jobfit::predict
