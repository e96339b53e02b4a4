#pragma once

#include <string_view>
#include <vector>

#include "predict/advice.h"

// Judges advice, and the usual rules, by what the jobs then did.
namespace jobfit::predict {

/// How one way of sizing fared on the jobs that completed. NaN is unknown.
struct Score {
  int64_t jobs = 0;
  int64_t kills = 0;
  /// Byte-seconds or seconds. A killed attempt wastes all of its grant and is retried at double.
  double waste = 0;
  double used = 0;
  std::vector<float> errors;

  void add(double grant, double guess, double use, double weight);
  [[nodiscard]] double kill_rate() const;
  /// Waste over all that was granted.
  [[nodiscard]] double slack() const;
  /// The median of |guess - use| / use.
  [[nodiscard]] double median_error() const;
};

/// Stated risks within a band, against what happened.
struct CalibrationBin {
  double below = 0;
  int64_t jobs = 0;
  double stated = 0;
  int64_t kills = 0;
};

constexpr std::array<std::string_view, 5> kContenders = {"jobfit", "request", "last_run", "p90",
                                                         "maximum"};

struct Scorecard {
  /// In the order of kContenders. The rules are the last run of the job x 1.2, and the 90th
  /// percentile and the maximum of its last 100 runs x 1.15. With no such run, each keeps the
  /// request; with no request either, it gets the most that any job used.
  std::array<Score, kContenders.size()> scores;
  /// jobfit's score, split by whether a job of that kind had finished before.
  Score repeated;
  Score never_seen;
  std::array<CalibrationBin, 6> calibration{{{0.003}, {0.01}, {0.03}, {0.1}, {0.3}, {1.01}}};
  /// Jobs with a 5% to 95% interval, and those whose use fell within it.
  int64_t intervals = 0;
  int64_t covered = 0;
  int64_t with_request = 0;

  /// With no request anywhere, the request's score would be that of a made-up one.
  [[nodiscard]] bool took_part(size_t contender) const {
    return scores[contender].jobs > 0 && (kContenders[contender] != "request" || with_request > 0);
  }
  /// `fallback` is the grant of a job with neither advice nor a request.
  void add(Target target, const Run& run, const Neighbours& neighbours, const Outlook& outlook,
           const Sizing& sizing, double fallback);
};

}  // namespace jobfit::predict
