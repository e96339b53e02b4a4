// #PBS and #BSUB lines mean here what sbatch makes of them, which is not always what PBS or LSF
// would: "walltime=3600" is minutes, and "-W 1:30" is a minute and a half.

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "script/directives.h"
#include "script/lists.h"
#include "script/words.h"

namespace jobfit::script {
namespace {

using enum Takes;

// sbatch looks for these lines past the first command, through this many other lines.
constexpr int kMaxLinesPassed = 100;

// An option that is not the same as one of sbatch's is dropped, or translated by its name.
constexpr OptionSpec foreign(char letter, std::string_view name, std::string_view same_as = "",
                             Takes takes = kText) {
  return {.name = name, .takes = takes, .letter = letter, .same_as = same_as};
}

constexpr auto kPbsOptions = std::to_array({
    foreign('A', "account", "account"),
    foreign('C', "working_dir"),
    foreign('I', "interactive", "", kNothing),
    foreign('J', "job_array", "array"),
    foreign('M', "mail_user_list", "mail-user"),
    foreign('N', "job_name", "job-name"),
    foreign('S', "script_path"),
    foreign('V', "all_env", "", kNothing),
    foreign('W', "attributes"),
    foreign('a', "start_time", "begin"),
    foreign('c', "checkpoint"),
    foreign('e', "error", "error"),
    foreign('h', "hold", "hold", kNothing),
    foreign('j', "join"),
    foreign('k', "keep"),
    foreign('l', "resource_list"),
    foreign('m', "mail_options"),
    foreign('o', "out", "output"),
    foreign('p', "priority", "nice"),
    foreign('q', "destination", "partition"),
    foreign('r', "rerunable"),
    foreign('t', "array", "array"),
    foreign('u', "running_user"),
    foreign('v', "variable_list"),
    foreign('z', "no_std", "", kNothing),
});

constexpr auto kBsubOptions = std::to_array({
    foreign('J', "job_name", "job-name"),
    foreign('M', "memory_limit", "mem-per-cpu"),
    foreign('W', "time", "time"),
    foreign('c', "cwd", "chdir"),
    foreign('e', "error_file", "error"),
    foreign('m', "hostname", "nodelist"),
    foreign('n', "ntasks", "ntasks"),
    foreign('o', "output_file", "output"),
    foreign('q', "queue_name", "partition"),
    foreign('x', "exclusive", "exclusive", kNothing),
});

// An entry in the list after PBS's -l.
struct Resource {
  std::string_view key;
  /// Empty if sbatch ignores it.
  std::string_view option;
  /// Only this ends the value, so "ncpus=8,mem=4gb" and "mem=4gb:ncpus=8" are both refused.
  char end = ',';
};

constexpr auto kResources = std::to_array<Resource>({
    {"accelerator=", "gres"},
    {"arch="},
    {"cput=", "time"},
    {"file=", "tmp"},
    {"host="},
    {"mem=", "mem"},
    {"mpiprocs=", "ntasks-per-node", ':'},
    {"naccelerators=", "gres"},
    {"ncpus=", "mincpus", ':'},
    {"nice=", "nice"},
    {"nodes=", "nodes"},
    {"opsys="},
    {"other="},
    {"pcput=", "time"},
    {"pmem="},
    {"proc=", "constraint"},
    {"pvmem="},
    {"select=", "nodes", ':'},
    {"software="},
    {"vmem="},
    {"walltime=", "time"},
});

// Collects the options that one -l stands for.
class ResourceList {
 public:
  explicit ResourceList(int line) : line_(line) {}

  std::vector<Option> read(std::string_view text) && {
    while (!text.empty()) {
      const auto* resource = std::ranges::find_if(
          kResources, [&](const Resource& known) { return text.starts_with(known.key); });
      if (resource == kResources.end()) {
        text.remove_prefix(1);
        continue;
      }
      text.remove_prefix(resource->key.size());
      add_resource(*resource, take_until(text, resource->end));
    }
    const int64_t tasks = number("ntasks-per-node");
    if (has_select_ && tasks > 0 && number("mincpus") > tasks) {
      set("cpus-per-task", std::to_string(number("mincpus") / tasks));
    }
    return std::move(options_);
  }

 private:
  void set(std::string_view name, std::string_view value) {
    std::erase_if(options_, [&](const Option& option) { return option.name == name; });
    options_.push_back({std::string(name), std::string(value), Origin::kScript, line_});
  }

