#pragma once

#include <string>

#include "base/units.h"

// Kubernetes' quantities: "100m", "1.5", "512Mi", "1G", "129e6".
namespace jobfit::kube {

/// Rounded up, as Kubernetes does. A negative quantity is refused.
Result<Bytes> parse_bytes(std::string_view text);
Result<int64_t> parse_millis(std::string_view text);

/// Exact, with the largest binary suffix that divides it: "1536Mi".
std::string format_bytes(Bytes size);
/// "250m" or "2".
std::string format_millis(int64_t millis);

}  // namespace jobfit::kube
