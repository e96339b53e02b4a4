#include "service/event_documents.h"

#include <algorithm>

#include "service/json.h"
#include "service/site.h"

namespace jobfit::service {
namespace {

using predict::Target;
using Entry = Snapshot::Entry;

/// Of each list of jobs in a snapshot, which is written at every poll.
constexpr size_t kMostListed = 5000;

Json brief_sizing_json(const predict::Sizing& sizing, const std::string& unit) {
  if (sizing.method == predict::Method::kNone) {
    return {};
  }
  const auto number = [&](double value) { return unit.empty() ? figure(value) : whole(value); };
  return {{"recommended" + unit, whole(sizing.recommended)},
          {"p50" + unit, number(sizing.typical)},
          {"p95" + unit, number(sizing.high)},
          {"method", name_of(sizing.method)}};
}

Json stored_json(const std::string& stored) {
  Json json = Json::parse(stored, nullptr, false);
  return json.is_discarded() ? Json() : json;
}

Json job_json(const Job& job, std::string_view array_tasks) {
  const Request& request = job.request;
  return {{"id", job.id},
          {"raw_id", text(job.raw_id)},
          {"array_tasks", text(array_tasks)},
          {"user", text(request.user)},
          {"account", text(request.account)},
          {"name", text(request.name)},
          {"partition", text(request.partition)},
          {"qos", text(request.qos)},
          {"state", text(name_of(job.state))},
          {"submit", figure(job.submit)},
          {"start", figure(job.start)},
          {"end", figure(job.end)},
          {"cpus", figure(request.cpus)},
          {"nodes", figure(request.nodes)},
          {"gpus", figure(request.gpus)},
          {"gpu_model", text(request.gpu_model)},
          {"mem_request_bytes", figure(request.memory)},
          {"time_limit_s", figure(request.time_limit)},
          {"features", text(request.features)},
          {"node_list", text(job.node_list)},
          {"exit_code", figure(job.exit_code)},
          {"exit_signal", figure(job.exit_signal)}};
}

Json event_object(int64_t cursor, std::string_view kind, Time at, Json job,
                  const std::string& need) {
  return {{"version", kJsonVersion},    {"cursor", cursor},      {"event", kind},
          {"time", figure(amount(at))}, {"job", std::move(job)}, {"need", stored_json(need)}};
}

Json entry_json(const Entry& entry) {
  const slurm::WatchedJob& seen = *entry.seen;
  Json json = job_json(seen.job, seen.array_tasks);
  json["priority"] = seen.priority;
  if (seen.job.state == State::kPending) {
    json["reason"] = text(seen.reason);
    json["expected_start"] = figure(seen.expected_start);
    json["required_nodes"] = text(seen.required_nodes);
    json["excluded_nodes"] = text(seen.excluded_nodes);
    json["reservation"] = text(seen.reservation);
    json["dependency"] = text(seen.dependency);
    json["licenses"] = text(seen.licenses);
  }
  json["need"] = stored_json(entry.need);
  return json;
}

Json watched_node_json(const slurm::WatchedNode& node) {
  const Amounts& free = node.load.free;
  const auto left = [&](std::string_view resource, const Json& otherwise) {
    const auto found = free.find(resource);
    return found == free.end() ? otherwise : figure(std::max(found->second, 0.0));
  };
  constexpr std::string_view kTyped = "gres/gpu:";
  Json models = Json::object();
  for (const auto& [resource, count] : free) {
    if (resource.starts_with(kTyped)) {
      models[resource.substr(kTyped.size())] = figure(count);
    }
  }
  return {{"name", node.load.name},           {"partitions", node.partitions},
          {"features", node.features},        {"state", node.load.state},
          {"usable", node.load.usable},       {"reason", text(node.load.note)},
          {"cpus", figure(node.cpus)},        {"mem_bytes", figure(node.memory)},
          {"free_cpus", left("cpu", {})},     {"free_mem_bytes", left("mem", {})},
          {"free_gpus", left("gres/gpu", 0)}, {"free_gpus_by_model", models}};
}

/// Adds NAME and NAME_count.
void add_list(Json& document, const std::string& name, const std::vector<const Entry*>& entries) {
  document[name + "_count"] = entries.size();
  Json& list = document[name] = Json::array();
  for (const Entry* entry : std::span(entries).first(std::min(entries.size(), kMostListed))) {
    list.push_back(entry_json(*entry));
  }
}

bool is_preemptable(const Site& site, const Request& request) {
  const Partition* partition = site.find_partition(request.partition);
  const Qos* qos = site.find_qos(request.qos);
  return (partition != nullptr && partition->preemptible) || (qos != nullptr && qos->preemptible);
}

}  // namespace

std::string need_json(const JobAdvice& advice) {
  return compact({{"memory", brief_sizing_json(advice.advice.of(Target::kMemory), "_bytes")},
                  {"time", brief_sizing_json(advice.advice.of(Target::kTime), "_s")},
                  {"cpus", brief_sizing_json(advice.advice.of(Target::kCpus), "")}});
}

std::string event_json(int64_t cursor, const Event& event, std::string_view array_tasks,
                       const std::string& need) {
  return compact(event_object(cursor, kEventNames[static_cast<size_t>(event.kind)], event.at,
                              job_json(event.job, array_tasks), need));
}

std::string finding_event_json(int64_t cursor, Time at, const Job& job, const std::string& need,
                               const std::string& finding) {
  Json event = event_object(cursor, kFindingEvent, at, job_json(job, ""), need);
  event["finding"] = stored_json(finding);
  return compact(event);
}

std::string to_json(const Snapshot& snapshot) {
  std::vector<const Entry*> pending;
  std::vector<const Entry*> preemptable;
  for (const Entry& entry : snapshot.jobs) {
    if (entry.seen->job.state == State::kPending) {
      pending.push_back(&entry);
    } else if (snapshot.site && is_preemptable(*snapshot.site, entry.seen->job.request)) {
      preemptable.push_back(&entry);
    }
  }
  const auto rank = [](const Entry* entry) {
    const Job& job = entry->seen->job;
    return std::tuple(-entry->seen->priority, job.submit, job.id.size(), std::string_view(job.id));
  };
  std::ranges::sort(pending, {}, rank);
  std::ranges::sort(preemptable, {}, rank);
  std::ranges::reverse(preemptable);

  Json document = {{"version", kJsonVersion},
                   {"cluster", text(snapshot.cluster)},
                   {"taken", figure(amount(snapshot.taken))},
                   {"cursor", snapshot.cursor},
                   {"nodes", Json::array()}};
  for (const slurm::WatchedNode& node : snapshot.nodes) {
    document["nodes"].push_back(watched_node_json(node));
  }
  add_list(document, "pending", pending);
  if (snapshot.site) {
    add_list(document, "preemptable", preemptable);
    document["limits"] = Json::parse(site_json(*snapshot.site, ""));
    for (const char* key : {"version", "user", "associations"}) {
      document["limits"].erase(key);
    }
  } else {
    document.update(
        {{"preemptable_count", nullptr}, {"preemptable", nullptr}, {"limits", nullptr}});
  }
  return compact(document) + '\n';
}

}  // namespace jobfit::service
