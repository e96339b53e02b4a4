#include "service/options.h"

#include <algorithm>

namespace jobfit::service {
namespace {

using predict::known;
using predict::Sizing;
using predict::Target;

int64_t cpu_count(const predict::Advice& advice) {
  const double cpus = advice.of(Target::kCpus).recommended;
  return static_cast<int64_t>(known(cpus) ? cpus : 1);
}

bool states_memory(const script::Submission& submission) {
  return std::ranges::any_of(std::array{"mem", "mem-per-cpu", "mem-per-gpu"},
                             [&](const char* name) { return submission.find(name) != nullptr; });
}

/// The memory must be asked for anew, or it would shrink with the CPUs.
bool follows_cpus(const script::Submission& submission, const predict::Advice& advice) {
  return advice.of(Target::kCpus).changes() &&
         (submission.memory_form == script::MemoryForm::kPerCpu || !states_memory(submission));
}

}  // namespace

std::optional<std::string> cpu_option(const script::Submission& submission, int64_t cpus) {
  if (submission.exclusive || submission.find("mincpus") != nullptr ||
      submission.find("tres-per-task") != nullptr) {
    return std::nullopt;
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
  // sbatch refuses a limit below --time-min.
  Sizing& time = advice.of(Target::kTime);
  if (const auto* least = submission.find("time-min"); least != nullptr && time.changes()) {
    const auto parsed = parse_time_option(least->value.value_or(""));
    time.recommended = std::fmax(time.recommended, parsed.ok() ? amount(*parsed).value_or(0) : 0);
  }
}

void write_options(const script::Submission& submission, Plan& plan) {
  const auto& [memory, time, cpus] = plan.advice.sizings;
  // Another partition or QoS may have other defaults.
  const auto stated = [&](const Sizing& sizing, bool in_script) {
    return sizing.changes() || (!in_script && !plan.placement.empty() && known(sizing.recommended));
  };
  const int64_t count = cpu_count(plan.advice);
  plan.flags = {stated(memory, states_memory(submission)) || follows_cpus(submission, plan.advice)
                    ? script::memory_flag(submission, to_bytes(memory.recommended), count)
                    : "",
                stated(time, submission.find("time") != nullptr)
                    ? "--time=" + format_duration(to_seconds(time.recommended))
                    : "",
                cpus.changes() ? cpu_option(submission, count).value_or("") : ""};
  std::erase(plan.flags, "");
  plan.flags.insert(plan.flags.end(), plan.placement.begin(), plan.placement.end());
}

}  // namespace jobfit::service
