#include "server/event_stream.h"

#include "base/process.h"
#include "base/text.h"
#include "service/api.h"
#include "service/events.h"

namespace jobfit::server {
namespace {

using store::Store;

/// Keeps proxies and clients from taking a quiet feed for a dead one.
constexpr Seconds kHeartbeat(10);
/// A MUNGE credential cannot be checked twice, so its holder comes back with another.
constexpr std::chrono::hours kLongestStream(1);

struct Feed {
  Pool& pool;
  std::function<Status(Store&)> may_go_on;
  int64_t after = 0;
  Deadline heartbeat = deadline_in(kHeartbeat);
  Deadline end = deadline_in(kLongestStream);

  std::optional<std::string> operator()() {
    const auto now = std::chrono::steady_clock::now();
    const auto text = pool.lend([&](Store& store) -> Result<std::string> {
      TRY(may_go_on(store));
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

Result<net::Response> event_stream(Pool& pool, const net::Request& request,
                                   std::function<Status(Store&)> may_go_on) {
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
  Feed feed{pool, std::move(may_go_on), *after};
  const auto first =
      pool.lend([&](Store& store) { return service::event_stream_text(store, feed.after); });
  if (!first.ok() && first.error().cause == Cause::kNotFound) {
    return service::error_response(410, first.error().message);
  }
  TRY(first);
  return net::Response{.content_type = "text/event-stream", .body = ":\n\n" + *first, .feed = feed};
}

}  // namespace jobfit::server
