#include "campaign/placeholders.h"

#include <algorithm>

#include "base/text.h"
#include "script/letters.h"

namespace jobfit::campaign {
namespace {

/// Follows a shell's quotes through a command, as far as they tell how to put in a value.
class Quoting {
 public:
  void pass(char c) {
    char& open = open_.back();
    if (std::exchange(escaped_, false)) {
      // It is plain.
    } else if (open == '#' || open == '\'') {
      open = c == (open == '#' ? '\n' : '\'') ? ' ' : open;
    } else if (c == '\\') {
      escaped_ = true;
    } else if (c == '(' && (last_ == '$' || open == ' ')) {
      open_ += ' ';
    } else if (open == '"') {
      open = c == '"' ? ' ' : open;
    } else if (c == ')' && open_.size() > 1) {
      open_.pop_back();
    } else if (c == '"' || c == '\'' || (c == '#' && is_space(last_))) {
      open = c;
    } else if (c == '<' && last_ == '<') {
      is_lost_ = true;
    }
    is_lost_ = is_lost_ || (c == '`' && open_.back() != '\'' && open_.back() != '#');
    last_ = c;
  }

  [[nodiscard]] Result<std::string> quoted(const std::string& value) const {
    const char open = open_.back();
    std::string word = shell_word(value);
    if (word == value) {
      return word;
    }
    if (is_lost_ || escaped_ || open == '#') {
      return fail(
          "the value {} cannot be quoted safely in a comment, or after a backquote or <<: "
          "set a shell variable to it at the start of the command",
          quote(value));
    }
    return open == ' ' ? word : open + word + open;
  }

 private:
  /// The quote that is open at each depth of brackets: a space for none, and '#' in a comment.
  std::string open_ = " ";
  char last_ = '\n';
  bool escaped_ = false;
  bool is_lost_ = false;
};

/// The name in "{NAME}" at the start of the text, or empty.
std::string_view name_at(std::string_view text) {
  const size_t end = text.starts_with('{') ? text.find('}') : std::string_view::npos;
  return end != std::string_view::npos && script::is_variable_name(text.substr(1, end - 1))
             ? text.substr(1, end - 1)
             : "";
}

Error unknown(std::string_view name, const Values& values) {
  std::vector<std::string> known;
  for (const auto& [each, value] : values) {
    known.push_back('{' + each + '}');
  }
  return fail("{{{0}}} is not a parameter here{1}; for the braces themselves, write {{{{{0}}}}}",
              name, known.empty() ? "" : fmt::format(" ({})", join(known, ", ")));
}

/// Other tools' "{n:03d}" and "{{ n }}" would give every job the same command.
Status check_near_miss(std::string_view rest, const Values& values) {
  const size_t end = rest.starts_with('{') ? rest.find('}') : std::string_view::npos;
  std::string_view inside = end == std::string_view::npos ? "" : rest.substr(1, end - 1);
  const std::string_view name = trim(take_until(inside, ':'));
  if (std::ranges::count(values, name, &Values::value_type::first) > 0) {
    return fail("{} is not a placeholder: write {{{}}}, with no spaces or format",
                quote(rest.substr(0, end + 1)), name);
  }
  return {};
}

Result<std::string> fill(std::string_view pattern, const Values& values, bool for_shell) {
  std::string filled;
  Quoting quoting;
  for (size_t at = 0; at < pattern.size();) {
    const std::string_view rest = pattern.substr(at);
    const std::string_view name = at > 0 && pattern[at - 1] == '$' ? "" : name_at(rest);
    const std::string_view inner = rest.starts_with('{') ? name_at(rest.substr(1)) : "";
    if (!inner.empty() && rest.substr(inner.size() + 3).starts_with('}')) {
      filled += rest.substr(1, inner.size() + 2);
      at += inner.size() + 4;
    } else if (name.empty()) {
      TRY(at > 0 && pattern[at - 1] == '$' ? Status() : check_near_miss(rest, values));
      quoting.pass(filled.append(1, pattern[at++]).back());
    } else {
      const auto found = std::ranges::find(values, name, &Values::value_type::first);
      if (found == values.end()) {
        return unknown(name, values);
      }
      TRY_ASSIGN(const std::string value,
                 for_shell ? quoting.quoted(found->second) : Result<std::string>(found->second));
      filled += value;
      quoting.pass('x');
      at += name.size() + 2;
    }
  }
  return filled;
}

}  // namespace

Result<std::string> fill_text(std::string_view pattern, const Values& values) {
  return fill(pattern, values, false);
}

Result<std::string> fill_command(std::string_view pattern, const Values& values) {
  return fill(pattern, values, true);
}

}  // namespace jobfit::campaign
