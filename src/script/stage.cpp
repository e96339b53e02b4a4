#include "script/stage.h"

#include <algorithm>

#include "base/text.h"
#include "script/launchers.h"
#include "script/lists.h"
#include "script/programs.h"
#include "script/tools.h"

namespace jobfit::script {
namespace {

constexpr size_t kMostNames = 12;
/// They run a program that their arguments name.
constexpr Text kRunners = "xargs parallel";
constexpr Text kFileChores = "mkdir cp mv ln rsync";
/// The ending of a program's name, and the process that runs it.
constexpr auto kRunBy = std::to_array<std::pair<Text, Text>>({
    {".py", "python"},
    {"torchrun", "python"},
    {"Rscript", "R"},
    {".R", "R"},
    {".pl", "perl"},
    {"gatk", "java"},
    {"picard", "java"},
    {"zcat", "gzip"},
    {"gunzip", "gzip"},
    {"awk", "gawk"},
    {"awk", "mawk"},
});

void add_name(Text word, Stage& stage) {
  const Text name = program_name(word);
  // The job's own shell runs throughout, and so tells nothing.
  if (name.empty() || name.find_first_of("$` =") != Text::npos || listed(kShells, name) ||
      all_digits(name) || is_launcher(name, "") || stage.names.size() >= kMostNames) {
    return;
  }
  stage.names.push_back(clean_text(name));
  for (const auto& [ending, process] : kRunBy) {
    if (name.ends_with(ending)) {
      stage.names.emplace_back(process);
    }
  }
}

void read_threads(std::span<const std::string> words, const Tool* tool, Stage& stage) {
  if (tool != nullptr && tool->is(Tool::kSerial)) {
    stage.threads = 1;
  }
  for (size_t at = 1; at < words.size(); ++at) {
    const Text word = words[at];
    // --threads=8, --threads 8, -t8 or -t 8.
    const bool joined = word.size() > 2 && word[0] == '-' && (is_digit(word[2]) || word[2] == '$');
    const Text option = word.substr(0, joined ? 2 : word.find('='));
    const bool counts =
        (tool != nullptr && listed(tool->threads, option)) || names_threads(setting_name(option));
    if (!option.starts_with('-') || !counts) {
      continue;
    }
    const Text value = option != word          ? word.substr(option.size() + (joined ? 0 : 1))
                       : at + 1 < words.size() ? Text(words[at + 1])
                                               : "";
    const auto count = parse_digits(value);
    stage.scales = true;
    stage.threads = count > 0 ? count : std::nullopt;
  }
}

}  // namespace

Stage stage_of(std::span<const std::string> words) {
  Stage stage;
  const Text first = base_name(words[0]);
  const bool launches =
      is_launcher(first, words.size() > 1 ? words[1] : "") || listed(kRunners, first);
  const Tool* tool = nullptr;
  for (size_t at = launches ? 1 : 0; at < (launches ? words.size() : 1) && tool == nullptr; ++at) {
    if (words[at].starts_with('-')) {
      continue;
    }
    const Text name = base_name(words[at]);
    tool = at + 1 < words.size() ? find_tool(fmt::format("{} {}", name, words[at + 1])) : nullptr;
    tool = tool != nullptr ? tool : find_tool(name);
    if (tool != nullptr) {
      stage.names.clear();
    }
    add_name(words[at], stage);
  }
  if (launches && !spreads(first)) {
    // For those that run the program within themselves, as torchrun does.
    for (const auto& [ending, process] : kRunBy) {
      if (first == ending) {
        stage.names.emplace_back(process);
      }
    }
  }
  stage.minor = tool != nullptr ? tool->is(Tool::kMinor)
                                : (is_chore(first) && !launches) || listed(kFileChores, first);
  read_threads(words, tool, stage);
  if (spreads(first) || listed(kRunners, first)) {
    stage.threads.reset();
  }
  return stage;
}

bool follows_allocation(Text text) {
  return std::ranges::any_of(
      std::array<Text, 4>{"CPUS_PER_", "CPUS_ON_NODE", "SLURM_NTASKS", "SLURM_NPROCS"},
      [&](Text name) { return text.find(name) != Text::npos; });
}

}  // namespace jobfit::script
