#include "base/text.h"
#include "service/json.h"
#include "service/run.h"

namespace jobfit::service {
namespace {

Json json_of(const std::optional<std::vector<RunGpu>>& gpus) {
  Json list = gpus ? Json::array() : Json();
  for (const RunGpu& gpu : gpus.value_or(std::vector<RunGpu>())) {
    list.push_back({{"uuid", gpu.uuid},
                    {"model", text(gpu.model)},
                    {"busy_share", figure(gpu.busy)},
                    {"mem_peak_bytes", figure(gpu.peak_memory)},
                    {"mem_size_bytes", figure(gpu.memory)},
                    {"energy_j", figure(gpu.joules)}});
  }
  return list;
}

}  // namespace

std::string to_json(const RunReport& report) {
  const Job& job = report.job;
  const auto job_cpu = report.of_job[Metric::kCpu];
  return compact(
             {{"version", kJsonVersion},
              {"id", job.id},
              {"name", job.request.name},
              {"in_slurm", report.in_slurm},
              {"state", name_of(job.state)},
              {"exit_code", figure(job.exit_code)},
              {"exit_signal", figure(job.exit_signal)},
              {"elapsed_s", figure(amount(report.elapsed))},
              {"cpu_time_s", figure(job.usage.cpu_time)},
              {"mem_peak_bytes", figure(job.usage.peak_memory)},
              {"read_bytes", figure(report.read)},
              {"written_bytes", figure(report.written)},
              {"job_mem_peak_bytes", figure(report.of_job[Metric::kMemory])},
              {"job_cpu_time_s", figure(job_cpu ? std::optional(Millis(*job_cpu)) : std::nullopt)},
              {"job_oom_kills", figure(report.of_job[Metric::kOomKills])},
              {"gpus", json_of(report.gpus)},
              {"store", text(report.store)},
              {"spool", text(clean_text(report.spool))},
              {"warnings", report.warnings}}) +
         '\n';
}

}  // namespace jobfit::service
