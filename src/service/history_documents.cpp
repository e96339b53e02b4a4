#include "insight/notes.h"
#include "service/documents.h"
#include "service/findings.h"
#include "service/json.h"

namespace jobfit::service {
namespace {

using insight::ResourceTally;

Json when(bool is_known, double value) {
  return is_known ? figure(value) : Json();
}

/// `unit` is "s" for core-seconds and GPU-seconds, or "byte_s".
Json resource_json(const ResourceTally& tally, const std::string& unit) {
  const bool held = tally.allocated_jobs > 0;
  const bool measured = tally.measured_jobs > 0;
  return {{"allocated_" + unit, when(held, tally.allocated)},
          {"measured_" + unit, when(held, tally.measured)},
          {"used_" + unit, when(measured, tally.used)},
          {"wasted_" + unit, when(measured, tally.wasted)},
          {"failed_" + unit, when(held, tally.failed)},
          {"efficiency", figure(tally.efficiency())},
          {"unmeasured_share", figure(tally.unmeasured_share())},
          {"measured_jobs", tally.measured_jobs}};
}

Json cost_json(const insight::Tally& tally, const insight::Prices& prices) {
  const bool held = tally.any_allocated();
  return {{"allocated", when(held, tally.cost(prices, &ResourceTally::allocated))},
          {"wasted", when(tally.any_measured(), tally.cost(prices, &ResourceTally::wasted))},
          {"failed", when(held, tally.cost(prices, &ResourceTally::failed))},
          {"avoidable", when(held, tally.cost(prices, &ResourceTally::avoidable))}};
}

Json tally_json(Json head, const insight::Tally& tally, const insight::Prices& prices) {
  head.update({{"jobs", tally.jobs},
               {"ran_jobs", tally.ran},
               {"running_jobs", tally.running},
               {"failed_jobs", tally.failed},
               {"failed_elapsed_s", figure(tally.failed_seconds)},
               {"cpu", resource_json(tally.cpu, "s")},
               {"memory", resource_json(tally.memory, "byte_s")},
               {"gpu", resource_json(tally.gpu, "s")},
               {"time_limit_accuracy", figure(tally.limit_accuracy())},
               {"cost", cost_json(tally, prices)},
               {"gpu_detail",
                {{"idle_s", when(tally.gpu.measured > 0, tally.gpu.wasted)},
                 {"never_used_s", figure(tally.unused_gpu_seconds)},
                 {"energy_j", figure(tally.gpu_joules)},
                 {"energy_measured_s", figure(tally.metered_gpu_seconds)}}}});
  return head;
}

Json group_json(const Report& report, const insight::Group& group) {
  return tally_json({{"key", text(group.key)}}, group.tally, report.prices);
}

Json value_of(const std::string& field) {
  return text(field);
}
Json value_of(State field) {
  return text(name_of(field));
}
Json value_of(Source field) {
  return text(name_of(field));
}
template <class T>
Json value_of(const std::optional<T>& field) {
  return figure(field);
}

Json line_json(const JobLine& line, const insight::Prices& prices) {
  // The CSV's columns keep their places: fields after the first release's come last.
  constexpr size_t kFirstFields = 33;
  Json json;
  Json later;
  for_each_field(
      [&](std::string_view name, const auto& field) {
        (json.size() < kFirstFields ? json : later)[name] = value_of(field);
      },
      line.job);
  std::vector<std::string> states;
  states.reserve(line.states.size());
  for (const auto& [state, count] : line.states) {
    states.push_back(fmt::format("{}={}", name_of(state), count));
  }
  json.update(
      {{"elements", line.tally.jobs},
       {"states", states},
       {"cpu_efficiency", figure(line.tally.cpu.efficiency())},
       {"mem_efficiency", figure(line.tally.memory.efficiency())},
       {"gpu_efficiency", figure(line.tally.gpu.efficiency())},
       {"time_limit_accuracy", figure(line.tally.limit_accuracy())},
       {"cost", cost_json(line.tally, prices)},
       {"notes", line.is_array ? std::vector<std::string>() : insight::notes_on(line.job)}});
  json.update(later);
  if (line.is_array) {
    // These are one element's.
    for (const char* key :
         {"raw_id", "start", "end", "cpu_time_s", "node_list", "exit_code", "exit_signal",
          "oom_steps", "mem_node_peak_bytes", "gpu_time_s", "gpu_mem_peak_bytes", "input_bytes",
          "gpu_card_peak_bytes", "gpus_used", "gpu_energy_j", "gpu_mem_grabbed", "failure_cause"}) {
      json[key] = nullptr;
    }
    json["state"] = line.states.size() == 1 ? json["state"] : Json();
  }
  return json;
}

}  // namespace

std::string to_json(std::span<const Imported> files) {
  Json list = Json::array();
  for (const auto& [file, read, written] : files) {
    const formats::ReadSummary summary = read.ok() ? *read : formats::ReadSummary();
    Json bad_rows = Json::array();
    for (const auto& [line, reason] : summary.bad_rows) {
      bad_rows.push_back({{"line", line}, {"reason", reason}});
    }
    list.push_back({{"file", file},
                    {"error", read.ok() ? Json() : Json(read.error().message)},
                    {"format", read.ok() ? Json(name_of(summary.format)) : Json()},
                    {"jobs", summary.jobs},
                    {"added", written.added},
                    {"updated", written.updated},
                    {"unchanged", written.unchanged},
                    {"steps", summary.steps},
                    {"stray_steps", summary.stray_steps},
                    {"array_ranges", summary.array_ranges},
                    {"bad_row_count", summary.bad_row_count},
                    {"bad_rows", bad_rows},
                    {"warnings", summary.warnings}});
  }
  return finish({{"files", list}});
}

std::string export_json(const std::string& file, int64_t jobs) {
  return finish({{"file", file}, {"jobs", jobs}});
}

Json job_json(const JobLine& line, const insight::Prices& prices) {
  Json json = line_json(line, prices);
  if (line.texts) {
    json.update({{"submit_line", text(line.texts->submit_line)},
                 {"work_dir", text(line.texts->work_dir)},
                 {"script", text(line.texts->script.value_or(""))}});
  }
  return json;
}

Json savings_json(const insight::Savings& savings, const insight::Prices& prices) {
  return {{"advised_jobs", savings.advised},
          {"applied_jobs", savings.applied},
          {"ended_jobs", savings.ended},
          {"saved_memory_byte_s", figure(savings.byte_seconds)},
          {"saved_cpu_s", figure(savings.cpu_seconds)},
          {"saved_time_limit_s", figure(savings.limit_seconds)},
          {"saved_cost", figure(prices.cost(savings.cpu_seconds, savings.byte_seconds, 0))},
          {"memory_kills", savings.memory_kills},
          {"time_kills", savings.time_kills},
          {"kill_cost", figure(savings.lost.cost(prices, &ResourceTally::allocated))},
          {"kills_averted", savings.kills_averted}};
}

std::string to_json(const Report& report, size_t most_groups) {
  const insight::Prices& prices = report.prices;
  Json fixes = Json::array();
  for (const Fix& fix : report.fixes) {
    fixes.push_back(tally_json({{"user", text(fix.kind.user)},
                                {"name", text(fix.kind.stem)},
                                {"latest_job", fix.latest_job},
                                {"sbatch_flags", sbatch_flags_among(fix.sbatch_flags)},
                                {"settings", settings_among(fix.sbatch_flags)},
                                {"saving", figure(fix.saving)},
                                {"notes", fix.notes}},
                               fix.kind.tally, prices));
  }
  Json groups = Json::array();
  for (const insight::Group& group : report.groups) {
    if (most_groups == 0 || groups.size() < most_groups) {
      groups.push_back(group_json(report, group));
    }
  }
  Json sizes = Json::array();
  for (const auto& [held, needed, jobs, seconds] : report.gpu_sizes) {
    sizes.push_back({{"held_bytes", figure(held)},
                     {"needed_bytes", figure(needed)},
                     {"jobs", jobs},
                     {"gpu_s", figure(seconds)}});
  }
  return finish({{"first_submit", figure(report.first_date)},
                 {"last_submit", figure(report.last_date)},
                 {"prices",
                  {{"currency", prices.currency},
                   {"cpu_hour", prices.cpu_hour},
                   {"memory_gb_hour", prices.memory_gb_hour},
                   {"gpu_hour", prices.gpu_hour}}},
                 {"top", fixes},
                 {"total", tally_json(Json::object(), report.total, prices)},
                 {"advice", savings_json(report.savings, prices)},
                 {"gpu_sizes", sizes},
                 {"group_by", insight::kGroupNames[static_cast<size_t>(report.group_by)]},
                 {"group_count", report.groups.size()},
                 {"groups", groups}});
}

std::string report_csv(const Json& report) {
  std::string csv = csv_header(group_json({}, {}));
  for (const Json& group : member(report, "groups")) {
    csv += csv_row(group);
  }
  return csv;
}

std::string JobsDocument::head() const {
  return form_ == Form::kCsv ? csv_header(line_json({}, {}))
                             : fmt::format("{{\"version\": {}, \"jobs\": [", kJsonVersion);
}

std::string JobsDocument::line(Json entry) {
  if (form_ == Form::kJson) {
    return (std::exchange(started_, true) ? ",\n" : "\n") + compact(entry);
  }
  // The header's columns, whatever keys the entry has.
  static const Json kColumns = line_json({}, {});
  Json row = kColumns;
  for (auto&& [key, value] : row.items()) {
    value = entry.contains(key) ? std::move(entry[key]) : Json();
  }
  return csv_row(row);
}

std::string JobsDocument::tail(int64_t total) const {
  return form_ == Form::kCsv ? "" : fmt::format("\n], \"total\": {}}}\n", total);
}

}  // namespace jobfit::service
