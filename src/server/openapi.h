#pragma once

#include <string_view>

namespace jobfit::server {

/// docs/openapi.yaml, as it was at the build.
std::string_view openapi_text();

}  // namespace jobfit::server
