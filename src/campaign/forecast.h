#pragma once

#include "campaign/campaign.h"

// How many jobs at once, and how many nodes, the rest of a campaign needs.
namespace jobfit::campaign {

struct ClassForecast {
  int64_t jobs = 0;
  /// The expected run times of those jobs, added up.
  double seconds = 0;
  int64_t concurrent_jobs = 0;
  std::optional<int64_t> nodes;
  /// The limit that it reaches, if any.
  std::string limited_by;
  Allowance allowance;
};

struct Forecast {
  std::vector<ClassForecast> classes;
  /// Until the last job ends, with no wait for other people's.
  double seconds = 0;
};

/// As many as the limits allow; or with a deadline, as few as meet it.
Forecast forecast(const Campaign& campaign, std::optional<Seconds> deadline);

}  // namespace jobfit::campaign
