#pragma once

#include "script/submission.h"
#include "service/job_advice.h"

// From sizes to the sbatch options that ask for them.
namespace jobfit::service {

/// The option that leaves the job `cpus` CPUs, if one option can.
std::optional<std::string> cpu_option(const script::Submission& submission, int64_t cpus);

/// The CPUs of a job with GPUs are asked for in multiples of this.
int64_t gpu_cpu_step(const script::Submission& submission);
/// Fewer GPUs would bring fewer CPUs, by --cpus-per-gpu or by the site's default.
bool cpus_follow_gpus(const script::Submission& submission);

/// The number of parts (nodes, CPUs or GPUs) that the advised memory is asked for in.
double memory_parts(const script::Submission& submission, const predict::Advice& advice);

/// Rounds each part of the memory to a value that a person would type. Keeps the time above
/// --time-min, and long enough that --signal comes after the expected end.
void round_for_asking(const script::Submission& submission, predict::Advice& advice);

/// Takes back the changes that would break the job unless its owner changes more, and says why.
std::vector<std::string> hold_to_script(const script::Submission& submission, JobAdvice& job);

/// Fills in `plan.flags` from the rest of the plan.
void write_options(const script::Submission& submission, Plan& plan);

}  // namespace jobfit::service
