#pragma once

#include <string>
#include <string_view>

#include "job/site.h"
#include "slurm/client.h"

// QoS and associations, from tables that sacctmgr and sshare print with --parsable2 --noheader.
namespace jobfit::slurm {

std::string qos_columns();
std::string association_columns();
constexpr std::string_view kUserColumns = "User,DefaultAccount";
constexpr std::string_view kShareColumns = "User,Account,Partition,RawUsage,FairShare";

Status add_qos(const Config& config, std::string_view table, Site& site);
/// Adds those of users. The rows of accounts give the limits that their users share.
Status add_associations(std::string_view table, Site& site);
Status mark_default_accounts(std::string_view table, Site& site);
Status add_shares(std::string_view table, Site& site);

}  // namespace jobfit::slurm
