#include "service/gpus.h"

#include <algorithm>

#include "base/calendar.h"
#include "formats/prometheus.h"

namespace jobfit::service {
namespace {

constexpr std::chrono::days kUsualLookBack(7);

Json time_json(Instant at) {
  return std::chrono::floor<Seconds>(at).time_since_epoch().count();
}

}  // namespace

Json card_json(const store::StoredCard& stored, Time now) {
  const Card& card = stored.card;
  Json flags = Json::array();
  for (const GpuFlag& flag : card.flags) {
    flags.push_back({{"kind", flag.kind},
                     {"active", flag.last >= now - kFlagLife},
                     {"evidence", flag.evidence},
                     {"first", time_json(flag.first)},
                     {"last", time_json(flag.last)}});
  }
  return {{"cluster", text(stored.cluster)},
          {"node", stored.node},
          {"uuid", card.uuid},
          {"index", figure(card.index)},
          {"model", text(card.model)},
          {"memory_size_bytes", figure(card.memory)},
          {"seen", time_json(card.at)},
          {"flags", std::move(flags)}};
}

Result<net::Response> gpus_route(const Call& call) {
  const Time now = current_time();
  TRY_ASSIGN(const bool flagged, call.flag("flagged", false));
  TRY_ASSIGN(const int64_t since,
             call.number("since", (now - kUsualLookBack).time_since_epoch().count(), kMaxSeconds));
  TRY_ASSIGN(const auto cards,
             store::read_cards(call.store.database(), "", Time(Seconds(since)), false));
  const auto among = [](const std::vector<std::string>& wanted, const std::string& name) {
    return wanted.empty() || std::ranges::count(wanted, name) > 0;
  };
  const std::vector<std::string> clusters = call.list("cluster");
  const std::vector<std::string> nodes = call.list("node");
  Json list = Json::array();
  int64_t total = 0;
  for (const store::StoredCard& each : cards) {
    if (among(clusters, each.cluster) && among(nodes, each.node)) {
      ++total;
      if (!flagged || !each.card.flags.empty()) {
        list.push_back(card_json(each, now));
      }
    }
  }
  return json_response(finish({{"total", total}, {"gpus", std::move(list)}}));
}

Result<std::string> gpu_metrics(store::Store& store, Time now) {
  TRY_ASSIGN(const auto cards, store::read_cards(store.database(), "", now - kFlagLife, true));
  formats::PrometheusText text;
  text.gauge("jobfit_server_gpu_flag",
             "1 for each sign of sickness that a GPU showed in the last day.");
  for (const auto& [cluster, node, card] : cards) {
    for (const GpuFlag& flag : card.flags) {
      text.add(1, {{"node", node}, {"uuid", card.uuid}, {"kind", flag.kind}});
    }
  }
  text.gauge("jobfit_server_flagged_gpus", "GPUs with any such sign.")
      .add(amount(std::ssize(cards)));
  return text.text();
}

}  // namespace jobfit::service
