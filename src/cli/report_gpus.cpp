#include "cli/report_gpus.h"

#include "cli/table.h"

namespace jobfit::cli {
namespace {

using service::count_at;
using service::Json;
using service::member;
using service::number_at;

std::string size_of(const Json& share, const char* key) {
  const auto bytes = number_at(share, key);
  return !bytes ? "unknown" : *bytes == 0 ? "no GPU" : format_size(to_bytes(*bytes));
}

}  // namespace

std::string gpus_text(const Json& report, const Style& style) {
  if (member(report, "gpu_sizes").empty()) {
    return "";
  }
  const Json& total = member(report, "total");
  const Json& extra = member(total, "gpu_detail");
  std::string text = style.bold("GPUs") + '\n';
  if (const auto idle = number_at(extra, "idle_s")) {
    text += fmt::format("Idle: {} of the {} GPU-hours that were measured", hours_cell(idle),
                        hours_cell(number_at(member(total, "gpu"), "measured_s")));
    const auto unused = number_at(extra, "never_used_s");
    text += unused > 0 ? fmt::format(", {} of them on GPUs that their job never used.\n",
                                     hours_cell(unused))
                       : ".\n";
  } else {
    text += "Their use is unknown: it takes jobfit-agent, or gres/gpuutil in Slurm's accounting.\n";
  }
  if (const auto joules = number_at(extra, "energy_j")) {
    text += fmt::format("Energy: {} kWh, in the {} GPU-hours whose power was read.\n",
                        format_number(*joules / 3.6e6),
                        hours_cell(number_at(extra, "energy_measured_s")));
  }
  Rows rows = {{"HELD>", "NEEDED>", "JOBS>", "GPU-H>"}};
  bool telling = false;
  for (const Json& share : member(report, "gpu_sizes")) {
    telling = telling || number_at(share, "held_bytes") || number_at(share, "needed_bytes");
    rows.push_back({size_of(share, "held_bytes"), size_of(share, "needed_bytes"),
                    format_number(amount(count_at(share, "jobs"))),
                    hours_cell(number_at(share, "gpu_s"))});
  }
  return text + (telling ? render_table(std::move(rows), style) : "") + '\n';
}

}  // namespace jobfit::cli
