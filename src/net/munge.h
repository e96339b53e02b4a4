#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/result.h"

// Identity from the MUNGE daemon that Slurm sites run. libmunge is loaded on first use, so jobfit
// starts without it. An empty `socket` is the library's default.
namespace jobfit::net {

/// Proves this process's user to any host of the cluster, once.
Result<std::string> munge_credential(std::string_view payload, const std::string& socket = "");

struct MungeIdentity {
  uid_t uid = 0;
  std::string payload;
};

/// Fails for a credential that is forged, old or used already.
Result<MungeIdentity> munge_identity(const std::string& credential, const std::string& socket = "");

}  // namespace jobfit::net
