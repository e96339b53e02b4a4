#include <algorithm>

#include "base/text.h"
#include "service/dask_plan.h"
#include "service/emit.h"

namespace jobfit::service {
namespace {

/// dask-jobqueue puts these into a batch script as they are.
Status check_names(const Request& job) {
  const auto plain = [](char c) {
    return is_letter(c) || is_digit(c) || std::string_view("_-.+@,").find(c) != std::string::npos;
  };
  for (const auto& [what, name] :
       {std::pair("partition", job.partition), std::pair("account", job.account),
        std::pair("QoS", job.qos), std::pair("type of GPU", job.gpu_model)}) {
    if (!std::ranges::all_of(name, plain)) {
      return misuse("the {} {} has characters that are not safe in Dask's batch script", what,
                    quote(name));
    }
  }
  return {};
}

/// A worker that Slurm kills loses its results, and one that retires hands them on. Dask moves each
/// lifetime by up to the stagger, either way. A short job has no time to spare for that.
std::optional<std::pair<Seconds, Seconds>> lifetime_and_stagger(Seconds walltime) {
  if (walltime < Seconds(600)) {
    return std::nullopt;
  }
  const Seconds stagger = std::min(walltime / 20, Seconds(240));
  const Seconds spare = std::clamp(walltime / 20, Seconds(120), Seconds(300));
  return std::pair(walltime - stagger - spare, stagger);
}

/// The arguments of SLURMCluster.
Json arguments_of(const DaskPlan& plan) {
  const Request& job = plan.job;
  // Without job_mem, it rounds the request up to a gigabyte, which may pass a limit.
  Json arguments = {{"cores", *job.cpus},
                    {"processes", plan.processes},
                    {"memory", fmt::format("{}MiB", job.memory->count() / kMiB)},
                    {"job_mem", format_memory_option(*job.memory)},
                    {"walltime", format_duration(*job.time_limit)}};
  for (const auto& [key, name] :
       {std::pair("queue", job.partition), std::pair("account", job.account)}) {
    if (!name.empty()) {
      arguments[key] = name;
    }
  }
  std::vector<std::string> directives;
  std::vector<std::string> options;
  if (!job.qos.empty()) {
    directives.push_back("--qos=" + job.qos);
  }
  if (job.gpus > 0) {
    directives.push_back(fmt::format("--gres=gpu:{}{}{}", job.gpu_model,
                                     job.gpu_model.empty() ? "" : ":", *job.gpus));
    // Each process would claim them all.
    if (plan.processes == 1) {
      options = {"--resources", fmt::format("GPU={}", *job.gpus)};
    }
  }
  if (const auto life = lifetime_and_stagger(*job.time_limit)) {
    options.insert(options.end(), {"--lifetime", fmt::format("{}s", life->first.count()),
                                   "--lifetime-stagger", fmt::format("{}s", life->second.count())});
  }
  arguments["job_extra_directives"] = directives;
  arguments["worker_extra_args"] = options;
  return arguments;
}

/// JSON's numbers, ASCII strings and lists of them are Python's too.
std::string python_dictionary(const Json& object) {
  std::string text = "{\n";
  for (const auto& [key, value] : object.items()) {
    text += fmt::format("    \"{}\": {},\n", key, value.dump());
  }
  return text + "}";
}

constexpr std::string_view kModule = R"(from dask_jobqueue import SLURMCluster

SETTINGS = {}
ADAPT = {}


def make_cluster(**others):
    """Starts a cluster that adapts. `others` are further arguments of SLURMCluster."""
    cluster = SLURMCluster(**{{**SETTINGS, **others}})
    cluster.adapt(**ADAPT)
    return cluster
)";

}  // namespace

Result<net::Response> dask_route(const Call& call) {
  TRY_ASSIGN(const DaskPlan plan, plan_dask(call));
  TRY(check_names(plan.job));
  const Json arguments = arguments_of(plan);
  const Json adapt = {{"minimum_jobs", 0}, {"maximum_jobs", plan.most_jobs}};
  // Python takes the file's encoding from its first two lines, so these hold nobody's text.
  std::vector<std::string> head = {fmt::format("{} dask.", kEmittedMark),
                                   "Import it, and then: client = Client(make_cluster())"};
  head.insert(head.end(), plan.evidence.begin(), plan.evidence.end());
  for (const std::string& warning : plan.warnings) {
    head.push_back("warning: " + warning);
  }
  return json_response(
      finish({{"engine", "dask"},
              {"target_risk", figure(call.settings.risk)},
              {"memory_bytes", figure(plan.job.memory)},
              {"walltime_s", figure(plan.job.time_limit)},
              {"settings", arguments},
              {"adapt", adapt},
              {"evidence", plan.evidence},
              {"warnings", plan.warnings},
              {"text", comment("#", head) + fmt::format(kModule, python_dictionary(arguments),
                                                        python_dictionary(adapt))}}));
}

}  // namespace jobfit::service
