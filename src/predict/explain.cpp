#include "predict/explain.h"

#include <algorithm>

#include "base/text.h"
#include "job/pod.h"
#include "predict/grants.h"

namespace jobfit::predict {
namespace {

constexpr std::array<std::string_view, kTargets> kResource = {"memory", "time", "CPUs",
                                                              "GPU memory", "GPU use"};
constexpr std::array<std::string_view, kTargets> kVerb = {"peaked at", "took", "used on average",
                                                          "peaked at", "kept a GPU busy for"};
constexpr std::array<std::string_view, kTargets> kKill = {"ran out of memory", "timed out", "",
                                                          "ran out of GPU memory", ""};

/// To Kubernetes, 64M is 64 million bytes.
std::string spelt_for(const Request& request, const std::string& size) {
  return is_pod(request) && size_multiple(size.back()) ? size + 'i' : size;
}

std::string range_of(Target target, const Request& request, double least, double most) {
  const std::string low = spelt_for(request, format_amount(target, least));
  const std::string high = spelt_for(request, format_amount(target, most));
  return low == high ? low : fmt::format("{} to {}", low, high);
}

/// "24 runs of 'align' with this request (latest 812, 809, 801) peaked at 1.2G to 1.5G".
std::string past_runs(Target target, const Request& request, const LikeJobs& like) {
  std::vector<double> uses;
  std::vector<std::string> latest;
  int64_t killed = 0;
  double killed_at = 0;
  for (const Sample& sample : like.samples) {
    if (sample.kind == Sample::Kind::kKilled) {
      ++killed;
      killed_at = std::max(killed_at, sample.value);
    } else if (known(sample.run->use(target))) {
      uses.push_back(sample.run->use(target));
    }
    if (latest.size() < 3) {
      latest.push_back(printable(sample.run->id));
    }
  }
  std::string text =
      fmt::format("{}{}{} (latest {})", count_of(std::ssize(like.samples), "run"),
                  request.name.empty() ? "" : fmt::format(" of {}", quote(name_stem(request.name))),
                  like.circle == Circle::kShape ? " with this request" : "", join(latest, ", "));
  if (!uses.empty()) {
    const auto [least, most] = std::ranges::minmax(uses);
    text += fmt::format(" {} {}", kVerb[index_of(target)], range_of(target, request, least, most));
  }
  if (killed > 0) {
    text +=
        fmt::format("{} {} with up to {}", uses.empty() ? "" : fmt::format("; {}", killed),
                    kKill[index_of(target)], spelt_for(request, format_amount(target, killed_at)));
  }
  return text;
}

std::string figure_name(const std::string& name) {
  return name == Traits::kInput || name == "CPUs" ? name : quote(name);
}

/// Others' runs are only counted, and only the job's own traits are named.
std::string law_evidence(const Request& request, const Forecast& forecast) {
  const Law& law = *forecast.law;
  const uint64_t user = ask_of(request, Time(), false).label(Label::kUser);
  const auto own = std::ranges::count_if(law.runs(), [&](const Sample& sample) {
    return sample.run->ask.label(Label::kUser) == user;
  });
  const std::set<std::string>& programs = forecast.sized_for.programs;
  std::string text = fmt::format(
      "fitted to {} of {}{} ({} yours)", count_of(std::ssize(law.runs()), "run"),
      quote(*programs.begin()),
      programs.size() > 1 ? " with " + count_of(std::ssize(programs) - 1, "other program") : "",
      own == 0                        ? "none"
      : own == std::ssize(law.runs()) ? "all"
                                      : std::to_string(own));
  std::vector<std::string> drivers = law.drivers();
  std::ranges::transform(drivers, drivers.begin(), figure_name);
  text += drivers.empty() ? "" : "; it follows " + join(drivers, ", ");
  const auto novelties = law.novelties(forecast.sized_for);
  for (const auto& [name, ratio] :
       std::span(novelties).first(std::min<size_t>(novelties.size(), 3))) {
    text += ratio == 1 ? fmt::format("; none of them set {}", figure_name(name))
                       : fmt::format("; {} is {} times the {} seen", figure_name(name),
                                     ratio < 10 ? fmt::format("{:.2g}", ratio)
                                                : fmt::format("{:.0f}", ratio),
                                     ratio > 1 ? "largest" : "smallest");
  }
  return text + (novelties.empty() ? "" : ", so the margin is wider");
}

std::string evidence_for(Target target, const Request& request, const Outlook& outlook) {
  const Forecast& forecast = outlook.of(target);
  const bool has_runs = !forecast.like.samples.empty();
  const std::string runs =
      has_runs ? past_runs(target, request, forecast.like)
               : fmt::format("no like job of {} has a measured run", quote(request.user));
  if (target == Target::kTime && outlook.to_limit) {
    return "like jobs run until their time limit, as notebooks, workers and checkpoint chains do, "
           "so the limit is yours to choose";
  }
  if (target == Target::kCpus) {
    return outlook.cut
               ? fmt::format(
                     "none of the last {} used more than {} {}", count_of(outlook.cut->runs, "run"),
                     format_amount(target, outlook.cut->most_used),
                     outlook.cut->by_timelines ? "in any stretch of its timeline" : "on average")
               : runs + (has_runs ? "; a mean does not show that fewer would do" : "");
  }
  if (forecast.law) {
    return law_evidence(request, forecast);
  }
  if (target == Target::kGpuMemory && forecast.method == Method::kNone &&
      outlook.gpu.reserving_runs > 0) {
    return fmt::format(
        "{} reserved most of the GPU at the start, as TensorFlow and JAX do, so the need is "
        "unknown. To have it measured, set TF_FORCE_GPU_ALLOW_GROWTH=true, or for JAX "
        "XLA_PYTHON_CLIENT_PREALLOCATE=false",
        count_of(outlook.gpu.reserving_runs, "run"));
  }
  if (forecast.method == Method::kNone) {
    return runs + "; that is too little evidence" +
           (target == Target::kGpuUse ? "" : ", so keep the request");
  }
  return has_runs ? runs : runs + "; the model goes by this user's other jobs and the cluster's";
}

void warn_of_kill(Target target, const Request& request, const Outlook& outlook,
                  const Sizing& sizing, double risk, std::vector<std::string>& warnings) {
  const std::string_view kill = target == Target::kMemory ? "running out of memory" : "timing out";
  if (sizing.request_risk > std::min(kRiskCap * risk, 0.5)) {
    warnings.push_back(fmt::format("with {} the job has a {} chance of {}; {} would be safe",
                                   spelt_for(request, format_request(target, sizing.requested)),
                                   format_share(sizing.request_risk), kill,
                                   spelt_for(request, format_request(target, sizing.safe))));
  }
  if (const auto& open = outlook.of(target).open_kill) {
    warnings.push_back(
        fmt::format("job {} {} with {}, and no later run has shown how much is enough",
                    printable(open->run->id), kKill[index_of(target)],
                    spelt_for(request, format_amount(target, open->bound))));
  }
}

}  // namespace

std::string format_amount(Target target, double value) {
  if (target == Target::kGpuUse) {
    return fmt::format("{:.0f}%", 100 * value);
  }
  if (target == Target::kMemory || target == Target::kGpuMemory) {
    return format_size(to_bytes(value));
  }
  return target == Target::kTime ? format_duration(to_seconds(value)) : format_number(value);
}

std::string format_request(Target target, double value) {
  return target == Target::kMemory ? format_memory_option(to_bytes(value))
                                   : format_amount(target, value);
}

Explanation explain(const Request& request, const Outlook& outlook, const Advice& advice,
                    double risk) {
  Explanation said;
  for (const Target target : kAllTargets) {
    if (is_of_gpu(target) ? request.gpus > 0
                          : target != Target::kCpus || (request.cpus > 1 && !is_pod(request))) {
      said.evidence.push_back(fmt::format("{}: {}", kResource[index_of(target)],
                                          evidence_for(target, request, outlook)));
    }
    warn_of_kill(target, request, outlook, advice.of(target), risk, said.warnings);
  }
  const auto filled =
      std::ranges::count_if(outlook.of(Target::kMemory).like.samples,
                            [](const Sample& sample) { return sample.run->cache_filled; });
  if (filled > 0) {
    said.warnings.push_back(
        fmt::format("{} completed with a peak at the memory limit. That is probably "
                    "page cache, so the real need may be much less",
                    count_of(filled, "run")));
  }
  constexpr double kLikelyFailure = 0.3;
  // Running out of GPU memory is among those failures, and has a warning of its own.
  if (outlook.other_failure > kLikelyFailure && !outlook.of(Target::kGpuMemory).open_kill) {
    said.warnings.push_back(
        fmt::format("the job has a {} chance of failing for a reason other than memory "
                    "or time: see the logs of its last runs",
                    format_share(outlook.other_failure)));
  }
  return said;
}

}  // namespace jobfit::predict
