#include "script/effects.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"
#include "script/letters.h"
#include "script/names.h"

namespace jobfit::script {
namespace {

/// Bounds what a script that doubles a value can cause.
constexpr size_t kLongestValue = 4096;

constexpr Text kLocalFolders =
    "/tmp /var/tmp /dev/shm /local /lscratch /localscratch /scratch/local";
constexpr Text kChance =
    "RANDOM SRANDOM SECONDS EPOCHSECONDS EPOCHREALTIME HOSTNAME ! ? PIPESTATUS";
constexpr Text kSubshells = "subshell command_substitution process_substitution";
/// What is set inside these may not have been set when they end.
constexpr Text kBranches = "if_statement elif_clause else_clause case_item do_group list";
constexpr Text kSums = "arithmetic_expansion c_style_for_statement";

Text local_folder_in(Text text) {
  for (const Text folder : split_words(kLocalFolders)) {
    for (size_t at = text.find(folder); at != Text::npos; at = text.find(folder, at + 1)) {
      // Not in data/tmp or /tmpfiles, but in -T/tmp.
      const bool starts = at == 0 || Text(" \t\n'\"=:,-").find(text[at - 1]) != Text::npos ||
                          (at == 2 && text[0] == '-');
      if (starts && !is_variable_name(text.substr(at + folder.size(), 1))) {
        return folder;
      }
    }
  }
  return "";
}

bool has_child(const Node& node, Text type) {
  return std::ranges::count(node.children, type, &Node::type) > 0;
}

}  // namespace

Effects EffectReader::read(const Node& statement) {
  defined_.clear();
  walk(statement, {});
  return std::exchange(effects_, {});
}

void EffectReader::set(Text name, Place place) {
  values_.erase(std::string(name));
  defined_.emplace(name);
  if (!place.in_subshell && !locals_.contains(name)) {
    effects_.sets.emplace(name);
  }
}

void EffectReader::use(Text name) {
  if (!defined_.contains(name) && (name != "?" || effects_.programs.empty())) {
    effects_.uses.emplace(name);
  }
  effects_.varies = effects_.varies || listed(kChance, name);
}

std::string EffectReader::text_of(const Node& word) const {
  if (word.type == "raw_string" && word.text.size() >= 2) {
    return std::string(word.text.substr(1, word.text.size() - 2));
  }
  if (const auto parts = word.parts();
      (word.type == "simple_expansion" || word.type == "expansion") && parts.size() == 1) {
    const auto known = values_.find(parts[0]->text);
    return known != values_.end() && word.children.size() <= 3 ? known->second
                                                               : std::string(word.text);
  }
  if (!listed("string concatenation command_name", word.type)) {
    return std::string(word.text);
  }
  std::string text;
  for (const Node* part : word.parts()) {
    text += text.size() < kLongestValue ? text_of(*part) : "";
  }
  return text;
}

void EffectReader::walk_children(const Node& node, Place place) {
  for (const Node& child : node.children) {
    walk(child, place);
    place.after_failure = child.type == "||" || (place.after_failure && child.type != "&&");
  }
}

void EffectReader::read_leaf(const Node& node) {
  if (node.type == "variable_name" || node.type == "special_variable_name") {
    use(node.text);
  } else if (node.type == "test_operator") {
    effects_.looks_at_files =
        effects_.looks_at_files || listed("-e -f -d -s -r -w -x -L -nt -ot", node.text);
  } else if (const Text folder = local_folder_in(node.text);
             !folder.empty() && node.type != "comment") {
    effects_.local_place = folder;
  }
}

void EffectReader::walk(const Node& node, Place place) {
  const Text type = node.type;
  const bool sums =
      listed(kSums, type) || (node.text.starts_with("((") && node.text.ends_with("))"));
  if (node.children.empty() || type == "heredoc_body") {
    read_leaf(node);
  }
  effects_.reckons = effects_.reckons || sums;
  // The grammar misses $$ at the end of a word.
  if (listed("command variable_assignment file_redirect", type) &&
      node.text.find("$$") != Text::npos) {
    use("$");
  }
  if (type == "function_definition") {
    read_function(node);
  } else if (type == "variable_assignment") {
    read_assignment(node, place);
  } else if (type == "declaration_command" || type == "unset_command") {
    read_declaration(node, place);
  } else if (type == "pipeline") {
    read_pipe(node, place);
  } else if (type == "command") {
    read_command(node, place);
  } else if (listed(kSubshells, type) || listed(kBranches, type)) {
    const Variables before = defined_;
    place.in_subshell = place.in_subshell || listed(kSubshells, type);
    place.in_substitution = place.in_substitution || type == "command_substitution";
    effects_.varies = effects_.varies || node.text.starts_with("$(<");
    walk_children(node, place);
    defined_ = before;
  } else {
    if (type == "for_statement") {
      set(node["variable"].text, place);
    }
    walk_children(node, place);
  }
  if (sums || type == "expansion") {
    // In a sum a bare word is a variable, and ((n++)) and ${n:=1} set theirs.
    const bool assigns = sums ? node.text.find_first_of('=') != Text::npos ||
                                    node.text.find("++") != Text::npos ||
                                    node.text.find("--") != Text::npos
                              : has_child(node, ":=") || has_child(node, "=");
    std::string names(type == "c_style_for_statement" ? node.text.substr(0, node.text.find("))"))
                      : sums                          ? node.text
                                                      : node.text.substr(0, node.text.find('=')));
    std::ranges::replace_if(names, std::not_fn(in_variable_name), ' ');
    for (const Text name : split_words(sums || assigns ? Text(names) : "")) {
      if (is_variable_name(name) && name != "for") {
        use(name);
        if (assigns) {
          set(name, place);
        }
      }
    }
  }
  const Node& target = node["destination"];
  const bool writes = type == "file_redirect" &&
                      (has_child(node, ">") || has_child(node, ">>") || has_child(node, "&>") ||
                       has_child(node, "&>>") || has_child(node, ">|"));
  effects_.works =
      effects_.works || (writes && !listed("/dev/null /dev/stderr /dev/stdout", target.text));
  effects_.looks_at_files =
      effects_.looks_at_files ||
      ((type == "array" || type == "for_statement") && node.text.find_first_of("*?") != Text::npos);
  effects_.goes_to_background =
      effects_.goes_to_background || (has_child(node, "&") && type != "binary_expression");
}

void EffectReader::read_assignment(const Node& node, Place place) {
  const Node& target = node["name"];
  const Text name = target.type == "subscript" ? target["name"].text : target.text;
  if (has_child(node, "+=") || target.type == "subscript") {
    walk(target, place);
  }
  walk(node["value"], place);
  std::string value = text_of(node["value"]);
  set(name, place);
  if (!has_child(node, "+=") && !place.in_subshell) {
    values_[std::string(name)] = std::move(value);
  }
}

void EffectReader::read_declaration(const Node& node, Place place) {
  const Text keyword = node.children.front().text;
  const bool exports = keyword == "export" || node.text.find(" -x") != Text::npos;
  for (const Node* part : node.parts()) {
    const Text name = part->type == "variable_assignment" ? (*part)["name"].text : part->text;
    if (keyword == "local") {
      locals_.emplace(name);
    }
    if (part->type != "variable_name" || keyword == "export") {
      walk(*part, place);
    }
    if (part->type == "variable_name" && !place.in_subshell && keyword != "local") {
      effects_.sets.emplace(name);
    }
    if (exports && !place.in_subshell) {
      effects_.exports.emplace(name);
    }
    // As in export $(cat settings), whose names cannot be told.
    effects_.changes_shell =
        effects_.changes_shell || (!place.in_subshell && name.find('$') != Text::npos);
  }
}

void EffectReader::read_function(const Node& node) {
  Effects outer = std::exchange(effects_, {});
  const auto saved = std::tuple(defined_, locals_, values_);
  walk(node["body"], {});
  std::tie(defined_, locals_, values_) = saved;
  functions_[std::string(node["name"].text)] = std::exchange(effects_, std::move(outer));
  effects_.changes_shell = true;
}

void EffectReader::read_pipe(const Node& node, Place place) {
  Pipeline pipe{.line = node.line};
  place.in_subshell = true;
  const size_t first = effects_.programs.size();
  const size_t inner = effects_.pipes.size();
  const Variables before = defined_;
  walk_children(node, place);
  defined_ = before;
  // The grammar nests a pipe in another where a stage has a redirection.
  effects_.pipes.resize(inner);
  pipe.stages.assign(effects_.programs.begin() + static_cast<ptrdiff_t>(first),
                     effects_.programs.end());
  if (pipe.stages.size() > 1) {
    effects_.pipes.push_back(std::move(pipe));
  }
}

}  // namespace jobfit::script
