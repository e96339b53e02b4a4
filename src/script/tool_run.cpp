#include "script/tool_run.h"

#include <algorithm>

#include "base/text.h"
#include "script/arguments.h"
#include "script/holes.h"
#include "script/programs.h"

namespace jobfit::script {
namespace {

class ToolReader {
 public:
  ToolReader(Survey& survey, const Call& call, const ToolRun& run)
      : survey_(survey),
        call_(call),
        run_(run),
        tool_(run.tool != nullptr ? *run.tool : Tool()),
        arguments_(split_arguments(run.arguments, run.tool)),
        invocation_(survey, call, run.prefix) {
    invocation_.minor = tool_.is(Tool::kMinor);
    invocation_.needs_folders = tool_.is(Tool::kTidy);
    invocation_.doubts_missing = run.tool == nullptr;
  }

  void read() {
    adjust_roles();
    for (const Argument& argument : arguments_) {
      if (argument.name.empty()) {
        if (!argument.follows_letter || !is_stray(*argument.value)) {
          add_operand(*argument.value);
        }
      } else if (!argument.name.starts_with("-Xm") &&
                 !argument.value.value_or("").starts_with("-Xm")) {
        add_option(argument);
      }
    }
    if (call_.input_text && !invocation_.minor) {
      read_deck(*call_.input_text);
    }
    if (tool_.level > 0 && !unpacks() && !given("level")) {
      invocation_.add({"level", std::to_string(given("--best")   ? 9
                                               : given("--fast") ? 1
                                                                 : tool_.level)});
    }
    if (run_.tool == nullptr || tool_.is(Tool::kSubmits)) {
      invocation_.read_settings_files();
    }
    invocation_.finish();
    note_side_files();
    note_needs();
  }

 private:
  [[nodiscard]] bool given(Text names) const {
    return std::ranges::any_of(
        arguments_, [&](const Argument& argument) { return listed(names, argument.name); });
  }

  [[nodiscard]] Role role_at(size_t operand) const {
    return static_cast<Role>(tool_.operands[std::min(operand, tool_.operands.size() - 1)]);
  }

  [[nodiscard]] Text threads_option() const {
    return tool_.threads.substr(0, tool_.threads.find(' '));
  }

  [[nodiscard]] bool unpacks() const {
    return !tool_.ending.empty() &&
           (given("-d --decompress -t --test") || run_.program.find("un") != std::string::npos);
  }

  /// A program's own commands in a here-document, as SQL or a solver's deck: the files that they
  /// name, and their settings of the form `name = number`.
  void read_deck(Text deck) {
    constexpr size_t kLongestDeck = 4 * kKiB;
    for (const Text line : split(deck.substr(0, kLongestDeck), '\n')) {
      std::string spaced(line);
      std::ranges::replace_if(
          spaced, [](char c) { return Text("\"'(),;").find(c) != Text::npos; }, ' ');
      const auto words = split_words(spaced);
      bool writes = false;
      for (size_t at = 0; at < words.size(); ++at) {
        const Text name = words[at].substr(words[at].starts_with('.') ? 1 : 0);
        if (at > 0 && looks_like_path(words[at]) && !parse_real(words[at])) {
          if (!writes && !looks_like_output(words[at])) {
            invocation_.add({"", std::string(words[at]), Role::kGuess});
          }
        } else if (at + 2 < words.size() && words[at + 1] == "=" && names_size(name)) {
          add_count(std::string(name),
                    words[at + 2].substr(words[at + 2].starts_with('-') ? 1 : 0));
        }
        writes = writes || role_of(name) == Role::kOutput || listed("once save dump write", name);
      }
    }
  }

  bool add_count(std::string name, Text value) {
    if (!parse_amount(value)) {
      return false;
    }
    invocation_.add({std::move(name), std::string(value), Role::kPlain});
    return true;
  }

  /// Where an option changes what the operands are.
  void adjust_roles() {
    if (run_.program == "tar") {
      const bool packs = given("-c --create -r -u");
      tool_.operands = packs ? "g" : "t";
      tool_.roles = packs ? "-f:o --file:o -C:t -I:t --exclude:t" : tool_.roles;
    } else if ((tool_.operands == "ti" && given("-e -f --regexp --file --expression")) ||
               (tool_.operands == "oi" && given("-o"))) {
      tool_.operands = "i";
    }
  }

  /// It stands where an input would, and nothing suggests that it is a file.
  [[nodiscard]] bool is_stray(const std::string& word) const {
    const auto role = role_at(operands_);
    if ((role != Role::kInput && role != Role::kIndex) || !known(word) || looks_like_path(word)) {
      return false;
    }
    const std::string path = survey_.locate(call_.folder, word);
    return parse_real(word) || (role == Role::kInput && !survey_.ledger.made(path) &&
                                survey_.sources.files.facts(path).kind == FileKind::kMissing);
  }

  void add_operand(const std::string& word) {
    const size_t place = operands_++;
    auto role = role_at(place);
    if (role == Role::kText && known(word) && !invocation_.minor && word.size() > 12) {
      // A query or an awk program decides the work, but is not for others to see.
      std::string shape = word;
      std::erase_if(shape, is_digit);
      survey_.add_mark(
          fmt::format("{} text={:04x}", run_.prefix, Hash().with(shape).value() >> 48));
    }
    // A compressor passes over what it has written before.
    if (role == Role::kInput && !tool_.ending.empty() && word.ends_with(tool_.ending) &&
        !unpacks() && !given("-c --stdout")) {
      return;
    }
    // Without the program's letters, it may be the value of an option.
    if (role == Role::kInput && !tool_.valued && !looks_like_path(word)) {
      role = Role::kGuess;
    }
    if (role == Role::kInput) {
      files_.push_back(word);
    }
    add_list({fmt::format("arg{}", place + 1), word, role, Rank::kCommandLine, place == 0});
  }

