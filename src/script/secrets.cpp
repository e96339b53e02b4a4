#include "script/secrets.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text.h"

namespace jobfit::script {
namespace {

constexpr size_t kNone = Text::npos;

/// A name is a secret's if it holds one of these, or if its last word is one of those.
constexpr auto kNameParts = std::to_array<Text>({"PASSWORD", "PASSWD", "PASSPHRASE", "SECRET",
                                                 "CREDENTIAL", "APIKEY", "ACCESSKEY", "AUTHTOKEN"});
/// Endings of a name that is written as one word: DBPASS, GITHUBTOKEN.
constexpr auto kEndings = std::to_array<Text>({"TOKEN", "PASS"});
constexpr auto kOtherPasses = std::to_array<Text>(
    {"BYPASS", "COMPASS", "LOWPASS", "HIGHPASS", "BANDPASS", "NPASS", "TWOPASS", "MULTIPASS"});
constexpr auto kLastWords =
    std::to_array<Text>({"TOKEN", "PASS", "PW", "PWD", "KEY", "AUTH", "AUTHORIZATION", "JWT",
                         "COOKIE", "PAT", "SIG", "SIGNATURE", "WEBHOOK", "SSHPASS", "PIN"});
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

constexpr size_t kShortestPrefixed = 20;

/// The rest of such a URL is its secret.
constexpr auto kHooks = std::to_array<Text>({"hooks.slack.com/services/", "api.telegram.org/bot",
                                             "discord.com/api/webhooks/", "hc-ping.com/"});

/// Once a line has named `command`, or at once if that is an option that the line has, the word
/// after `lead` is a secret.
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
    {"curl", "-u", true},
    {"curl", "--user"},
    {"--password-stdin", "echo"},
    {"--password-stdin", "printf"},
    {"machine", "password"},
    {"login", "password"},
    {"configure", "aws_secret_access_key"},
    {"configure", "aws_session_token"},
    {"lftp", "-u"},
    {"zip", "-P"},
    {"unzip", "-P"},
    {"7z", "-p", true},
    {"ipmitool", "-P"},
    {"openssl", "-k"},
    {"openssl", "-K"},
    {"redis-cli", "-a"},
    {"mysql", "-p", true},
    {"mysqldump", "-p", true},
    {"mariadb", "-p", true},
});

bool in_secret_word(char c) {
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
  const bool ends_so =
      !is_one_of(words.back(), kOtherPasses) &&
      std::ranges::any_of(kEndings, [&](Text end) { return words.back().ends_with(end); });
  return (ends_so || is_one_of(words.back(), kLastWords)) && !is_plain &&
         !is_one_of(words.front(), kHarmless);
}

bool looks_like_token(Text word) {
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

/// Finds the secrets of one line, with those that a backslash joins to it.
class LineScan {
 public:
  explicit LineScan(Text line) : line_(line) {
    for (size_t place = 0; place < kTakers.size(); ++place) {
      const Text command = kTakers[place].command;
      named_[place] = command.starts_with('-') && line.find(command) != kNone;
    }
  }

  std::string cleaned() && {
    while (at_ < line_.size()) {
      if (line_.substr(at_).starts_with("://")) {
        url();
      } else if (in_secret_word(line_[at_])) {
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

  [[nodiscard]] size_t past_blanks(size_t at) const {
    while (line_.substr(at = past(at, " \t")).starts_with("\\\n")) {
      at += 2;
    }
    return at;
  }

  void remove(size_t begin, size_t end) {
    if (end > begin) {
      out_.append(line_.substr(copied_, begin - copied_)).append(kRemoved);
      for (auto breaks = std::ranges::count(line_.substr(begin, end - begin), '\n'); breaks > 0;
           --breaks) {
        out_.append("\\\n");
      }
      copied_ = at_ = end;
    }
  }

  /// As in --export=A=1,B=2 and in a URL's query.
  [[nodiscard]] bool starts_next_setting(size_t at) const {
    size_t end = at + 1;
    while (in_secret_word(peek(end))) {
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

  void url() {
    const size_t begin = at_ += 3;
    const Text rest = line_.substr(begin, line_.find_first_of(" \t\n\"'", begin) - begin);
    for (const Text hook : kHooks) {
      if (rest.starts_with(hook)) {
        remove_value(begin + hook.size());
        return;
      }
    }
    const size_t colon = rest.find(':');
    const size_t slash = rest.find('/');
    size_t sign = rest.substr(0, slash).rfind('@');
    // What follows the colon is no port, so the slash is the password's.
    if (sign == kNone && colon < slash && !all_digits(rest.substr(colon + 1, slash - colon - 1))) {
      sign = rest.find('@');
    }
    if (sign != kNone && colon < sign) {
      remove(begin + colon + 1, rest[colon + 1] == '$' ? begin : begin + sign);
    } else if (sign != kNone && sign >= kShortestPrefixed && !rest.starts_with('$')) {
      remove(begin, begin + sign);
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
    const size_t next = past_blanks(at_);
    const bool is_option = name.starts_with('-') || (is_upper(name.back()) && after_setenv_);
    return is_option && next > at_ && peek(next) != '-' ? next : kNone;
  }

  void word() {
    const size_t begin = at_;
    while (in_secret_word(peek(at_)) ||
           (peek(at_) == '.' && line_.substr(begin).starts_with("eyJ"))) {
      ++at_;
    }
    const Text text = line_.substr(begin, at_ - begin);
    const bool is_digest = text.size() >= 32 && text.find_first_not_of("0123456789abcdef") == kNone;
    // Alone it is as likely a commit or a checksum.
    if (looks_like_token(text) || (is_digest && speaks_of_keys_)) {
      remove(begin, at_);
      return;
    }
    for (size_t place = 0; place < kTakers.size(); ++place) {
      const Taker& taker = kTakers[place];
      named_[place] = named_[place] || same_letters(text, taker.command);
      const size_t next = past_blanks(at_);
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
    const bool secret = names_secret(text) || (text == "key" && names_service_);
    names_service_ = names_service_ || text == "wandb" || text == "login";
    const auto words = words_of(text);
    speaks_of_keys_ =
        speaks_of_keys_ || secret || names_service_ || std::ranges::any_of(words, [](Text each) {
          return is_one_of(each, kLastWords) || each == "API";
        });
    if (const size_t value = secret ? value_after(text) : kNone; value != kNone) {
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
  /// A plain "key" is then a secret's name.
  bool names_service_ = false;
  bool speaks_of_keys_ = false;
};

}  // namespace

std::string without_secrets(std::string_view text) {
  constexpr int kMostJoined = 200;
  std::vector<std::string> lines;
  bool in_key = false;
  for (size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find('\n', begin), text.size());
    const auto is_key = [&] {
      return in_key || text.substr(begin, end - begin).find("-----BEGIN") != kNone;
    };
    for (int joined = 0; joined < kMostJoined && end < text.size() && end > begin &&
                         text[end - 1] == '\\' && !is_key();
         ++joined) {
      end = std::min(text.find('\n', end + 1), text.size());
    }
    const Text line = text.substr(begin, end - begin);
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
