#include "script/chain.h"

#include <algorithm>

#include "base/text.h"
#include "script/directives.h"
#include "script/names.h"
#include "script/option_table.h"
#include "script/values.h"

namespace jobfit::script {
namespace {

/// Each part has its own.
constexpr Text kReplaced = "job-name mem mem-per-cpu mem-per-gpu time time-min partition qos";
/// They concern the one call of sbatch. The submit script itself goes to the job's folder.
constexpr Text kOfSubmission = "chdir wrap wait parsable quiet verbose test-only";
constexpr Text kOfFirstPart = "dependency begin hold";
constexpr Text kOfCpus =
    "cpus-per-task cpus-per-gpu mincpus ntasks ntasks-per-node ntasks-per-core ntasks-per-socket "
    "ntasks-per-gpu nodes exclusive tres-per-task cores-per-socket sockets-per-node "
    "extra-node-info";
constexpr Text kOfGpus =
    "gpus gpus-per-node gpus-per-socket gpus-per-task gpu-bind gpu-freq gres-flags";

/// One word of an #SBATCH line, where quotes group and a backslash escapes.
std::string directive_word(Text value) {
  if (shell_word(value) == value) {
    return std::string(value);
  }
  std::string word = "\"";
  for (const char c : value) {
    word += c == '"' || c == '\\' ? std::string{'\\', c}
                                  : std::string(1, c == '\n' || c == '\r' ? ' ' : c);
  }
  return word + '"';
}

std::string file_word(Text name) {
  std::string word(name.substr(0, std::min<size_t>(name.find(" + "), 24)));
  std::ranges::replace_if(
      word, [](char c) { return !is_letter(c) && !is_digit(c); }, '_');
  return word;
}

std::string without_gpus(Text gres) {
  std::vector<std::string> kept;
  for (const Text each : split(gres, ',')) {
    if (!each.starts_with("gpu") && !each.starts_with("gres/gpu") && !each.starts_with("shard") &&
        !each.starts_with("mps")) {
      kept.emplace_back(each);
    }
  }
  return join(kept, ",");
}

/// Every part would write to the same file.
bool shares_log(const Submission& job) {
  return std::ranges::any_of(std::array{"output", "error"}, [&](const char* name) {
    const std::string pattern = value_of(job, name, "%j");
    for (size_t at = pattern.find('%'); at != Text::npos; at = pattern.find('%', at + 1)) {
      at = pattern.find_first_not_of("0123456789", at + 1);
      if (at == Text::npos || Text("jJAx").find(pattern[at]) != Text::npos) {
        return at == Text::npos;
      }
    }
    return true;
  });
}

std::vector<Option> options_of(const Original& original, const ChainLink& link,
                               const std::string& label) {
  const Submission& job = original.submission;
  const bool first = link.first == 0;
  // CPUs that follow from GPUs must be asked for anew without them.
  const bool keeps_cpus =
      link.keeps_cpus && (link.keeps_gpus || job.request.gpus <= 0) &&
      (job.tasks > 1 || job.exclusive || job.request.gpus > 0 || job.cpus_per_task);
  std::vector<Option> options;
  const auto put = [&](Text name, std::optional<std::string> value) {
    std::erase_if(options, [&](const Option& each) { return each.name == name; });
    if (value != "") {
      options.push_back({std::string(name), std::move(value)});
    }
  };
  put("job-name", fmt::format("{}-{}", original.name, label));
  for (const Option& option : job.options) {
    const Text name = option.name;
    // The jobs that the command line waited for have ended long since.
    const bool stale = listed(kOfFirstPart, name) && (!first || option.origin != Origin::kScript);
    if (!stale && !listed(kReplaced, name) && !listed(kOfSubmission, name) &&
        (keeps_cpus || !listed(kOfCpus, name) ||
         (name == "tres-per-task" && link.keeps_gpus && option.value->find("cpu") == Text::npos)) &&
        (link.keeps_gpus || !listed(kOfGpus, name)) &&
        (link.keeps_constraint || !listed("constraint prefer", name))) {
      put(name, name == "gres" && !link.keeps_gpus ? without_gpus(*option.value) : option.value);
    }
  }
  if (!keeps_cpus) {
    // The CPUs stay in the form whose variable the script may read.
    const int64_t tasks = job.tasks == 1          ? 1
                          : link.keeps_cpus       ? job.tasks
                          : job.cpus_per_task > 1 ? 1
                                                  : link.cpus;
    put("nodes", "1");
    put("ntasks", std::to_string(tasks));
    put("cpus-per-task", std::to_string(std::max<int64_t>(link.cpus / tasks, 1)));
  }
  put("mem", format_memory_option(link.memory));
  put("time", format_duration(link.time_limit));
  put("partition", link.partition);
  put("qos", link.qos);
  if (!first && shares_log(job)) {
    put("open-mode", "append");
  }
  return options;
}

std::string part_text(const Original& original, std::span<const ChainLink> links, size_t place,
                      const std::string& label) {
  const ChainLink& link = links[place];
  const Pieces& script = original.pieces;
  std::string text =
      fmt::format("{}\n# Part {} of {} of job {}, written by jobfit split.\n", script.first_line,
                  place + 1, links.size(), printable(original.id));
  for (const Option& option : options_of(original, link, label)) {
    text += fmt::format("#SBATCH --{}{}\n", printable(option.name),
                        option.value ? "=" + directive_word(*option.value) : "");
  }
  if (script.uses_job_name) {
    text += fmt::format("export SLURM_JOB_NAME={}\n", shell_word(original.name));
  }
  for (size_t at = 0; at < link.past; ++at) {
    const Pieces::Piece& piece = script.pieces[at];
    text += at >= link.first ? piece.comments + piece.text : piece.is_set_up ? piece.text : "";
  }
  if (place + 1 < links.size()) {
    text += "\n# The whole script went on from here, whatever the last command returned.\nexit 0\n";
  }
  return text;
}

std::string submit_text(const Original& original, std::span<const ChainFile> parts) {
  std::string variables;
  for (const OptionSpec& spec : sbatch_options()) {
    const bool ours = listed(kReplaced, spec.name) || listed(kOfCpus, spec.name) ||
                      listed(kOfGpus, spec.name) ||
                      listed("gres constraint open-mode wait", spec.name);
    variables += ours && spec.variable != nullptr ? fmt::format(" {}", spec.variable) : "";
  }
  std::string arguments;
  for (const std::string& argument : original.arguments) {
    arguments += ' ' + shell_word(argument);
  }
  std::string text = fmt::format(R"sh(#!/bin/sh
# Submits job {} as a chain, and prints the id of each part. Written by jobfit split.
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
# These would outrank the parts' own options.
unset{}
)sh",
                                 printable(original.id), variables);
  text += original.work_dir.empty() ? "" : fmt::format("cd -- {}\n", shell_word(original.work_dir));
  text += arguments.empty() ? "" : fmt::format("[ $# -gt 0 ] || set --{}\n", arguments);
  // Each element of an array waits for its own element of the part before.
  const std::string wait =
      fmt::format(R"( --dependency="{}:${{job%%;*}}" --kill-on-invalid-dep=yes)",
                  original.submission.array_elements > 0 ? "aftercorr" : "afterok");
  for (const ChainFile& part : parts) {
    text += fmt::format("job=$(sbatch --parsable{} \"$here/{}\" \"$@\")\necho \"$job\"\n",
                        &part == parts.data() ? "" : wait, part.name);
  }
  return text;
}

}  // namespace

