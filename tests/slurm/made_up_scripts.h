#pragma once

#include <algorithm>
#include <random>

#include "script/option_table.h"
#include "script/submit.h"

namespace jobfit::script {

/// One call of sbatch, on a script named job.sh.
struct Call {
  Variables variables;
  std::vector<std::string> arguments;
  std::string text;
};

struct Choice {
  std::string name;
  /// None for a switch.
  std::vector<std::string> values;
};

/// Makes calls of sbatch from a seed, the same ones with any standard library.
class ScriptMaker {
 public:
  explicit ScriptMaker(unsigned seed) : random_(seed) {}

  /// Up to five options, each on a line of its own and spelt in full.
  Call plain(const std::vector<Choice>& choices) {
    Call call{.text = "#!/bin/sh\n"};
    for (size_t left = 2 + below(4); left > 0; --left) {
      const Choice& choice = pick(choices);
      call.text += fmt::format("#SBATCH --{}{}\n", choice.name,
                               choice.values.empty() ? "" : "=" + pick(choice.values));
    }
    call.text += "true\n";
    return call;
  }

  /// Options in any spelling, in the script, the environment and the arguments, among `oddities`.
  Call varied(const std::vector<Choice>& choices, const std::vector<std::string>& oddities) {
    Call call{.text = "#!/bin/sh\n"};
    for (size_t lines = below(7); lines > 0; --lines) {
      call.text += (below(4) == 0 ? pick(oddities) : directive(choices)) + "\n";
    }
    call.text += "true\n";
    for (size_t left = below(3); left > 0; --left) {
      const auto words = spell(pick(choices));
      call.arguments.insert(call.arguments.end(), words.begin(), words.end());
      if (below(20) == 0) {
        call.arguments.insert(call.arguments.end(), {":", "-n1"});
      }
    }
    for (size_t left = below(3); left > 0; --left) {
      const Choice& choice = pick(choices);
      if (const char* variable = find_sbatch_option(choice.name)->variable) {
        call.variables[variable] = choice.values.empty() ? "1" : pick(choice.values);
      }
    }
    return call;
  }

 private:
  size_t below(size_t end) { return random_() % end; }

  template <class T>
  const T& pick(const std::vector<T>& items) {
    return items[below(items.size())];
  }

  std::vector<std::string> spell(const Choice& choice) {
    const char letter = find_sbatch_option(choice.name)->letter;
    const bool by_letter = letter != 0 && below(2) == 0;
    const size_t cut = below(12) == 0 ? 1 : 0;
    const std::string name = by_letter ? std::string{'-', letter}
                                       : "--" + choice.name.substr(0, choice.name.size() - cut);
    if (choice.values.empty()) {
      return {name};
    }
    const std::string& value = pick(choice.values);
    if (below(2) == 0) {
      return {name, value};
    }
    return {name + (by_letter ? "" : "=") + value};
  }

  std::string quoted(const std::string& word) {
    const bool is_plain = word.find_first_of(" #'\"\\") == std::string::npos;
    if (is_plain && below(5) > 0) {
      return word;
    }
    const std::string mark = pick<std::string>({"", "'", "\""});
    const std::string special = mark.empty() ? " #'\"\\" : mark + "\\";
    std::string text = mark;
    for (const char c : word) {
      text.append(special.find(c) == std::string::npos ? 0 : 1, '\\').push_back(c);
    }
    return text + mark;
  }

  std::string directive(const std::vector<Choice>& choices) {
    std::string line = "#SBATCH";
    for (size_t left = 1 + below(2); left > 0; --left) {
      for (const std::string& word : spell(pick(choices))) {
        line += pick<std::string>({" ", " ", "  ", "\t"});
        line += quoted(word);
      }
    }
    return line + pick<std::string>({"", "", "", " ", " # -t 1", "#note"});
  }

  std::mt19937 random_;
};

}  // namespace jobfit::script
