#include "script/job_start.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "script/checks.h"
#include "script/holes.h"
#include "script/lists.h"
#include "script/shell.h"
#include "script/values.h"

namespace jobfit::script {
namespace {

using Variable = std::optional<std::string>;

constexpr Text kFreshVariables =
    "$ RANDOM SECONDS BASHPID HOSTNAME SLURM_JOB_ID SLURM_JOBID SLURM_ARRAY_JOB_ID SLURM_TMPDIR "
    "SLURM_PROCID SLURM_LOCALID SLURM_NODEID SLURM_JOB_NODELIST SLURM_NODELIST SLURMD_NODENAME";
constexpr const char* kIndex = "SLURM_ARRAY_TASK_ID";
/// No script has this number of its own.
constexpr int64_t kOddIndex = 7919;

std::vector<Steps> ranges_of(const Submission& job) {
  const auto ranges = parse_array(value_of(job, "array"));
  return ranges.ok() ? *ranges : std::vector<Steps>();
}

Variable slurm_variable(const Submission& job, Text name) {
  const auto number = [](bool is_set, int64_t value) {
    return is_set ? Variable(std::to_string(value)) : std::nullopt;
  };
  const Request& request = job.request;
  const bool one_node = request.nodes == 1 && job.nodes_fixed && !job.exclusive;
  const int64_t megabytes = request.memory.value_or(Bytes(0)).count() / kMiB;
  if (name == "SLURM_CPUS_PER_TASK") {
    return number(job.cpus_per_task.has_value(), job.cpus_per_task.value_or(0));
  }
  if (listed("SLURM_NTASKS SLURM_NPROCS", name)) {
    return number(job.find("ntasks") != nullptr || job.find("ntasks-per-node") != nullptr,
                  job.tasks);
  }
  if (name == "SLURM_JOB_NAME") {
    return request.name;
  }
  const Variable value =
      listed("SLURM_NNODES SLURM_JOB_NUM_NODES", name) ? number(job.nodes_fixed, *request.nodes)
      : listed("SLURM_CPUS_ON_NODE SLURM_JOB_CPUS_PER_NODE", name) ? number(one_node, *request.cpus)
      : listed("SLURM_GPUS SLURM_GPUS_ON_NODE", name)              ? number(one_node, *request.gpus)
      : name == "SLURM_NTASKS_PER_NODE" ? number(job.nodes_fixed, job.tasks / *request.nodes)
      : name == "SLURM_MEM_PER_NODE"
          ? number(job.find("mem") != nullptr, megabytes / *request.nodes)
      : name == "SLURM_MEM_PER_CPU"
          ? number(job.find("mem-per-cpu") != nullptr, megabytes / *request.cpus)
      : name == "SLURM_ARRAY_TASK_COUNT" ? number(job.array_elements > 0, job.array_elements)
                                         : std::nullopt;
  return value.value_or(
      hole(name.find("PARTITION") == Text::npos ? Hole::kNumber : Hole::kAnything, name));
}

/// The variables that the job starts with.
class Inherited {
 public:
  Inherited(const JobStart& start, std::optional<int64_t> index) : start_(start), index_(index) {
    const std::string exported =
        start.job != nullptr ? value_of(*start.job, "export", "ALL") : "ALL";
    for (Text entry : split(exported, ',')) {
      const bool valued = entry.find('=') != Text::npos;
      const std::string name(take_until(entry, '='));
      all = all || same_letters(name, "ALL");
      exported_[name] = valued ? std::string(entry) : outer(name.c_str());
    }
  }

  bool all = false;
  bool used_index = false;

  Variable operator()(const char* name) {
    const Text text = name;
    if (listed(kFreshVariables, text)) {
      return hole(Hole::kFresh, text == "SLURM_JOBID" ? "SLURM_JOB_ID" : text);
    }
    if (text == kIndex) {
      used_index = true;
      return index_               ? std::to_string(*index_)
             : start_.environment ? Variable()
                                  : hole(Hole::kNumber, text);
    }
    if (text == "SLURM_SUBMIT_DIR") {
      return start_.job != nullptr || !start_.environment
                 ? start_.submit_folder
                 : outer(name).value_or(start_.submit_folder);
    }
    if (text.starts_with("SLURM_") && start_.job != nullptr) {
      return slurm_variable(*start_.job, text);
    }
    if (const auto found = exported_.find(text); found != exported_.end()) {
      return found->second;
    }
    const Variable value = all || listed("HOME USER", text) ? outer(name) : std::nullopt;
    return text == "TMPDIR" && (!value || !known(*value)) ? "/tmp/" + hole(Hole::kFresh, text)
                                                          : value;
  }

