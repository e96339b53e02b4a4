#include "script/words.h"

#include <algorithm>

#include "base/text.h"
#include "script/scan.h"

namespace jobfit::script {
namespace {

// Unlike in a shell, a backslash also escapes within single quotes, and `#` starts a comment in
// the middle of a word.
Result<std::string> take_word(std::string_view text, size_t& at) {
  if (text.substr(at).starts_with(':')) {
    return fail("a word cannot start with ':': components are parted by \"#SBATCH hetjob\"");
  }
  std::string word;
  char open_quote = 0;
  for (; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      word += text.substr(at + 1, 1);
      at = std::min(at + 1, text.size() - 1);
    } else if (open_quote != 0 && c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '"' || c == '\'')) {
      open_quote = c;
    } else if (open_quote == 0 && (c == '#' || is_space(c))) {
      break;
    } else {
      word += c;
    }
  }
  if (open_quote != 0) {
    return fail("the quote {} is not closed", open_quote);
  }
  return word;
}

}  // namespace

bool next_line(std::string_view script, Line& line) {
  const size_t offset = line.number == 0 ? 0 : line.offset + line.text.size() + 1;
  if (offset >= script.size()) {
    return false;
  }
  line = {script.substr(offset, script.find('\n', offset) - offset), line.number + 1, offset};
  return true;
}

int line_at(std::string_view text, size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::string line_name(int number) {
  return fmt::format("line {}", number);
}

Status add_words(const Line& line, Words& words) {
  for (size_t at = 0; at < line.text.size();) {
    if (is_space(line.text[at])) {
      ++at;
      continue;
    }
    const size_t begin = at;
    TRY_ASSIGN(std::string word, take_word(line.text, at).within(line_name(line.number)));
    if (word.empty()) {
      break;
    }
    if (words.texts.size() == kMaxWords) {
      return fail("line {}: the directives have more than {} words", line.number, kMaxWords);
    }
    words.texts.push_back(std::move(word));
    words.places.push_back({line.number, line.offset + begin, line.offset + at});
  }
  return {};
}

Result<std::vector<Option>> read_options(const Words& words, std::span<const OptionSpec> table) {
  const std::span<const std::string> texts = words.texts;
  std::vector<Option> options;
  size_t at = 0;
  while (at < texts.size() && is_option(texts[at])) {
    const Place& first = words.places[at];
    TRY_ASSIGN(auto scanned, scan_option(texts.subspan(at), table).within(line_name(first.line)));
    at += scanned.words;
    // A script has no operands, so a plain word here can only be the value.
    if (scanned.may_take_next && at < texts.size() && !texts[at].starts_with('-')) {
      scanned.options.back().value = texts[at++];
    }
    const Place& last = words.places[at - 1];
    const bool stands_alone = scanned.options.size() == 1 && last.line == first.line;
    for (Option& option : scanned.options) {
      option.origin = Origin::kScript;
      option.line = first.line;
      option.offset = first.begin;
      option.length = stands_alone ? last.end - first.begin : 0;
      options.push_back(std::move(option));
    }
  }
  at += at < texts.size() && texts[at] == "--" ? 1 : 0;
  if (at < texts.size()) {
    return fail(
        "line {}: {} is not an option: quote a value that has spaces, and put # before a "
        "comment",
        words.places[at].line, quote(texts[at]));
  }
  return options;
}

}  // namespace jobfit::script
