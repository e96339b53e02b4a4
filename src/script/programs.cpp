#include "script/programs.h"

#include <algorithm>

#include "base/text.h"
#include "script/holes.h"
#include "script/python.h"
#include "script/tool_run.h"

namespace jobfit::script {
namespace {

constexpr Text kPublicTops = "usr bin sbin opt apps app sw software cm cvmfs nix gnu snap";
constexpr Text kPublicFolders =
    "apps software modules spack easybuild envs conda miniconda miniconda3 anaconda3 miniforge3 "
    "mambaforge site-packages .venv venv";
/// They run the file that is their first operand.
constexpr Text kInterpreters = "Rscript julia perl ruby node lua octave php csh tcsh";
constexpr Text kThreadVariables =
    "OMP_NUM_THREADS MKL_NUM_THREADS OPENBLAS_NUM_THREADS BLIS_NUM_THREADS NUMEXPR_NUM_THREADS "
    "NUMBA_NUM_THREADS JULIA_NUM_THREADS RAYON_NUM_THREADS";

void note_heap(Survey& survey, const Call& call, Text text) {
  const size_t at = text.rfind("-Xmx");
  if (at == Text::npos) {
    return;
  }
  const Text option = text.substr(at, text.find(' ', at) - at);
  const auto size = parse_amount(option.substr(4));
  Survey::add_figure(survey.traits, "java -Xmx", size);
  if (size && call.manner.sure) {
    raise_demand(survey.signs.buffer,
                 {call.spot, fmt::format("the Java heap ({})", option), *size});
  }
}

void add_source_file(Survey& survey, const Call& call, const std::string& word) {
  const std::string path = survey.locate(call.folder, word);
  survey.check_input(call, word);
  survey.ledger.code.insert(path);
  if (is_public_path(word)) {
    return;
  }
  const bool made = survey.ledger.made(path);
  const std::string* text = made ? survey.text_of(path) : nullptr;
  survey.add_code(text != nullptr ? Hash().with(*text).value()
                  : made          ? 0
                                  : survey.sources.files.identity(path));
}

/// Rscript, java and their like: the program is what they are given to run.
void read_interpreted(Survey& survey, const Call& call, Text interpreter) {
  identify(survey, call, true);
  const auto& words = call.words;
  size_t at = 1;
  for (; at < words.size() && words[at].starts_with('-') && !listed("-e -E -jar", words[at]);
       ++at) {
    at += listed("-cp -classpath --class-path", words[at]) ||
                  (at + 1 < words.size() && (all_digits(words[at + 1]) || words[at + 1] == "auto"))
              ? 1
              : 0;
  }
  at = std::min(at, words.size());
  std::vector<std::string> arguments(words.begin() + 1, words.begin() + at);
  std::erase_if(arguments,
                [](Text word) { return word.starts_with("-Xm") || looks_like_path(word); });
  const std::string option = at + 1 < words.size() && words[at][0] == '-' ? words[at++] : "";
  std::string name(interpreter);
  std::string prefix = name;
  if (at == words.size() || (!option.empty() && option != "-jar")) {
    const std::string code = at < words.size() ? words[at] : call.input_text.value_or(anything());
    survey.add_code(known(code) ? Hash().with(code).value() : 0);
  } else if (prefix = base_name(words[at]); interpreter == "java" && option.empty()) {
    name += ' ' + prefix;
    survey.add_code(0);
  } else {
    name += (option.empty() ? " " : " -jar ") + prefix;
    add_source_file(survey, call, words[at]);
  }
  // A word keeps the interpreter's last option from taking the program's first argument.
  if (!arguments.empty() && arguments.back().starts_with('-') &&
      arguments.back().find('=') == std::string::npos) {
    arguments.emplace_back("true");
  }
  arguments.insert(arguments.end(), words.begin() + std::min(at + 1, words.size()), words.end());
  survey.signs.may_use_cpus = survey.signs.may_use_nodes = survey.signs.may_use_gpu = true;
  run_tool(survey, call, {name, prefix, nullptr, arguments});
}

}  // namespace

Text program_name(Text word) {
  const Text name = base_name(word);
  const Text stem = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  return stem == "python" ? stem : name;
}

std::string interpreter_of(Text text) {
  if (!text.starts_with("#!")) {
    return "";
  }
  for (const Text word : split_words(text.substr(2, std::min<size_t>(text.find('\n'), 256) - 2))) {
    if (base_name(word) != "env" && !word.starts_with('-') && word.find('=') == Text::npos) {
      return std::string(word);
    }
  }
  return "";
}

bool is_public_path(Text path) {
  if (!path.starts_with('/') && known(path.substr(0, 1)) && path.find("venv/") == Text::npos) {
    return false;
  }
  const auto parts = split(folder_name(path), '/');
  return (parts.size() > 1 && parts[0].empty() && listed(kPublicTops, parts[1])) ||
         std::ranges::any_of(parts, [](Text part) { return listed(kPublicFolders, part); });
}

std::optional<std::string> look_up(Survey& survey, const Call& call, Text name) {
  const std::string folders = call.variable("PATH").value_or(anything());
  if (survey.environment_changed || call.manner.contained || !known(folders)) {
    return std::nullopt;
  }
  for (const Text folder : split(folders, ':')) {
    const std::string path = path_from(path_from(call.folder, folder), name);
    const FileFacts facts = survey.sources.files.facts(path);
    if (facts.kind == FileKind::kRegular && facts.executable) {
      return path;
    }
    if (survey.sources.files.blind()) {
      return std::nullopt;
    }
  }
  return "";
}

void identify(Survey& survey, const Call& call, bool is_interpreter) {
  const std::string& word = call.words.front();
  const bool bare = word.find('/') == std::string::npos;
  const auto path = bare ? look_up(survey, call, word) : survey.locate(call.folder, word);
  if (!path || call.manner.contained) {
    return;
  }
  if (const uint64_t build = path->empty() ? 0 : survey.sources.files.identity(*path)) {
    survey.add_mark(fmt::format("{} build={:08x}", program_name(word), build >> 32));
  } else if (is_interpreter &&
             (bare ? path->empty() && call.manner.sure && !survey.ledger.is_guarded('/' + word)
                   : survey.surely_missing(call, *path))) {
    survey.report(call.spot, "missing-interpreter",
                  fmt::format("{} {}", quote(word), bare ? "is not in PATH" : "does not exist"),
                  bare ? "load the module or the environment that has it, or name another"
                       : "correct the path");
  }
}

void note_thread_variables(Survey& survey, const Call& call, bool may_use_threads) {
  for (Text rest = kThreadVariables; may_use_threads && !rest.empty();) {
    const std::string name(take_until(rest, ' '));
    const auto value = call.variable(name.c_str());
    if (!value || *value == anything(name)) {
      continue;
    }
    const auto count = parse_amount(*value);
    Survey::add_figure(survey.traits, name, count);
    if (count && call.manner.sure) {
      raise_demand(survey.signs.threads, {call.spot, fmt::format("{}={}", name, *value), *count});
    }
  }
}

void note_demands(Survey& survey, const Call& call, Text name, Text value) {
  if (!call.manner.sure) {
    return;
  }
  const auto what = [&] {
    return fmt::format("{}{}{}", name, name.starts_with('-') ? ' ' : '=', value);
  };
  if (const auto count = parse_integer(value); count && names_threads(name)) {
    raise_demand(survey.signs.threads, {call.spot, what(), amount(*count)});
  }
  if ((value == "gpu" || value == "cuda" || value.starts_with("cuda:")) && known(value) &&
      listed("device accelerator nb", setting_name(name))) {
    raise_demand(survey.signs.needs_gpu, {call.spot, what()});
  }
}

void read_program(Survey& survey, const Call& call) {
  const std::string& word = call.words.front();
  std::string name(program_name(word));
  if (name == "python") {
    read_python(survey, call);
    return;
  }
  for (const char* variable : {"JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"}) {
    if (const auto options =
            listed("java gatk picard", name) ? call.variable(variable) : std::nullopt;
        options && join(call.words, " ").find("-Xmx") == std::string::npos) {
      note_heap(survey, call, *options);
    }
  }
  for (const std::string& argument : call.words) {
    note_heap(survey, call, argument);
  }
  if (name == "java" || listed(kInterpreters, name)) {
    read_interpreted(survey, call, name);
    return;
  }
  const Tool* tool = find_tool(name);
  const bool own = word.find('/') != std::string::npos && !is_public_path(word) &&
                   (tool == nullptr || folder_name(word) == ".");
  bool compiled = false;
  if (own) {
    const std::string path = survey.locate(call.folder, word);
    add_source_file(survey, call, word);
    compiled = !survey.ledger.made(path) && survey.sources.files.start(path).starts_with("\177ELF");
    tool = nullptr;
  } else if (tool == nullptr || !tool->is(Tool::kMinor)) {
    identify(survey, call, false);
  }
  std::vector<std::string> arguments(call.words.begin() + 1, call.words.end());
  if (tool != nullptr && tool->is(Tool::kSubcommands)) {
    const auto subcommand = std::ranges::find_if(arguments, [](Text each) {
      return !each.empty() && is_letter(each.front()) && each.size() < 40 &&
             !looks_like_path(each) && known(each) && each.find_first_of(" =") == Text::npos;
    });
    if (subcommand != arguments.end()) {
      name += ' ' + *subcommand;
      arguments.erase(subcommand);
      tool = find_tool(name) != nullptr ? find_tool(name) : tool;
    }
  }
  if (tool == nullptr || !tool->is(Tool::kLocal)) {
    survey.signs.may_use_gpu = true;
    // A public name may well be a script that calls a launcher.
    survey.signs.may_use_nodes = survey.signs.may_use_nodes || !compiled;
  }
  run_tool(survey, call, {name, name, tool, arguments});
}

}  // namespace jobfit::script
