#include "cli/job_table.h"

#include "base/text.h"
#include "cli/table.h"

namespace jobfit::cli {
namespace {

std::string states_cell(const service::JobLine& line) {
  std::vector<std::string> states;
  states.reserve(line.states.size());
  for (const auto& [state, count] : line.states) {
    states.push_back((line.states.size() > 1 ? fmt::format("{} ", count) : "") +
                     text_cell(name_of(state)));
  }
  return join(states, ", ");
}

}  // namespace

std::optional<double> limit_share(const Job& job) {
  const auto& limit = job.request.time_limit;
  return job.elapsed && limit ? std::optional(amount(*job.elapsed) / amount(*limit)) : std::nullopt;
}

std::string size_cell(std::optional<Bytes> size) {
  return size ? format_size(*size) : "-";
}

std::string duration_cell(std::optional<Seconds> span) {
  return span ? format_duration(*span) : "-";
}

std::string job_table(std::span<const service::JobLine> lines, const Timezone& zone,
                      const Style& style) {
  std::vector<std::vector<std::string>> rows = {{"JOB", "USER", "NAME", "SUBMITTED", "ELAPSED>",
                                                 "OF LIMIT>", "CPUS>", "USED>", "", "MEMORY>",
                                                 "USED>", "", "GPUS>", "STATE"}};
  for (const service::JobLine& line : lines) {
    const Job& job = line.job;
    const Request& request = job.request;
    const insight::Tally& tally = line.tally;
    rows.push_back({text_cell(job.id) + (line.is_array ? fmt::format("_* ({})", tally.jobs) : ""),
                    text_cell(request.user, 12), text_cell(request.name, 20),
                    job.submit ? zone.format(*job.submit).substr(0, 16) : "-",
                    duration_cell(job.elapsed), share_cell(limit_share(job)),
                    number_cell(amount(request.cpus)), share_cell(tally.cpu.efficiency()),
                    style.bar(tally.cpu.efficiency(), 5), size_cell(request.memory),
                    share_cell(tally.memory.efficiency()), style.bar(tally.memory.efficiency(), 5),
                    number_cell(amount(request.gpus)), states_cell(line)});
  }
  return render_table(std::move(rows), style);
}

}  // namespace jobfit::cli
