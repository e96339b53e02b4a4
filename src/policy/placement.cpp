#include "policy/placement.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::policy {
namespace {

bool has(const Names& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const auto& each) { return same_letters(each, name); });
}

bool lets_in(const Names& allowed, const Names& denied, std::string_view name) {
  return allowed.empty() ? !has(denied, name) : has(allowed, name);
}

std::string_view account_of(const Site& site, const Request& request) {
  if (!request.account.empty() || site.associations.empty()) {
    return request.account;
  }
  const auto usual = std::ranges::find_if(site.associations, &Association::is_default);
  return (usual == site.associations.end() ? site.associations.front() : *usual).account;
}

/// One for the partition outranks one for all partitions.
const Association* association_for(const Site& site, std::string_view account,
                                   const Partition& partition) {
  const Association* found = nullptr;
  for (const Association& each : site.associations) {
    if ((each.account.empty() || same_letters(each.account, account)) &&
        (each.partition == partition.name || (each.partition.empty() && found == nullptr))) {
      found = &each;
    }
  }
  return found;
}

const Qos* default_qos(const Site& site, const Association* association) {
  if (association != nullptr && !association->default_qos.empty()) {
    return site.find_qos(association->default_qos);
  }
  const bool has_one = association != nullptr && association->qos.size() == 1;
  return site.find_qos(has_one ? association->qos.front() : "normal");
}

}  // namespace

std::string_view Placement::qos_name() const {
  return qos == nullptr ? std::string_view() : qos->name;
}

std::string Placement::name() const {
  return fmt::format("partition {}{}", printable(partition->name),
                     qos == nullptr ? "" : " with QoS " + printable(qos->name));
}

Result<std::vector<Placement>> placements_asked(const Site& site, const Request& request) {
  std::string_view names = request.partition;
  if (names.empty()) {
    const auto usual = std::ranges::find_if(site.partitions, &Partition::is_default);
    if (usual == site.partitions.end()) {
      return fail("the site has no default partition");
    }
    names = usual->name;
  }
  const Qos* qos = site.find_qos(request.qos);
  if (qos == nullptr && !request.qos.empty() && !site.qos.empty()) {
    return fail("the site has no QoS {}", quote(request.qos));
  }
  std::vector<Placement> asked;
  for (const std::string_view name : split(names, ',')) {
    const Partition* partition = site.find_partition(name);
    if (partition == nullptr) {
      return fail("the site has no partition {}", quote(name));
    }
    const Association* association = association_for(site, account_of(site, request), *partition);
    asked.push_back(
        {partition, qos != nullptr ? qos : default_qos(site, association), association});
  }
  return asked;
}

std::vector<Placement> all_placements(const Site& site, const Request& request) {
  std::vector<Placement> all;
  for (const Partition& partition : site.partitions) {
    const Association* association = association_for(site, account_of(site, request), partition);
    if (site.qos.empty()) {
      all.push_back({&partition, nullptr, association});
    }
    for (const Qos& qos : site.qos) {
      all.push_back({&partition, &qos, association});
    }
  }
  std::erase_if(all, [&](const Placement& placement) {
    // A site read from Slurm that shows no association of this user does not say which QoS is
    // theirs.
    const bool unproven = site.read_at && placement.association == nullptr &&
                          placement.qos != default_qos(site, nullptr) &&
                          !same_letters(placement.qos_name(), request.qos);
    const bool reserved = placement.qos != nullptr && placement.qos->needs_reservation;
    return unproven || reserved || !placement.partition->open ||
           !why_barred(site, placement).empty();
  });
  return all;
}

std::string why_barred(const Site& site, const Placement& placement) {
  const auto& [partition, qos, association] = placement;
  if (association == nullptr && site.enforces_associations && !site.associations.empty()) {
    return fmt::format("you have no such account in partition {}", printable(partition->name));
  }
  if (association != nullptr && !association->account.empty() &&
      !lets_in(partition->allow_accounts, partition->deny_accounts, association->account)) {
    return fmt::format("partition {} does not take account {}", printable(partition->name),
                       printable(association->account));
  }
  if (qos != nullptr && association != nullptr && !lets_in(association->qos, {}, qos->name)) {
    return fmt::format("you may not use QoS {}", printable(qos->name));
  }
  if (qos != nullptr && !lets_in(partition->allow_qos, partition->deny_qos, qos->name)) {
    return fmt::format("partition {} does not take QoS {}", printable(partition->name),
                       printable(qos->name));
  }
  return "";
}

}  // namespace jobfit::policy
