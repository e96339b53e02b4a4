#include "slurm/site_limits.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "slurm/site_values.h"

namespace jobfit::slurm {
namespace {

template <class T>
void tighten(std::optional<T>& limit, const std::optional<T>& other) {
  if (other && (!limit || other < limit)) {
    limit = other;
  }
}

void tighten(Amounts& limits, const Amounts& others) {
  for (const auto& [resource, most] : others) {
    double& limit = limits.try_emplace(resource, most).first->second;
    limit = std::min(limit, most);
  }
}

struct Column {
  std::string_view name;
  Status (*read)(std::string_view cell, Limits& limits);
};

/// Several of Slurm's limits may bound one of ours: the least holds.
template <auto field, auto parse>
Status bound(std::string_view cell, Limits& limits) {
  TRY_ASSIGN(const auto value, parse(cell));
  tighten(limits.*field, value);
  return {};
}

constexpr auto kJobs = bound<&Limits::max_jobs, parse_count>;
constexpr auto kSubmitted = bound<&Limits::max_submitted_jobs, parse_count>;

constexpr auto kGroupColumns = std::to_array<Column>({
    {"GrpJobs", kJobs},
    {"GrpSubmit", kSubmitted},
    {"GrpTRES", bound<&Limits::max_in_all, parse_amounts>},
});
constexpr auto kJobColumns = std::to_array<Column>({
    {"MaxWall", bound<&Limits::max_time, parse_limit>},
    {"MaxTRES", bound<&Limits::max_per_job, parse_amounts>},
    {"MaxTRESPerNode", bound<&Limits::max_per_node, parse_amounts>},
    {"MaxTRESMins", bound<&Limits::max_minutes_per_job, parse_amounts>},
});
constexpr auto kQosColumns = std::to_array<Column>({
    {"MaxJobsPU", kJobs},
    {"MaxJobsPA", kJobs},
    {"MaxSubmitPU", kSubmitted},
    {"MaxSubmitPA", kSubmitted},
    {"MinTRES", bound<&Limits::min_per_job, parse_amounts>},
    {"MaxTRESPU", bound<&Limits::max_per_user, parse_amounts>},
    {"MaxTRESPA", bound<&Limits::max_per_account, parse_amounts>},
});
constexpr auto kAssociationColumns =
    std::to_array<Column>({{"MaxJobs", kJobs}, {"MaxSubmit", kSubmitted}});

std::string with_limits(std::string names, std::span<const Column> own) {
  for (const auto group : std::array<std::span<const Column>, 3>{kGroupColumns, kJobColumns, own}) {
    for (const Column& column : group) {
      names.append(",").append(column.name);
    }
  }
  return names;
}

/// A row's cells by the names of their columns.
class Line {
 public:
  Line(Row columns, Row cells) : columns_(columns), cells_(cells) {}

  std::string_view operator[](std::string_view column) const {
    return trim(cells_[std::ranges::find(columns_, column) - columns_.begin()]);
  }
  [[nodiscard]] std::string name(std::string_view column) const {
    return clean_text((*this)[column]);
  }

  Status read(std::span<const Column> group, Limits& limits) const {
    for (const Column& column : group) {
      TRY(column.read((*this)[column.name], limits).within(column.name));
    }
    return {};
  }