Result<Original> read_original(Text text, const CommandLine& command_line) {
  TRY_ASSIGN(auto components,
             resolve(command_line, text, [](const char*) { return std::optional<std::string>(); }));
  if (components.size() > 1) {
    return fail("it is a heterogeneous job");
  }
  Original original{.submission = std::move(components.front()),
                    .arguments = command_line.script_arguments};
  original.name = original.submission.request.name;
  TRY_ASSIGN(original.pieces, take_apart(text, original.submission.tasks));
  TRY_ASSIGN(auto given, read_directives(text));
  given.insert(given.end(), command_line.components.begin(), command_line.components.end());
  for (const std::vector<Option>& options : given) {
    std::ranges::copy_if(
        options, std::back_inserter(original.submission.options),
        [](const Option& option) { return find_sbatch_option(option.name) == nullptr; });
  }
  return original;
}

Result<std::vector<ChainFile>> write_chain(const Original& original,
                                           std::span<const ChainLink> links) {
  std::vector<ChainFile> files;
  for (size_t place = 0; place < links.size(); ++place) {
    const ChainLink& link = links[place];
    const size_t all = original.pieces.pieces.size();
    if (link.first != (place == 0 ? 0 : links[place - 1].past) || link.past <= link.first ||
        link.past > all || (link.past == all) != (place + 1 == links.size())) {
      return fail("the parts do not fit the script");
    }
    const std::string label = fmt::format("{}-{}", place + 1, file_word(link.name));
    files.push_back({label + ".sh", part_text(original, links, place, label)});
  }
  files.push_back({"submit.sh", submit_text(original, files)});
  return files;
}

}  // namespace jobfit::script