  /// Aligners take several files with commas between them.
  void add_list(Setting setting) {
    if (tool_.valued || setting.role == Role::kText || !looks_like_path(setting.value)) {
      invocation_.add(std::move(setting));
      return;
    }
    const std::string whole = setting.value;
    for (const Text part : split(whole, ',')) {
      setting.value = part;
      invocation_.add(setting);
    }
  }

  void add_option(const Argument& argument) {
    // As in awk -v column=3 and gcc -D N=500.
    if (Text value = argument.value ? Text(*argument.value) : ""; value.find('=') != Text::npos) {
      const Text key = take_until(value, '=');
      if (is_plain_word(key) && !survey_.is_secret(fmt::format("{} x", argument.name)) &&
          add_count(std::string(key), value)) {
        return;
      }
    }
    Setting setting{argument.name, argument.value.value_or("true")};
    const bool is_short = argument.name.size() == 2 && argument.name.front() == '-';
    const auto listed_role = tool_.role(argument.name);
    setting.role = listed_role.value_or(role_of(argument.name));
    if (!listed_role && setting.role == Role::kInput && known(setting.value) &&
        !looks_like_path(setting.value)) {
      setting.role = Role::kGuess;
    } else if (!listed_role && is_short && argument.name != "-o") {
      setting.role = tool_.valued ? Role::kPlain : Role::kGuess;
      // A letter of an unknown program may as well be for a password.
      setting.shown = run_.tool != nullptr;
      setting.role =
          setting.role == Role::kGuess && is_hole(setting.value) ? Role::kValue : setting.role;
    }
    if (argument.name == "level" && invocation_.minor) {
      setting.name = "-n";
    }
    if (listed(tool_.threads, argument.name)) {
      setting.name = threads_option();
      setting.role = Role::kPlain;
      threads_ = parse_amount(setting.value).value_or(0);
    } else if (setting.role == Role::kBuffer) {
      add_buffer(setting);
    } else if (!tool_.is(Tool::kSubmits)) {
      note_demands(survey_, call_, setting.name, setting.value);
    }
    add_list(std::move(setting));
  }

  void add_buffer(Setting& setting) {
    if (run_.program == "sort") {
      setting.name = "-S";
      setting.value += all_digits(setting.value) ? "K" : "";
    }
    if (setting.value.ends_with('%')) {
      setting.value = anything();
    }
    setting.role = Role::kPlain;
    if (const auto size = parse_amount(setting.value)) {
      buffer_ = {call_.spot,
                 fmt::format("the buffer of {} ({} {})", run_.program, setting.name, setting.value),
                 *size};
    }
  }

  void note_side_files() {
    for (const std::string& word : files_) {
      if (tool_.is(Tool::kAddsEnding)) {
        survey_.ledger.stems.insert(survey_.locate(call_.folder, word));
      } else if (tool_.ending.empty() || given("-c --stdout -t --test -o")) {
        continue;
      } else if (!unpacks()) {
        survey_.wrote(call_, word + std::string(tool_.ending));
      } else if (word.ends_with(tool_.ending)) {
        survey_.wrote(call_, Text(word).substr(0, word.size() - tool_.ending.size()));
      } else {
        survey_.ledger.incomplete = true;
      }
    }
    survey_.ledger.incomplete = survey_.ledger.incomplete || !tool_.is(Tool::kTidy);
  }

  void note_needs() {
    Signs& signs = survey_.signs;
    // An option that cannot be read may be the one for threads.
    const bool hides_options =
        !tool_.threads.empty() &&
        (std::ranges::any_of(run_.arguments, is_hole) || given("--parametersFiles"));
    const bool serial = tool_.is(Tool::kSerial) && threads_.value_or(1) == 1 && !hides_options;
    signs.may_use_cpus = signs.may_use_cpus || !serial;
    note_thread_variables(survey_, call_, !tool_.is(Tool::kLocal));
    if (!call_.manner.sure) {
      return;
    }
    if (threads_) {
      raise_demand(signs.threads,
                   {call_.spot, fmt::format("{} {} {}", run_.program, threads_option(), *threads_),
                    *threads_});
    }
    if (buffer_ && run_.program == "samtools sort" && threads_ > 1) {
      buffer_->what += fmt::format(" for each of {} threads", *threads_);
      buffer_->amount *= *threads_;
    }
    if (buffer_) {
      raise_demand(signs.buffer, *buffer_);
    }
    if (tool_.is(Tool::kNeedsGpu)) {
      raise_demand(signs.needs_gpu, {call_.spot, run_.program});
    }
  }

  Survey& survey_;
  const Call& call_;
  const ToolRun& run_;
  Tool tool_;
  std::vector<Argument> arguments_;
  Invocation invocation_;
  size_t operands_ = 0;
  std::vector<std::string> files_;
  /// 0 for all that there are, or for a number that cannot be told.
  std::optional<double> threads_;
  std::optional<Demand> buffer_;
};

}  // namespace

void run_tool(Survey& survey, const Call& call, ToolRun run) {
  if (run.tool == nullptr || !run.tool->is(Tool::kMinor)) {
    survey.add_program(run.program, call);
  } else if (call.manner.feeds || !survey.signs.first_program || run.program == "tee") {
    survey.minor.programs.insert(run.program);
  } else {
    // It shows what the job has written.
    return;
  }
  if (run.program == "tar" && !run.arguments.empty() && !run.arguments[0].starts_with('-')) {
    run.arguments[0].insert(0, "-");
  }
  ToolReader(survey, call, run).read();
}

}  // namespace jobfit::script
