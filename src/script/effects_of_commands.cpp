#include <algorithm>

#include "base/text.h"
#include "script/chores.h"
#include "script/effects.h"
#include "script/launchers.h"
#include "script/letters.h"
#include "script/stage.h"
#include "script/tools.h"

namespace jobfit::script {
namespace {

/// Bounds what functions that call each other can cause.
constexpr size_t kMostPrograms = 200;
constexpr Text kSetUp =
    "set shopt ulimit umask alias unalias shift source . module ml hash deactivate workon";
constexpr Text kHarmlessCommands =
    ": true false echo printf test [ return break continue wait type";
/// Their output is the same in any job, or follows the allocation as it should.
constexpr Text kPure = "basename dirname pwd realpath readlink nproc whoami id which command";

bool has_option(const std::vector<std::string>& words, Text starts) {
  return std::ranges::any_of(split_words(starts), [&](Text start) {
    return std::ranges::any_of(words, [&](Text word) { return word.starts_with(start); });
  });
}

}  // namespace

bool asks_to_stop(Text option) {
  return option == "errexit" || (option.starts_with('-') && option.find('e') != Text::npos);
}

void EffectReader::call(const Effects& function, Place place) {
  for (const std::string& name : function.uses) {
    use(name);
  }
  for (const std::string& name : function.sets) {
    set(name, place);
  }
  const auto add = [](auto& all, const auto& more) {
    all.insert(all.end(), more.begin(),
               more.begin() + (all.size() < kMostPrograms ? std::ssize(more) : 0));
  };
  add(effects_.programs, function.programs);
  add(effects_.pipes, function.pipes);
  for (const auto flag : {&Effects::works, &Effects::varies, &Effects::looks_at_files,
                          &Effects::reckons, &Effects::goes_to_background, &Effects::submits,
                          &Effects::spreads, &Effects::takes_cpus, &Effects::takes_gpus}) {
    effects_.*flag = effects_.*flag || function.*flag;
  }
  effects_.local_place = std::max(effects_.local_place, function.local_place);
  effects_.varies = effects_.varies || (place.in_substitution && function.works);
  if (!place.in_subshell) {
    effects_.exports.insert(function.exports.begin(), function.exports.end());
    effects_.changes_shell = effects_.changes_shell || function.changes_shell;
    effects_.changes_folder = effects_.changes_folder || function.changes_folder;
    effects_.lasting = std::max(effects_.lasting, function.lasting);
  }
}

bool EffectReader::read_builtin(const std::vector<std::string>& words, Place place) {
  const Text name = words[0];
  const Text next = words.size() > 1 ? Text(words[1]) : "";
  const bool own = !place.in_subshell;
  const auto lasts = [&](bool does, Text what) {
    effects_.lasting = does && own ? what : effects_.lasting;
  };
  const bool manager = listed(kConda, name) || name == "spack";
  if (listed("cd pushd popd", name)) {
    effects_.changes_folder = effects_.changes_folder || own;
    effects_.changes_shell = effects_.changes_shell || own;
  } else if (listed(kSetUp, name) ||
             (manager && listed("activate deactivate load unload env", next) &&
              (next != "env" || name == "spack"))) {
    effects_.changes_shell = effects_.changes_shell || own;
    stops_at_errors =
        stops_at_errors || (name == "set" && std::ranges::any_of(words, asks_to_stop));
  } else if (name == "eval") {
    effects_.changes_shell = effects_.changes_shell || own;
    lasts(!next.starts_with("$("), "runs eval, whose effects cannot be told");
  } else if (listed("read mapfile readarray getopts let", name) ||
             (name == "printf" && next == "-v")) {
    effects_.varies = effects_.varies || name.starts_with("read") || name == "mapfile";
    for (Text word : std::span(words).subspan(1)) {
      if (word = word.substr(0, word.find_first_of("=+-")); is_variable_name(word)) {
        if (name == "let") {
          use(word);
        }
        set(word, place);
      }
    }
  } else if (name == "exit") {
    const bool fails = parse_integer(next).value_or(0) != 0 || (place.after_failure && next != "0");
    lasts(!fails, "may end the script without failing, and the next job would then run");
  } else if (name == "trap" || name == "coproc" || (name == "exec" && words.size() == 1)) {
    lasts(true, name == "trap" ? "sets a trap" : "opens a file descriptor");
  } else {
    lasts(name == "exec", "replaces the shell");
    return listed(kHarmlessCommands, name) || (name == "mkdir" && next == "-p") ||
           (place.in_substitution &&
            (listed(kPure, name) ||
             (manager && listed("info shell shell.bash shell.posix", next))));
  }
  return true;
}

void EffectReader::read_command(const Node& node, Place place) {
  std::vector<std::string> words;
  for (const Node& child : node.children) {
    // An assignment before a command is that command's alone.
    walk(child.type == "variable_assignment" ? child["value"] : child, place);
    if (child.field == "name" || child.field == "argument") {
      words.push_back(text_of(child));
    }
  }
  if (words.empty()) {
    return;
  }
  if (const auto function = functions_.find(words[0]); function != functions_.end()) {
    call(function->second, place);
    return;
  }
  if (read_builtin(words, place)) {
    effects_.looks_at_files = effects_.looks_at_files || words[0] == "test";
    if (words[0] == "nproc") {
      use("SLURM_CPUS_ON_NODE");
    }
    return;
  }
  const Text name = base_name(words[0]);
  // As in $(date), which gives a value and touches nothing.
  const bool only_tells = place.in_substitution && is_chore(name) && !fetches_files(name);
  effects_.works = effects_.works || !only_tells;
  effects_.varies = effects_.varies || place.in_substitution;
  effects_.submits = effects_.submits || name == "sbatch";
  effects_.local_place = listed("mktemp sbcast", name) ? name : effects_.local_place;
  if (spreads(name)) {
    effects_.spreads = true;
    effects_.takes_cpus = effects_.takes_cpus || has_option(words, "-n -c --ntasks --cpus --np");
    effects_.takes_gpus = effects_.takes_gpus || has_option(words, "-G --gres --gpus");
  }
  effects_.takes_cpus = effects_.takes_cpus || listed("taskset numactl", name);
  // It fails where there is no GPU.
  effects_.takes_gpus = effects_.takes_gpus || (name == "nvidia-smi" && stops_at_errors);
  if (!only_tells) {
    effects_.programs.push_back(stage_of(words));
  }
}

}  // namespace jobfit::script
