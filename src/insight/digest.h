#pragma once

#include <unordered_map>

#include "insight/finding.h"

// Which few jobs a digest examines, and what they say of all the rest. See
// docs/reference/commands.md.
namespace jobfit::insight {

struct SampledJob {
  int64_t row = 0;
  /// Its chance of being drawn goes by this.
  double weight = 0;
  int64_t draws = 0;
};

/// One user's jobs of one name stem.
struct KindSample {
  std::string user;
  std::string stem;
  int64_t jobs = 0;
  double weight = 0;
  Loss held;
  std::vector<SampledJob> sample;
};

/// It is shown the same jobs twice, in the same order: count(), then choose(), then draw().
class DigestSampler {
 public:
  /// Jobs that ran for less than `least_run_s` have no findings, and are left out.
  DigestSampler(Prices prices, double least_run_s)
      : prices_(std::move(prices)), least_run_s_(least_run_s) {}

  void count(const JobSummary& job);
  /// Each user's costliest kind comes before anyone's second, so that a bound is fair to all.
  void choose(size_t most_kinds);
  void draw(const JobSummary& job);

  int64_t jobs = 0;
  int64_t kinds = 0;
  std::vector<KindSample> chosen;

 private:
  struct Tracked {
    KindSample kind;
    /// Its place in `chosen`, and the weight and the draws that draw() has passed.
    std::optional<size_t> place;
    double passed = 0;
    int64_t drawn = 0;
  };
  Tracked* tracked_of(const JobSummary& job);
  [[nodiscard]] double weight_of(const Tally& tally, const JobSummary& job) const;

  Prices prices_;
  double least_run_s_;
  std::unordered_map<std::string, Tracked> tracked_;
  std::string key_;
};

struct ExaminedJob {
  SampledJob sampled;
  std::string id;
  std::vector<Finding> findings;
};

/// One finding over one kind of job.
struct FoldedFinding {
  std::string stem;
  /// The words are those of the example, and the loss is that of the whole kind.
  Finding finding;
  std::string example;
  int64_t jobs = 0;
  int64_t examined = 0;
  /// Of those examined.
  int64_t found = 0;

  [[nodiscard]] bool estimated() const { return examined < jobs; }
};

struct Note {
  std::string user;
  /// Where findings of a job overlap, only the largest loss of each resource counts.
  Loss loss;
  bool estimated = false;
  std::vector<FoldedFinding> findings;
};

/// Adds what `examined`, which is part of the kind's sample, says of the kind.
void fold_kind(const KindSample& kind, std::span<const ExaminedJob> examined, const Prices& prices,
               Note& note);

void add_loss(const Loss& more, Loss& sum);

}  // namespace jobfit::insight
