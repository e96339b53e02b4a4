#include <algorithm>

#include "base/text.h"
#include "script/arithmetic.h"
#include "script/holes.h"
#include "script/shell.h"

namespace jobfit::script {
namespace {

using Values = Scope::Values;
constexpr int64_t kMostItems = 20'000;
constexpr size_t kLongestTest = 64;

std::optional<bool> compare(const std::string& a, Text sign, const std::string& b, bool patterns) {
  if (!known(a) || !known(b)) {
    return std::nullopt;
  }
  if (listed("= == !=", sign)) {
    return (patterns ? matches(b, a) : a == b) == (sign != "!=");
  }
  const auto x = parse_integer(a);
  const auto y = parse_integer(b);
  if (!x || !y || !listed("-eq -ne -lt -le -gt -ge", sign)) {
    return std::nullopt;
  }
  return listed(x < y ? "-ne -lt -le" : x > y ? "-ne -gt -ge" : "-eq -le -ge", sign);
}

/// The words of a test, which the grammar has taken for an expression.
void gather_words(const Node& node, std::vector<Text>& words) {
  if (!node.type.ends_with("_expression") && node.type != "test_command") {
    words.push_back(node.text);
    return;
  }
  for (const Node& child : node.children) {
    gather_words(child, words);
  }
}

}  // namespace

void Shell::assign(const Node& node) {
  const Node& target = node["name"];
  const std::string name(target.type == "subscript" ? target["name"].text : target.text);
  const Node& value = node["value"];
  const bool appends = std::ranges::count(node.children, "+=", &Node::type) > 0;
  if (value.type == "array") {
    Values items = appends ? scope_.values(name) : Values();
    survey_.spend(items.size() / 64);
    for (const Node* part : value.parts()) {
      if (Text text = part->text; text.starts_with('[') && text.find("]=") != Text::npos) {
        const std::string key = expander(node).whole(take_until(text, '='));
        scope_.set(name + key, expander(node).whole(text));
      } else {
        std::ranges::move(expander(node).fields(text), std::back_inserter(items));
      }
    }
    scope_.variables[name] = std::move(items);
    return;
  }
  std::string text = expander(node).whole(value.text);
  if (target.type != "subscript") {
    text.insert(0, appends ? scope_.value(name).value_or("") : "");
    survey_.spend(text.size() / 128);
    scope_.set(name, std::move(text));
    return;
  }
  const std::string key = expander(node).whole(target["index"].text);
  if (const auto place = parse_integer(key);
      place >= 0 && place < kMostItems && survey_.spend(*place / 64)) {
    Values& items = scope_.variables[name];
    items.resize(std::max<size_t>(items.size(), *place + 1));
    items[*place] = std::move(text);
  } else {
    scope_.set(fmt::format("{}[{}]", name, key), std::move(text));
  }
}

void Shell::declare(const Node& node) {
  for (const Node* part : node.parts()) {
    if (part->type == "variable_assignment") {
      assign(*part);
    } else if (node.type == "unset_command") {
      scope_.variables[std::string(part->text)].clear();
    } else {
      for (const std::string& word : expander(node).fields(part->text)) {
        if (const size_t sign = word.find('='); sign != std::string::npos) {
          scope_.set(word.substr(0, sign), word.substr(sign + 1));
        }
      }
    }
  }
}

Shell::Truth Shell::run_test(const Node& node) {
  if (node.text.starts_with("((")) {
    const auto number = calculate(expander(node).document(node.text), scope_);
    return number ? Truth(*number != 0) : std::nullopt;
  }
  std::vector<Text> pieces;
  gather_words(node, pieces);
  const bool patterns = node.text.starts_with("[[");
  Values words;
  for (size_t at = 1; at + 1 < pieces.size(); ++at) {
    const bool is_pattern = patterns && listed("= == !=", pieces[at - 1]);
    words.push_back(is_pattern ? expander(node).pattern(pieces[at])
                               : expander(node).whole(pieces[at]));
  }
  return test(words, patterns);
}

Shell::Truth Shell::test(std::span<const std::string> words, bool patterns) {
  if (words.empty() || words.size() > kLongestTest) {
    return std::nullopt;
  }
  for (const bool decisive : {true, false}) {
    const auto sign = std::ranges::find_if(
        words, [&](Text word) { return listed(decisive ? "|| -o" : "&& -a", word); });
    if (sign != words.end()) {
      const Truth left = test({words.begin(), sign}, patterns);
      const Truth right = test({sign + 1, words.end()}, patterns);
      const bool grouped = std::ranges::count(words, "(") > 0;
      return grouped                                 ? std::nullopt
             : left == decisive || right == decisive ? decisive
             : left && right                         ? left
                                                     : std::nullopt;
    }
  }
  if (words[0] == "!") {
    const Truth inner = test(words.subspan(1), patterns);
    return inner ? !*inner : inner;
  }
  if (words.size() == 3) {
    return compare(words[0], words[1], words[2], patterns);
  }
  if (words.size() == 1 || listed("-n -z", words[0])) {
    const std::string& word = words.back();
    const bool untold = is_hole(word) && has(word, Hole::kAnything);
    return untold ? std::nullopt : Truth(word.empty() == (words[0] == "-z"));
  }
  // The answer would depend on what earlier runs have left.
  survey_.ledger.guarded.insert(survey_.locate(scope_.folder, words.back()));
  return std::nullopt;
}

Shell::Truth Shell::run_read(const Call& call) {
  Values names;
  bool to_array = call.words[0] != "read";
  for (const std::string& word : std::span(call.words).subspan(1)) {
    to_array = to_array || (word.starts_with('-') && word.ends_with('a'));
    if (!word.starts_with('-')) {
      names.push_back(word);
    }
  }
  std::string& text = input_text();
  if (names.empty() || has(text, Hole::kAnything) || !survey_.spend(text.size() / 4096)) {
    for (const std::string& name : names) {
      scope_.set(name, anything(name + " read"));
    }
    return std::nullopt;
  }
  const bool whole = call.words[0] != "read";
  const bool ended = text.empty();
  const size_t end =
      whole ? text.find_last_not_of('\n') + 1 : std::min(text.find('\n'), text.size());
  const std::string line = text.substr(0, end);
  text.erase(0, end + 1);
  const std::string separators = whole ? "\n" : scope_.value("IFS").value_or(" ");
  const bool blanks = separators.find(' ') != std::string::npos || !known(separators);
  const std::vector<Text> cells = separators.empty() ? std::vector<Text>{line}
                                  : blanks           ? split_words(line)
                                                     : split(line, separators[0]);
  if (to_array) {
    survey_.spend(cells.size() / 8);
    scope_.variables[names.back()] = Values(cells.begin(), cells.end());
  }
  for (size_t at = 0; !to_array && at < names.size(); ++at) {
    scope_.set(names[at],
               at >= cells.size()
                   ? ""
                   : std::string(cells[at].begin(),
                                 (at + 1 == names.size() ? cells.back() : cells[at]).end()));
  }
  return !ended;
}

Shell::Truth Shell::run_getopts(const Call& call) {
  const Values words = scope_.values("@");
  const auto at =
      static_cast<size_t>(parse_integer(scope_.value("OPTIND").value_or("")).value_or(1));
  const bool within = at >= 1 && at <= words.size();
  const std::string word = within ? words[at - 1] : "";
  scope_.set("OPTIND", std::to_string(at));
  if (call.words.size() < 3 || !known(word.substr(0, 2))) {
    scope_.set(call.words.back(), anything("getopts"));
    scope_.set("OPTARG", anything("getopts"));
    return std::nullopt;
  }
  if (word.size() < 2 || word[0] != '-' || word == "--") {
    return false;
  }
  const bool valued = call.words[1].find(word.substr(1, 1) + ':') != std::string::npos;
  const bool takes_next = valued && word.size() == 2 && at < words.size();
  scope_.set(call.words[2], word.substr(1, 1));
  scope_.set("OPTARG", takes_next ? words[at] : word.substr(2));
  scope_.set("OPTIND", std::to_string(at + (takes_next ? 2 : 1)));
  return true;
}

void Shell::change_folder(const Call& call) {
  const auto named = [&](const char* name) { return scope_.value(name).value_or(anything(name)); };
  std::string to = call.words.size() == 1 ? named("HOME") : call.words.back();
  to = to == "-" ? named("OLDPWD") : to;
  Values& stack = scope_.variables["DIRSTACK"];
  if (call.words[0] == "pushd") {
    stack.push_back(scope_.folder);
  } else if (call.words[0] == "popd" && !stack.empty()) {
    to = stack.back();
    stack.pop_back();
  }
  survey_.check_input(call, to);
  scope_.set("OLDPWD", scope_.folder);
  scope_.folder = path_from(scope_.folder, to);
  // One wrong folder would make a fault of every path after it.
  if (survey_.surely_missing(call, scope_.folder)) {
    survey_.ledger.guarded.insert(scope_.folder);
  }
}

std::optional<Shell::Truth> Shell::run_builtin(const Call& call) {
  const std::string& name = call.words[0];
  const auto rest = std::span(call.words).subspan(1);
  Truth truth = true;
  if (listed("cd pushd popd", name)) {
    change_folder(call);
  } else if (listed("exit return break continue", name)) {
    flow_ = name == "exit"     ? Flow::kExit
            : name == "return" ? Flow::kReturn
            : name == "break"  ? Flow::kBreak
                               : Flow::kContinue;
  } else if (name == "shift") {
    const auto count = rest.empty() ? 1 : parse_integer(rest[0]);
    if (scope_.arguments && count >= 0) {
      scope_.arguments->erase(
          scope_.arguments->begin(),
          scope_.arguments->begin() + std::min(*count, std::ssize(*scope_.arguments)));
    } else {
      scope_.arguments.reset();
    }
  } else if (name == "set" && !rest.empty() && rest[0] == "--") {
    scope_.arguments.emplace(rest.begin() + 1, rest.end());
  } else if ((name == "source" || name == ".") && !rest.empty()) {
    run_file(call, 1, true);
  } else if (const std::string code = name == "eval" ? join(rest, " ") : ""; !code.empty()) {
    // As in eval "$(conda shell.bash hook)".
    if (is_hole(code) && survey_.environment_changed) {
      return truth;
    }
    run_text(code, call.spot, false);
  } else if (name == "let") {
    calculate(join(rest, ","), scope_);
  } else if (name == "printf" && rest.size() > 1 && rest[0] == "-v") {
    scope_.set(rest[1], anything(rest[1] + " printf"));
  } else if (listed("read mapfile readarray", name)) {
    truth = run_read(call);
  } else if (name == "getopts") {
    truth = run_getopts(call);
  } else if (name == "test" || name == "[") {
    truth = test(rest.first(rest.size() - (name == "[" && !rest.empty() ? 1 : 0)), false);
  } else if (name == "command" && !rest.empty() && listed("-v -V", rest[0])) {
    survey_.ledger.guarded.insert('/' + rest.back());
    print(anything("command"));
    truth = std::nullopt;
  } else if (listed("true false : eval", name)) {
    truth = name != "false";
  } else {
    return std::nullopt;
  }
  return truth;
}

}  // namespace jobfit::script
