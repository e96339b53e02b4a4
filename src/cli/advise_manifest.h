#pragma once

#include "cli/command.h"

namespace jobfit::cli {

/// `jobfit advise` for a Kubernetes manifest. `path` is "-" for standard input.
Status advise_manifest(Invocation& call, const std::string& path, const std::string& text);

}  // namespace jobfit::cli
