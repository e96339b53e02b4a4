#include "cli/snapshot_text.h"

#include "base/text.h"
#include "cli/table.h"

namespace jobfit::cli {
namespace {

using service::count_at;
using service::Json;
using service::member;
using service::number_at;
using service::text_at;

std::string whole_cell(const Json& object, const std::string& key) {
  return number_at(object, key) ? std::to_string(count_at(object, key)) : "-";
}

Rows node_rows(const Json& nodes) {
  Rows rows = {{"NODE", "STATE", "FREE CPUS>", "FREE MEMORY>", "FREE GPUS>", "PARTITIONS"}};
  for (const Json& node : nodes) {
    rows.push_back({text_cell(text_at(node, "name")), text_cell(text_at(node, "state")),
                    whole_cell(node, "free_cpus"), size_cell(number_at(node, "free_mem_bytes")),
                    whole_cell(node, "free_gpus"),
                    text_cell(join(service::texts_at(node, "partitions"), ","), 60)});
  }
  return rows;
}

Rows job_rows(const Json& jobs) {
  Rows rows = {{"JOB", "USER", "PARTITION", "PRIORITY>", "CPUS>", "MEMORY>", "NODES", "REQUIRES",
                "EXCLUDES", "FEATURES", "REASON", "FORECAST"}};
  for (const Json& job : jobs) {
    const auto cell = [&](const char* key) { return shorten(text_at(job, key), 28); };
    rows.push_back({shorten(id_cell(job), 28), cell("user"), cell("partition"),
                    whole_cell(job, "priority"), whole_cell(job, "cpus"),
                    size_cell(number_at(job, "mem_request_bytes")), cell("node_list"),
                    cell("required_nodes"), cell("excluded_nodes"), cell("features"),
                    cell("reason"), need_cell(job)});
  }
  return rows;
}

}  // namespace

std::string snapshot_text(const Json& snapshot, const Timezone& zone, const Style& style) {
  std::string text = fmt::format(
      "{} at {}, cursor {}\n\n{}", printable(text_at(snapshot, "cluster")),
      zone.format(Time(Seconds(count_at(snapshot, "taken")))), count_at(snapshot, "cursor"),
      render_table(node_rows(member(snapshot, "nodes")), style));
  for (const std::string list : {"pending", "preemptable"}) {
    const Json& jobs = member(snapshot, list);
    if (jobs.is_array()) {
      text += fmt::format("\n{}\n{}",
                          style.bold(count_of(count_at(snapshot, list + "_count"), list + " job")),
                          jobs.empty() ? "" : render_table(job_rows(jobs), style));
    }
  }
  return text;
}

std::string id_cell(const Json& job) {
  const std::string tasks = text_at(job, "array_tasks");
  return text_at(job, "id") + (tasks.empty() ? "" : "_[" + tasks + "]");
}

std::string need_cell(const Json& holder) {
  const Json& need = member(holder, "need");
  std::vector<std::string> parts;
  if (const auto size = number_at(member(need, "memory"), "recommended_bytes")) {
    parts.push_back(format_size(to_bytes(*size)));
  }
  if (const auto span = number_at(member(need, "time"), "recommended_s")) {
    parts.push_back(format_duration(to_seconds(*span)));
  }
  return parts.empty() ? "" : "needs " + join(parts, ", ");
}

}  // namespace jobfit::cli
