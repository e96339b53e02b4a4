#include "server/event_stream.h"

#include "base/process.h"
#include "base/text.h"
#include "service/api.h"
#include "service/events.h"
#include "service/identity.h"

namespace jobfit::server {
namespace {

using store::Store;

/// Keeps proxies and clients from taking a quiet feed for a dead one.
constexpr Seconds kHeartbeat(10);
/// A MUNGE credential cannot be checked twice, so its holder comes back with another.
constexpr std::chrono::hours kLongestStream(1);

struct Feed {
  Pool& pool;
  const service::Settings& settings;
  /// Empty unless it is a token, which may be revoked meanwhile.
  std::string authorization;
  int64_t after = 0;
  Deadline heartbeat = deadline_in(kHeartbeat);
  Deadline end = deadline_in(kLongestStream);

  std::optional<std::string> operator()() {
    const auto now = std::chrono::steady_clock::now();
    const auto text = pool.lend([&](Store& store) -> Result<std::string> {
      if (!authorization.empty()) {
        TRY(service::identify(store, settings, authorization));
      }
      return service::event_stream_text(store, after);
    });
    if (!text.ok() || (now > end && text->empty())) {
      return std::nullopt;
    }
    if (text->empty() && now < heartbeat) {
      return "";
    }
    heartbeat = now + kHeartbeat;
    return text->empty() ? ":\n\n" : *text;
  }
};

}  // namespace

Result<net::Response> event_stream(Pool& pool, const service::Settings& settings,
                                   const net::Request& request) {
  // A browser that reconnects keeps its first URL, and says in the header how far it came.
  const auto header = request.headers.find("last-event-id");
  const auto parameter = request.query.find("after");
  std::optional<int64_t> after = -1;
  if (header != request.headers.end() || parameter != request.query.end()) {
    const std::string& given = header != request.headers.end() ? header->second : parameter->second;
    after = parse_integer(given);
    if (after < 0) {
      return misuse("{} is not a cursor of the feed", quote(given));
    }
  }
  const std::string& proof = request.headers.at("authorization");
  Feed feed{pool, settings, same_letters(proof.substr(0, 6), "Bearer") ? proof : "", *after};
  const auto first =
      pool.lend([&](Store& store) { return service::event_stream_text(store, feed.after); });
  if (!first.ok() && first.error().cause == Cause::kNotFound) {
    return service::error_response(410, first.error().message);
  }
  TRY(first);
  return net::Response{.content_type = "text/event-stream", .body = ":\n\n" + *first, .feed = feed};
}

}  // namespace jobfit::server
