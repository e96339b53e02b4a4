#include "script/chores.h"

#include <algorithm>

#include "base/text.h"
#include "script/arguments.h"
#include "script/holes.h"

namespace jobfit::script {
namespace {

void copy_file(Survey& survey, const Call& call, const std::string& from, const std::string& to,
               bool into_folder) {
  const std::string source = survey.locate(call.folder, from);
  const std::string target = path_from(call.folder, to);
  const bool links = call.words[0].ends_with("ln");
  const bool contents =
      from.ends_with("/.") || (from.ends_with('/') && call.words[0].ends_with("rsync"));
  if (!contents) {
    survey.ledger.copies[path_from(target, base_name(from))] = source;
  }
  // A folder that is there may be the copy that an earlier run made.
  if ((contents || !into_folder) && !survey.is_common(target) &&
      (survey.sources.files.facts(target).kind != FileKind::kFolder ||
       survey.sources.files.facts(source).kind == FileKind::kFolder)) {
    survey.ledger.written.erase(target);
    survey.ledger.copies[target] = source;
  }
  // What is copied before any program has run is staged for one, which need not name it.
  if (!links && !survey.signs.first_program) {
    survey.inputs[Traits::kInput].add(survey.input(call, from, Role::kInput).value_or(Inputs()));
  }
}

}  // namespace

bool take_environment(Survey& survey, const Call& call) {
  const auto& words = call.words;
  const Text name = base_name(words[0]);
  const bool modules = listed("module ml spack", name);
  if (!modules && !listed(kConda, name) &&
      !listed("deactivate workon pyenv uv poetry pixi", name)) {
    return false;
  }
  survey.environment_changed = true;
  const bool verb = words.size() > 1 && listed("load add activate", words[1]);
  if (verb || (name == "ml" && words.size() > 1 && !listed("purge list reset unload", words[1]))) {
    for (const std::string& word : std::span(words).subspan(verb ? 2 : 1)) {
      if (!word.starts_with('-') && !(modules && word.starts_with('/'))) {
        survey.add_mark(modules ? "module " + word
                                : fmt::format("environment {}", base_name(word)));
      }
    }
  } else if (!modules && words.size() > 1 && listed("create env install sync", words[1])) {
    survey.ledger.incomplete = true;
  }
  return true;
}

bool take_file_chore(Survey& survey, const Call& call) {
  const Text name = base_name(call.words[0]);
  if (!listed("mkdir touch mkfifo cp mv ln rsync", name)) {
    return false;
  }
  const Tool letters{.valued = name == "rsync" ? "e" : "mt"};
  std::vector<std::string> operands;
  std::string target;
  for (const Argument& argument :
       split_arguments(std::span(call.words).subspan(1), &letters,
                       "--parents --archive --delete --progress --partial")) {
    if (argument.name.empty()) {
      operands.push_back(*argument.value);
    } else if (argument.name == "-t") {
      target = argument.value.value_or("") + '/';
    }
  }
  // What it makes cannot be ruled out under any name.
  survey.ledger.incomplete =
      survey.ledger.incomplete || std::ranges::any_of(operands, [&](Text word) {
        return has(word, Hole::kAnything) || (name == "rsync" && word.find(':') != Text::npos);
      });
  if (listed("mkdir touch mkfifo", name)) {
    for (const std::string& word : operands) {
      if (name == "mkdir") {
        survey.ledger.folders.insert(path_from(call.folder, word));
      } else if (name == "touch") {
        survey.ledger.guarded.insert(path_from(call.folder, word));
      } else {
        survey.wrote(call, word);
      }
    }
    return true;
  }
  if (target.empty() && operands.size() > 1) {
    target = operands.back();
    operands.pop_back();
  }
  const std::string path = path_from(call.folder, target);
  const bool into_folder = operands.size() > 1 || target.ends_with('/') || path == call.folder ||
                           survey.ledger.folders.contains(path);
  for (const std::string& from : operands) {
    copy_file(survey, call, from, target, into_folder);
  }
  return true;
}

}  // namespace jobfit::script
