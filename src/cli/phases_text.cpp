#include "cli/phases_text.h"

#include "base/text.h"
#include "cli/table.h"

namespace jobfit::cli {
namespace {

using service::count_at;
using service::Json;
using service::member;
using service::number_at;
using service::text_at;

std::string phase_table(const Json& phases, const Style& style) {
  bool has_gpus = false;
  for (const Json& phase : phases) {
    has_gpus = has_gpus || number_at(phase, "gpus_used");
  }
  Rows rows = {
      {"PHASE", "FROM>", "TIME>", "MEAN CPUS>", "PEAK CPUS>", "MEMORY>", "GPUS>", "MEAN GPUS>"}};
  for (const Json& phase : phases) {
    rows.push_back(
        {text_cell(text_at(phase, "name"), 40), duration_cell(number_at(phase, "offset_s")),
         duration_cell(number_at(phase, "elapsed_s")), number_cell(number_at(phase, "mean_cpus")),
         number_cell(number_at(phase, "peak_cpus")), size_cell(number_at(phase, "mem_peak_bytes")),
         number_cell(number_at(phase, "gpus_used")), number_cell(number_at(phase, "mean_gpus"))});
  }
  for (auto& row : rows) {
    row.resize(row.size() - (has_gpus ? 0 : 2));
  }
  return render_table(std::move(rows), style);
}

std::string pipe_text(const Json& pipe, const Style& style) {
  const std::string limit = text_at(pipe, "limited_by");
  Rows stages = {{"STAGE", "THREADS>", "MEAN CPUS>", "MEMORY>"}};
  std::vector<std::string> scaling;
  for (const Json& stage : member(pipe, "stages")) {
    const std::string name = text_cell(text_at(stage, "name"));
    stages.push_back({name, number_cell(number_at(stage, "threads")),
                      number_cell(number_at(stage, "mean_cpus")),
                      size_cell(number_at(stage, "mem_peak_bytes"))});
    if (member(stage, "scales") == true) {
      scaling.push_back(name);
    }
  }
  std::string text =
      fmt::format("{} ran for {}, limited by {}\n{}",
                  style.bold(fmt::format("The pipe at line {}", count_at(pipe, "line"))),
                  duration_cell(number_at(pipe, "elapsed_s")),
                  limit == "stage"  ? text_cell(text_at(pipe, "limiting_stage"))
                  : limit == "cpus" ? "the job's CPUs"
                                    : "something other than CPUs, such as input or output",
                  render_table(std::move(stages), style, "  "));
  Rows trade = {{"CPUS>", "TIME>", "CORE-SECONDS>"}};
  for (const Json& row : member(pipe, "trade")) {
    trade.push_back({number_cell(number_at(row, "cpus")),
                     duration_cell(number_at(row, "elapsed_s")),
                     number_cell(number_at(row, "cpu_s"))});
  }
  if (trade.size() > 1) {
    const std::string gain =
        limit == "other" || scaling.empty()
            ? "no stage gains from more threads"
            : fmt::format("only {} can use more threads, and without loss", join(scaling, " and "));
    text +=
        '\n' + render_table(std::move(trade), style, "  ") +
        wrap_text(fmt::format(
                      "This assumes that each stage's CPU time stays the same, and that {}.", gain),
                  "  ");
  }
  return text;
}

}  // namespace

std::string phases_text(const Json& document, const Style& style) {
  std::vector<std::string> blocks;
  if (const Json& phases = member(document, "phases"); phases.size() > 1) {
    blocks.push_back(phase_table(phases, style));
  }
  for (const Json& pipe : member(document, "pipes")) {
    blocks.push_back(pipe_text(pipe, style));
  }
  return join(blocks, "\n");
}

std::string chain_text(const Json& document, const Style& style) {
  Rows parts = {{"PART", "FROM LINE>", "CPUS>", "MEMORY>", "GPUS>", "EXPECTED>", "LIMIT>",
                 "PARTITION", "QOS", "USUAL WAIT>"}};
  for (const Json& part : member(document, "parts")) {
    parts.push_back(
        {text_cell(text_at(part, "file")), number_cell(number_at(part, "first_line")),
         number_cell(number_at(part, "cpus")), size_cell(number_at(part, "memory_bytes")),
         number_cell(number_at(part, "gpus")), duration_cell(number_at(part, "elapsed_s")),
         duration_cell(number_at(part, "time_limit_s")), text_cell(text_at(part, "partition")),
         text_cell(text_at(part, "qos")), duration_cell(number_at(part, "usual_wait_s"))});
  }
  Rows saving = {{"ALLOCATED", "AS IT RAN>", "AS A CHAIN>", "SAVING>", "SHARE>"}};
  for (const auto& [label, key, unit] : {std::tuple("Core-seconds", "cpu_s", 1.0),
                                         {"GB-seconds", "memory_byte_s", amount(kGiB)},
                                         {"GPU-seconds", "gpu_s", 1.0}}) {
    const double before = number_at(member(document, "allocated"), key).value_or(0) / unit;
    const double after = number_at(member(document, "chain_allocated"), key).value_or(0) / unit;
    if (before > 0) {
      saving.push_back({label, format_number(before), format_number(after),
                        after < before ? format_number(before - after) : "none",
                        after < before ? format_share(1 - after / before) : ""});
    }
  }
  const std::string wait =
      number_at(document, "added_wait_s")
          ? fmt::format("about {}, the median wait of recent jobs for each part after the first",
                        duration_cell(number_at(document, "added_wait_s")))
          : "one more wait for each part after the first; too few recent jobs show how long";
  return fmt::format("{}\n{}Added queueing: {}.\n", render_table(std::move(parts), style),
                     render_table(std::move(saving), style), wait);
}

}  // namespace jobfit::cli
