#include "service/gpu_trial.h"

#include <cmath>
#include "predict/grants.h"
#include "script/gpu_options.h"
#include "service/options.h"

namespace jobfit::service {
namespace {

using predict::known;
using predict::kUnknown;
using predict::Method;
using predict::Sizing;
using predict::Target;

/// For bursts shorter than a sample, which would queue on fewer CPUs.
constexpr double kFewerCpusStretch = 1.1;

void size_time(const GpuJob& job, const predict::Advice& advice, GpuTrial& trial) {
  predict::Outlook& outlook = trial.job.outlook;
  predict::Forecast& forecast = outlook.forecasts[index_of(Target::kTime)];
  const bool longer = trial.stretch > 1 && forecast.method != Method::kNone && !outlook.to_limit;
  if (longer) {
    forecast = forecast.stretched(trial.stretch);
  }
  trial.plan.advice = predict::decide(outlook, job.risk, job.model);
  if (Sizing& time = trial.plan.advice.of(Target::kTime); longer) {
    // The advice itself makes the run longer, so it does not leave the request to bear that.
    if (time.recommended == time.requested && time.safe > time.requested) {
      time.recommended = time.safe;
      time.risk = forecast.need.chance_above(time.safe);
    }
    const Sizing& before = advice.of(Target::kTime);
    time.request_risk = before.request_risk;
    time.low = before.low;
    time.typical = before.typical * trial.usual_stretch;
  }
}

}  // namespace

double risk_on(const GpuJob& job, const GpuType& type) {
  const predict::Forecast& memory = job.outlook.of(Target::kGpuMemory);
  // The curve puts a run that just filled its card at the next of its values.
  return memory.method != Method::kNone && known(type.usable())
             ? memory.need.chance_above(predict::round_up(Target::kGpuMemory, type.usable()))
             : kUnknown;
}

std::optional<GpuTrial> try_gpus(const GpuJob& job, const predict::Advice& advice,
                                 GpuChoice choice) {
  const script::Submission& written = job.submission;
  auto flags = script::gpu_flags(written, choice.gpus, choice.type.name);
  if (!flags) {
    return std::nullopt;
  }
  const Sizing& use = advice.gpu_use;
  const bool retyped = choice.type.name != written.request.gpu_model;
  const double slowdown =
      predict::kernel_slowdown(job.sizes.usual_for(written.request), choice.type.kind);
  // Where use is not known, the GPU is taken to be busy throughout.
  const auto stretch_at = [&](double busy) {
    return predict::run_slowdown(std::fmin(busy, 1), slowdown);
  };
  GpuTrial trial{.choice = choice,
                 .job = {written, job.outlook},
                 .stretch = stretch_at(use.high) *
                            (choice.cpus < written.request.cpus ? kFewerCpusStretch : 1),
                 .usual_stretch = stretch_at(use.typical)};
  script::Submission& submission = trial.job.submission;
  submission.request.gpus = choice.gpus;
  submission.request.gpu_model = choice.type.name;
  Plan& plan = trial.plan;
  plan.fewer_gpus = choice.gpus != written.request.gpus;
  plan.gpu_flags = retyped || plan.fewer_gpus ? *std::move(flags) : std::vector<std::string>();
  size_time(job, advice, trial);
  const int64_t step = gpu_cpu_step(submission);
  const bool moves_cpus =
      choice.cpus != written.request.cpus || (plan.fewer_gpus && cpus_follow_gpus(written));
  if (moves_cpus) {
    trial.choice.cpus = (choice.cpus + step - 1) / step * step;
    plan.advice.of(Target::kCpus).recommended = amount(trial.choice.cpus);
    // Memory that nothing states might change with the CPUs unseen.
    if (!cpu_option(submission, trial.choice.cpus) ||
        !known(plan.advice.of(Target::kMemory).recommended)) {
      return std::nullopt;
    }
  }
  plan.advice.gpu_memory = advice.gpu_memory;
  if (retyped) {
    plan.advice.gpu_memory.recommended = choice.type.usable();
    plan.advice.gpu_memory.risk = risk_on(job, choice.type);
  }
  round_for_asking(submission, plan.advice);
  const auto prospect =
      job.sizes.site == nullptr
          ? Prospect()
          : prospect_of(*job.sizes.site, job.traffic, {submission, trial.job.outlook}, plan.advice);
  trial.prospect = prospect.value_or(Prospect());
  return prospect ? std::optional(std::move(trial)) : std::nullopt;
}

}  // namespace jobfit::service
