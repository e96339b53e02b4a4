#pragma once

#include "net/wire.h"

namespace jobfit::kube {

/// Where an API server is, and how to prove who asks.
struct Access {
  std::string url;
  net::TlsDetails tls;
  std::string token;
  /// To be read for each request, since kubelet replaces a pod's token as it ages.
  std::string token_file;
};

/// From the first there is of `kubeconfig`, $KUBECONFIG, a pod's service account and
/// ~/.kube/config. It runs the user's exec plugin, if there is one.
Result<Access> find_access(const std::string& kubeconfig, const std::string& context);

}  // namespace jobfit::kube
