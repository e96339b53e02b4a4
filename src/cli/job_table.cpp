#include "cli/job_table.h"

#include "base/text.h"
#include "cli/table.h"
#include "job/pod_facts.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

std::string states_cell(const service::Json& entry) {
  std::vector<std::string> states = service::texts_at(entry, "states");
  for (std::string& state : states) {
    std::string_view count = state;
    const std::string name = text_cell(take_until(count, '='));
    state = states.size() > 1 ? fmt::format("{} {}", printable(count), name) : name;
  }
  return join(states, ", ");
}

}  // namespace

std::optional<double> limit_share(const Job& job) {
  const auto& limit = job.request.time_limit;
  return job.elapsed && limit ? std::optional(amount(*job.elapsed) / amount(*limit)) : std::nullopt;
}

std::string job_table(const service::Json& entries, const Timezone& zone, const Style& style) {
  Rows rows = {{"JOB", "USER", "NAME", "SUBMITTED", "ELAPSED>", "OF LIMIT>", "CPUS>", "USED>", "",
                "MEMORY>", "USED>", "", "GPUS>", "STATE"}};
  for (const service::Json& entry : entries) {
    const Job job = service::job_in(entry);
    const Request& request = job.request;
    const int64_t elements = service::count_at(entry, "elements");
    const auto cpu = service::number_at(entry, "cpu_efficiency");
    const auto memory = service::number_at(entry, "mem_efficiency");
    rows.push_back({text_cell(job.id) + (elements > 1 ? fmt::format("_* ({})", elements) : ""),
                    text_cell(request.user, 12), text_cell(request.name, 20),
                    job.submit ? zone.format(*job.submit).substr(0, 16) : "-",
                    duration_cell(amount(job.elapsed)), share_cell(limit_share(job)),
                    number_cell(cpus_held(request)), share_cell(cpu), style.bar(cpu, 5),
                    size_cell(amount(request.memory)), share_cell(memory), style.bar(memory, 5),
                    number_cell(amount(request.gpus)), states_cell(entry)});
  }
  return render_table(std::move(rows), style);
}

}  // namespace jobfit::cli
