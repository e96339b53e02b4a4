#pragma once

#include <span>
#include <string>

#include "base/units.h"
#include "gpu/claim.h"

namespace jobfit::agent {

struct Settings {
  std::string server;
  /// From the environment only: a flag would show in `ps`.
  std::string token;
  std::string token_file;
  std::string ca_file;
  Millis push_interval{30'000};
  std::string spool = "/var/spool/jobfit-agent";
  Bytes spool_size{128 * kMiB};

  std::string listen;
  bool name_users = false;
  bool name_programs = false;

  std::string cluster;
  std::string node;
  bool kubernetes = false;
  Millis interval{10'000};
  Millis youth{30'000};
  std::string proc_root = "/proc";
  std::string cgroup_root = "/sys/fs/cgroup";

  std::string dcgm_url;
  gpu::Order gpu_order = gpu::Order::kAuto;
  Millis gpu_timeout{30'000};

  /// What the command line asks for in place of running.
  bool help = false;
  bool version = false;
};

/// Flags outrank the environment, which outranks the config file.
Result<Settings> load_settings(std::span<const std::string> words);

std::string help_text();

/// As it is set, or else the host's short name.
std::string node_name(const Settings& settings);

}  // namespace jobfit::agent
