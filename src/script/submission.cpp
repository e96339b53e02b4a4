#include "script/submission.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "script/directives.h"
#include "script/lists.h"
#include "script/option_table.h"
#include "script/threads.h"
#include "script/totals.h"
#include "script/values.h"

namespace jobfit::script {
namespace {

using Options = std::vector<Option>;

// Of the options that bear on a request, sbatch carries these from one component of a
// heterogeneous job to the next. --mem-per-cpu, --partition and the counts start afresh.
constexpr auto kCarriedOptions =
    std::to_array<std::string_view>({"account", "job-name", "mem", "qos", "time"});

// The options that the environment sets, and the switches that it turns off.
struct VariableOptions {
  Options options;
  std::vector<std::string_view> switched_off;
};

// A switch's variable turns it on when empty, "yes" or a number other than 0: not when "true".
bool is_on(std::string_view value) {
  return value.empty() || same_letters(value, "yes") || parse_integer(value).value_or(0) != 0;
}

Result<VariableOptions> read_variables(const Environment& environment) {
  VariableOptions variables;
  for (const OptionSpec& spec : sbatch_options()) {
    auto value = spec.variable != nullptr ? environment(spec.variable) : std::nullopt;
    if (!value) {
      continue;
    }
    if (spec.takes == Takes::kNothing && !is_on(*value)) {
      variables.switched_off.push_back(spec.name);
      continue;
    }
    Option option{.name = std::string(spec.same_as.empty() ? spec.name : spec.same_as),
                  .value = spec.takes == Takes::kNothing ? std::nullopt : std::move(value),
                  .origin = Origin::kEnvironment};
    TRY(check_value(option).within(spec.variable));
    variables.options.push_back(std::move(option));
  }
  return variables;
}

const Option* find_last(const Options& options, std::string_view name) {
  const auto found = std::ranges::find(options.rbegin(), options.rend(), name, &Option::name);
  return found == options.rend() ? nullptr : &*found;
}

void append(Options& options, const Options& more) {
  options.insert(options.end(), more.begin(), more.end());
}

void drop(Options& options, std::string_view name) {
  std::erase_if(options, [&](const Option& option) { return option.name == name; });
}

Options carried(const Options& options) {
  Options kept;
  for (const std::string_view name : kCarriedOptions) {
    if (const Option* option = find_last(options, name)) {
      kept.push_back(*option);
    }
  }
  return kept;
}

// Of options that exclude each other, one from a variable gives way to one from the script or the
// command line. The command line does not outrank the script here: sbatch refuses the pair.
Status keep_one_of(std::initializer_list<std::string_view> names, Options& options) {
  Options stated;
  Options from_variables;
  for (const std::string_view name : names) {
    if (const Option* option = find_last(options, name)) {
      (option->origin == Origin::kEnvironment ? from_variables : stated).push_back(*option);
    }
  }
  const Options& rivals = stated.empty() ? from_variables : stated;
  if (rivals.size() > 1) {
    return fail("{} and {} cannot be combined: keep one", describe(rivals[0]), describe(rivals[1]));
  }
  if (!stated.empty()) {
    for (const Option& loser : from_variables) {
      drop(options, loser.name);
    }
  }
  return {};
}

// Slurm 22.05 takes the later of --exclusive and --oversubscribe. With "user", "mcs" or "topo",
// the job is given only the CPUs that it asks for.
bool takes_whole_nodes(const Submission& job) {
  const Option* exclusive = job.find("exclusive");
  const Option* oversubscribe = job.find("oversubscribe");
  if (exclusive == nullptr || (oversubscribe != nullptr && oversubscribe > exclusive)) {
    return false;
  }
  const std::string value = exclusive->value.value_or("");
  return value.empty() || same_letters(value, "exclusive");
}

std::string default_name(const CommandLine& command_line) {
  if (command_line.wraps()) {
    return "wrap";
  }
  const std::string path = command_line.script_path.value_or("sbatch");
  return path.substr(path.rfind('/') + 1);
}

std::vector<std::string> take_unknown(Options& options) {
  std::set<std::string> names;
  std::erase_if(options, [&](const Option& option) {
    const bool is_unknown = find_sbatch_option(option.name) == nullptr;
    if (is_unknown) {
      names.insert("--" + option.name);
    }
    return is_unknown;
  });
  return {names.begin(), names.end()};
}

Result<Submission> make_submission(Options options, const CommandLine& command_line) {
  TRY(keep_one_of({"mem", "mem-per-cpu", "mem-per-gpu"}, options));
  TRY(keep_one_of({"cpus-per-task", "cpus-per-gpu"}, options));
  Submission job{.options = std::move(options)};
  job.unknown_options = take_unknown(job.options);
  const auto text_of = [&](std::string_view name, std::string_view absent = "") {
    return clean_text(value_of(job, name, absent));
  };
  job.request.name = text_of("job-name", default_name(command_line));
  job.request.account = text_of("account");
  job.request.partition = text_of("partition");
  job.request.qos = text_of("qos");
  job.request.features = text_of("constraint");
  job.exclusive = takes_whole_nodes(job);
  if (const Option* time = job.find("time")) {
    job.request.time_limit = *parse_time_option(*time->value);
  }
  if (const Option* array = job.find("array")) {
    TRY_ASSIGN(job.array_elements, count_array_elements(*array->value).within(describe(*array)));
  }
  TRY(add_totals(job));
  TRY(add_memory(job));
  return job;
}

// The script's options for each component, and the #PBS or #BSUB ones, which outrank them in
// every component.
struct ScriptOptions {
  std::vector<Options> components;
  Options foreign;
};

// `outside` holds the options of the command line and the environment.
Result<ScriptOptions> read_script(std::string_view text, const Options& outside) {
  TRY(check_script(text));
  ScriptOptions script;
  TRY_ASSIGN(script.components, read_directives(text));
  if (find_last(outside, "ignore-pbs") == nullptr &&
      find_last(script.components.front(), "ignore-pbs") == nullptr) {
    TRY_ASSIGN(script.foreign, read_foreign_directives(text));
  }
  return script;
}

/// A count may also come by the script's arguments, by --export, or from the caller's environment.
bool has_fixed_threads(const Submission& job, const CommandLine& command_line,
                       std::string_view text, const Environment& environment) {
  return fixes_threads(command_line.wraps() ? value_of(job, "wrap") : std::string(text)) ||
         fixes_threads(join(command_line.script_arguments, " ")) ||
         fixes_threads(value_of(job, "export")) ||
         environment("OMP_NUM_THREADS").value_or("1") != "1";
}

}  // namespace

const Option* Submission::find(std::string_view name) const {
  return find_last(options, name);
}

Result<std::vector<Submission>> resolve(const CommandLine& command_line, std::string_view text,
                                        const Environment& environment) {
  const std::vector<Options>& given = command_line.components;
  if (given.size() > kMaxComponents) {
    return misuse("a job has at most {} components", kMaxComponents);
  }
  TRY_ASSIGN(const VariableOptions variables, read_variables(environment));
  Options all_given;
  for (const Options& component : given) {
    append(all_given, component);
  }
  ScriptOptions script;
  if (!command_line.wraps()) {
    Options outside = all_given;
    append(outside, variables.options);
    TRY_ASSIGN(script, read_script(text, outside));
  }

  const size_t count = std::max({given.size(), script.components.size(), size_t{1}});
  script.components.resize(count);
  std::vector<Submission> submissions;
  // sbatch reads the whole command line once before the first component, so options also carry
  // from a later component to the first.
  Options options = given.size() > 1 ? carried(all_given) : Options();
  for (size_t index = 0; index < count; ++index) {
    append(options, script.components[index]);
    append(options, script.foreign);
    for (const std::string_view name : variables.switched_off) {
      drop(options, name);
    }
    append(options, variables.options);
    // The command line's last component also stands for any more that the script has.
    if (!given.empty()) {
      append(options, given[std::min(index, given.size() - 1)]);
    }
    if (const Option* array = find_last(options, "array"); array != nullptr && count > 1) {
      return fail("{}: a heterogeneous job cannot be an array", describe(*array));
    }
    TRY_ASSIGN(Submission submission, make_submission(std::move(options), command_line));
    // A component of a heterogeneous job shares its script with the others.
    submission.fixes_threads =
        count > 1 || has_fixed_threads(submission, command_line, text, environment);
    const Option* wrap = submission.find("wrap");
    const std::string_view commands = wrap != nullptr && wrap->value ? *wrap->value : text;
    submission.fixes_memory = fixes_memory(commands);
    submission.fixes_gpus =
        submission.request.gpus > 0 && fixes_gpus(commands, *submission.request.gpus);
    options = carried(submission.options);
    submissions.push_back(std::move(submission));
  }
  return submissions;
}

}  // namespace jobfit::script
