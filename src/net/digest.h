#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace jobfit::net {

/// SHA-256, in lower-case hexadecimal.
std::string sha256(std::string_view bytes);
std::string sha256_base64(std::string_view bytes);

/// Equality, in a time that tells nothing of where they differ.
bool same_secret(std::string_view one, std::string_view other);

/// That many bytes from the kernel's generator, in hexadecimal. At most 256.
Result<std::string> random_hex(size_t bytes);

}  // namespace jobfit::net
