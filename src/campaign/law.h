#pragma once

#include <optional>
#include <vector>

// What a class's jobs need of one resource, from as few as one of them.
namespace jobfit::campaign {

struct Sighting {
  std::optional<double> input;
  /// Above 0.
  double need = 0;
};

/// need = base + slope * input, with a scatter that is a factor.
struct Law {
  double base = 0;
  double slope = 0;
  /// By which the expected need is to be multiplied, for the risk.
  double margin = 1;
  /// Of the sightings that it rests on. The inputs are 0 if any is unknown.
  size_t count = 0;
  double least_need = 0;
  double most_need = 0;
  double least_input = 0;
  double most_input = 0;
  /// Those that it leaves to the retries.
  size_t outliers = 0;

  /// An unknown input is taken for the largest that was seen.
  [[nodiscard]] double expected(std::optional<double> input) const;
  [[nodiscard]] double safe(std::optional<double> input) const;
};

/// `usual_scatter` is believed as much as two sightings. There must be at least one.
Law fit_law(std::vector<Sighting> sightings, double usual_scatter, double risk);

}  // namespace jobfit::campaign
