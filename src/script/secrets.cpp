#include "script/secrets.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"

namespace jobfit::script {
namespace {

using Text = std::string_view;
constexpr size_t kNone = Text::npos;

/// A name is a secret's if it holds one of these, or if its last word is one of those.
constexpr auto kNameParts = std::to_array<Text>({"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET",
                                                 "CREDENTIAL", "APIKEY", "ACCESSKEY", "AUTHTOKEN"});
constexpr auto kLastWords =
    std::to_array<Text>({"TOKEN", "PASS", "PW", "PWD", "KEY", "AUTH", "AUTHORIZATION", "JWT",
                         "COOKIE", "PAT", "SIG", "SIGNATURE", "WEBHOOK", "SSHPASS"});
/// Last words that name where a secret is kept, not the secret.
constexpr auto kPlaces = std::to_array<Text>({"FILE", "PATH", "DIR", "STDIN", "NAME"});
/// First words that make "key", "pass" or "token" something else: sort_key, two-pass, pad_token.
constexpr auto kHarmless =
    std::to_array<Text>({"SORT", "PRIMARY", "GROUP", "BATCH", "LABEL", "TWO", "MULTI", "PAD", "EOS",
                         "BOS", "UNK", "MASK", "MAX"});

/// What services put before their tokens.
constexpr auto kTokenPrefixes = std::to_array<Text>(
    {"AKIA", "ASIA", "AIza", "eyJ", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "hf_",
     "npm_", "nvapi-", "pypi-", "sk-", "sk_live_", "xoxb-", "xoxp-"});

/// Once a line has named `command`, the word after `lead` is a secret.
struct Taker {
  Text command;
  Text lead;
  /// The secret is the rest of the same word, as in -pSECRET.
  bool joined = false;
};
constexpr auto kTakers = std::to_array<Taker>({
    {"Bearer", "Bearer"},
    {"Authorization", "Basic"},
    {"Authorization", "token"},
    {"sshpass", "-p"},
    {"sshpass", "-p", true},
    {"login", "-p"},
    {"wandb", "login"},
    {"wandb", "--relogin"},
    {"curl", "-u"},
    {"curl", "--user"},
    {"lftp", "-u"},
    {"redis-cli", "-a"},
    {"mysql", "-p", true},
    {"mysqldump", "-p", true},
    {"mariadb", "-p", true},
});

bool in_word(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '-';
}

bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

bool is_one_of(Text word, std::span<const Text> list) {
  return std::ranges::count(list, word) > 0;
}

/// "--hf-token" and "hfToken" give HF and TOKEN.
std::vector<std::string> words_of(Text name) {
  std::vector<std::string> words;
  char before = '_';
  for (const char c : name) {
    if (is_letter(c)) {
      if (!is_letter(before) || (is_upper(c) && !is_upper(before))) {
        words.emplace_back();
      }
      words.back() += to_upper(c);
    }
    before = c;
  }
  return words;
}

bool names_secret(Text name) {
  const auto words = words_of(name);
  if (words.empty() || is_one_of(words.back(), kPlaces)) {
    return false;
  }
  const std::string letters = join(words, "");
  if (std::ranges::any_of(kNameParts, [&](Text part) { return letters.find(part) != kNone; })) {
    return true;
  }
  const bool is_plain = name == "PWD" || name == "--key" || name == "key";
  return is_one_of(words.back(), kLastWords) && !is_plain && !is_one_of(words.front(), kHarmless);
}

bool looks_like_token(Text word) {
  constexpr size_t kShortestPrefixed = 20;
  constexpr size_t kShortestBare = 28;
  if (word.size() >= kShortestPrefixed &&
      std::ranges::any_of(kTokenPrefixes, [&](Text start) { return word.starts_with(start); }) &&
      (std::ranges::count(word, '_') + std::ranges::count(word, '-') < 4 || word.size() > 60)) {
    return true;
  }
  // Random text changes between capitals, small letters and digits far more often than a name.
  const auto kind = [](char c) { return is_upper(c) ? 0 : is_letter(c) ? 1 : is_digit(c) ? 2 : 3; };
  std::array<size_t, 4> counts{};
  size_t changes = 0;
  for (size_t at = 0; at < word.size(); ++at) {
    ++counts[kind(word[at])];
    changes += at > 0 && kind(word[at]) != kind(word[at - 1]) ? 1 : 0;
  }
  return word.size() >= kShortestBare && 5 * counts[0] > word.size() &&
         5 * counts[1] > word.size() && 10 * counts[3] < word.size() &&
         20 * changes >= 9 * word.size();
}

/// Finds the secrets of one line.
class LineScan {
 public:
  explicit LineScan(Text line) : line_(line) {}

  std::string cleaned() && {
    while (at_ < line_.size()) {
      if (line_.substr(at_).starts_with("://")) {
        url_password();
      } else if (in_word(line_[at_])) {
        word();
      } else {
        ++at_;
      }
    }
    return out_.append(line_.substr(copied_));
  }

