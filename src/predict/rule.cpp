#include "predict/rule.h"

#include <algorithm>

namespace jobfit::predict {
namespace {

constexpr size_t kMostSamples = 100;
/// Runs with the very same request speak for themselves once there are this many.
constexpr ptrdiff_t kEnoughOfAShape = 10;
/// Each run counts this much of the one after it.
constexpr double kDecay = 0.99;
/// A repeat of a measured run may come out this much larger.
constexpr double kJitter = 1.03;

ptrdiff_t whole_runs(const std::vector<Sample>& samples) {
  return std::ranges::count_if(samples, &Sample::finished_whole);
}

/// How far, in logarithms, a run that sets a new record is likely to pass the old one.
double record_scale(const std::vector<Sample>& samples) {
  std::vector<double> logs;
  logs.reserve(samples.size());
  for (const Sample& sample : samples) {
    logs.push_back(std::log(sample.value));
  }
  std::ranges::sort(logs, std::greater());
  const size_t top = std::min<size_t>(logs.size(), 5);
  const double spread = (logs[0] - logs[top - 1]) / 2;
  return std::min(spread, 0.5) + 0.02 + 0.4 / static_cast<double>(logs.size());
}

}  // namespace

bool LikeJobs::enough() const {
  return whole_runs(samples) >= 3 ||
         std::ranges::count(samples, Sample::Kind::kKilled, &Sample::kind) > 0;
}

double LikeJobs::largest() const {
  return samples.empty() ? kUnknown : std::ranges::max(samples, {}, &Sample::value).value;
}

LikeJobs like_jobs(Target target, const Ask& ask, const Neighbours& neighbours, bool to_limit) {
  LikeJobs like{Circle::kKind,
                samples_of(neighbours.finished_in(Circle::kKind), target, ask, to_limit)};
  auto shape = samples_of(neighbours.finished_in(Circle::kShape), target, ask, to_limit);
  const bool shape_is_current =
      !shape.empty() && !like.samples.empty() && shape[0].run->end >= like.samples[0].run->end;
  if (whole_runs(shape) >= kEnoughOfAShape && (shape_is_current || !ask.named())) {
    like = {Circle::kShape, std::move(shape)};
  }
  like.samples.resize(std::min(like.samples.size(), kMostSamples));
  // A run that stopped early tells something only if it needed more than the whole ones.
  double most_whole = 0;
  for (const Sample& sample : like.samples) {
    most_whole = sample.finished_whole() ? std::max(most_whole, sample.value) : most_whole;
  }
  std::erase_if(like.samples, [&](const Sample& sample) {
    return sample.kind == Sample::Kind::kAtLeast && (most_whole == 0 || sample.value <= most_whole);
  });
  return like;
}

void fit_rule(const LikeJobs& like, Curve& curve) {
  std::vector<double> weight_at(curve.size() + 1);
  std::vector<double> beyond_kills(curve.size());
  double total = 0;
  double weight = 1;
  for (const Sample& sample : like.samples) {
    total += weight;
    if (sample.kind == Sample::Kind::kKilled) {
      for (size_t i = 0; i < curve.size(); ++i) {
        beyond_kills[i] += weight * chance_beyond_kill(curve.values[i], sample.value);
      }
    } else {
      // Jitter does not take a run past a limit that it stayed within.
      const double limit = sample.run->limit(curve.target);
      const double value =
          std::min(sample.value * kJitter, sample.value <= limit ? limit : sample.value * kJitter);
      weight_at[std::ranges::lower_bound(curve.values, value) - curve.values.begin()] += weight;
    }
    weight *= kDecay;
  }
  // The next run is as likely as any to be the largest of all, so a new record gets one run's
  // weight. A limit that page cache filled is no record to pass.
  const Sample& top = *std::ranges::max_element(like.samples, {}, &Sample::value);
  const double scale = 3 * record_scale(like.samples);
  const double top_log = std::log(top.value);
  double larger = 0;
  for (size_t i = curve.size(); i-- > 0;) {
    larger += weight_at[i + 1];
    const double excess = 1 + std::max(curve.logs[i] - top_log, 0.0) / scale;
    const bool settled = top.kind == Sample::Kind::kAtMost && curve.values[i] >= top.value;
    const double record = top.kind == Sample::Kind::kKilled
                              ? chance_beyond_kill(curve.values[i], top.value)
                          : settled ? 0
                                    : 1 / (excess * excess * excess * excess);
    curve.above[i] = static_cast<float>((larger + beyond_kills[i] + record) / (total + 1));
  }
}

double other_failure_rate(const Ask& ask, const Neighbours& neighbours) {
  double failed = 0;
  double total = 0;
  double weight = 1;
  for (const Run* run : same_job_runs(ask, neighbours)) {
    failed += run->failed_otherwise() ? weight : 0;
    total += std::exchange(weight, weight * 0.9);
  }
  return total > 0 ? failed / (total + 1) : kUnknown;
}

}  // namespace jobfit::predict
