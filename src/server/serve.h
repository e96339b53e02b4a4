#pragma once

#include "server/background.h"

namespace jobfit::server {

/// Serves until SIGINT or SIGTERM, and then ends the process. It returns only if it cannot start.
/// `ready` is given the server's URL.
Error serve(const service::Settings& settings, const std::function<void(const std::string&)>& ready,
            const Log& log);

}  // namespace jobfit::server
