#include "service/options.h"

#include <algorithm>

#include "base/text.h"
#include "service/demand.h"

namespace jobfit::service {
namespace {

using predict::known;
using predict::Sizing;
using predict::Target;

int64_t cpu_count(const predict::Advice& advice) {
  const double cpus = advice.of(Target::kCpus).recommended;
  return static_cast<int64_t>(known(cpus) ? cpus : 1);
}

/// The memory must be asked for anew, or it would shrink with the CPUs.
bool follows_cpus(const script::Submission& submission, const predict::Advice& advice) {
  return advice.of(Target::kCpus).changes() &&
         (submission.memory_form == script::MemoryForm::kPerCpu || !states_memory(submission));
}

/// How long before its limit --signal may reach the job. Slurm sends it up to a minute early.
double signal_lead(const script::Submission& submission) {
  const script::Option* option = submission.find("signal");
  if (option == nullptr || !option->value) {
    return 0;
  }
  std::string_view value = *option->value;
  take_until(value, '@');
  return 60 + amount(parse_integer(value).value_or(60));
}

void keep(Sizing& sizing) {
  sizing.recommended = sizing.requested;
  sizing.risk = sizing.request_risk;
}

}  // namespace

std::optional<std::string> cpu_option(const script::Submission& submission, int64_t cpus) {
  if (submission.exclusive || submission.find("mincpus") != nullptr ||
      submission.find("tres-per-task") != nullptr) {
    return std::nullopt;
  }
  if (submission.request.gpus > 0) {
    return fmt::format("--cpus-per-{}={}",
                       submission.find("cpus-per-gpu") != nullptr ? "gpu" : "task",
                       cpus / gpu_cpu_step(submission));
  }
  if (submission.tasks == 1) {
    return fmt::format("--cpus-per-task={}", cpus);
  }
  const bool by_count = submission.find("ntasks") != nullptr;
  if (submission.cpus_per_task > 1 || by_count == (submission.find("ntasks-per-node") != nullptr)) {
    return std::nullopt;
  }
  return fmt::format("--{}={}", by_count ? "ntasks" : "ntasks-per-node", cpus);
}

int64_t gpu_cpu_step(const script::Submission& submission) {
  return submission.find("cpus-per-gpu") != nullptr ? submission.request.gpus.value_or(1)
                                                    : submission.tasks;
}

bool cpus_follow_gpus(const script::Submission& submission) {
  return submission.find("cpus-per-gpu") != nullptr ||
         (submission.find("cpus-per-task") == nullptr &&
          submission.request.cpus > submission.tasks);
}

double memory_parts(const script::Submission& submission, const predict::Advice& advice) {
  return amount(script::memory_parts(submission, cpu_count(advice)));
}

void round_for_asking(const script::Submission& submission, predict::Advice& advice) {
  if (Sizing& memory = advice.of(Target::kMemory);
      memory.changes() || follows_cpus(submission, advice)) {
    const double parts = memory_parts(submission, advice);
    const double rounded = predict::round_up(Target::kMemory, memory.recommended / parts) * parts;
    memory.recommended =
        memory.recommended <= memory.requested ? std::min(rounded, memory.requested) : rounded;
  }
  Sizing& time = advice.of(Target::kTime);
  if (const double lead = signal_lead(submission); lead > 0 && time.changes()) {
    const double whole = predict::round_up(Target::kTime, time.recommended + lead);
    time.recommended = time.recommended < time.requested ? std::min(whole, time.requested) : whole;
  }
  // sbatch refuses a limit below --time-min.
  if (const auto* least = submission.find("time-min"); least != nullptr && time.changes()) {
    const auto parsed = parse_time_option(least->value.value_or(""));
    time.recommended = std::fmax(time.recommended, parsed.ok() ? amount(*parsed).value_or(0) : 0);
  }
}

std::vector<std::string> hold_to_script(const script::Submission& submission, JobAdvice& job) {
  std::vector<std::string> warnings;
  // The total is then that of CPUs that only the site's description counts.
  if (submission.exclusive && submission.memory_form == script::MemoryForm::kPerCpu && !job.site &&
      job.advice.of(Target::kMemory).changes()) {
    keep(job.advice.of(Target::kMemory));
    keep(job.in_place.advice.of(Target::kMemory));
    warnings.emplace_back(
        "with --exclusive, --mem-per-cpu counts every CPU of the node, whose size is not known, so "
        "the memory is kept: run jobfit sync");
  }
  if (Sizing& memory = job.in_place.advice.of(Target::kMemory);
      submission.fixes_memory && memory.recommended < memory.requested) {
    keep(memory);
    warnings.emplace_back(
        "an srun of the script asks for its own memory, and would fail in a smaller job: lower "
        "both together");
  }
  if (Sizing& time = job.in_place.advice.of(Target::kTime);
      submission.find("deadline") != nullptr && time.recommended > time.requested) {
    keep(time);
    warnings.emplace_back(
        "Slurm drops a job whose time limit runs past its --deadline: raise both together");
  }
  return warnings;
}

void write_options(const script::Submission& submission, Plan& plan) {
  const auto& [memory, time, cpus] = plan.advice.sizings;
  // Another partition or QoS may have other defaults.
  const auto stated = [&](const Sizing& sizing, bool in_script) {
    return sizing.changes() || (!in_script && !plan.placement.empty() && known(sizing.recommended));
  };
  const int64_t count = cpu_count(plan.advice);
  // What fewer GPUs would take with them is asked for anew.
  const bool restates_memory =
      plan.fewer_gpus && known(memory.recommended) &&
      (submission.memory_form == script::MemoryForm::kPerGpu || !states_memory(submission));
  const bool restates_cpus = plan.fewer_gpus && cpus_follow_gpus(submission);
  plan.flags = {stated(memory, states_memory(submission)) || restates_memory ||
                        follows_cpus(submission, plan.advice)
                    ? script::memory_flag(submission, to_bytes(memory.recommended), count)
                    : "",
                stated(time, submission.find("time") != nullptr)
                    ? "--time=" + format_duration(to_seconds(time.recommended))
                    : "",
                cpus.changes() || restates_cpus ? cpu_option(submission, count).value_or("") : ""};
  std::erase(plan.flags, "");
  plan.flags.insert(plan.flags.end(), plan.gpu_flags.begin(), plan.gpu_flags.end());
  plan.flags.insert(plan.flags.end(), plan.placement.begin(), plan.placement.end());
}

}  // namespace jobfit::service
