#include "agent/settings.h"

#include <unistd.h>

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/file.h"
#include "base/text.h"

namespace jobfit::agent {
namespace {

constexpr const char* kConfigFile = "/etc/jobfit/agent.toml";

struct Setting {
  /// Empty for what a config file cannot hold.
  std::string_view key;
  std::string_view flag;
  /// Empty for a switch.
  std::string_view value;
  const char* variable;
  Status (*set)(Settings& settings, const std::string& value);
  std::string_view help;
};

template <std::string Settings::*field>
Status set_text(Settings& settings, const std::string& value) {
  settings.*field = value;
  return {};
}

template <std::string Settings::*field>
Status set_name(Settings& settings, const std::string& value) {
  if (value.size() > 255 || printable(value) != value || value.find(' ') != std::string::npos) {
    return misuse("{} is not a name that Slurm would have", quote(value));
  }
  settings.*field = value;
  return {};
}

template <bool Settings::*field>
Status set_switch(Settings& settings, const std::string& value) {
  if (value != "true" && value != "false") {
    return misuse("{} is neither true nor false", quote(value));
  }
  settings.*field = value == "true";
  return {};
}

template <Millis Settings::*field, int64_t least>
Status set_seconds(Settings& settings, const std::string& value) {
  const auto seconds = parse_real(value);
  if (seconds < amount(Millis(least)) || seconds > 3600) {
    return misuse("{} is not a number of seconds from {} to 3600", quote(value),
                  amount(Millis(least)));
  }
  settings.*field = std::chrono::round<Millis>(std::chrono::duration<double>(*seconds));
  return {};
}

Status set_spool_size(Settings& settings, const std::string& value) {
  const auto size = parse_memory_option(value);
  if (!size.ok() || size->count() < kMiB) {
    return misuse("{} is not a size of at least 1M", quote(value));
  }
  settings.spool_size = *size;
  return {};
}

Status set_gpu_order(Settings& settings, const std::string& value) {
  if (value != "auto" && value != "pci" && value != "minor") {
    return misuse("{} is none of auto, pci and minor", quote(value));
  }
  settings.gpu_order = value == "pci"     ? gpu::Order::kPci
                       : value == "minor" ? gpu::Order::kMinor
                                          : gpu::Order::kAuto;
  return {};
}

Status set_nothing(Settings& /*settings*/, const std::string& /*value*/) {
  return {};
}

constexpr auto kSettings = std::to_array<Setting>({
    {"server", "server", "URL", "JOBFIT_SERVER", set_text<&Settings::server>,
     "Push samples to this jobfit server"},
    {"token_file", "token-file", "FILE", nullptr, set_text<&Settings::token_file>,
     "The agent's token (else $JOBFIT_TOKEN, else MUNGE)"},
    {"ca_file", "ca-file", "FILE", "JOBFIT_CA_FILE", set_text<&Settings::ca_file>,
     "Certificates to trust in place of the system's"},
    {"push_interval_s", "push-interval", "SECONDS", nullptr,
     set_seconds<&Settings::push_interval, 100>, "Between pushes, on average (30)"},
    {"spool", "spool", "FOLDER", nullptr, set_text<&Settings::spool>,
     "Where samples wait for the server (/var/spool/jobfit-agent)"},
    {"spool_size", "spool-size", "SIZE", nullptr, set_spool_size,
     "Beyond this, the oldest are dropped (128M)"},
    {"listen", "listen", "HOST:PORT", nullptr, set_text<&Settings::listen>,
     "Serve Prometheus metrics at /metrics"},
    {"name_users", "name-users", "", nullptr, set_switch<&Settings::name_users>,
     "Put users' names in the metrics"},
    {"name_programs", "name-programs", "", nullptr, set_switch<&Settings::name_programs>,
     "Put programs' names in the metrics"},
    {"cluster", "cluster", "NAME", nullptr, set_name<&Settings::cluster>,
     "Slurm's ClusterName, where a server has several"},
    {"node", "node", "NAME", nullptr, set_name<&Settings::node>,
     "Slurm's name for this node (the short host name)"},
    {"kubernetes", "kubernetes", "", nullptr, set_switch<&Settings::kubernetes>,
     "Follow the containers of pods too"},
    {"interval_s", "interval", "SECONDS", nullptr, set_seconds<&Settings::interval, 100>,
     "Between samples (10)"},
    {"youth_s", "youth", "SECONDS", nullptr, set_seconds<&Settings::youth, 0>,
     "For how long a new job is sampled each second (30)"},
    {"dcgm_url", "dcgm-url", "URL", "JOBFIT_DCGM_URL", set_text<&Settings::dcgm_url>,
     "Scrape this node's dcgm-exporter"},
    {"gpu_order", "gpu-order", "ORDER", nullptr, set_gpu_order,
     "How Slurm numbers the GPUs: pci, minor or auto (auto)"},
    {"gpu_timeout_s", "gpu-timeout", "SECONDS", nullptr, set_seconds<&Settings::gpu_timeout, 100>,
     "A GPU or driver that is silent for this long hangs (30)"},
    {"proc_root", "proc-root", "FOLDER", nullptr, set_text<&Settings::proc_root>,
     "Where procfs is (/proc)"},
    {"cgroup_root", "cgroup-root", "FOLDER", nullptr, set_text<&Settings::cgroup_root>,
     "Where the cgroups are (/sys/fs/cgroup)"},
    {"", "config", "FILE", nullptr, set_nothing, "Settings in TOML (/etc/jobfit/agent.toml)"},
    {"", "version", "", nullptr, set_nothing, "Print the version"},
    {"", "help", "", nullptr, set_nothing, "Print this"},
});

using Flags = std::map<std::string_view, std::string>;

Result<Flags> parse_flags(std::span<const std::string> words) {
  Flags flags;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string_view value = words[i] == "-h" ? "--help" : std::string_view(words[i]);
    const bool joined = value.find('=') != std::string_view::npos;
    const std::string_view name = take_until(value, '=');
    const auto* setting =
        std::ranges::find(kSettings, name.starts_with("--") ? name.substr(2) : "", &Setting::flag);
    if (setting == kSettings.end()) {
      return misuse("{} is not a flag: see jobfit-agent --help", quote(name));
    }
    if (!joined && setting->value.empty()) {
      value = "true";
    } else if (!joined) {
      if (++i == words.size() || words[i].starts_with("--")) {
        return misuse("{} needs a value: {}", name, setting->value);
      }
      value = words[i];
    }
    flags[setting->flag] = value;
  }
  return flags;
}

Status apply_table(const toml::table& table, Settings& settings) {
  for (const auto& [key, node] : table) {
    const std::string place =
        fmt::format("line {}: {}", node.source().begin.line, printable(key.str()));
    const auto* setting = std::ranges::find(kSettings, key.str(), &Setting::key);
    if (setting == kSettings.end() || key.empty()) {
      return fail("{} is not a setting", place);
    }
    std::string value = node.value_or<std::string>("");
    if (node.is_boolean()) {
      value = fmt::format("{}", node.value_or(false));
    } else if (node.is_number()) {
      value = fmt::format("{}", node.value_or(0.0));
    } else if (!node.is_string()) {
      return fail("{} must be a number, text, true or false", place);
    }
    TRY(setting->set(settings, value).within(place));
  }
  return {};
}

Status apply_file(const std::string& path, Settings& settings) {
  TRY_ASSIGN(const std::string text, read_file(path, kMiB));
  try {
    return apply_table(toml::parse(text), settings).within(printable(path));
  } catch (const toml::parse_error& error) {
    return fail("{}: line {}: {}", printable(path), error.source().begin.line, error.description());
  }
}

}  // namespace

