#pragma once

#include "script/survey.h"

namespace jobfit::script {

/// Where a setting comes from. A later one overrides an earlier one of the same name.
enum class Rank { kLiteral, kImported, kConstant, kDefault, kFile, kCommandLine };

struct Setting {
  /// Empty for a file that the program opens.
  std::string name;
  /// A switch is "true".
  std::string value;
  Role role = Role::kValue;
  Rank rank = Rank::kCommandLine;
  /// Its value may be shown to others, if it is a plain word.
  bool shown = true;
  /// Where it stands, if not in the command.
  std::optional<Spot> spot;
};

/// Gathers the settings of one run of a program, and turns them into figures, marks and inputs.
class Invocation {
 public:
  /// `prefix` starts the names of its figures and marks.
  Invocation(Survey& survey, const Call& call, std::string prefix);

  /// Minor tools go to the survey's `minor`.
  bool minor = false;
  /// It makes no folder for its outputs.
  bool needs_folders = false;
  /// A missing file that it is given first is taken for an input that could not be found.
  bool doubts_missing = false;

  void add(Setting setting);
  /// The value in force, or null.
  [[nodiscard]] const Setting* find(std::string_view name) const;
  /// Adds the settings of each YAML, JSON or TOML file that a setting names. False if none did.
  bool read_settings_files();
  /// Returns whether it reads anything.
  bool finish();

 private:
  [[nodiscard]] bool in_force(const Setting& setting) const;
  [[nodiscard]] bool is_written(const std::string& word) const;
  /// Where its result goes is plain, so a name like an output's is that of an earlier stage's.
  [[nodiscard]] bool has_output() const;
  bool read_settings_file(const Setting& setting);
  /// False if it may be a path.
  bool add_number(const Setting& setting);
  void add_word(const Setting& setting);
  std::optional<Inputs> input(const Setting& setting);
  void add_mark(const std::string& text);

  Survey& survey_;
  const Call& call_;
  std::string prefix_;
  std::vector<Setting> settings_;
  std::map<std::string, Rank, std::less<>> ranks_;
  std::set<std::string> settings_files_;
  bool named_a_file_ = false;
};

}  // namespace jobfit::script
