#include "service/site.h"

#include <algorithm>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/table.h"
#include "formats/site_file.h"
#include "service/fetch.h"

namespace jobfit::cli {
namespace {

// Where there is no limit, these are empty.
std::string time_limit_cell(const std::optional<Seconds>& limit) {
  return limit ? format_duration(*limit) : "";
}

std::string limit_cell(const std::optional<int64_t>& limit) {
  return limit ? format_number(amount(*limit)) : "";
}

std::string names_cell(const Names& names) {
  return printable(join(names, ","));
}

/// Short statements, of which those that do not apply are left out.
class Phrases {
 public:
  void add(bool applies, std::string phrase) {
    if (applies) {
      phrases_.push_back(std::move(phrase));
    }
  }
  void add(std::string_view label, const Names& names) {
    add(!names.empty(), fmt::format("{} {}", label, names_cell(names)));
  }
  void add(std::string_view label, const std::optional<Bytes>& size) {
    add(size.has_value(), fmt::format("{} {}", label, format_size(size.value_or(Bytes()))));
  }
  void add(std::string_view label, const std::optional<int64_t>& count) {
    add(count.has_value(), fmt::format("{} {}", label, limit_cell(count)));
  }
  void add(std::string_view label, const Amounts& amounts) {
    Names items;
    for (const auto& [resource, value] : amounts) {
      items.push_back(fmt::format("{}={}", resource, format_resource(resource, value)));
    }
    add(label, items);
  }
  void add(const Limits& limits) {
    add("a job at most", limits.max_per_job);
    add("a job at least", limits.min_per_job);
    add("a node at most", limits.max_per_node);
    add("a job's minutes at most", limits.max_minutes_per_job);
    add("a user at most", limits.max_per_user);
    add("an account at most", limits.max_per_account);
    add("all jobs at most", limits.max_in_all);
  }

  /// Adds `row` with the first phrase as its last cell, and a row for each further one.
  void finish(const std::vector<std::string>& row, Rows& rows) const {
    for (size_t i = 0; i == 0 || i < phrases_.size(); ++i) {
      rows.push_back(i == 0 ? row : std::vector<std::string>(row.size()));
      rows.back().push_back(phrases_.empty() ? "" : phrases_[i]);
    }
  }