 private:
  Variable outer(const char* name) const {
    return start_.environment    ? start_.environment(name)
           : Text(name) == "IFS" ? Variable()
                                 : anything(name);
  }

  const JobStart& start_;
  std::optional<int64_t> index_;
  std::map<std::string, Variable, std::less<>> exported_;
};

}  // namespace

ElementReading read_element(const JobStart& start, std::optional<int64_t> index, Sources& sources) {
  Inherited inherited(start, index);
  const Environment environment = std::ref(inherited);
  Survey survey(sources, start.folder, environment("HOME").value_or("/"), start.budget);
  survey.environment_changed = !inherited.all;
  const std::string file = start.name.empty() ? "--wrap" : start.name;
  // A plugin may run the whole script in a container.
  const bool contained = start.job != nullptr && (!start.job->unknown_options.empty() ||
                                                  start.job->find("container") != nullptr);
  if (start.check && !contained) {
    check_start(survey, {.folder = start.folder, .spot = {file}, .variable = environment},
                start.text, *start.job);
  }
  Shell shell(survey,
              {.arguments = start.arguments, .folder = start.folder, .inherited = &environment});
  if (start.words.empty()) {
    survey.ledger.code.insert(path_from(start.submit_folder, start.name));
    shell.start_script(start.text, start.name);
  } else {
    shell.start_command(start.words);
  }
  Reading reading{.traits = survey.finish(), .gaps = survey.gaps};
  if (start.job != nullptr && !contained) {
    reading.checks = survey.signs.missing;
  }
  // A script that speaks of its nodes may reach them in ways of its own.
  survey.signs.may_use_nodes =
      survey.signs.may_use_nodes || start.text.find("NODELIST") != Text::npos;
  if (start.check) {
    std::ranges::move(check_request(survey.signs, *start.job, file),
                      std::back_inserter(reading.checks));
  }
  for (Check& check : reading.checks) {
    check.file = check.file.empty() ? file : check.file;
  }
  return {std::move(reading), inherited.used_index};
}

std::vector<std::string> index_figures(const JobStart& start, Sources& sources) {
  std::vector<std::string> names;
  for (const auto& [name, value] : read_element(start, kOddIndex, sources).reading.traits.figures) {
    if (value >= kOddIndex - 1 && value <= kOddIndex + 1 &&
        name.find(Traits::kInput) == Text::npos) {
      names.push_back(name);
    }
  }
  return names;
}

void drop_figures(Traits& traits, std::span<const std::string> figures) {
  for (const std::string& name : figures) {
    traits.figures.erase(name);
  }
}

std::vector<int64_t> spread_indices(const Submission& job, size_t most) {
  const std::vector<Steps> ranges = ranges_of(job);
  std::vector<int64_t> ends;
  ends.reserve(ranges.size());
  for (const Steps& range : ranges) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + (range.last - range.first) / range.step + 1);
  }
  if (ends.empty()) {
    return {};
  }
  const int64_t count = std::min(ends.back(), static_cast<int64_t>(most));
  // A stride of the golden section never crowds one part of the range.
  auto stride = static_cast<int64_t>(0.618 * amount(count));
  while (std::gcd(stride, count) != 1) {
    ++stride;
  }
  std::vector<int64_t> indices;
  std::set<int64_t> seen;
  for (int64_t turn = 0; turn < count; ++turn) {
    const int64_t place =
        turn * stride % count * (ends.back() - 1) / std::max<int64_t>(count - 1, 1);
    const auto end = std::ranges::upper_bound(ends, place);
    const Steps& range = ranges[end - ends.begin()];
    const int64_t index = range.first + (place - (end == ends.begin() ? 0 : end[-1])) * range.step;
    if (seen.insert(index).second) {
      indices.push_back(index);
    }
  }
  return indices;
}

}  // namespace jobfit::script
