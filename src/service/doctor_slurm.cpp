#include <algorithm>
#include <array>

#include "base/process.h"
#include "base/text.h"
#include "service/doctor_rules.h"
#include "slurm/client.h"

namespace jobfit::service {
namespace {

using enum Verdict;

constexpr auto kCommands = std::to_array<Text>(
    {"sacct", "sacctmgr", "sbatch", "scontrol", "sinfo", "sprio", "squeue", "sshare"});
constexpr auto kTestedReleases = std::to_array<Text>({"22.05", "24.11"});

struct SlurmFacts {
  slurm::Client client;
  std::vector<std::string> missing;
  Result<slurm::Config> config = Error();

  [[nodiscard]] bool installed() const { return missing.size() < kCommands.size(); }
  /// A laptop may have the commands and belong to no cluster.
  [[nodiscard]] bool present() const {
    return installed() && (config.ok() || config.error().message.find("configuration source") ==
                                              std::string::npos);
  }
  /// "Name=value", or that it is not set.
  [[nodiscard]] std::string setting(Text name) const {
    const Text value = config->value(name);
    return fmt::format("{}{}", name, value.empty() ? " is not set" : "=" + printable(value));
  }
  [[nodiscard]] bool has_accounting() const {
    return config->value("AccountingStorageType").ends_with("/slurmdbd");
  }
};

std::string ask_admin(Text change) {
  return fmt::format("an administrator can {} in slurm.conf", change);
}

Text without_slurm(const SlurmFacts& facts) {
  return facts.present() ? "" : "no Slurm here";
}

Text without_config(const SlurmFacts& facts) {
  return !facts.present() ? "no Slurm here" : facts.config.ok() ? "" : "needs the controller";
}

Text without_accounting(const SlurmFacts& facts) {
  return !facts.config.ok()       ? without_config(facts)
         : facts.has_accounting() ? ""
                                  : "needs accounting";
}

Finding commands(SlurmFacts& facts) {
  if (!facts.present()) {
    return {kSkipped,
            facts.installed() ? "Slurm's commands are in PATH, but no cluster is configured"
                              : "Slurm's commands are not in PATH",
            "imported history needs none; sync, sbatch and why need a login node"};
  }
  if (!facts.missing.empty()) {
    return {kFailed, "not in PATH: " + join(facts.missing, ", "),
            "add the folder of Slurm's commands to PATH, or load the site's Slurm module"};
  }
  return {kOk, fmt::format("all {} are in PATH", kCommands.size())};
}

Finding controller(SlurmFacts& facts) {
  if (!facts.config.ok()) {
    return {kFailed, facts.config.error().message,
            "see scontrol ping; if slurmctld is only slow, raise --timeout"};
  }
  return {kOk, fmt::format("cluster {} answers", printable(facts.config->value("ClusterName")))};
}

/// "22.05" of "22.05.8".
Text release_of(Text version) {
  return version.substr(0, version.find('.', version.find('.') + 1));
}

Finding version(SlurmFacts& facts) {
  const auto output = facts.client.run({"scontrol", "--version"});
  if (!output.ok()) {
    return {kFailed, output.error().message, "check the installation of Slurm's commands"};
  }
  const Text line = trim(*output);
  const Text client = line.substr(line.rfind(' ') + 1);
  const Text server = facts.config->value("SLURM_VERSION");
  const std::string seen =
      fmt::format("commands {}, controller {}", printable(client), printable(server));
  if (release_of(client) != release_of(server)) {
    return {kWarning, seen, "put the commands of the controller's release first in PATH"};
  }
  if (std::ranges::count(kTestedReleases, release_of(server)) == 0) {
    return {kWarning,
            fmt::format("{}; jobfit is tested with {} and {}", seen, kTestedReleases.front(),
                        kTestedReleases.back()),
            "after a sync, compare jobfit show with sacct for a few jobs"};
  }
  return {kOk, seen};
}

Finding accounting(SlurmFacts& facts) {
  if (!facts.has_accounting()) {
    return {kFailed, facts.setting("AccountingStorageType") + ", so Slurm keeps no history",
            "with slurmdbd running, " +
                ask_admin("set AccountingStorageType=accounting_storage/slurmdbd")};
  }
  for (const Text flag : {"nojobs", "nosteps"}) {
    if (facts.config->lists("AccountingStorageEnforce", flag)) {
      return {kFailed, facts.setting("AccountingStorageEnforce") + ", so no usage is recorded",
              ask_admin(fmt::format("remove {} from AccountingStorageEnforce", flag))};
    }
  }
  return {kOk, facts.setting("AccountingStorageType")};
}

Finding database(SlurmFacts& facts) {
  const auto answer = facts.client.run(
      {"sacct", "--allocations", "--noheader", "--starttime=now-1", "--format=JobID"});
  if (!answer.ok()) {
    return {kFailed, answer.error().message,
            fmt::format("an administrator can start slurmdbd on {}, or open its port to this node",
                        printable(facts.config->value("AccountingStorageHost")))};
  }
  return {kOk, "slurmdbd answers"};
}

/// The setting is "30", or a list such as "task=30,energy=0".
int64_t sampling_seconds(Text frequency) {
  for (const Text item : split(frequency, ',')) {
    if (const auto seconds = parse_integer(item.starts_with("task=") ? item.substr(5) : item)) {
      return *seconds;
    }
  }
  return 0;
}

Finding memory_gathered(SlurmFacts& facts) {
  constexpr int64_t kLongestInterval = 60;
  const Text type = facts.config->value("JobAcctGatherType");
  if (type.empty() || type.ends_with("/none")) {
    return {kFailed, facts.setting("JobAcctGatherType") + ", so no job's memory is measured",
            ask_admin("set JobAcctGatherType=jobacct_gather/cgroup")};
  }
  const std::string seen =
      facts.setting("JobAcctGatherType") + ", " + facts.setting("JobAcctGatherFrequency");
  const int64_t seconds = sampling_seconds(facts.config->value("JobAcctGatherFrequency"));
  if (seconds <= 0 || seconds > kLongestInterval) {
    return {kWarning, seen + ", so peaks are missed",
            ask_admin("set JobAcctGatherFrequency=task=30")};
  }
  return {kOk, seen};
}

Finding memory_enforced(SlurmFacts& facts) {
  const slurm::Config& config = *facts.config;
  const bool scheduled =
      std::ranges::any_of(split(config.value("SelectTypeParameters"), ','), [](Text item) {
        return item.size() > 6 && same_letters(item.substr(item.size() - 6), "MEMORY");
      });
  if (!scheduled) {
    return {kWarning,
            facts.setting("SelectTypeParameters") + ", so asking for less memory frees none",
            ask_admin("set SelectTypeParameters=CR_Core_Memory")};
  }
  if (config.lists("JobAcctGatherParams", "OverMemoryKill")) {
    return {kOk, facts.setting("JobAcctGatherParams")};
  }
  const bool by_cgroup =
      config.lists("TaskPlugin", "task/cgroup") || config.lists("TaskPlugin", "cgroup");
  const std::string seen = facts.setting("TaskPlugin") + ", " + facts.setting("ConstrainRAMSpace");
  if (by_cgroup && same_letters(config.value("ConstrainRAMSpace"), "yes")) {
    return {kOk, seen};
  }
  return {kWarning, seen + ", so a job may take more memory than it asked for",
          ask_admin("add task/cgroup to TaskPlugin") +
              ", and set ConstrainRAMSpace=yes in cgroup.conf"};
}

Finding gpus(SlurmFacts& facts) {
  if (!facts.config->lists("GresTypes", "gpu")) {
    return {kSkipped, "the cluster has no GPUs"};
  }
  if (!facts.config->lists("AccountingStorageTRES", "gres/gpu")) {
    return {kWarning, "AccountingStorageTRES lacks gres/gpu, so GPU jobs look like CPU jobs",
            ask_admin("add gres/gpu to AccountingStorageTRES")};
  }
  return {kOk, "AccountingStorageTRES has gres/gpu"};
}

Finding scripts(SlurmFacts& facts) {
  if (!facts.config->lists("AccountingStoreFlags", "job_script")) {
    return {kWarning, facts.setting("AccountingStoreFlags") + ", so sync gets no scripts",
            ask_admin("add job_script to AccountingStoreFlags")};
  }
  return {kOk, facts.setting("AccountingStoreFlags")};
}

constexpr auto kSlurmRules = std::to_array<Rule<SlurmFacts>>({
    {"slurm.commands", nullptr, commands},
    {"slurm.controller", without_slurm, controller},
    {"slurm.version", without_config, version},
    {"slurm.accounting", without_config, accounting},
    {"slurm.database", without_accounting, database},
    {"slurm.memory_gathered", without_config, memory_gathered},
    {"slurm.memory_enforced", without_config, memory_enforced},
    {"slurm.gpus", without_accounting, gpus},
    {"slurm.scripts", without_accounting, scripts},
});

}  // namespace

bool check_slurm(Seconds timeout, std::vector<Check>& checks) {
  SlurmFacts facts{.client = slurm::Client(timeout)};
  for (const Text command : kCommands) {
    if (find_in_path(command).empty()) {
      facts.missing.emplace_back(command);
    }
  }
  if (facts.installed()) {
    facts.config = slurm::read_config(facts.client);
  }
  apply_rules(kSlurmRules, facts, checks);
  return facts.present();
}

}  // namespace jobfit::service
