#pragma once

#include <map>
#include <string>

#include "base/calendar.h"
#include "base/result.h"
#include "insight/tally.h"
#include "predict/advice.h"

namespace jobfit::service {

struct Settings {
  std::string db;
  std::string server;
  double risk = predict::kDefaultRisk;
  Timezone timezone;
  insight::Prices prices;
  /// A file of the site's limits, which outranks those that sync has stored.
  std::string site;
  /// The deadline of each of Slurm's commands.
  Seconds slurm_timeout{60};
  Seconds sync_interval{60};
};

/// Takes each setting from the first that has it: `flags` (by name, without dashes), the
/// environment, the user's config.toml, /etc/jobfit/config.toml, the default.
Result<Settings> load_settings(const std::map<std::string, std::string>& flags);

}  // namespace jobfit::service