 private:
  [[nodiscard]] char peek(size_t at) const { return at < line_.size() ? line_[at] : '\0'; }
  [[nodiscard]] size_t past(size_t at, Text characters) const {
    return std::min(line_.find_first_not_of(characters, at), line_.size());
  }

  void remove(size_t begin, size_t end) {
    if (end > begin) {
      out_.append(line_.substr(copied_, begin - copied_)).append(kRemoved);
      copied_ = at_ = end;
    }
  }

  /// As in --export=A=1,B=2 and in a URL's query.
  [[nodiscard]] bool starts_next_setting(size_t at) const {
    size_t end = at + 1;
    while (in_word(peek(end))) {
      ++end;
    }
    return (line_[at] == ',' || line_[at] == '&') && end > at + 1 && peek(end) == '=';
  }

  /// A value that only refers to a variable or a command stays: it says where the secret is from.
  void remove_value(size_t begin) {
    const char mark = peek(begin);
    const bool quoted = mark == '"' || mark == '\'';
    begin += quoted ? 1 : 0;
    size_t end = begin;
    for (; end < line_.size(); end += line_[end] == '\\' && mark != '\'' ? 2 : 1) {
      if (quoted ? line_[end] == mark : is_space(line_[end]) || starts_next_setting(end)) {
        break;
      }
    }
    end = std::min(end, line_.size());
    while (!quoted && end > begin && Text(";,)}\"'\\").find(line_[end - 1]) != kNone) {
      --end;
    }
    const Text value = line_.substr(begin, end - begin);
    const bool refers = mark != '\'' && (value.starts_with('`') ||
                                         (value.starts_with('$') && !is_digit(peek(begin + 1))) ||
                                         (value.size() == 2 && value.front() == '$'));
    const bool is_scheme = !quoted && (value == "Bearer" || value == "Basic" || value == "token");
    if (!refers && !is_scheme && value != kRemoved) {
      remove(begin, end);
    }
  }

  void url_password() {
    const size_t begin = at_ += 3;
    const Text authority = line_.substr(begin, line_.find_first_of("/ \t", begin) - begin);
    const size_t sign = authority.rfind('@');
    if (const size_t colon = authority.find(':');
        sign != kNone && colon < sign && authority[colon + 1] != '$') {
      remove(begin + colon + 1, begin + sign);
    }
  }

  /// Where the value of the name that ends at `at_` starts, if one follows.
  [[nodiscard]] size_t value_after(Text name) const {
    const size_t sign = past(past(at_, "\"']"), " \t");
    if (peek(sign) == '=' && sign == at_) {
      return sign + 1;
    }
    if (peek(sign) == '=' || peek(sign) == ':') {
      // ${TOKEN:-value} and ${TOKEN:=value} give defaults.
      return past(past(sign + 1, "-="), " \t");
    }
    const size_t next = past(at_, " \t");
    const bool is_option = name.starts_with('-') || (is_upper(name.back()) && after_setenv_);
    return is_option && next > at_ && peek(next) != '-' ? next : kNone;
  }

  void word() {
    const size_t begin = at_;
    while (in_word(peek(at_)) || (peek(at_) == '.' && line_.substr(begin).starts_with("eyJ"))) {
      ++at_;
    }
    const Text text = line_.substr(begin, at_ - begin);
    if (looks_like_token(text)) {
      remove(begin, at_);
      return;
    }
    for (size_t place = 0; place < kTakers.size(); ++place) {
      const Taker& taker = kTakers[place];
      named_[place] = named_[place] || same_letters(text, taker.command);
      const size_t next = past(at_, " \t");
      if (named_[place] && taker.joined && text.starts_with(taker.lead) &&
          (text != taker.lead || next == at_)) {
        remove_value(begin + taker.lead.size());
        return;
      }
      if (named_[place] && !taker.joined && text == taker.lead && next > at_ && peek(next) != '-') {
        remove_value(next);
        return;
      }
    }
    if (const size_t value = names_secret(text) ? value_after(text) : kNone; value != kNone) {
      remove_value(value);
    }
    after_setenv_ = text == "setenv";
  }

  Text line_;
  size_t at_ = 0;
  size_t copied_ = 0;
  std::string out_;
  std::array<bool, kTakers.size()> named_{};
  bool after_setenv_ = false;
};

}  // namespace

std::string without_secrets(std::string_view text) {
  std::vector<std::string> lines;
  bool in_key = false;
  for (const Text line : split(text, '\n')) {
    const size_t mark = line.find("PRIVATE KEY");
    const bool opens = mark != kNone && line.rfind("-----BEGIN", mark) != kNone;
    const bool closes = line.find("-----END") != kNone;
    if (opens) {
      lines.push_back(LineScan(line.substr(0, line.rfind("-----BEGIN", mark))).cleaned() +
                      std::string(kRemoved));
    } else {
      lines.push_back(in_key && !closes ? std::string(kRemoved) : LineScan(line).cleaned());
    }
    in_key = (in_key || opens) && !closes;
  }
  return join(lines, "\n");
}

}  // namespace jobfit::script
