#pragma once

#include <pty.h>
#include <unistd.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "support/command.h"
#include "support/scratch.h"
#include "support/test_store.h"

namespace jobfit {

/// Runs the real jobfit in a scratch folder, which is its home too and so holds its store.
/// In a run on PostgreSQL, JOBFIT_DB names a fresh database.
class Program : public Scratch {
 public:
  using Words = jobfit::Words;

  /// All that the program inherits.
  std::map<std::string, std::string> environment = {{"HOME", path("")}, {"TZ", "UTC"}};

  Program() {
    if (on_postgres()) {
      environment["JOBFIT_DB"] = database_.emplace().location();
    }
  }

  Outcome run(const Words& words, std::string_view input = "") const {
    return run_command(command(words), input);
  }

  /// Both streams go to one terminal, and come back in `out`.
  [[nodiscard]] Outcome run_on_terminal(const Words& words) const {
    int ours = -1;
    int theirs = -1;
    if (openpty(&ours, &theirs, nullptr, nullptr, nullptr) != 0) {
      throw std::runtime_error("cannot open a terminal");
    }
    const pid_t child = start_command(command(words), "", theirs, theirs);
    close(theirs);
    std::string shown;
    for (char byte = 0; ::read(ours, &byte, 1) == 1;) {
      shown.append(byte == '\r' ? 0 : 1, byte);
    }
    close(ours);
    return {exit_code_of(wait_for(child)), shown};
  }

  /// What a command that must succeed prints.
  std::string output(const Words& words, std::string_view input = "") const {
    return output_of(run(words, input));
  }

  /// The same with --json, parsed.
  [[nodiscard]] nlohmann::json json(Words words, std::string_view input = "") const {
    words.insert(words.begin(), "--json");
    return nlohmann::json::parse(output(words, input));
  }

  /// Adds history in any format, of which every row must be good.
  void import(std::string_view history) const { output({"import", "--strict", "-"}, history); }

  [[nodiscard]] std::string read(std::string_view name) const { return contents_of(path(name)); }

  /// Words that run any command as jobfit is run: in the home, with only `environment`.
  [[nodiscard]] Words at_home(const Words& words) const {
    Words all = {"/usr/bin/env", "-i", "-C", path("")};
    for (const auto& [name, value] : environment) {
      all.emplace_back(name).append("=").append(value);
    }
    all.insert(all.end(), words.begin(), words.end());
    return all;
  }

  [[nodiscard]] Words command(Words words) const {
    words.insert(words.begin(), JOBFIT_PROGRAM);
    return at_home(words);
  }

 private:
  std::optional<TestStore> database_;
};

}  // namespace jobfit
