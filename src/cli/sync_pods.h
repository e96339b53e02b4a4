#pragma once

#include "cli/command.h"

namespace jobfit::cli {

/// --kubernetes and those that go with it, for `sync` and `serve`.
std::vector<Flag> kubernetes_flags();
/// Puts them into the settings. They are wrong usage unless Kubernetes is `wanted`.
Status read_kubernetes_flags(Invocation& call, bool wanted);

/// `jobfit sync --kubernetes`.
Status sync_pods(Invocation& call);

}  // namespace jobfit::cli
