#include "service/phases.h"

#include <algorithm>

#include "base/calendar.h"
#include "insight/phases.h"
#include "insight/pipes.h"
#include "script/measure.h"
#include "script/outline.h"
#include "service/job_series.h"
#include "store/texts.h"

namespace jobfit::service {
namespace {

constexpr size_t kMostPhasePrograms = 8;
/// By PipeUse::Limit.
constexpr std::array kLimits = {"stage", "cpus", "other"};

Json phase_json(const insight::Timeline& timeline, insight::Span span) {
  insight::Needs needs = insight::needs_of(timeline, span);
  needs.programs.resize(std::min(needs.programs.size(), kMostPhasePrograms));
  Json programs = Json::array();
  for (const auto& [name, load] : needs.programs) {
    programs.push_back(
        {{"name", name}, {"mean_cpus", figure(load.cpus)}, {"mem_peak_bytes", whole(load.memory)}});
  }
  return {{"name", name_of(needs)},
          {"offset_s", whole(timeline.seconds(span.from))},
          {"elapsed_s", whole(timeline.seconds(span.size()))},
          {"mean_cpus", figure(needs.mean_cpus)},
          {"peak_cpus", figure(needs.peak_cpus)},
          {"mem_peak_bytes", whole(needs.memory)},
          {"gpus_used", whole(needs.gpus_used)},
          {"mean_gpus", figure(needs.gpus_busy)},
          {"programs", std::move(programs)}};
}

Json pipe_json(const insight::PipeUse& pipe) {
  Json stages = Json::array();
  for (const insight::StageUse& stage : pipe.stages) {
    const insight::Load load = stage.load.value_or(insight::Load{NAN, NAN});
    stages.push_back({{"name", stage.name},
                      {"threads", whole(stage.threads)},
                      {"scales", stage.scales},
                      {"mean_cpus", figure(load.cpus)},
                      {"mem_peak_bytes", whole(load.memory)}});
  }
  Json trade = Json::array();
  for (const auto& [cpus, seconds] : pipe.trade) {
    trade.push_back(
        {{"cpus", cpus}, {"elapsed_s", whole(seconds)}, {"cpu_s", whole(amount(cpus) * seconds)}});
  }
  return {{"line", pipe.line},
          {"elapsed_s", whole(pipe.seconds)},
          {"stages", std::move(stages)},
          {"limited_by", kLimits[static_cast<size_t>(pipe.limit)]},
          {"limiting_stage", text(pipe.limiting_stage)},
          {"trade", std::move(trade)}};
}

}  // namespace

Result<insight::Timeline> timeline_of(store::Store& store, const store::StoredJob& attempt) {
  const Job& job = attempt.job;
  const Time start = job.start.value_or(Time());
  insight::Timeline timeline(
      start, job.start ? job.end.value_or(current_time()) - start : Seconds(0), job.request.cpus);
  TRY_ASSIGN(const NodeStreams nodes, streams_of(store, attempt));
  for (const auto& [node, stored] : nodes) {
    TRY_ASSIGN(const auto streams, read_node(store, stored));
    timeline.add(streams);
  }
  return timeline;
}

Json phases_json(const Job& job, const insight::Timeline& timeline,
                 std::span<const Pipeline> pipes) {
  Json document = {{"id", job.id}, {"phases", Json::array()}, {"pipes", Json::array()}};
  for (const insight::Span span : insight::find_phases(timeline)) {
    document["phases"].push_back(phase_json(timeline, span));
  }
  for (const insight::PipeUse& pipe : insight::measure_pipes(timeline, pipes)) {
    document["pipes"].push_back(pipe_json(pipe));
  }
  return document;
}

Result<net::Response> phases_route(const Call& call) {
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const store::StoredJob attempt, find_attempt(call));
  TRY_ASSIGN(const insight::Timeline timeline, timeline_of(call.store, attempt));
  TRY_ASSIGN(const store::JobTexts texts, store::texts_of(call.store.database(), attempt.row));
  const auto script = script::take_apart(script::without_watcher(texts.script.value_or("")));
  return json_response(finish(phases_json(
      attempt.job, timeline, script.ok() ? script->outline.pipes : std::vector<Pipeline>())));
}

}  // namespace jobfit::service
