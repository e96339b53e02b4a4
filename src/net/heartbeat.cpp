#include "net/heartbeat.h"

#include "base/text.h"
#include "net/url.h"

namespace jobfit::net {
namespace {

/// Its value has the form of a query.
constexpr const char* kHeader = "jobfit-heartbeat";
constexpr std::string_view kBeforeQuery = "/?";
constexpr size_t kLongestName = 255;

}  // namespace

void add_heartbeat(const Heartbeat& heartbeat, Request& request) {
  const Query query = {{"cluster", heartbeat.cluster},
                       {"node", heartbeat.node},
                       {"interval_s", std::to_string(heartbeat.interval.count())}};
  request.headers[kHeader] = encode_target("/", query).substr(kBeforeQuery.size());
}

std::optional<Heartbeat> heartbeat_in(const Request& request) {
  const auto header = request.headers.find(kHeader);
  Request parsed;
  if (header == request.headers.end() ||
      !decode_target(std::string(kBeforeQuery) + header->second, parsed).ok()) {
    return std::nullopt;
  }
  const auto value = [&](std::string_view name) {
    const auto found = parsed.query.find(name);
    return found == parsed.query.end() ? "" : clean_text(found->second);
  };
  const Heartbeat heartbeat{value("cluster"), value("node"),
                            Seconds(parse_integer(value("interval_s")).value_or(0))};
  const bool sound = !heartbeat.node.empty() && heartbeat.node.size() <= kLongestName &&
                     heartbeat.cluster.size() <= kLongestName && heartbeat.interval > Seconds() &&
                     heartbeat.interval < Seconds(kMaxCount);
  return sound ? std::optional(heartbeat) : std::nullopt;
}

}  // namespace jobfit::net
