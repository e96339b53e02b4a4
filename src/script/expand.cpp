#include "script/expand.h"

#include <algorithm>

#include "base/text.h"
#include "script/arithmetic.h"
#include "script/holes.h"
#include "script/letters.h"
#include "script/patterns.h"

namespace jobfit::script {
namespace {

using Values = Scope::Values;
constexpr int kDeepestExpansion = 16;

/// The place of the bracket that closes the one at `at`, or the end.
size_t closing(Text text, size_t at) {
  const char opens = text[at];
  const char closes = opens == '(' ? ')' : opens == '{' ? '}' : ']';
  for (int depth = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    depth += text[at] == opens ? 1 : text[at] == closes ? -1 : 0;
    if (depth == 0) {
      return at;
    }
  }
  return text.size();
}

size_t name_length(Text text) {
  if (!text.empty() && Text("@*#?$!").find(text.front()) != Text::npos) {
    return 1;
  }
  return std::ranges::find_if_not(text, in_variable_name) - text.begin();
}

const Node* substitution_at(const Node& node, Text rest) {
  if (node.type.ends_with("_substitution") && trim(node.text).begin() == rest.begin()) {
    return &node;
  }
  const auto child = std::ranges::partition_point(
      node.children, [&](const Node& each) { return each.text.end() <= rest.begin(); });
  return child == node.children.end() ? nullptr : substitution_at(*child, rest);
}

/// ${value:offset:length} of a text or of a list.
template <class T>
T slice(const T& all, int64_t offset, std::optional<int64_t> length) {
  const int64_t size = std::ssize(all);
  const int64_t from = std::clamp<int64_t>(offset < 0 ? size + offset : offset, 0, size);
  const int64_t to = !length ? size : std::clamp(*length + (*length < 0 ? size : from), from, size);
  return T(all.begin() + from, all.begin() + to);
}

}  // namespace

void Expander::Fields::add(Text pattern) {
  (open ? *open : open.emplace()).append(pattern);
}

void Expander::Fields::close() {
  if (open) {
    done.push_back(*std::exchange(open, std::nullopt));
  }
}

std::vector<std::string> Expander::fields(Text text) {
  Fields out;
  scan(text, Quoting::kNone, out);
  out.close();
  std::vector<std::string> words;
  for (const std::string& field : out.done) {
    for (const std::string& each : survey_.spend(0) ? expand_braces(field) : Values()) {
      const auto found = has_wildcard(each) && known(each)
                             ? survey_.sources.files.glob(survey_.locate(scope_.folder, "."), each)
                             : Values();
      survey_.spend(1 + (found ? found->size() / 8 : 0));
      if (found && !found->empty()) {
        words.insert(words.end(), found->begin(), found->end());
      } else if (const size_t wild = each.find_first_of("*?[");
                 !found || (has_wildcard(each) && !known(each))) {
        words.push_back(unescaped(each.substr(0, wild)) + anything(each) +
                        unescaped(each.substr(wild + 1)));
      } else {
        words.push_back(unescaped(each));
      }
    }
  }
  return words;
}

std::string Expander::joined(Text text, Quoting quoting) {
  Fields out{.split = false};
  scan(text, quoting, out);
  return out.open.value_or("");
}

std::string Expander::pattern(Text text) {
  return joined(text, Quoting::kNone);
}

std::string Expander::whole(Text text) {
  return unescaped(pattern(text));
}

std::string Expander::document(Text text) {
  return unescaped(joined(text, Quoting::kDocument));
}

void Expander::scan(Text text, Quoting quoting, Fields& out) {
  if (depth_ == kDeepestExpansion || !survey_.spend(text.size() / 128)) {
    out.add(anything());
    return;
  }
  ++depth_;
  const bool bare = quoting == Quoting::kNone;
  if (bare && (text == "~" || text.starts_with("~/"))) {
    out.add(escaped(scope_.value("HOME").value_or(anything("HOME"))));
    text.remove_prefix(1);
  }
  while (!text.empty()) {
    const char c = text.front();
    size_t length = 1;
    if (c == '\\' && text.size() > 1 &&
        (bare || Text("$`\\\n").find(text[1]) != Text::npos ||
         (text[1] == '"' && quoting == Quoting::kDouble))) {
      out.add(text[1] == '\n' ? "" : escaped(text.substr(1, 1)));
      length = 2;
    } else if (bare && (c == '\'' || c == '"' || text.starts_with("$'"))) {
      length = scan_quoted(text, out);
    } else if (c == '`' || (text.starts_with("$(") && !text.starts_with("$((")) ||
               (bare && (text.starts_with("<(") || text.starts_with(">(")))) {
      length = scan_command(text, quoting, out);
    } else if (c == '$') {
      length = scan_dollar(text, quoting, out);
    } else if (bare && out.split && is_space(c)) {
      out.close();
    } else {
      out.add(bare ? std::string(1, c) : escaped(text.substr(0, 1)));
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  --depth_;
}

size_t Expander::scan_quoted(Text text, Fields& out) {
  if (text.front() != '"') {
    const size_t from = text.find('\'') + 1;
    const size_t end = std::min(text.find('\'', from), text.size());
    const Text inner = text.substr(from, end - from);
    out.add(from == 2 && inner == "\\t"   ? "\t"
            : from == 2 && inner == "\\n" ? "\n"
                                          : escaped(inner));
    return end + 1;
  }
  size_t end = 1;
  for (; end < text.size() && text[end] != '"'; end += text[end] == '\\' ? 2 : 1) {
    if (const Text rest = text.substr(end); rest.starts_with("$(") || rest.starts_with("${")) {
      const Node* command = substitution_at(owner_, rest);
      end = std::min(
          command != nullptr ? end + trim(command->text).size() - 1 : closing(text, end + 1),
          text.size() - 1);
    }
  }
  const Text inner = text.substr(1, end - 1);
  // An empty list gives no word at all.
  if (inner != "$@" && !inner.ends_with("@]}") && !inner.starts_with("${@")) {
    out.add("");
  }
  scan(inner, Quoting::kDouble, out);
  return end + 1;
}

size_t Expander::scan_command(Text text, Quoting quoting, Fields& out) {
  const Node* command = substitution_at(owner_, text);
  // The grammar does not nest backticks.
  if (command == nullptr || (text.front() == '`' && command->text.find("\\`") != Text::npos)) {
    out.add(anything(text));
    return (text.front() == '`' ? std::min(text.find('`', 1), text.size()) : closing(text, 1)) + 1;
  }
  std::string printed = substitute_(*command);
  printed.resize(printed.find_last_not_of('\n') + 1);
  add_values({printed}, quoting, out);
  return std::max<size_t>(trim(command->text).size(), 1);
}

size_t Expander::scan_dollar(Text text, Quoting quoting, Fields& out) {
  if (text.starts_with("$((")) {
    const size_t end = closing(text, 1);
    const std::string sum = document(text.substr(2, end - 2));
    const auto number = calculate(sum, scope_);
    out.add(number ? std::to_string(*number) : hole(Hole::kNumber, sum));
    return end + 1;
  }
  if (text.starts_with("${")) {
    const size_t end = closing(text, 1);
    scan_parameter(text.substr(2, end - 2), quoting, out);
    return end + 1;
  }
  const size_t length = text.size() > 1 && is_digit(text[1]) ? 1 : name_length(text.substr(1));
  if (length == 0) {
    out.add("$");
  } else {
    scan_parameter(text.substr(1, length), quoting, out);
  }
  return length + 1;
}

Values Expander::item(Text name, Text key) {
  const std::string text = whole(key);
  if (const auto found = scope_.variables.find(fmt::format("{}[{}]", name, text));
      found != scope_.variables.end()) {
    return found->second;
  }
  const Values all = scope_.values(name);
  survey_.spend(all.size() / 64);
  auto place = calculate(text, scope_);
  // A hole may stand for any number of items.
  if (!place || std::ranges::any_of(all, [](Text each) { return has(each, Hole::kAnything); })) {
    return {anything(fmt::format("{}[{}]", name, text))};
  }
  return slice(all, *place, 1);
}

void Expander::scan_parameter(Text body, Quoting quoting, Fields& out) {
  const Text source = body;
  const bool counts = body.size() > 1 && body.front() == '#';
  body.remove_prefix(counts ? 1 : 0);
  const Text name = body.substr(0, name_length(body));
  body.remove_prefix(name.size());
  Text key;
  if (body.starts_with('[')) {
    key = body.substr(1, closing(body, 0) - 1);
    body.remove_prefix(std::min(key.size() + 2, body.size()));
  }
  const bool is_list = listed("@ *", key.empty() ? name : key);
  Values values = is_list || key.empty() ? scope_.values(name) : item(name, key);
  survey_.spend(values.size() / 64);
  values.resize(is_list ? values.size() : std::min<size_t>(values.size(), 1));
  const bool colon = body.size() > 1 && body.front() == ':' && listed("- = + ?", body.substr(1, 1));
  const Text sign = body.substr(colon ? 1 : 0, 1);
  const bool is_set = !values.empty() && !(colon && values.front().empty());
  const bool untold = is_set && values.front() == anything(name);
  if (name == "!" || name == "?" || (sign == "+" && untold)) {
    values = {anything(source)};
  } else if (listed("- = +", sign) && (sign == "+" ? is_set : !is_set || untold)) {
    const Text word = body.substr(colon ? 2 : 1);
    std::string value = whole(word);
    // Whoever ran it may have set another number.
    value = untold && parse_amount(value) ? hole(Hole::kNumber, name) : value;
    if (sign == "=") {
      scope_.set(name, value);
    }
    values = {value};
  } else if (sign == "+") {
    values = {""};
  } else if (values.empty() && !is_list && key.empty() && !all_digits(name) &&
             !scope_.variables.contains(name)) {
    // The site or a module may set it for the job.
    values = {anything(name)};
  } else if (!body.empty() && !listed("- = ?", sign)) {
    // ${@:1} counts from the script itself.
    if (is_list && key.empty() && sign == ":") {
      values.insert(values.begin(), scope_.script);
    }
    values = edited(std::move(values), is_list, body);
  }
  if (counts) {
    const std::string all = join(values, "");
    values = {known(all) ? std::to_string(is_list ? values.size() : all.size())
                         : hole(Hole::kNumber, source)};
  }
  add_values(name == "*" || key == "*" ? Values{join(values, " ")} : values, quoting, out);
}

Values Expander::edited(Values values, bool is_list, Text edit) {
  const bool doubled =
      edit.size() > 1 && (edit[1] == edit[0] || edit.starts_with("/#") || edit.starts_with("/%"));
  const Text sign = edit.substr(0, doubled ? 2 : 1);
  edit.remove_prefix(sign.size());
  if (sign == ":") {
    const auto offset = calculate(document(take_until(edit, ':')), scope_);
    const auto length = calculate(document(edit), scope_);
    if (!offset || (!length && !edit.empty()) || !known(join(values, ""))) {
      return {anything(join(values, "") + ':')};
    }
    return is_list || values.empty() ? slice(values, *offset, length)
                                     : Values{slice(values[0], *offset, length)};
  }
  size_t end = 0;
  while (end < edit.size() && (edit[end] != '/' || sign.front() != '/')) {
    end += edit[end] == '\\' ? 2 : 1;
  }
  const std::string sought = pattern(edit.substr(0, end));
  const std::string with = whole(edit.substr(std::min(end + 1, edit.size())));
  for (std::string& value : values) {
    if (!survey_.spend(1 + value.size() / 32)) {
      break;
    }
    if (sign.front() == '#' || sign.front() == '%') {
      value = without_match(value, sign, sought);
    } else if (sign.front() == '/') {
      value = with_replaced(value, sign, sought, with);
    } else if (sign == "^^" || sign == ",,") {
      std::ranges::transform(value, value.begin(), [&](char c) {
        return is_letter(c) && sign == ",," ? static_cast<char>(c | 32) : to_upper(c);
      });
    } else {
      value = anything(value.append(sign));
    }
  }
  return values;
}

void Expander::add_values(const Values& values, Quoting quoting, Fields& out) {
  for (const std::string& value : values) {
    if (!survey_.spend(value.size() / 128 + (&value != values.data() ? 1 : 0))) {
      return;
    }
    if (&value != values.data()) {
      out.split ? out.close() : out.add(" ");
    }
    if (quoting != Quoting::kNone || !out.split) {
      out.add(quoting != Quoting::kNone ? escaped(value) : escaped(value, "\\"));
      continue;
    }
    for (const char c : value) {
      is_space(c) ? out.close() : out.add(escaped({&c, 1}, "\\{},"));
    }
  }
}

}  // namespace jobfit::script
