#include "predict/law_forecast.h"

#include <algorithm>

namespace jobfit::predict {
namespace {

// Ratios of the 84th percentile to the median.
/// Nothing that the traits leave out is at work.
constexpr double kTight = 1.1;
/// Too vague to act on, unless the job is known to lie beyond all runs.
constexpr double kVague = 1.65;

constexpr size_t kEnoughUsers = 3;
constexpr size_t kEnoughRuns = 8;

/// The name of a program is too little: what a solver does is in files that nothing names.
bool is_tied_to_runs(const Law& law, const Ask& ask, const Traits& traits) {
  std::set<uint64_t> users;
  for (const Sample& sample : law.runs()) {
    users.insert(sample.run->ask.label(Label::kUser));
  }
  return users.contains(ask.label(Label::kUser)) || users.size() >= kEnoughUsers ||
         traits.code != 0 || traits.input_size() >= Bytes(kMiB) ||
         (law.runs().size() >= kEnoughRuns && !law.drivers().empty());
}

bool knows_better(const Law& law, const Traits& traits, const Expected& expected,
                  const LikeJobs& like) {
  const double width = expected.quantile(0.84) / expected.quantile(0.5);
  const auto novelties = law.novelties(traits);
  if (std::ranges::any_of(novelties, [](const Novelty& each) { return each.ratio > 1; })) {
    return true;
  }
  // A job that keeps its name and has gained or lost a program has no history of its own.
  const bool has_history =
      like.enough() && std::ranges::any_of(like.samples, [&](const Sample& sample) {
        return !sample.run->ask.traits || sample.run->ask.traits->programs == traits.programs;
      });
  const bool blind = traits.figures.contains(Traits::kInput) && !traits.input_size();
  if (!has_history) {
    return width < kVague;
  }
  if (std::ranges::count(novelties, 1.0, &Novelty::ratio) > 0) {
    return true;
  }
  // The job's history is longer than the law's, and holds its rare large runs.
  return !blind &&
         (!law.drivers().empty() || (width < kTight && like.largest() < expected.quantile(0.99)));
}

}  // namespace

void apply_law(Target target, const Ask& ask, const Neighbours& neighbours,
               std::span<const Element> elements, Forecast& forecast) {
  std::optional<Law> law = Law::fit(target, ask, neighbours);
  if (!law) {
    return;
  }
  const Traits* largest = ask.traits.get();
  Expected expected = law->expect(*largest);
  std::vector<Expected> each;
  double high = expected.quantile(0.95);
  for (const Element& element : elements) {
    if (each.emplace_back(law->expect(element.traits)).chance_above(high) > 0.051) {
      largest = &element.traits;
      expected = each.back();
      high = expected.quantile(0.95);
    }
  }
  if (!is_tied_to_runs(*law, ask, *largest) ||
      !knows_better(*law, *largest, expected, forecast.like)) {
    return;
  }
  forecast.method = Method::kProgram;
  forecast.need =
      Curve::over(target, std::fmax(expected.quantile(0.9999), forecast.request), forecast.request);
  for (size_t i = 0; i < forecast.need.size(); ++i) {
    forecast.need.above[i] = static_cast<float>(expected.chance_above(forecast.need.values[i]));
  }
  forecast.median = std::min(expected.quantile(0.5), target == Target::kGpuUse ? 1.0 : INFINITY);
  forecast.law = std::move(law);
  forecast.sized_for = *largest;
  forecast.elements = std::move(each);
}

}  // namespace jobfit::predict
