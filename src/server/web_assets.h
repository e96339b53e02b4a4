#pragma once

#include <string_view>

// web/, as cmake/web.cmake bundles it.
namespace jobfit::server {

std::string_view web_script();
std::string_view web_style();

}  // namespace jobfit::server
