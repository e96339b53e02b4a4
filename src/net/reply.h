#pragma once

#include "base/result.h"
#include "net/http.h"

// What the server writes.
namespace jobfit::net {

/// The server's own answer: {"version": 1, "error": why}. A 503 carries Retry-After.
Response refusal(int status, std::string_view why);

struct Framing {
  /// For HEAD.
  bool head_only = false;
  /// Whether the client knows chunks.
  bool chunks = true;
  bool keep_alive = false;
};

/// All of a response, or the start of one that has a feed.
Result<std::string> response_text(const Response& response, const Framing& framing);
/// More of a feed. Nullopt is its end.
std::string feed_text(const std::optional<std::string>& text, const Framing& framing);

}  // namespace jobfit::net
