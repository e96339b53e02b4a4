#include <algorithm>

#include "base/text.h"
#include "script/chores.h"
#include "script/holes.h"
#include "script/launchers.h"
#include "script/printing.h"
#include "script/programs.h"
#include "script/shell.h"
#include "script/tools.h"

namespace jobfit::script {
namespace {

/// They run commands that are not read, here or elsewhere.
constexpr Text kRemote = "ssh pdsh clush sbatch salloc sudo";
/// Files that set a shell up, and do none of a job's work.
constexpr Text kStartFiles =
    ".bashrc .bash_profile .profile .zshrc profile bashrc conda.sh mamba.sh modules.sh activate";
constexpr size_t kMostLaunchers = 8;

bool only_asks(const Call& call) {
  const auto& words = call.words;
  return (words.size() == 2 && listed("--version -version -V --help version", words[1])) ||
         (words.size() > 2 && words[1] == "-m" && listed("pip venv", words[2]));
}

}  // namespace

Call Shell::call_of(std::vector<std::string> words, Spot spot) const {
  Call call{std::move(words), scope_.folder, std::move(spot), context_.manner};
  if (context_.input != nullptr) {
    call.input_file = context_.input->file;
    call.input_text = context_.input->is_document ? context_.input->text : std::nullopt;
  }
  call.output_files = context_.output_files;
  call.variable = [this](const char* name) { return scope_.value(name); };
  return call;
}

void Shell::print(const std::string& text) {
  if (context_.output != nullptr && survey_.spend(text.size() / 512)) {
    *context_.output += text;
  }
}

std::string& Shell::input_text() {
  if (context_.input == nullptr) {
    return no_input_ = anything("input");
  }
  if (Input& input = *context_.input; !input.text) {
    const std::string* text = survey_.text_of(survey_.locate(scope_.folder, input.file));
    survey_.check_input(call_of({}, input.spot), input.file);
    input.text =
        text != nullptr && survey_.spend(text->size() / 512) ? *text : anything(input.file);
    input.file.clear();
  }
  return *context_.input->text;
}

void Shell::start_script(Text text, const std::string& name) {
  scope_.script = name;
  const std::string interpreter = interpreter_of(text);
  if (interpreter.empty() || listed(kShells, base_name(interpreter))) {
    // A login shell reads the site's profile.
    const Text first = text.substr(0, text.find('\n'));
    survey_.environment_changed =
        survey_.environment_changed || (!interpreter.empty() && first.find(" -") != Text::npos &&
                                        first.find('l', first.find(" -")) != Text::npos);
    run_text(text, {name, name.empty() ? 0 : 1}, !name.empty());
    return;
  }
  // The script need not be a file here.
  const std::string path = path_from(scope_.folder, name);
  if (const std::string* stored = survey_.sources.files.text(path);
      stored == nullptr || *stored != text) {
    survey_.ledger.written[path] = text;
  }
  std::vector<std::string> words = scope_.values("@");
  words.insert(words.begin(), {interpreter, name});
  dispatch(call_of(std::move(words), {name, 1}));
}

void Shell::start_command(std::vector<std::string> words) {
  dispatch(call_of(std::move(words), {}));
}

void Shell::run_text(Text text, const Spot& spot, bool is_file) {
  const Node* tree = survey_.spend(text.size() / 128)
                         ? survey_.sources.trees.parse(Language::kShell, text)
                         : nullptr;
  if (tree == nullptr) {
    survey_.lose_track(spot, "the script is too large or too intricate to be read");
    return;
  }
  const Within within(*this);
  context_.file = spot.file;
  context_.line = is_file ? 0 : spot.line > 0 ? spot.line : -1;
  run(*tree);
}

Shell::Truth Shell::run_command(const Node& node, Redirects redirects) {
  const Within within(*this);
  std::vector<const Node*> assignments;
  std::vector<const Node*> own;
  std::vector<Text> pieces;
  for (const Node& part : node.children) {
    if (part.type == "variable_assignment") {
      assignments.push_back(&part);
    } else if (part.type.ends_with("_redirect")) {
      own.push_back(&part);
    } else if (part.type == "subshell" || part.type == "comment") {
      run_all({&part, 1});
    } else if (!pieces.empty() && pieces.back().end() == part.text.begin()) {
      // The grammar splits some words.
      pieces.back() = {pieces.back().begin(), part.text.end()};
    } else {
      pieces.push_back(part.text);
    }
  }
  if (node.text.starts_with("((")) {
    return run_test(node);
  }
  std::vector<std::string> words;
  const auto add = [&](const Node& owner, Text text) {
    std::ranges::move(expander(owner).fields(text), std::back_inserter(words));
  };
  for (const Text piece : pieces) {
    add(node, piece);
  }
  Input input;
  std::vector<const Node*> late;
  own.insert(own.end(), redirects.begin(), redirects.end());
  for (const Node* each : own) {
    redirect(*each, input, late);
  }
  for (const Node* each : late) {
    add(*each, each->text);
  }
  std::map<std::string, Scope::Values> outer;
  for (const Node* each : assignments) {
    outer.emplace((*each)["name"].text, scope_.values((*each)["name"].text));
    assign(*each);
  }
  const Truth truth = dispatch(call_of(std::move(words), spot(node)));
  for (auto& [name, values] : outer) {
    scope_.variables[name] = std::move(values);
  }
  return truth;
}

Shell::Truth Shell::dispatch(Call call) {
  if (call.words.empty() || !survey_.spend(1)) {
    return true;
  }
  if (const auto found = functions_.find(call.words[0]); found != functions_.end()) {
    const Within within(*this);
    context_.file = found->second.file;
    context_.line = context_.file.empty() ? -1 : 0;
    auto outer =
        std::exchange(scope_.arguments, Scope::Values(call.words.begin() + 1, call.words.end()));
    run(*found->second.body);
    scope_.arguments = std::move(outer);
    flow_ = flow_ == Flow::kReturn ? Flow::kOn : flow_;
    return context_.testing ? std::nullopt : Truth(true);
  }
  if (const auto truth = run_builtin(call)) {
    return *truth;
  }
  std::vector<std::string> settings;
  for (size_t count = 0;
       count < kMostLaunchers && !call.words.empty() && take_launcher(survey_, call, settings);) {
    ++count;
  }
  if (call.words.empty()) {
    return true;
  }
  if (depth_ > kDeepest) {
    survey_.lose_track(call.spot, "the script nests too deeply to be followed");
    return std::nullopt;
  }
  const Within within(*this);
  context_.manner = call.manner;
  Truth truth;
  const Way way = [&] {
    for (Text setting : settings) {
      const Text name = take_until(setting, '=');
      scope_.set(name, std::string(setting));
    }
    scope_.folder = call.folder;
    ++depth_;
    truth = run_external(call);
    --depth_;
  };
  settings.empty() && call.folder == scope_.folder ? way() : in_subshell(way);
  return truth;
}

Shell::Truth Shell::run_external(Call& call) {
  const std::string name(base_name(call.words[0]));
  const Truth success = context_.testing ? std::nullopt : Truth(true);
  const bool is_bare =
      call.words[0].find('/') == std::string::npos || is_public_path(call.words[0]);
  // A small command whose output the script uses only picks a name or a number.
  if (context_.output != nullptr && is_bare) {
    const bool has_input =
        context_.input != nullptr && listed("cat head tail sed awk gawk cut sort wc", name);
    const auto text = printed_by(survey_, call, has_input ? input_text() : anything("input"));
    print(text.value_or(anything(join(call.words, " "))));
    if (text || listed("grep tr", name)) {
      return std::nullopt;
    }
  } else {
    print(anything(name));
  }
  if (call.words.size() == 1 && name == "cat" && call.input_text && call.output_files.size() == 1) {
    survey_.wrote(call, call.output_files[0], call.input_text);
  } else if (functions_.contains(name) && is_bare) {
    dispatch(call);
  } else if (listed(kShells, name)) {
    only_asks(call) ? void() : run_shell(call);
  } else if (name == "xargs" || name == "parallel") {
    name == "xargs" ? run_xargs(call) : run_parallel(call);
  } else if (!known(name) || listed(kRemote, name) ||
             (name == "find" && std::ranges::count(call.words, "-exec") > 0)) {
    if (!known(name)) {
      survey_.add_code(0);
    }
    survey_.lose_track(call.spot, "what this runs cannot be told");
  } else if (is_bare && (take_environment(survey_, call) || take_file_chore(survey_, call))) {
    return success;
  } else if (only_asks(call) || (is_bare && is_chore(name))) {
    survey_.ledger.incomplete = survey_.ledger.incomplete || fetches_files(name) ||
                                (only_asks(call) && call.words.size() > 2);
    if (listed("which type hash", name) && call.words.size() > 1) {
      survey_.ledger.guarded.insert('/' + call.words.back());
    }
    return listed("ls which type hash stat nvidia-smi pgrep", name) || only_asks(call)
               ? std::nullopt
               : success;
  } else if (!run_own_script(call)) {
    read_program(survey_, call);
    return listed("grep cmp diff", name) ? std::nullopt : success;
  }
  return success;
}

bool Shell::run_own_script(Call& call) {
  const std::string word = call.words[0];
  if (word.find('/') == std::string::npos || is_public_path(word) ||
      (find_tool(base_name(word)) != nullptr && folder_name(word) != ".")) {
    return false;
  }
  const std::string path = survey_.locate(call.folder, word);
  const std::string* spelt =
      survey_.ledger.made(path) ? survey_.text_of(path) : &survey_.sources.files.start(path);
  std::string interpreter = interpreter_of(spelt != nullptr ? *spelt : "");
  if (interpreter.empty()) {
    interpreter = word.ends_with(".py")   ? "python"
                  : word.ends_with(".sh") ? "sh"
                  : word.ends_with(".R")  ? "Rscript"
                                          : "";
  }
  if (listed(kShells, base_name(interpreter))) {
    in_subshell([&] { run_file(call, 0, false); });
    return true;
  }
  if (!interpreter.empty()) {
    call.words.insert(call.words.begin(), interpreter);
  }
  return false;
}

void Shell::run_shell(const Call& call) {
  const auto& words = call.words;
  size_t at = 1;
  bool in_place = false;
  for (; at < words.size() && words[at].starts_with('-'); at += words[at].ends_with('o') ? 2 : 1) {
    const bool letters = !words[at].starts_with("--");
    in_place = in_place || (letters && words[at].find('c') != std::string::npos);
    survey_.environment_changed = survey_.environment_changed || words[at] == "--login" ||
                                  (letters && words[at].find('l') != std::string::npos);
  }
  in_subshell([&] {
    if (at >= words.size()) {
      const std::string text = input_text();
      context_.input = nullptr;
      run_text(text, call.spot, false);
    } else if (in_place) {
      scope_.arguments.emplace(words.begin() + std::min(at + 2, words.size()), words.end());
      run_text(words[at], call.spot, false);
    } else {
      run_file(call, at, false);
    }
  });
}

void Shell::run_file(const Call& call, size_t at, bool sourced) {
  const std::string& word = call.words[at];
  const std::string path = survey_.locate(call.folder, word);
  if (sourced &&
      (listed(kStartFiles, base_name(word)) || is_public_path(word) || word.starts_with("/etc/"))) {
    survey_.environment_changed = true;
    if (base_name(word) == "activate") {
      const bool named = at + 1 < call.words.size();
      survey_.add_mark(fmt::format(
          "environment {}", base_name(named ? call.words[at + 1] : path_from(path, "../.."))));
    }
    return;
  }
  survey_.ledger.code.insert(path);
  const std::string* found = survey_.text_of(path);
  if (found == nullptr) {
    if (!sourced || word.find('/') != std::string::npos) {
      survey_.check_input(call, word);
    }
    if (!sourced) {
      survey_.add_program(std::string(base_name(word)), call);
      survey_.add_code(0);
    }
    survey_.lose_track(call.spot,
                       fmt::format("{} could not be read", known(word) ? quote(word) : "a script"));
    return;
  }
  const std::string text = *found;
  const std::string outer = std::exchange(scope_.script, word);
  if (!sourced || at + 1 < call.words.size()) {
    scope_.arguments.emplace(call.words.begin() + at + 1, call.words.end());
  }
  run_text(text, {word, 1}, true);
  scope_.script = outer;
  flow_ = flow_ == Flow::kReturn ? Flow::kOn : flow_;
}

}  // namespace jobfit::script
