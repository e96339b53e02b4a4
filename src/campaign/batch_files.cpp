#include "campaign/batch_files.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"

namespace jobfit::campaign {
namespace {

using enum Resource;

std::string folder_of(const Campaign& campaign, size_t batch) {
  return fmt::format("{}/batches/{}", campaign.folder, batch);
}

const Class& class_of(const Campaign& campaign, const Planned& plan) {
  return *std::ranges::find(campaign.spec.classes, plan.kind, &Class::name);
}

std::string job_name(const Campaign& campaign, const Planned& plan) {
  return campaign.spec.name + '-' + plan.kind;
}

}  // namespace

std::string script_path(const Campaign& campaign, size_t batch) {
  return folder_of(campaign, batch) + "/job.sh";
}

std::string path_of(const Campaign& campaign, Attempt attempt, std::string_view ending) {
  return fmt::format("{}/{}{}", folder_of(campaign, attempt.batch), attempt.element, ending);
}

Texts sbatch_options(const Campaign& campaign, const Planned& plan, size_t batch) {
  const Class& kind = class_of(campaign, plan);
  std::string logs;
  for (const char c : folder_of(campaign, batch)) {
    logs.append(c == '%' ? 2 : 1, c);
  }
  Texts options = {"--job-name=" + job_name(campaign, plan),
                   fmt::format("--array=0-{}", plan.elements.size() - 1),
                   fmt::format("--nodes={}", plan.nodes),
                   fmt::format("--cpus-per-task={}", plan.size[kCpus]),
                   "--mem=" + format_amount(kMemory, plan.size[kMemory]),
                   "--time=" + format_amount(kTime, plan.size[kTime])};
  if (plan.size[kGpus] > 0) {
    options.push_back(fmt::format("--gres=gpu:{}{}{}", kind.gpu_type,
                                  kind.gpu_type.empty() ? "" : ":", plan.size[kGpus]));
  }
  for (const auto& [name, value] : {std::pair("account", kind.account),
                                    {"partition", kind.partition},
                                    {"qos", kind.qos},
                                    {"constraint", kind.constraint}}) {
    if (!value.empty()) {
      options.push_back(fmt::format("--{}={}", name, value));
    }
  }
  options.insert(options.end(), kind.sbatch_options.begin(), kind.sbatch_options.end());
  options.push_back(fmt::format("--output={}/%a.log", logs));
  return options;
}

void remove_files(const Campaign& campaign, size_t batch) {
  std::error_code ignored;
  std::filesystem::remove_all(folder_of(campaign, batch), ignored);
}

Status write_script(const Campaign& campaign, const Batch& batch, const std::string& program) {
  const Planned& plan = batch.plan;
  const auto number = static_cast<size_t>(batch.number);
  std::unordered_map<std::string_view, const Task*> tasks;
  for (const Task& task : campaign.spec.tasks) {
    tasks.emplace(task.name, &task);
  }
  // On one machine, standard input is the lock that shows the job to be alive.
  std::string script = fmt::format(
      "#!/bin/bash\n# Written by jobfit tune.\n{}cd {} || "
      "exit\nelement=${{1:-$SLURM_ARRAY_TASK_ID}}\ncase $element in\n",
      plan.is_local ? "exec 9<&0 </dev/null\n" : "", shell_word(campaign.work_folder));
  for (size_t place = 0; const Element& element : plan.elements) {
    script += fmt::format("  {}) set -- {} {} {} ;;\n", place++, shell_word(element.job),
                          campaign.progress.record_of(element.job).attempts.size(),
                          shell_word(tasks.at(element.job)->command));
  }
  const std::string& setup = class_of(campaign, plan).setup;
  script += fmt::format(
      "  *) exit 2 ;;\nesac\n"
      "export JOBFIT_JOB=$1 JOBFIT_ATTEMPT=$2 JOBFIT_CPUS={0} JOBFIT_MEMORY_MB={1}\n"
      "export OMP_NUM_THREADS=${{OMP_NUM_THREADS:-{0}}}\n"
      "exec {2} run --quiet --name={3} --summary={4}/\"$element\".json -- bash -e -o pipefail -c "
      "{5}\"$3\"\n",
      plan.size[kCpus], plan.size[kMemory] / kMiB, shell_word(program),
      shell_word(job_name(campaign, plan)), shell_word(folder_of(campaign, number)),
      setup.empty() ? "" : shell_word(setup + '\n'));
  std::error_code ignored;
  // What is there is of a campaign whose journal was removed, and must not pass for results.
  remove_files(campaign, number);
  std::filesystem::create_directories(folder_of(campaign, number), ignored);
  return replace_file(script_path(campaign, number), script);
}

std::optional<Ended> read_summary(const Campaign& campaign, Attempt attempt) {
  const auto text = read_file(path_of(campaign, attempt, ".json"), kMiB);
  const auto summary = nlohmann::json::parse(text.ok() ? *text : "", nullptr, false);
  if (!summary.is_object() || !summary.contains("state")) {
    return std::nullopt;
  }
  const auto figure = [&](const char* key) {
    const auto found = summary.find(key);
    return found != summary.end() && found->is_number() && *found >= 0 && *found <= kMaxBytes
               ? std::optional(found->get<double>())
               : std::nullopt;
  };
  // The job's cgroup has what srun started too.
  const auto peak = std::max(figure("mem_peak_bytes"), figure("job_mem_peak_bytes"));
  const int64_t signal = std::llround(figure("exit_signal").value_or(0));
  const auto gpus = summary.value("gpus", nlohmann::json());
  return Ended{
      .batch = static_cast<int64_t>(attempt.batch),
      .element = static_cast<int64_t>(attempt.element),
      .outcome = figure("job_oom_kills") > 0       ? Outcome::kOutOfMemory
                 : summary["state"] == "COMPLETED" ? Outcome::kCompleted
                 : summary["state"] == "CANCELLED" ? Outcome::kCancelled
                                                   : Outcome::kFailed,
      .exit_code = signal > 0 ? 128 + signal : std::llround(figure("exit_code").value_or(0)),
      .elapsed_s = figure("elapsed_s"),
      .peak_bytes = peak ? std::optional<int64_t>(std::llround(*peak)) : std::nullopt,
      .cpu_s = std::max(figure("cpu_time_s"), figure("job_cpu_time_s")),
      .gpus_used = gpus.is_array() ? std::optional<int64_t>(gpus.size()) : std::nullopt};
}

}  // namespace jobfit::campaign
