#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace jobfit::net {

/// SHA-256, in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// That many bytes from the kernel's generator, in hexadecimal. At most 256.
Result<std::string> random_hex(size_t bytes);

}  // namespace jobfit::net
