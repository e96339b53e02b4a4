#include "slurm/site.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "slurm/site_limits.h"
#include "slurm/site_partitions.h"
#include "slurm/site_values.h"

namespace jobfit::slurm {
namespace {

bool has_accounting(const Config& config) {
  return config.value("AccountingStorageType") == "accounting_storage/slurmdbd";
}

bool has_fair_share(const Config& config) {
  return config.value("PriorityType") == "priority/multifactor";
}

/// Nullopt if PrivateData keeps the answer from this user.
Result<std::optional<std::string>> ask(const Client& client, const Words& words) {
  Result<std::string> output = client.run(words);
  if (output.ok()) {
    return *std::move(output);
  }
  if (output.error().message.find("ermission denied") != std::string::npos) {
    return std::nullopt;
  }
  return output.error();
}

Status ask_accounting(const Client& client, const Config& config, const std::string& user,
                      SiteText& text) {
  const auto show = [&](std::string entity, std::string_view columns, const Words& conditions) {
    Words words = {"sacctmgr", "--noheader", "--parsable2", "show", std::move(entity)};
    words.insert(words.end(), conditions.begin(), conditions.end());
    words.push_back(fmt::format("format={}", columns));
    return ask(client, words);
  };
  const std::string cluster = fmt::format("cluster={}", config.value("ClusterName"));
  const Words whose = user.empty() ? Words{cluster} : Words{cluster, "user=" + user};
  TRY_ASSIGN(text.qos, show("qos", qos_columns(), {}));
  TRY_ASSIGN(text.associations, show("association", association_columns(), whose));
  if (text.associations && !user.empty()) {
    // The associations with no user are those of the accounts.
    TRY_ASSIGN(const auto accounts, show("association", association_columns(), {cluster, "user="}));
    *text.associations += accounts.value_or("");
  }
  TRY_ASSIGN(text.users, show("user", kUserColumns, whose));
  if (has_fair_share(config)) {
    // No limit depends on it, so no fault of it is fatal.
    auto shares = client.run({"sshare", "--noheader", "--parsable2", "--partition", "--Users",
                              user.empty() ? "--all" : "--users=" + user,
                              fmt::format("--format={}", kShareColumns)});
    text.shares = shares.ok() ? std::optional(*std::move(shares)) : std::nullopt;
  }
  return {};
}

Status add_accounting(const Config& config, const SiteText& text, Site& site) {
  TRY(add_qos(config, text.qos.value_or(""), site).within("sacctmgr show qos"));
  TRY(add_associations(text.associations.value_or(""), site).within("sacctmgr show association"));
  TRY(mark_default_accounts(text.users.value_or(""), site).within("sacctmgr show user"));
  TRY(add_shares(text.shares.value_or(""), site).within("sshare"));
  for (Association& association : site.associations) {
    // Slurm's choice where no default is set.
    if (association.default_qos.empty()) {
      association.default_qos = association.qos.size() == 1 ? association.qos.front() : "normal";
    }
    if (!config.lists("AccountingStorageEnforce", "qos")) {
      association.qos.clear();
      std::ranges::transform(site.qos, std::back_inserter(association.qos), &Qos::name);
    }
  }
  return {};
}

void note_gaps(const Config& config, const SiteText& text, Names& gaps) {
  const auto note = [&](bool missing, std::string_view what) {
    if (missing) {
      gaps.push_back(fmt::format("Slurm would not tell {}", what));
    }
  };
  note(!text.partitions, "its partitions and their limits");
  note(!text.nodes, "the sizes of its nodes");
  if (has_accounting(config)) {
    note(!text.qos, "its QoS and their limits");
    note(!text.associations, "its associations and their limits");
    note(!text.users, "the default accounts");
    note(!text.shares && has_fair_share(config), "the fair shares");
  }
}

/// Slurm keeps the names of QoS and partitions that are gone.
void drop_dangling_names(bool knows_qos, Site& site) {
  const auto gone = [&](const std::string& name) { return site.find_qos(name) == nullptr; };
  for (Partition& partition : site.partitions) {
    // An empty list would allow all.
    if (std::erase_if(partition.allow_qos, gone) > 0 && partition.allow_qos.empty() && knows_qos) {
      partition.open = false;
    }
    std::erase_if(partition.deny_qos, gone);
    partition.qos = gone(partition.qos) ? "" : partition.qos;
  }
  std::erase_if(site.associations, [&](const Association& each) {
    return !each.partition.empty() && site.find_partition(each.partition) == nullptr;
  });
  for (Association& association : site.associations) {
    std::erase_if(association.qos, gone);
    association.default_qos = gone(association.default_qos) ? "" : association.default_qos;
  }
}

/// Slurm matches "gres/gpu:a100" to nodes of "gpu:A100". Limits and weights take the nodes' case.
void respell_gpu_types(Site& site) {
  std::map<std::string, std::string> by_upper_case;
  const auto upper = [](std::string name) {
    std::ranges::transform(name, name.begin(), to_upper);
    return name;
  };
  const auto learn = [&](const std::string& name) { by_upper_case.emplace(upper(name), name); };
  learn("gres/gpu");
  for (const Partition& partition : site.partitions) {
    for (const NodeShape& shape : partition.nodes) {
      std::ranges::for_each(shape.gpus, [&](const auto& gpu) { learn("gres/gpu:" + gpu.first); });
    }
  }
  const auto respell = [&](Amounts& amounts) {
    for (const auto& [name, value] : std::exchange(amounts, {})) {
      const auto found = by_upper_case.find(upper(name));
      amounts.emplace(found == by_upper_case.end() ? name : found->second, value);
    }
  };
  const auto respell_limits = [&](Limits& limits) {
    for (Amounts* amounts : {&limits.max_per_job, &limits.min_per_job, &limits.max_per_node,
                             &limits.max_minutes_per_job, &limits.max_per_user,
                             &limits.max_per_account, &limits.max_in_all}) {
      respell(*amounts);
    }
  };
  std::ranges::for_each(site.partitions, respell, &Partition::billing_weights);
  std::ranges::for_each(site.qos, respell_limits, &Qos::limits);
  std::ranges::for_each(site.associations, respell_limits, &Association::limits);
}

}  // namespace

Result<Site> site_from(const Config& config, const SiteText& text) {
  const auto enforces = [&](std::string_view what) {
    return has_accounting(config) && config.lists("AccountingStorageEnforce", what);
  };
  Site site{.cluster = clean_text(config.value("ClusterName")),
            .enforces_limits = enforces("limits"),
            .enforces_associations = enforces("associations"),
            .bills_largest = config.lists("PriorityFlags", "MAX_TRES")};
  TRY_ASSIGN(site.max_array_size, parse_count(config.value("MaxArraySize")).within("MaxArraySize"));
  note_gaps(config, text, site.gaps);
  TRY_ASSIGN(site.partitions,
             parse_partitions(config, text.partitions.value_or(""), text.nodes.value_or("")));
  TRY(add_accounting(config, text, site));
  drop_dangling_names(text.qos.has_value(), site);
  respell_gpu_types(site);
  return site;
}

Result<Site> read_site(const Client& client, const Config& config, const std::string& user,
                       std::vector<std::string>& warnings) {
  SiteText text;
  TRY_ASSIGN(text.partitions,
             ask(client, {"scontrol", "--all", "--oneliner", "show", "partition"}));
  TRY_ASSIGN(text.nodes, ask(client, {"scontrol", "--all", "--oneliner", "show", "node"}));
  if (has_accounting(config)) {
    TRY(ask_accounting(client, config, user, text));
  }
  TRY_ASSIGN(Site site, site_from(config, text));
  site.read_at = current_time();
  warnings.insert(warnings.end(), site.gaps.begin(), site.gaps.end());
  return site;
}

}  // namespace jobfit::slurm
