#include "service/settings.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "insight/finding.h"
#include "insight/thresholds.h"
#include "net/url.h"

namespace jobfit::service {
namespace {

struct Setting {
  /// In config.toml.
  std::string_view key;
  std::string_view flag;
  const char* variable;
  Status (*set)(Settings& settings, const std::string& value);
};

template <class T>
T& field_of(Settings& settings, T Settings::*field) {
  return settings.*field;
}
template <class T>
T& field_of(Settings& settings, T ServeSettings::*field) {
  return settings.serve.*field;
}

template <class T>
T& field_of(Settings& settings, T DigestSettings::*field) {
  return settings.digest.*field;
}

template <class T>
T& field_of(Settings& settings, T KubeSettings::*field) {
  return settings.kubernetes.*field;
}

template <auto field>
Status set_text(Settings& settings, const std::string& value) {
  field_of(settings, field) = value;
  return {};
}

/// No shell expands the tilde in a config file, or in --db=~/jobs.db.
template <auto field>
Status set_path(Settings& settings, const std::string& value) {
  const auto home = environment_value("HOME");
  field_of(settings, field) = home && value.starts_with("~/") ? *home + value.substr(1) : value;
  return {};
}

template <auto field>
Status set_switch(Settings& settings, const std::string& value) {
  TRY_ASSIGN(const size_t place, choose(value, std::array<std::string_view, 2>{"false", "true"}));
  field_of(settings, field) = place == 1;
  return {};
}

template <auto field>
Status set_count(Settings& settings, const std::string& value) {
  constexpr int64_t kMost = 1'000'000;
  const auto count = parse_integer(value);
  if (count < 1 || count > kMost) {
    return misuse("{} is not a whole number from 1 to {}", quote(value), kMost);
  }
  field_of(settings, field) = *count;
  return {};
}

template <auto field>
Status set_list(Settings& settings, const std::string& value) {
  std::vector<std::string>& list = field_of(settings, field);
  list.clear();
  for (std::string_view rest = value; !rest.empty();) {
    list.push_back(clean_text(trim(take_until(rest, ','))));
  }
  return {};
}

template <auto field>
Status set_seconds(Settings& settings, const std::string& value) {
  constexpr int64_t kDay = 86400;
  const auto seconds = parse_integer(value);
  if (seconds < 1 || seconds > kDay) {
    return misuse("{} is not a number of seconds from 1 to {}", quote(value), kDay);
  }
  field_of(settings, field) = Seconds(*seconds);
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

Status set_public_url(Settings& settings, const std::string& value) {
  if (!value.empty()) {
    TRY(net::parse_url(value));
  }
  settings.serve.public_url = value.substr(0, value.find_last_not_of('/') + 1);
  return {};
}

Status set_user_header(Settings& settings, const std::string& value) {
  const auto fits = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
  if (value.empty() || !std::ranges::all_of(value, fits)) {
    return misuse("{} is not the name of a header, such as X-Remote-User", quote(value));
  }
  settings.serve.proxy_user_header = value;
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

Status set_ignored(Settings& settings, const std::string& value) {
  TRY(set_list<&Settings::ignored_findings>(settings, value));
  for (std::string& id : settings.ignored_findings) {
    TRY_ASSIGN(const size_t place, choose(id, insight::finding_ids()));
    id = insight::finding_ids()[place];
  }
  return {};
}

Status set_kube_cluster(Settings& settings, const std::string& value) {
  settings.kubernetes.cluster = clean_text(trim(value));
  return settings.kubernetes.cluster.empty() ? misuse("a cluster needs a name") : Status();
}

Status set_namespaces(Settings& settings, const std::string& value) {
  TRY(set_list<&KubeSettings::namespaces>(settings, value));
  const auto fits = [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c) || c == '-'; };
  for (const std::string& name : settings.kubernetes.namespaces) {
    if (name.empty() || !std::ranges::all_of(name, fits)) {
      return misuse("{} is not a namespace, which has small letters, digits and '-'", quote(name));
    }
  }
  return {};
}

/// Null if the key is not that of a threshold.
const insight::ThresholdName* threshold_at(std::string_view key) {
  const auto names = insight::threshold_names();
  const bool in_table = take_until(key, '.') == "findings";
  const auto found = std::ranges::find(names, key, &insight::ThresholdName::name);
  return in_table && found != names.end() ? &*found : nullptr;
}

Status set_threshold(Settings& settings, const insight::ThresholdName& threshold,
                     const std::string& value) {
  const auto number = parse_real(value);
  if (!number || *number < 0 || *number > threshold.most) {
    return misuse("{} is not {}", quote(value),
                  threshold.most == 1 ? "a share from 0 to 1" : "a number of at least 0");
  }
  settings.thresholds[std::string(threshold.name)] = *number;
  return {};
}

using insight::Prices;

constexpr auto kSettings = std::to_array<Setting>({
    {"db", "db", "JOBFIT_DB", set_path<&Settings::db>},
    {"server", "server", "JOBFIT_SERVER", set_text<&Settings::server>},
    {"token", "", "JOBFIT_TOKEN", set_text<&Settings::token>},
    {"token_file", "", "JOBFIT_TOKEN_FILE", set_path<&Settings::token_file>},
    {"ca_file", "", "JOBFIT_CA_FILE", set_path<&Settings::ca_file>},
    {"munge_socket", "", "JOBFIT_MUNGE_SOCKET", set_path<&Settings::munge_socket>},
    {"dcgm_url", "", "JOBFIT_DCGM_URL", set_text<&Settings::dcgm_url>},
    {"serve.listen", "listen", "JOBFIT_LISTEN", set_text<&ServeSettings::listen>},
    {"serve.certificate_file", "certificate", "JOBFIT_CERTIFICATE_FILE",
     set_path<&ServeSettings::certificate_file>},
    {"serve.key_file", "key", "JOBFIT_KEY_FILE", set_path<&ServeSettings::key_file>},
    {"serve.admins", "admins", "JOBFIT_ADMINS", set_list<&ServeSettings::admins>},
    {"serve.sync", "", "JOBFIT_SERVE_SYNC", set_switch<&ServeSettings::sync>},
    {"serve.all_users", "", "JOBFIT_ALL_USERS", set_switch<&ServeSettings::all_users>},
    {"serve.queue_interval_s", "", "JOBFIT_QUEUE_INTERVAL",
     set_seconds<&ServeSettings::queue_interval>},
    {"serve.requests_per_s", "", "JOBFIT_REQUESTS_PER_S",
     set_count<&ServeSettings::requests_per_s>},
    {"serve.max_connections", "", "JOBFIT_MAX_CONNECTIONS",
     set_count<&ServeSettings::max_connections>},
    {"serve.series_days", "", "JOBFIT_SERIES_DAYS", set_count<&ServeSettings::series_days>},
    {"serve.events_days", "", "JOBFIT_EVENTS_DAYS", set_count<&ServeSettings::events_days>},
    {"serve.public_url", "public-url", "JOBFIT_PUBLIC_URL", set_public_url},
    {"serve.proxy_secret_file", "", "JOBFIT_PROXY_SECRET_FILE",
     set_path<&ServeSettings::proxy_secret_file>},
    {"serve.proxy_user_header", "", "JOBFIT_PROXY_USER_HEADER", set_user_header},
    {"serve.session_hours", "", "JOBFIT_SESSION_HOURS", set_count<&ServeSettings::session_hours>},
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
    {"findings.ignore", "", "JOBFIT_FINDINGS_IGNORE", set_ignored},
    {"digest.repeat_days", "", "JOBFIT_DIGEST_REPEAT_DAYS",
     set_count<&DigestSettings::repeat_days>},
    {"digest.sendmail", "", "JOBFIT_DIGEST_SENDMAIL", set_path<&DigestSettings::sendmail>},
    {"digest.from", "", "JOBFIT_DIGEST_FROM", set_text<&DigestSettings::from>},
    {"digest.domain", "", "JOBFIT_DIGEST_DOMAIN", set_text<&DigestSettings::domain>},
    {"digest.admins", "", "JOBFIT_DIGEST_ADMINS", set_list<&DigestSettings::admins>},
    {"kubernetes.sync", "", "JOBFIT_KUBERNETES_SYNC", set_switch<&KubeSettings::sync>},
    {"kubernetes.kubeconfig", "", "JOBFIT_KUBECONFIG", set_path<&KubeSettings::kubeconfig>},
    {"kubernetes.context", "", "JOBFIT_KUBERNETES_CONTEXT", set_text<&KubeSettings::context>},
    {"kubernetes.cluster", "", "JOBFIT_KUBERNETES_CLUSTER", set_kube_cluster},
    {"kubernetes.namespaces", "", "JOBFIT_KUBERNETES_NAMESPACES", set_namespaces},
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

/// A list is its items with commas between, as in a flag.
std::optional<std::string> text_of(const toml::node& node) {
  if (const auto* list = node.as_array()) {
    std::vector<std::string> items;
    for (const toml::node& item : *list) {
      if (!item.is_string()) {
        return std::nullopt;
      }
      items.push_back(item.value_or<std::string>(""));
    }
    return join(items, ",");
  }
  return node.is_boolean()  ? std::optional(fmt::format("{}", node.value_or(false)))
         : node.is_number() ? std::optional(fmt::format("{}", node.value_or(0.0)))
                            : node.value<std::string>();
}

Status apply_table(const toml::table& table, const std::string& prefix, Settings& settings) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      TRY(apply_table(*inner, key + ".", settings));
      continue;
    }
    const std::string place = fmt::format("line {}: {}", node.source().begin.line, printable(key));
    if (std::ranges::count(kSettings, key, &Setting::key) == 0 && threshold_at(key) == nullptr) {
      return fail("{} is not a setting", place);
    }
    const auto value = text_of(node);
    if (!value) {
      return fail("{} must be a number or text", place);
    }
    TRY(change_setting(settings, key, *value).within(place));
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

std::optional<std::string> data_home() {
  return base_folder("XDG_DATA_HOME", ".local/share");
}

Result<Settings> load_settings(const std::map<std::string, std::string>& flags) {
  Settings settings;
  if (const auto data = data_home()) {
    settings.db = *data + "/jobfit/jobfit.db";
  }
  TRY(apply_file("/etc/jobfit/config.toml", settings));
  if (const auto config = base_folder("XDG_CONFIG_HOME", ".config")) {
    TRY(apply_file(*config + "/jobfit/config.toml", settings));
  }
  for (const Setting& setting : kSettings) {
    if (const auto flag = flags.find(std::string(setting.flag)); flag != flags.end()) {
      TRY(change_setting(settings, setting.key, flag->second)
              .within(fmt::format("--{}", setting.flag)));
    } else if (const auto value = environment_value(setting.variable)) {
      TRY(change_setting(settings, setting.key, *value).within(setting.variable));
    }
  }
  // Whoever names a store on the command line means that store, whatever server the site has set.
  if (flags.contains("db") && !flags.contains("server")) {
    settings.server.clear();
  }
  if (flags.contains("site") && !settings.server.empty()) {
    return misuse("a server advises by its own site's limits: drop --site, or pass --server ''");
  }
  return settings;
}

Status change_setting(Settings& settings, std::string_view key, const std::string& value) {
  const insight::ThresholdName* threshold = threshold_at(key);
  TRY(threshold != nullptr
          ? set_threshold(settings, *threshold, value)
          : std::ranges::find(kSettings, key, &Setting::key)->set(settings, value));
  settings.given[std::string(key)] = value;
  return {};
}

Result<size_t> choose(std::string_view given, std::span<const std::string_view> choices) {
  const auto found =
      std::ranges::find_if(choices, [&](auto each) { return same_letters(given, each); });
  if (found == choices.end()) {
    return misuse("{} is not one of {}", quote(given),
                  join(std::vector<std::string>(choices.begin(), choices.end()), ", "));
  }
  return static_cast<size_t>(found - choices.begin());
}

}  // namespace jobfit::service