 private:
  Names phrases_;
};

std::string starred(const std::string& name, bool is_default) {
  return printable(name) + (is_default ? "*" : "");
}

Rows partition_rows(const Site& site) {
  Rows rows = {{"Partition", "Max time>", "Default time>", "Defaults and limits"}};
  for (const Partition& partition : site.partitions) {
    Phrases notes;
    notes.add(!partition.open, "closed to ordinary jobs");
    notes.add(partition.hidden, "hidden");
    notes.add("default memory a CPU", partition.defaults.memory_per_cpu);
    notes.add("default memory a node", partition.defaults.memory_per_node);
    notes.add("default memory a GPU", partition.defaults.memory_per_gpu);
    notes.add("default CPUs a GPU", partition.defaults.cpus_per_gpu);
    notes.add("memory a CPU at most", partition.max_memory_per_cpu);
    notes.add("memory a node at most", partition.max_memory_per_node);
    notes.add("CPUs a node at most", partition.max_cpus_per_node);
    notes.add("nodes at least", partition.min_nodes);
    notes.add("nodes at most", partition.max_nodes);
    notes.add(!partition.qos.empty(), "the limits of QoS " + printable(partition.qos));
    notes.add("only QoS", partition.allow_qos);
    notes.add("not QoS", partition.deny_qos);
    notes.add("only accounts", partition.allow_accounts);
    notes.add("not accounts", partition.deny_accounts);
    notes.add("only groups", partition.allow_groups);
    notes.add(partition.exclusive, "whole nodes");
    notes.add(partition.preemptible, "preemptible");
    notes.finish({starred(partition.name, partition.is_default),
                  time_limit_cell(partition.max_time), time_limit_cell(partition.defaults.time)},
                 rows);
  }
  return rows;
}

Rows node_class_rows(const Site& site) {
  Rows rows = {{"Partition", "Nodes>", "CPUs>", "Memory>", "GPUs", "Features"}};
  for (const Partition& partition : site.partitions) {
    for (const NodeShape& shape : partition.nodes) {
      Names gpus;
      for (const auto& [type, count] : shape.gpus) {
        gpus.push_back(fmt::format("{}{}{}", type, type.empty() ? "" : ":", count));
      }
      rows.push_back({printable(partition.name), limit_cell(shape.count), limit_cell(shape.cpus),
                      format_size(shape.memory), names_cell(gpus),
                      shorten(join(shape.features, ","), 40)});
    }
  }
  return rows;
}

/// The user may ask for it, or a partition imposes it.
bool holds(const Site& site, const Qos& qos) {
  const auto is_it = [&](const std::string& name) { return same_letters(name, qos.name); };
  return site.associations.empty() ||
         std::ranges::any_of(site.partitions, is_it, &Partition::qos) ||
         std::ranges::any_of(site.associations, [&](const Association& association) {
           return std::ranges::any_of(association.qos, is_it);
         });
}

Rows qos_rows(const Site& site) {
  Rows rows = {{"QoS", "Priority>", "Max time>", "Running>", "Submitted>", "Limits"}};
  for (const Qos& qos : site.qos) {
    if (!holds(site, qos)) {
      continue;
    }
    Phrases notes;
    notes.add(qos.limits);
    notes.add(qos.usage_factor != 1, fmt::format("usage counts {} times", qos.usage_factor));
    notes.add(qos.overrides_partition_time, "overrides a partition's time");
    notes.add(qos.overrides_partition_qos, "overrides a partition's QoS");
    notes.add(qos.needs_reservation, "needs a reservation");
    notes.add(qos.preemptible, "preemptible");
    notes.finish(
        {printable(qos.name), limit_cell(qos.priority), time_limit_cell(qos.limits.max_time),
         limit_cell(qos.limits.max_jobs), limit_cell(qos.limits.max_submitted_jobs)},
        rows);
  }
  return rows;
}

Rows association_rows(const Site& site) {
  Rows rows = {{"Account", "Partition", "QoS", "Fair share>", "Max time>", "Running>", "Submitted>",
                "Limits"}};
  for (const Association& each : site.associations) {
    Names qos;
    for (const std::string& name : each.qos) {
      qos.push_back(starred(name, same_letters(name, each.default_qos)));
    }
    Phrases notes;
    notes.add(each.limits);
    notes.finish({starred(each.account.empty() ? "any" : each.account, each.is_default),
                  printable(each.partition), join(qos, ","),
                  each.fair_share ? format_number(*each.fair_share) : "",
                  time_limit_cell(each.limits.max_time), limit_cell(each.limits.max_jobs),
                  limit_cell(each.limits.max_submitted_jobs)},
                 rows);
  }
  return rows;
}

/// Nothing if it has no rows. A column with no entry is left out.
std::string table_of(Rows rows, const Style& style) {
  for (size_t column = 0; column < rows.front().size(); ++column) {
    if (std::all_of(rows.begin() + 1, rows.end(),
                    [&](const auto& row) { return row[column].empty(); })) {
      rows.front()[column].clear();
    }
  }
  return rows.size() > 1 ? "\n" + render_table(std::move(rows), style) : "";
}

std::string site_text(const Invocation& call, const Site& site, const std::string& user) {
  const Style& style = call.console.style();
  std::string text =
      style.bold(fmt::format("Limits for {}{}{}", printable(user),
                             site.cluster.empty() ? "" : " on ", printable(site.cluster)));
  text += site.read_at ? ", read at " + call.settings.timezone.format(*site.read_at) + "\n" : "\n";
  for (const Rows& rows :
       {partition_rows(site), node_class_rows(site), qos_rows(site), association_rows(site)}) {
    text += table_of(rows, style);
  }
  text += "\n* marks a default.\n";
  if (!site.enforces_limits && !site.qos.empty()) {
    text += "Slurm does not enforce the limits of QoS and accounts here.\n";
  }
  return text;
}

Status run_site(Invocation& call) {
  const bool toml = call.arguments.has("toml");
  if (toml && call.json()) {
    return misuse("give --toml or --json, not both");
  }
  TRY_ASSIGN(service::Api api, call.api());
  std::string user = call.arguments.value("user").value_or("");
  if (!call.arguments.has("user")) {
    TRY_ASSIGN(const service::Json caller, service::fetch(api, "/api/v1/me"));
    const bool everyone = toml && service::text_at(caller, "role") == "admin";
    user = everyone ? "" : service::text_at(caller, "name");
  }
  TRY_ASSIGN(const std::string text, api.get("/api/v1/site", {{"user", user}, {"format", "toml"}}));
  const auto site = formats::parse_site(text);
  TRY(site);
  for (const std::string& gap : site->gaps) {
    call.console.warn(printable(gap));
  }
  if (!user.empty() && site->enforces_associations && site->associations.empty()) {
    call.console.warn(fmt::format("no association of {} is known", quote(user)));
  }
  call.console.print(toml          ? formats::site_toml(*site)
                     : call.json() ? service::site_json(*site, user)
                                   : site_text(call, *site, user));
  return {};
}

}  // namespace

Command site_command() {
  return {.name = "site",
          .summary = "Show the partitions, QoS and limits that advice is fitted to",
          .flags = {kSiteFlag,
                    {"user", "NAME",
                     "Whose limits (default: yours; an admin's --toml has everyone's)", "-u"},
                    {"toml", "", "Print them as a site file"},
                    kTimezoneFlag},
          .examples =
              "  jobfit site\n"
              "  jobfit site --toml > site.toml   # for a machine without Slurm",
          .run = run_site};
}

}  // namespace jobfit::cli
