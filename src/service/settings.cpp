#include "service/settings.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"

namespace jobfit::service {
namespace {

struct Setting {
  /// In config.toml.
  std::string_view key;
  std::string_view flag;
  const char* variable;
  Status (*set)(Settings& settings, const std::string& value);
};

/// No shell expands the tilde in a config file, or in --db=~/jobs.db.
template <std::string Settings::*field>
Status set_path(Settings& settings, const std::string& value) {
  const auto home = environment_value("HOME");
  settings.*field = home && value.starts_with("~/") ? *home + value.substr(1) : value;
  return {};
}

template <Seconds Settings::*field>
Status set_seconds(Settings& settings, const std::string& value) {
  constexpr int64_t kDay = 86400;
  const auto seconds = parse_integer(value);
  if (seconds < 1 || seconds > kDay) {
    return misuse("{} is not a number of seconds from 1 to {}", quote(value), kDay);
  }
  settings.*field = Seconds(*seconds);
  return {};
}

Status set_server(Settings& settings, const std::string& value) {
  settings.server = value;
  return {};
}

Status set_risk(Settings& settings, const std::string& value) {
  const bool percent = value.ends_with('%');
  const double risk =
      parse_real(std::string_view(value).substr(0, value.size() - (percent ? 1 : 0))).value_or(0) /
      (percent ? 100 : 1);
  if (risk < 0.0001 || risk > 0.5) {
    return misuse("{} is not a risk from 0.0001 to 0.5: for 2%, write 0.02", quote(value));
  }
  settings.risk = risk;
  return {};
}

Status set_timezone(Settings& settings, const std::string& value) {
  TRY_ASSIGN(settings.timezone, Timezone::named(value));
  return {};
}

template <double insight::Prices::*field>
Status set_price(Settings& settings, const std::string& value) {
  const auto price = parse_real(value);
  if (!price || *price < 0 || *price > 1e12) {
    return misuse("{} is not a price: write a number such as 0.05", quote(value));
  }
  settings.prices.*field = *price;
  return {};
}

Status set_currency(Settings& settings, const std::string& value) {
  settings.prices.currency = clean_text(value);
  return {};
}

using insight::Prices;

constexpr auto kSettings = std::to_array<Setting>({
    {"db", "db", "JOBFIT_DB", set_path<&Settings::db>},
    {"server", "server", "JOBFIT_SERVER", set_server},
    {"risk", "risk", "JOBFIT_RISK", set_risk},
    {"timezone", "timezone", "JOBFIT_TIMEZONE", set_timezone},
    {"site", "site", "JOBFIT_SITE", set_path<&Settings::site>},
    {"slurm.timeout_s", "timeout", "JOBFIT_SLURM_TIMEOUT", set_seconds<&Settings::slurm_timeout>},
    {"sync.interval_s", "interval", "JOBFIT_SYNC_INTERVAL", set_seconds<&Settings::sync_interval>},
    {"prices.currency", "currency", "JOBFIT_CURRENCY", set_currency},
    {"prices.cpu_hour", "cpu-price", "JOBFIT_CPU_PRICE", set_price<&Prices::cpu_hour>},
    {"prices.memory_gb_hour", "memory-price", "JOBFIT_MEMORY_PRICE",
     set_price<&Prices::memory_gb_hour>},
    {"prices.gpu_hour", "gpu-price", "JOBFIT_GPU_PRICE", set_price<&Prices::gpu_hour>},
});

/// An XDG base folder, if there is a home to put it in.
std::optional<std::string> base_folder(const char* variable, std::string_view under_home) {
  const auto named = environment_value(variable);
  if (named && named->starts_with('/')) {
    return named;
  }
  const auto home = environment_value("HOME");
  return home ? std::optional(fmt::format("{}/{}", *home, under_home)) : std::nullopt;
}

Status apply_table(const toml::table& table, const std::string& prefix, Settings& settings) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      TRY(apply_table(*inner, key + ".", settings));
      continue;
    }
    const std::string place = fmt::format("line {}: {}", node.source().begin.line, printable(key));
    const auto* setting = std::ranges::find(kSettings, key, &Setting::key);
    if (setting == kSettings.end()) {
      return fail("{} is not a setting", place);
    }
    if (!node.is_string() && !node.is_number()) {
      return fail("{} must be a number or text", place);
    }
    const std::string value =
        node.is_string() ? node.value_or<std::string>("") : fmt::format("{}", node.value_or(0.0));
    TRY(setting->set(settings, value).within(place));
  }
  return {};
}

Status apply_file(const std::string& path, Settings& settings) {
  if (std::error_code error; !std::filesystem::exists(path, error)) {
    return {};
  }
  TRY_ASSIGN(const std::string text, read_file(path, kMiB));
  try {
    return apply_table(toml::parse(text), "", settings).within(printable(path));
  } catch (const toml::parse_error& error) {
    return fail("{}: line {}: {}", printable(path), error.source().begin.line, error.description());
  }
}

}  // namespace

Result<Settings> load_settings(const std::map<std::string, std::string>& flags) {
  Settings settings;
  if (const auto data = base_folder("XDG_DATA_HOME", ".local/share")) {
    settings.db = *data + "/jobfit/jobfit.db";
  }
  TRY(apply_file("/etc/jobfit/config.toml", settings));
  if (const auto config = base_folder("XDG_CONFIG_HOME", ".config")) {
    TRY(apply_file(*config + "/jobfit/config.toml", settings));
  }
  for (const Setting& setting : kSettings) {
    if (const auto flag = flags.find(std::string(setting.flag)); flag != flags.end()) {
      TRY(setting.set(settings, flag->second).within(fmt::format("--{}", setting.flag)));
    } else if (const auto value = environment_value(setting.variable)) {
      TRY(setting.set(settings, *value).within(setting.variable));
    }
  }
  return settings;
}

}  // namespace jobfit::service
