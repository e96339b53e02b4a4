#include <algorithm>
#include <cmath>

#include "insight/node_view.h"
#include "service/job_series.h"
#include "service/series.h"
#include "service/series_json.h"

namespace jobfit::service {
namespace {

using Observer = Stream::Observer;
using insight::NodeView;

constexpr int64_t kUsualPoints = 500;
constexpr int64_t kMostPoints = 10'000;
constexpr size_t kMostEntries = 16;
constexpr size_t kMostShownPrograms = 10;

struct Window {
  Instant from;
  Instant until;
  size_t points;
};

Result<Window> window_of(const Call& call) {
  TRY_ASSIGN(const int64_t from, call.number("from", 0, kMaxSeconds));
  TRY_ASSIGN(const int64_t until, call.number("until", kMaxSeconds, kMaxSeconds));
  TRY_ASSIGN(const int64_t points, call.number("points", kUsualPoints, kMostPoints));
  if (points == 0 || until < from) {
    return misuse("points must be at least 1, and until no earlier than from");
  }
  return Window{Instant(Seconds(from)), Instant(Seconds(until)), static_cast<size_t>(points)};
}

Json programs_json(const NodeView& view) {
  std::vector<ProgramUse> programs;
  programs.reserve(view.programs.size());
  for (const auto& [name, use] : view.programs) {
    programs.push_back(use);
  }
  std::ranges::stable_sort(programs, std::greater(), &ProgramUse::cpu);
  programs.resize(std::min(programs.size(), kMostShownPrograms));
  Json list = Json::array();
  for (const ProgramUse& use : programs) {
    list.push_back({{"name", use.name},
                    {"cpu_time_s", figure(amount(use.cpu))},
                    {"mem_peak_bytes", use.memory.count()}});
  }
  return list;
}

Json gpus_json(const NodeView& view) {
  Json list = Json::array();
  for (const insight::GpuTotals& gpu : view.gpus.totals()) {
    Json entry = {{"uuid", gpu.uuid},
                  {"model", text(gpu.model)},
                  {"memory_size_bytes", figure(gpu.size)},
                  {"mem_peak_bytes", figure(gpu.peak_memory)},
                  {"mean_utilisation", rate_figure(gpu.busy.mean().value_or(NAN) / 100)},
                  {"energy_j", whole(gpu.joules().value_or(NAN))}};
    for (size_t place = 0; const insight::GpuColumn& column : insight::gpu_columns()) {
      Json values = Json::array();
      for (const NodeView::Point& point : view.points) {
        const auto held = point.gpus.find(gpu.uuid);
        values.push_back(held == point.gpus.end() ? Json() : rate_figure(held->second[place]));
      }
      entry[std::string(column.key)] = std::move(values);
      ++place;
    }
    list.push_back(std::move(entry));
  }
  return list;
}

Json node_json(const std::string& node, Observer observer, const NodeView& view) {
  const auto rise = [&](Metric metric) { return view.rises[static_cast<size_t>(metric)]; };
  Json entry = {{"node", node},
                {"observer", observer == Observer::kAgent ? "agent" : "run"},
                {"ended", view.ended},
                {"samples", view.samples},
                {"cpu_time_s", figure(rise(Metric::kCpu).value_or(NAN) / 1000)},
                {"read_bytes", figure(rise(Metric::kReadBytes))},
                {"write_bytes", figure(rise(Metric::kWriteBytes))},
                {"programs", programs_json(view)},
                {"steps", Json::array()},
                {"gaps", Json::array()},
                {"time", Json::array()}};
  for (const StepUse& step : view.steps) {
    entry["steps"].push_back({{"name", step.name},
                              {"cpu_time_s", figure(step.cpu)},
                              {"mem_peak_bytes", figure(step.peak_memory)},
                              {"oom_kills", figure(step.oom_kills)}});
  }
  for (const auto& [from, until] : view.gaps) {
    entry["gaps"].push_back({{"from", time_figure(from)}, {"until", time_figure(until)}});
  }
  for (const NodeView::Point& point : view.points) {
    entry["time"].push_back(time_figure(point.at));
  }
  for (size_t place = 0; const insight::ViewColumn& column : insight::view_columns()) {
    Json values = Json::array();
    for (const NodeView::Point& point : view.points) {
      values.push_back(rate_figure(point.values[place]));
    }
    entry[std::string(column.key)] = std::move(values);
    ++place;
  }
  entry["gpus"] = gpus_json(view);
  return entry;
}

Status add_node(store::Store& store, const NodeStreams::value_type& node, const Window& window,
                Json& entries) {
  TRY_ASSIGN(const auto streams, read_node(store, node.second, window.from, window.until));
  for (NodeView& view : insight::views_of(streams, window.from)) {
    if (entries.size() < kMostEntries) {
      view.thin(window.points);
      entries.push_back(node_json(node.first, streams.front().stream.observer, view));
    }
  }
  return {};
}

}  // namespace

Result<net::Response> series_route(const Call& call) {
  TRY_ASSIGN(const Window window, window_of(call));
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const store::StoredJob attempt, find_attempt(call));
  TRY_ASSIGN(const NodeStreams nodes, streams_of(call.store, attempt));
  const std::vector<std::string> wanted = call.list("node");
  Json names = Json::array();
  Json entries = Json::array();
  for (const auto& node : nodes) {
    names.push_back(node.first);
    if (entries.size() < kMostEntries &&
        (wanted.empty() || std::ranges::count(wanted, node.first) > 0)) {
      TRY(add_node(call.store, node, window, entries));
    }
  }
  const Job& job = attempt.job;
  const Container& container = job.request.container;
  Json document = {{"version", kJsonVersion},
                   {"id", job.id},
                   {"cluster", text(job.cluster)},
                   {"start", figure(job.start)},
                   {"end", figure(job.end)},
                   {"cpus", figure(job.request.cpus)},
                   {"mem_request_bytes", figure(job.request.memory)},
                   {"cpu_request_millis", figure(container.cpu_request)},
                   {"cpu_limit_millis", figure(container.cpu_limit)},
                   {"mem_limit_bytes", figure(container.memory_limit)},
                   {"node_count", figure(job.request.nodes)},
                   {"node_names", std::move(names)}};
  document["nodes"] = std::move(entries);
  return json_response(compact(document) + '\n');
}

}  // namespace jobfit::service
