#include "script/arguments.h"

#include <algorithm>

#include "base/text.h"
#include "script/holes.h"
#include "script/letters.h"

namespace jobfit::script {
namespace {

constexpr Text kSwitches =
    "--verbose --quiet --silent --force --keep --stdout --decompress --compress --test --best "
    "--fast --extreme --ultra --long --rm --recursive --reverse --unique --stable --numeric-sort "
    "--overwrite --debug --dry-run --create --extract --gzip --write-index --lines --bytes "
    "--ignore-case --invert-match --count";

bool is_option_word(Text word) {
  return word.size() > 1 && word.front() == '-' && known(word.substr(1, 1));
}

bool is_key(Text text) {
  return !text.empty() && (is_letter(text.front()) || text.front() == '+') &&
         is_made_of(text, "_-.+");
}

class Splitter {
 public:
  Splitter(std::span<const std::string> words, const Tool* tool, Text switches)
      : words_(words), tool_(tool), switches_(switches) {}

  std::vector<Argument> all() && {
    const bool getopt = tool_ != nullptr && tool_->valued;
    for (bool options = true; at_ < words_.size();) {
      const std::string& word = words_[at_++];
      const size_t sign = word.find('=');
      if (options && word == "--") {
        options = false;
      } else if (options && getopt && is_option_word(word) && word[1] != '-') {
        add_letters(Text(word).substr(1));
      } else if (options && is_option_word(word)) {
        add_option(word);
      } else if (sign != Text::npos && is_key(Text(word).substr(0, sign))) {
        found_.push_back({word.substr(0, sign), word.substr(sign + 1)});
      } else {
        const bool after_letter = getopt && options && !found_.empty() &&
                                  found_.back().name.size() == 2 && !found_.back().value;
        found_.push_back({"", word, after_letter});
      }
    }
    return std::move(found_);
  }

 private:
  std::optional<std::string> take_value() {
    const bool follows =
        at_ < words_.size() &&
        (!is_option_word(words_[at_]) || parse_real(words_[at_]) || words_[at_].starts_with("-Xm"));
    return follows ? std::optional(words_[at_++]) : std::nullopt;
  }

  void add_letters(Text letters) {
    while (!letters.empty()) {
      const std::string name = {'-', letters.front()};
      if (tool_->valued->find(letters.front()) != Text::npos) {
        found_.push_back(
            {name, letters.size() > 1 ? std::string(letters.substr(1)) : take_value()});
        return;
      }
      const size_t digits = std::min(letters.find_first_not_of("0123456789"), letters.size());
      found_.push_back(digits > 0 ? Argument{"level", std::string(letters.substr(0, digits))}
                                  : Argument{name});
      letters.remove_prefix(std::max<size_t>(digits, 1));
    }
  }

  void add_option(const std::string& word) {
    const size_t sign = word.find('=');
    const size_t joined = word.starts_with("-Xm") ? std::min<size_t>(4, word.size()) : 2;
    const std::string rest = word.substr(joined);
    const bool has_role = tool_ != nullptr && tool_->role(word.substr(0, 2)) == Role::kText;
    if (word[1] != '-' && !rest.empty() &&
        (parse_amount(rest) || !known(rest.substr(0, 1)) || has_role) && !is_digit(word[1])) {
      found_.push_back({word.substr(0, joined), rest});
    } else if (sign != Text::npos) {
      found_.push_back({word.substr(0, sign), word.substr(sign + 1)});
    } else if (listed(switches_, word) || word.starts_with("--no-") ||
               (tool_ != nullptr && listed(kSwitches, word))) {
      found_.push_back({word});
    } else {
      found_.push_back({word, take_value()});
    }
  }

  std::span<const std::string> words_;
  const Tool* tool_;
  Text switches_;
  size_t at_ = 0;
  std::vector<Argument> found_;
};

}  // namespace

std::vector<Argument> split_arguments(std::span<const std::string> words, const Tool* tool,
                                      Text switches) {
  return Splitter(words, tool, switches).all();
}

}  // namespace jobfit::script