 private:
  Row columns_;
  Row cells_;
};

Status for_each_line(std::string_view table, std::string_view names,
                     const std::function<Status(const Line&)>& visit) {
  const auto columns = split(names, ',');
  while (!table.empty()) {
    const std::string_view text = take_until(table, '\n');
    const auto cells = split(text, '|');
    if (cells.size() == columns.size()) {
      TRY(visit(Line(columns, cells)).within(quote(text)));
    } else if (!trim(text).empty()) {
      return fail("{} has {} fields, not {}", quote(text), cells.size(), columns.size());
    }
  }
  return {};
}

Result<Qos> read_qos(const Line& line, Names& gaps) {
  const Names flags = parse_names(line["Flags"]);
  const auto has = [&](std::string_view flag) { return std::ranges::count(flags, flag) > 0; };
  TRY_ASSIGN(const auto priority, parse_count(line["Priority"]).within("Priority"));
  Qos qos{.name = line.name("Name"),
          .priority = priority.value_or(0),
          .usage_factor = std::max(parse_real(line["UsageFactor"]).value_or(1), 0.0),
          .overrides_partition_time = has("PartitionTimeLimit"),
          .overrides_partition_qos = has("OverPartQOS"),
          .needs_reservation = has("RequiresReservation")};
  TRY(line.read(kGroupColumns, qos.limits));
  TRY(line.read(kJobColumns, qos.limits));
  TRY(line.read(kQosColumns, qos.limits));
  if (has("Relative")) {
    qos.limits = {.max_time = qos.limits.max_time,
                  .max_jobs = qos.limits.max_jobs,
                  .max_submitted_jobs = qos.limits.max_submitted_jobs,
                  .max_minutes_per_job = qos.limits.max_minutes_per_job};
    gaps.push_back(fmt::format(
        "the limits on resources of QoS {} are percentages, which are not read", quote(qos.name)));
  }
  return qos;
}

struct Account {
  std::string parent;
  Limits shared;
};

/// sacctmgr has already given each row the per-job limits that it inherits, but not those of a
/// whole group. False if an account above is not known.
bool fold_accounts(const std::map<std::string, Account>& accounts, Association& association) {
  const std::string* name = &association.account;
  for (size_t depth = 0; !name->empty() && depth <= accounts.size(); ++depth) {
    const auto found = accounts.find(*name);
    if (found == accounts.end()) {
      return false;
    }
    const Limits& shared = found->second.shared;
    tighten(association.limits.max_jobs, shared.max_jobs);
    tighten(association.limits.max_submitted_jobs, shared.max_submitted_jobs);
    tighten(association.limits.max_in_all, shared.max_in_all);
    name = &found->second.parent;
  }
  return true;
}

}  // namespace

std::string qos_columns() {
  return with_limits("Name,Priority,UsageFactor,Flags,Preempt,PreemptMode", kQosColumns);
}

std::string association_columns() {
  return with_limits("User,Account,ParentName,Partition,QOS,DefaultQOS", kAssociationColumns);
}

Status add_qos(const Config& config, std::string_view table, Site& site) {
  std::set<std::string> preempted;
  TRY(for_each_line(table, qos_columns(), [&](const Line& line) -> Status {
    TRY_ASSIGN(Qos qos, read_qos(line, site.gaps));
    const std::string_view mode = line["PreemptMode"];
    qos.preemptible = config.value("PreemptType") == "preempt/qos" &&
                      preempts(mode == "cluster" ? config.value("PreemptMode") : mode);
    const Names victims = parse_names(line["Preempt"]);
    preempted.insert(victims.begin(), victims.end());
    site.qos.push_back(std::move(qos));
    return {};
  }));
  for (Qos& qos : site.qos) {
    qos.preemptible = qos.preemptible && preempted.contains(qos.name);
  }
  return {};
}

Status add_associations(std::string_view table, Site& site) {
  std::map<std::string, Account> accounts;
  const auto add = [&](const Line& line) -> Status {
    Limits limits;
    TRY(line.read(kGroupColumns, limits));
    if (line["User"].empty()) {
      accounts[line.name("Account")] = {line.name("ParentName"), std::move(limits)};
      return {};
    }
    TRY(line.read(kJobColumns, limits));
    TRY(line.read(kAssociationColumns, limits));
    site.associations.push_back({.user = line.name("User"),
                                 .account = line.name("Account"),
                                 .partition = line.name("Partition"),
                                 .qos = parse_names(line["QOS"]),
                                 .default_qos = line.name("DefaultQOS"),
                                 .limits = std::move(limits)});
    return {};
  };
  TRY(for_each_line(table, association_columns(), add));
  bool whole = true;
  for (Association& association : site.associations) {
    whole = fold_accounts(accounts, association) && whole;
  }
  if (!whole) {
    site.gaps.emplace_back("Slurm hides the limits that all the users of an account share");
  }
  return {};
}

Status mark_default_accounts(std::string_view table, Site& site) {
  std::set<std::pair<std::string, std::string>> defaults;
  TRY(for_each_line(table, kUserColumns, [&](const Line& line) {
    defaults.emplace(line.name("User"), line.name("DefaultAccount"));
    return Status();
  }));
  for (Association& association : site.associations) {
    association.is_default = defaults.contains({association.user, association.account});
  }
  return {};
}

Status add_shares(std::string_view table, Site& site) {
  std::map<std::array<std::string, 3>, Association*> by_key;
  for (Association& each : site.associations) {
    by_key[{each.user, each.account, each.partition}] = &each;
  }
  return for_each_line(table, kShareColumns, [&](const Line& line) {
    const auto within = [&](std::string_view column, double most) {
      const auto value = parse_real(line[column]);
      return value >= 0 && value <= most ? value : std::nullopt;
    };
    const auto found =
        by_key.find({line.name("User"), line.name("Account"), line.name("Partition")});
    if (found != by_key.end()) {
      found->second->usage = within("RawUsage", amount(kMaxBytes));
      found->second->fair_share = within("FairShare", 1);
    }
    return Status();
  });
}

}  // namespace jobfit::slurm
