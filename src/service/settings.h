#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/calendar.h"
#include "base/result.h"
#include "insight/tally.h"
#include "predict/risk.h"

namespace jobfit::service {

struct ServeSettings {
  std::string listen = "127.0.0.1:8642";
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> admins;
  bool sync = true;
  bool all_users = false;
  Seconds queue_interval{5};
  int64_t requests_per_s = 50;
  int64_t max_connections = 10'000;
  /// How long series and events are kept.
  int64_t series_days = 90;
  int64_t events_days = 30;
  /// Where browsers reach the server, if that is not where it listens. It may have a path.
  std::string public_url;
  /// A reverse proxy that sends this file's secret is believed when it names the user.
  std::string proxy_secret_file;
  std::string proxy_user_header = "X-Remote-User";
  int64_t session_hours = 12;
};

struct DigestSettings {
  /// A finding is not sent to its user again within this many days.
  int64_t repeat_days = 14;
  std::string sendmail = "sendmail";
  std::string from;
  /// Follows each user's name in their address, if it is set.
  std::string domain;
  /// The addresses that get the summary.
  std::vector<std::string> admins;
};

struct KubeSettings {
  /// The server follows Kubernetes too.
  bool sync = false;
  /// Empty for $KUBECONFIG, else a pod's service account, else ~/.kube/config.
  std::string kubeconfig;
  std::string context;
  /// The name that its jobs are stored under.
  std::string cluster = "kubernetes";
  /// Empty for all.
  std::vector<std::string> namespaces;
};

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
  /// For a client of a server. With no token, MUNGE proves who it is.
  std::string token;
  std::string token_file;
  std::string ca_file;
  std::string munge_socket;
  /// The dcgm-exporter that `jobfit run` scrapes, if any.
  std::string dcgm_url;
  ServeSettings serve;
  /// Those of insight::Thresholds that are set, by name, and the ids of findings that are off.
  std::map<std::string, double, std::less<>> thresholds;
  std::vector<std::string> ignored_findings;
  DigestSettings digest;
  KubeSettings kubernetes;
  /// The text of each setting that is not at its default, by its key.
  std::map<std::string, std::string, std::less<>> given;
};

/// $XDG_DATA_HOME or its default, if there is a home to put it in.
std::optional<std::string> data_home();

/// Takes each setting from the first that has it: `flags` (by name, without dashes), the
/// environment, the user's config.toml, /etc/jobfit/config.toml, the default.
Result<Settings> load_settings(const std::map<std::string, std::string>& flags);

/// `key` is as in config.toml.
Status change_setting(Settings& settings, std::string_view key, const std::string& value);

/// The place of a word among `choices`, in any letter case.
Result<size_t> choose(std::string_view given, std::span<const std::string_view> choices);

}  // namespace jobfit::service
