#include "service/script_advice.h"

#include "base/text.h"

namespace jobfit::service {
namespace {

/// The #SBATCH lines alone must not cut what the script's commands still count on.
std::vector<std::string> flags_to_write(const script::Submission& job, JobAdvice& advice) {
  const auto& [memory, time, cpus] = advice.advice.sizings;
  if (job.fixes_gpus && !advice.gpu_flags.empty()) {
    advice.warnings.push_back(fmt::format(
        "the GPUs are left: once the commands are changed, use {}", join(advice.flags, " ")));
    return advice.in_place.flags;
  }
  if (job.fixes_threads && cpus.recommended < cpus.requested) {
    advice.warnings.push_back(fmt::format(
        "the script may set its own number of threads, so its CPUs are left: lower that number, "
        "and then use {}",
        join(advice.flags, " ")));
    return advice.in_place.flags;
  }
  const bool held = (job.fixes_memory && memory.recommended < memory.requested) ||
                    (job.find("deadline") != nullptr && time.recommended > time.requested);
  return held ? advice.in_place.flags : advice.flags;
}

}  // namespace

Status check_rewritable(std::span<const script::Submission> components) {
  if (components.size() > 1) {
    return fail(
        "the components of a heterogeneous job inherit each other's options, so its script is not "
        "rewritten: run jobfit advise without --diff or --write, and edit it yourself");
  }
  return {};
}

script::Rewritten rewrite_script(std::string_view text, std::string_view path,
                                 const script::Submission& job, JobAdvice& advice) {
  script::Rewritten rewritten = script::rewrite(text, path, job, flags_to_write(job, advice));
  advice.warnings.insert(advice.warnings.end(), rewritten.warnings.begin(),
                         rewritten.warnings.end());
  return rewritten;
}

}  // namespace jobfit::service
