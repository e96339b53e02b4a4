#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "insight/thresholds.h"
#include "service/gpus.h"
#include "service/json_text.h"
#include "service/live_nodes.h"
#include "service/views.h"

namespace jobfit::service {
namespace {

using Agent = LiveNode::Agent;
using store::GpuPulse;
using store::RunningJob;

constexpr std::array<std::string_view, 3> kAgentNames = {"none", "live", "silent"};
/// After the CPUs, in the order of JobPulse::kCounters.
constexpr std::array<std::string_view, 3> kPressureKeys = {"cpu_pressure", "memory_pressure",
                                                           "io_pressure"};

template <class T>
double or_nan(const std::optional<T>& value) {
  return amount(value).value_or(NAN);
}

/// A counter's rise as CPUs, or as a share of the time.
double rate_of(const LiveJob& job, size_t counter) {
  return job.fresh ? or_nan(job.pulse->rates[counter]) / 1000 : NAN;
}

double used_memory(const LiveJob& job) {
  return job.fresh ? or_nan(job.pulse->memory) : NAN;
}

/// Accounting does not say how a job is spread over its nodes, so it is taken to be even.
template <auto field>
double share_of(const LiveJob& job) {
  return job.record == nullptr ? NAN
                               : or_nan(job.record->*field) /
                                     amount(std::max<int64_t>(job.record->nodes.value_or(1), 1));
}

double cpus_of(const LiveJob& job) {
  const double millis = share_of<&RunningJob::cpu_millis>(job);
  return std::isnan(millis) ? share_of<&RunningJob::cpus>(job) : millis / 1000;
}

/// Of the jobs for which it is known. With no job at all it is 0, if someone `knows` that.
template <class Figure>
double sum_over(const LiveNode& node, bool knows, Figure figure) {
  double sum = node.jobs.empty() && knows ? 0 : NAN;
  for (const LiveJob& job : node.jobs) {
    if (const double part = figure(job); !std::isnan(part)) {
      sum = std::fmax(sum, 0) + part;
    }
  }
  return sum;
}

/// By the latest sample that has it.
double pressure_on(const LiveNode& node, size_t kind) {
  double pressure = NAN;
  Instant latest;
  for (const LiveJob& job : node.jobs) {
    if (const double rate = rate_of(job, kind + 1); !std::isnan(rate) && job.pulse->at > latest) {
      pressure = std::min(rate, 1.0);
      latest = job.pulse->at;
    }
  }
  return pressure;
}

double gpu_figure(const LiveGpu& gpu, std::optional<int64_t> GpuPulse::*field) {
  return gpu.use != nullptr && gpu.job && gpu.job->fresh ? or_nan(gpu.use->*field) : NAN;
}

double gpu_size(const LiveGpu& gpu) {
  const double size = gpu.use != nullptr ? or_nan(gpu.use->memory_size) : NAN;
  const double known =
      std::isnan(size) && gpu.card != nullptr ? or_nan(gpu.card->card.memory) : size;
  return known > 0 ? known : NAN;
}

void write_gpu(const LiveGpu& gpu, JsonText& json) {
  json.open('{');
  json.key("index").number(gpu.card != nullptr ? or_nan(gpu.card->card.index) : NAN);
  json.key("allocated").plain(gpu.job ? "true" : "false");
  json.key("utilisation").number(gpu_figure(gpu, &GpuPulse::busy) / 100);
  json.key("memory_share").number(gpu_figure(gpu, &GpuPulse::memory) / gpu_size(gpu));
  json.key("temperature_c").number(gpu_figure(gpu, &GpuPulse::temperature));
  json.key("marks").texts(gpu.marks);
  json.close('}');
}

void write_node(const LiveCluster& cluster, const LiveNode& node, double most_pressure,
                JsonText& json) {
  static const store::SlurmNode kUnlisted;
  const store::SlurmNode& slurm = node.slurm != nullptr ? *node.slurm : kUnlisted;
  const bool live = node.agent == Agent::kLive;
  const auto allocated = [&](const auto& by_slurm, auto share) {
    return cluster.whole && by_slurm ? amount(*by_slurm)
                                     : std::round(sum_over(node, node.slurm != nullptr, share));
  };
  json.open('{');
  json.key("name").text(node.name);
  json.key("cluster").text(node.cluster);
  json.key("state").text(slurm.state);
  json.key("partitions").texts(slurm.partitions);
  json.key("cpus").number(or_nan(slurm.cpus));
  json.key("mem_bytes").number(or_nan(slurm.memory));
  json.key("allocated_cpus").number(allocated(slurm.allocated_cpus, cpus_of));
  json.key("allocated_mem_bytes")
      .number(allocated(slurm.allocated_memory, share_of<&RunningJob::memory>));
  json.key("agent").text(kAgentNames[static_cast<size_t>(node.agent)]);
  json.key("seen").number(node.pulse != nullptr ? amount(node.pulse->seen) : NAN);
  json.key("job_count").number(amount(std::ssize(node.jobs)));
  json.key("used_cpus").number(sum_over(node, live, [](auto& job) { return rate_of(job, 0); }));
  json.key("used_mem_bytes").number(sum_over(node, live, used_memory));
  bool pressed = false;
  for (size_t kind = 0; kind < kPressureKeys.size(); ++kind) {
    const double pressure = pressure_on(node, kind);
    json.key(kPressureKeys[kind]).number(pressure);
    pressed = pressed || pressure >= most_pressure;
  }
  json.key("marks").open('[');
  for (const auto& [mark, holds] :
       {std::pair("pressure", pressed), std::pair("silent", node.agent == Agent::kSilent),
        std::pair("down", !slurm.usable)}) {
    if (holds) {
      json.text(mark);
    }
  }
  json.close(']');
  json.key("gpus").open('[');
  for (const LiveGpu& gpu : node.gpus) {
    write_gpu(gpu, json);
  }
  json.close(']');
  json.close('}');
}

const std::string& id_of(const LiveJob& job) {
  return job.record != nullptr ? job.record->id : job.pulse->job_id;
}

Json gpu_details(const LiveGpu& gpu, Time now) {
  const bool is_card = gpu.card != nullptr;
  return {{"uuid", is_card ? gpu.card->card.uuid : gpu.use->uuid},
          {"model", text(is_card ? gpu.card->card.model : gpu.use->model)},
          {"memory_size_bytes", whole(gpu_size(gpu))},
          {"memory_bytes", whole(gpu_figure(gpu, &GpuPulse::memory))},
          {"power_w", figure(gpu_figure(gpu, &GpuPulse::power) / 1000)},
          {"job", gpu.job ? Json(id_of(*gpu.job)) : Json()},
          {"flags", is_card ? card_json(*gpu.card, now)["flags"] : Json::array()}};
}

Json job_details(const LiveJob& job) {
  const RunningJob record =
      job.record != nullptr ? *job.record : RunningJob{.start = floor<Seconds>(job.pulse->began)};
  return {{"id", id_of(job)},
          {"user", text(record.user)},
          {"name", text(record.name)},
          {"start", figure(record.start)},
          {"nodes", figure(record.nodes)},
          {"cpus", figure(record.cpus)},
          {"cpu_request_millis", figure(record.cpu_millis)},
          {"mem_request_bytes", figure(record.memory)},
          {"gpus", figure(record.gpus)},
          {"used_cpus", figure(rate_of(job, 0))},
          {"used_mem_bytes", whole(used_memory(job))}};
}

double most_pressure(const Call& call) {
  return insight::thresholds_with(call.settings.thresholds).pressure;
}

JsonText document_head(const LiveCluster& cluster) {
  JsonText json;
  json.open('{');
  json.key("version").number(kJsonVersion);
  json.key("taken").number(amount(cluster.taken));
  json.key("snapshot_taken").number(cluster.slurm ? amount(cluster.slurm->taken) : NAN);
  return json;
}

}  // namespace

Result<net::Response> nodes_route(const Call& call) {
  LiveCluster cluster;
  TRY(cluster.read(call, ""));
  const double pressure = most_pressure(call);
  JsonText json = document_head(cluster);
  json.key("nodes").open('[');
  for (const LiveNode& node : cluster.nodes) {
    write_node(cluster, node, pressure, json);
  }
  return json_response(std::move(json.out.append("]}\n")));
}

Result<net::Response> node_route(const Call& call) {
  LiveCluster cluster;
  TRY(call.id.empty() ? Status() : cluster.read(call, call.id));
  if (cluster.nodes.empty()) {
    return fail("there is no node {} that you may see", quote(call.id)).because(Cause::kNotFound);
  }
  const LiveNode& node = cluster.nodes.front();
  JsonText json = document_head(cluster);
  write_node(cluster, node, most_pressure(call), json.key("node"));
  TRY_ASSIGN(Json document, parse_document(json.out + '}'));
  document["node"]["reason"] = text(node.slurm != nullptr ? node.slurm->reason : "");
  for (size_t place = 0; place < node.gpus.size(); ++place) {
    document["node"]["gpus"][place].update(gpu_details(node.gpus[place], cluster.taken));
  }
  document["jobs"] = Json::array();
  std::ranges::transform(node.jobs, std::back_inserter(document["jobs"]), job_details);
  return json_response(finish(document));
}

}  // namespace jobfit::service