  [[nodiscard]] int64_t number(std::string_view name) const {
    const auto found = std::ranges::find(options_, name, &Option::name);
    return found == options_.end() ? 0 : parse_digits(*found->value).value_or(0);
  }

  void add_resource(const Resource& resource, std::string_view value) {
    has_select_ = has_select_ || resource.key == "select=";
    if (resource.key == "nodes=") {
      add_nodes(value);
    } else if (resource.key == "accelerator=") {
      set("gres", same_letters(value, "true") ? "gpu:1" : "none");
    } else if (resource.key == "naccelerators=") {
      set("gres", fmt::format("gpu:{}", value));
    } else if (resource.option == "mem" || resource.option == "tmp") {
      // With the B dropped, "4000b" is megabytes.
      value.remove_suffix(value.ends_with('b') || value.ends_with('B') ? 1 : 0);
      set(resource.option, value);
    } else if (!resource.option.empty()) {
      set(resource.option, value);
    }
  }

  // "2:ppn=4:gpus=1+node7". sbatch adds up the node counts, and the ppn, and multiplies the sums.
  void add_nodes(std::string_view text) {
    const auto add = [](int64_t& sum, std::string_view digits) {
      sum = std::min(sum + parse_digits(digits).value_or(0), kMaxCount + 1);
    };
    int64_t nodes = 0;
    int64_t tasks_per_node = 0;
    std::vector<std::string> hosts;
    for (const std::string_view group : split(text, '+')) {
      for (const std::string_view part : split(group, ':')) {
        if (part.starts_with("ppn=")) {
          add(tasks_per_node, part.substr(4));
        } else if (part.starts_with("gpus=")) {
          set("gres", fmt::format("gpu:{}", part.substr(5)));
        } else if (!part.empty() && is_letter(part.front())) {
          hosts.emplace_back(part);
        } else {
          add(nodes, part);
        }
      }
    }
    if (nodes > 0) {
      set("nodes", std::to_string(nodes));
    }
    if (tasks_per_node > 0) {
      set("ntasks", std::to_string(tasks_per_node * std::max<int64_t>(nodes, 1)));
    }
    if (!hosts.empty()) {
      set("nodelist", join(hosts, ","));
    }
  }

  int line_;
  bool has_select_ = false;
  std::vector<Option> options_;
};

// Absent if no line has the mark.
Result<std::optional<Words>> words_after(std::string_view mark, std::string_view text) {
  std::optional<Words> words;
  int passed = 0;
  for (Line line; passed <= kMaxLinesPassed && next_line(text, line);) {
    passed += line.text.starts_with('#') ? 0 : 1;
    if (line.text.starts_with(mark)) {
      TRY(add_words(line.after(mark), words ? *words : words.emplace()));
    }
  }
  return words;
}

Result<std::vector<Option>> translate_bsub(Words words) {
  std::ranges::replace(words.texts, std::string("-cwd"), std::string("-c"));
  TRY_ASSIGN(auto options, read_options(words, kBsubOptions));
  for (Option& option : options) {
    if (option.name == "ntasks") {
      // Of "LEAST,MOST", sbatch takes the most.
      option.value->erase(0, option.value->find(',') + 1);
    } else if (option.name == "mem-per-cpu" && all_digits(*option.value)) {
      *option.value += 'K';
    }
  }
  return options;
}

Result<std::vector<Option>> translate_pbs(const Words& words) {
  TRY_ASSIGN(auto given, read_options(words, kPbsOptions));
  std::vector<Option> options;
  for (Option& option : given) {
    if (option.name == "resource_list") {
      std::ranges::move(ResourceList(option.line).read(*option.value), back_inserter(options));
    } else if (find_sbatch_option(option.name) != nullptr) {
      options.push_back(std::move(option));
    }
  }
  return options;
}

}  // namespace

Result<std::vector<Option>> read_foreign_directives(std::string_view text) {
  std::vector<Option> options;
  TRY_ASSIGN(auto bsub, words_after("#BSUB", text));
  if (bsub) {
    TRY_ASSIGN(options, translate_bsub(*std::move(bsub)));
  } else {
    TRY_ASSIGN(const auto pbs, words_after("#PBS", text));
    TRY_ASSIGN(options, translate_pbs(pbs.value_or(Words())));
  }
  for (Option& option : options) {
    option.length = 0;
  }
  TRY(check_values(options));
  return options;
}

}  // namespace jobfit::script
