#pragma once

#include "cli/command.h"
#include "service/json.h"

namespace jobfit::cli {

/// The answer to POST /api/v1/logins, whose `url` is under `base` if the server knows none.
Result<service::Json> ask_for_login(service::Api& api, std::string_view base);

}  // namespace jobfit::cli
