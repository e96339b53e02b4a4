#pragma once

#include <string>
#include <string_view>

#include "net/http.h"

// The dashboard as one HTML document, which loads nothing.
namespace jobfit::server {

/// The answer to GET /.
net::Response page_response(const net::Request& request);

/// The page as a file that shows `data`, which is JSON, and can connect to nothing.
std::string page_file(std::string_view data);

}  // namespace jobfit::server