Result<Settings> load_settings(std::span<const std::string> words) {
  TRY_ASSIGN(const Flags flags, parse_flags(words));
  Settings settings{.token = environment_value("JOBFIT_TOKEN").value_or(""),
                    .help = flags.contains("help"),
                    .version = flags.contains("version")};
  if (settings.help || settings.version) {
    return settings;
  }
  if (flags.contains("config")) {
    TRY(apply_file(flags.at("config"), settings));
  } else if (std::error_code ignored; std::filesystem::exists(kConfigFile, ignored)) {
    TRY(apply_file(kConfigFile, settings));
  }
  for (const Setting& setting : kSettings) {
    if (const auto flag = flags.find(setting.flag); flag != flags.end()) {
      TRY(setting.set(settings, flag->second).within(fmt::format("--{}", setting.flag)));
    } else if (setting.variable != nullptr) {
      if (const auto value = environment_value(setting.variable)) {
        TRY(setting.set(settings, *value).within(setting.variable));
      }
    }
  }
  if (settings.server.empty() && settings.listen.empty()) {
    return misuse("the samples would go nowhere: give --server URL, --listen HOST:PORT, or both");
  }
  return settings;
}

std::string help_text() {
  std::string text =
      "jobfit-agent samples what each Slurm job or pod on this node does. It only reads.\n\n"
      "Usage: jobfit-agent [OPTIONS]\n\nOptions:\n";
  for (const Setting& setting : kSettings) {
    text += fmt::format("  {:<26}{}\n", fmt::format("--{} {}", setting.flag, setting.value),
                        setting.help);
  }
  return text +
         "\nExamples:\n"
         "  jobfit-agent --server https://head:8642 --token-file /etc/jobfit/agent.token\n"
         "  jobfit-agent --listen 0.0.0.0:8643\n";
}

std::string node_name(const Settings& settings) {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  std::string_view text = name.data();
  return settings.node.empty() ? clean_text(take_until(text, '.')) : settings.node;
}

}  // namespace jobfit::agent
