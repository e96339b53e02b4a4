#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/gpu_options.h"
#include "service/documents.h"

namespace jobfit::service {
namespace {

using predict::kUnknown;
using predict::Sizing;

void read_field(const Json& value, std::string& field) {
  field = value.is_string() ? value.get<std::string>() : "";
}
void read_field(const Json& value, State& field) {
  field = parse_state(value.is_string() ? value.get<std::string>() : "").value_or(State::kUnknown);
}
void read_field(const Json& value, Source& field) {
  field =
      parse_source(value.is_string() ? value.get<std::string>() : "").value_or(Source::kUnknown);
}
template <class T>
void read_field(const Json& value, std::optional<T>& field) {
  if (!value.is_number()) {
    return;
  }
  if constexpr (std::is_same_v<T, Time>) {
    field = Time(Seconds(value.get<int64_t>()));
  } else if constexpr (std::is_same_v<T, Millis>) {
    field = Millis(std::llround(1000 * value.get<double>()));
  } else {
    field = T(value.get<int64_t>());
  }
}

double real_at(const Json& object, const std::string& key) {
  return number_at(object, key).value_or(kUnknown);
}

/// What is shown, or handed to sbatch, from a server that may not be what it should.
std::vector<std::string> lines_at(const Json& object, const std::string& key) {
  std::vector<std::string> lines = texts_at(object, key);
  std::ranges::transform(lines, lines.begin(), printable);
  return lines;
}

Sizing sizing_in(const Json& json, const std::string& unit) {
  return {.requested = real_at(json, "requested" + unit),
          .recommended = real_at(json, "recommended" + unit),
          .low = real_at(json, "p05" + unit),
          .typical = real_at(json, "p50" + unit),
          .high = real_at(json, "p95" + unit),
          .risk = real_at(json, "risk"),
          .request_risk = real_at(json, "request_risk"),
          .safe = real_at(json, "safe" + unit)};
}

/// What is submitted unseen, with --apply, may not change GPUs.
Result<Plan> plan_in(const Json& sizes, const std::vector<std::string>& flags, bool with_gpus) {
  constexpr auto kOptions = std::to_array<std::string_view>(
      {"--mem", "--mem-per-cpu", "--mem-per-gpu", "--time", "--cpus-per-task", "--ntasks",
       "--ntasks-per-node", "--cpus-per-gpu", "--partition", "--qos"});
  Plan plan;
  plan.advice.sizings = {sizing_in(member(sizes, "memory"), "_bytes"),
                         sizing_in(member(sizes, "time"), "_s"),
                         sizing_in(member(sizes, "cpus"), "")};
  for (const std::string& flag : flags) {
    const std::string name = flag.substr(0, flag.find('='));
    if (with_gpus && name.starts_with("--") && name != flag &&
        std::ranges::count(script::kGpuOptions, name.substr(2)) > 0) {
      plan.gpu_flags.push_back(flag);
    } else if (std::ranges::count(kOptions, name) == 0 || flag.find('=') == std::string::npos) {
      return fail("the advice has the option {}, which this version does not take", quote(flag));
    }
  }
  plan.flags = flags;
  return plan;
}

Result<JobAdvice> component_advice_in(const Json& json) {
  JobAdvice job;
  TRY_ASSIGN(static_cast<Plan&>(job), plan_in(json, lines_at(json, "sbatch_flags"), true));
  TRY_ASSIGN(job.in_place, plan_in(member(json, "apply"), lines_at(json, "apply_flags"), false));
  job.request.user = text_at(json, "user");
  job.request.name = text_at(json, "name");
  job.array_elements = count_at(json, "array_elements");
  job.expected_kills = real_at(json, "expected_kills");
  job.evidence = lines_at(json, "evidence");
  job.warnings = lines_at(json, "warnings");
  job.asides = lines_at(json, "setup_warnings");
  if (const Json& gpu = member(json, "gpu"); gpu.is_object()) {
    job.request.gpus = count_at(gpu, "requested");
    job.request.gpu_model = text_at(gpu, "requested_type");
    job.gpu = {count_at(gpu, "recommended"), text_at(gpu, "recommended_type"),
               real_at(gpu, "slowdown")};
    job.advice.gpu_memory = sizing_in(member(gpu, "memory"), "_bytes");
    job.advice.gpu_use = sizing_in(member(gpu, "utilisation"), "");
    job.in_place.advice.gpu_memory.risk = job.advice.gpu_memory.request_risk;
  }
  if (const Json& site = member(json, "site"); site.is_object()) {
    job.site = SiteFit{.submittable = member(site, "submittable") != false,
                       .requested_billing = real_at(site, "requested_billing"),
                       .billing = real_at(site, "recommended_billing"),
                       .saved_billing_seconds = real_at(site, "saved_billing_s"),
                       .fair_share = real_at(site, "fair_share"),
                       .usage = real_at(site, "usage_billing_s")};
  }
  return job;
}

}  // namespace

Job job_in(const Json& entry) {
  Job job;
  for_each_field([&](std::string_view name,
                     auto& field) { read_field(member(entry, std::string(name)), field); },
                 job);
  return job;
}

Result<std::vector<JobAdvice>> advice_in(std::string_view document) {
  TRY_ASSIGN(const Json json, parse_document(document));
  std::vector<JobAdvice> components;
  const Json& listed = member(json, "components");
  for (const Json& component : listed.is_array() ? listed : Json::array({json})) {
    TRY_ASSIGN(components.emplace_back(), component_advice_in(component));
  }
  return components;
}

}  // namespace jobfit::service
