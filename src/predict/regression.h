#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Fits   use = base + scale * x1^p1 * x2^p2 ... * bends   to a few dozen runs.
//
// log(use - base) is a Gaussian process. Which factors matter and how, the base and the noise make
// a hypothesis. A search finds the likeliest hypotheses, and a prediction is the mixture of theirs,
// so that it is wide wherever the runs cannot tell them apart.
namespace jobfit::predict {

struct Factor {
  /// For each run: the logarithm of a figure, or 0 and 1. They must not all be equal.
  std::vector<double> values;
  /// What is believed before the runs are seen: that it matters, and its power if it does.
  double chance = 0.5;
  double likely_power = 0;
  bool is_figure = false;
  /// Scales how far its power may be from the likely one.
  double doubt = 1;
};

struct Observations {
  /// Above 0.
  std::vector<double> uses;
  /// How finely uses are recorded, in their own unit.
  double resolution = 0;
  /// The relative difference to expect between repeats.
  double usual_noise = 0;
  std::vector<Factor> factors;
};

/// One hypothesis's distribution of log use.
struct Guess {
  double weight = 0;
  double centre = 0;
  double spread = 0;
};

class Regression {
 public:
  explicit Regression(Observations observations);

  /// `point` has a value for each factor. The weights add up to 1.
  [[nodiscard]] std::vector<Guess> at(std::span<const double> point) const;
  [[nodiscard]] bool matters(size_t factor) const;

 private:
  /// A place in each table of choices: base, noise, joint bend, and then each factor's form.
  using Choices = std::vector<uint8_t>;
  struct Hypothesis {
    Choices choices;
    double score = 0;
    double mean = 0;
    /// The covariance's Cholesky factor, by rows, and the residuals solved against it.
    std::vector<double> lower;
    std::vector<double> solved;
  };

  [[nodiscard]] double base_of(const Choices& choices) const;
  [[nodiscard]] double trend(const Choices& choices, std::span<const double> point) const;
  /// `likeness` has, for each factor, the correlation of its bend at the two points.
  [[nodiscard]] double covariance(const Choices& choices, std::span<const double> a,
                                  std::span<const double> b, const double* likeness) const;
  [[nodiscard]] double prior(const Choices& choices) const;
  [[nodiscard]] Hypothesis weigh(const Choices& choices) const;
  void add_likeness(std::span<const double> a, std::span<const double> b,
                    std::vector<double>& into) const;
  void search();

  Observations seen_;
  std::vector<double> centres_;
  std::vector<double> ranges_;
  /// For each run, its factors less their centres.
  std::vector<std::vector<double>> points_;
  /// For each pair of runs in the lower triangle, each factor's.
  std::vector<double> likeness_;
  /// The likeliest first.
  std::vector<Hypothesis> kept_;
};

}  // namespace jobfit::predict
