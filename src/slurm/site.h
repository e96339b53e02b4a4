#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/site.h"
#include "slurm/client.h"

namespace jobfit::slurm {

/// Asks Slurm, with at most seven commands. It has the associations of `user`, or if that is empty
/// of all whom the caller may see. What Slurm hides from the caller is told in `Site::gaps`, and
/// added to `warnings`. A daemon that does not answer is an error, so that a stored site is not
/// replaced by one without limits.
Result<Site> read_site(const Client& client, const Config& config, const std::string& user,
                       std::vector<std::string>& warnings);

/// What those commands printed.
struct SiteText {
  /// Nullopt where Slurm would not tell.
  std::optional<std::string> partitions;
  std::optional<std::string> nodes;
  std::optional<std::string> qos;
  /// Of accounts as well as of users.
  std::optional<std::string> associations;
  std::optional<std::string> users;
  std::optional<std::string> shares;
};

/// Each QoS and partition that the site refers to is in it.
Result<Site> site_from(const Config& config, const SiteText& text);

}  // namespace jobfit::slurm
