#include "cli/advice_text.h"

#include <algorithm>

#include "base/text.h"
#include "cli/table.h"
#include "predict/explain.h"

namespace jobfit::cli {
namespace {

using predict::known;
using predict::Sizing;
using predict::Target;

std::vector<std::string> sizing_row(std::string name, Target target, const Sizing& sizing) {
  const auto cell = [&](double value) {
    return known(value) ? predict::format_amount(target, value) : "-";
  };
  const auto asked = [&](double value) {
    return known(value) ? predict::format_request(target, value) : "-";
  };
  return {std::move(name),
          asked(sizing.requested),
          share_cell(sizing.request_risk),
          sizing.changes() ? asked(sizing.recommended) : "keep",
          share_cell(sizing.risk),
          known(sizing.typical) ? fmt::format("{} ({} to {})", cell(sizing.typical),
                                              cell(sizing.low), cell(sizing.high))
                                : "-"};
}

std::vector<std::string> gpus_row(const service::JobAdvice& job) {
  const auto cell = [](int64_t count, const std::string& type) {
    return std::to_string(count) + (type.empty() ? "" : " x " + text_cell(type, 30));
  };
  const Sizing& use = job.advice.gpu_use;
  return {
      "GPUs", cell(job.request.gpus.value_or(0), job.request.gpu_model),
      "-",    job.gpu_flags.empty() ? "keep" : cell(job.gpu->count, job.gpu->type),
      "-",    (known(use.typical) ? "busy " : "") + sizing_row("", Target::kGpuUse, use).back()};
}

std::string billing_text(const service::JobAdvice& job, const service::SiteFit& fit) {
  if (!known(fit.billing) || !known(fit.requested_billing) || job.flags.empty()) {
    return "";
  }
  if (fit.billing == fit.requested_billing) {
    return fmt::format("Billing and fair share do not change: {} an hour either way.\n",
                       fit.billing == 1 ? "1 unit" : format_number(fit.billing) + " units");
  }
  std::string text = fmt::format("Billing units an hour: {}, from {}.", format_number(fit.billing),
                                 format_number(fit.requested_billing));
  if (const double saved = fit.saved_billing_seconds; known(saved)) {
    text += fmt::format(" That {} about {} unit-hours of fair-share usage",
                        saved > 0 ? "saves" : "adds", format_number(std::abs(saved) / 3600));
    if (fit.usage > 0) {
      text += fmt::format(", {} of what you have used lately",
                          format_share(std::abs(saved) / fit.usage));
    }
    text += known(fit.fair_share) ? fmt::format(" (your factor is {:.2f}).", fit.fair_share) : ".";
  }
  return text + '\n';
}

/// "32G and 10:00:00", for the sizes that the plan changes.
std::string replaced_text(const service::Plan& plan) {
  std::vector<std::string> sizes;
  for (const Target target : predict::kHostTargets) {
    if (const Sizing& sizing = plan.advice.of(target);
        sizing.changes() && known(sizing.requested)) {
      // The flag may be for each node, CPU or GPU.
      const std::string total = '=' + predict::format_request(target, sizing.recommended);
      const bool in_parts =
          target != Target::kTime &&
          std::ranges::none_of(plan.flags, [&](const auto& flag) { return flag.ends_with(total); });
      sizes.push_back(predict::format_request(target, sizing.requested) +
                      (target == Target::kCpus ? " CPUs" : "") + (in_parts ? " in all" : ""));
    }
  }
  return join(sizes, " and ");
}

std::string plan_text(const service::Plan& plan) {
  const std::string replaced = replaced_text(plan);
  const double risk = plan.combined(&Sizing::risk);
  return fmt::format("{}{}{}", printable(join(plan.flags, " ")),
                     replaced.empty() ? "" : " in place of " + replaced,
                     known(risk) ? fmt::format(" ({} chance of a kill)", format_share(risk)) : "");
}

}  // namespace

std::string advice_text(const service::JobAdvice& job, const Style& style) {
  std::string text = fmt::format(
      "{} for {}{}\n\n", style.bold(text_cell(job.request.name, 60)), printable(job.request.user),
      job.array_elements > 0
          ? fmt::format(", each of {}", count_of(job.array_elements, "array element"))
          : "");
  Rows rows = {{"", "REQUEST>", "RISK>", "ADVICE>", "RISK>", "EXPECTED USE (90% RANGE)"},
               sizing_row("Memory", Target::kMemory, job.advice.of(Target::kMemory)),
               sizing_row("Time", Target::kTime, job.advice.of(Target::kTime)),
               sizing_row("CPUs", Target::kCpus, job.advice.of(Target::kCpus))};
  if (job.gpu) {
    rows.push_back(gpus_row(job));
    rows.push_back(sizing_row("GPU memory", Target::kGpuMemory, job.advice.gpu_memory));
  }
  text += render_table(std::move(rows), style, "  ");
  const auto& flags = job.flags;
  if (job.site && !job.site->submittable) {
    text += "\nNo memory, time, partition or QoS would make Slurm start this job.\n";
  } else if (flags.empty()) {
    text += "\nKeep the request as it is.\n";
  } else {
    text += fmt::format("\nSubmit with: {}\n", style.bold(printable(join(flags, " "))));
  }
  if (const double risk = job.combined(&Sizing::risk); known(risk)) {
    const double as_written = job.combined(&Sizing::request_risk);
    text += fmt::format("Chance of a kill for {} or time: {}{}.\n",
                        known(job.advice.gpu_memory.risk) ? "memory, GPU memory" : "memory",
                        format_share(risk),
                        known(as_written) && !flags.empty()
                            ? fmt::format(" ({} as written)", format_share(as_written))
                            : "");
  }
  if (known(job.expected_kills)) {
    text += fmt::format("Expected kills: {} of {}.\n", format_number(job.expected_kills),
                        count_of(job.array_elements, "element"));
  }
  text += job.site ? billing_text(job, *job.site) : "";
  text += "\nEvidence\n";
  for (const std::string& line : job.evidence) {
    text += fmt::format("  {}\n", line);
  }
  return text;
}

std::string check_text(const script::Check& check) {
  return fmt::format("{}{}: {}; {}", check.file,
                     check.line > 0 ? fmt::format(":{}", check.line) : "", check.message,
                     check.fix);
}

std::vector<std::string> short_advice(const service::JobAdvice& job, bool applied) {
  const std::string name = quote(job.request.name);
  std::vector<std::string> lines;
  const auto& in_place = job.in_place.flags;
  if (!in_place.empty()) {
    lines.push_back(applied ? fmt::format("submitting {} with {}", name, plan_text(job.in_place))
                            : fmt::format("advice for {}: {}", name, plan_text(job.in_place)));
  }
  if (!lines.empty() && job.flags == in_place && known(job.expected_kills)) {
    lines.back() += fmt::format("; expect {} of {} to be killed", format_number(job.expected_kills),
                                count_of(job.array_elements, "element"));
  }
  if (job.flags != in_place && !job.flags.empty()) {
    lines.push_back(fmt::format("{}: {}; jobfit advise says why",
                                in_place.empty() ? "yours to change for " + name : "better still",
                                plan_text(job)));
  }
  return lines;
}

}  // namespace jobfit::cli
