#pragma once

#include <map>

#include "script/submission.h"

namespace jobfit::script {

/// The state of a shell.
struct Scope {
  using Values = std::vector<std::string>;

  /// A plain variable has one value, and one that was unset has none. The items of an associative
  /// array are variables named "array[key]".
  std::map<std::string, Values, std::less<>> variables;
  std::string script;
  /// Nullopt if they cannot be told.
  std::optional<Values> arguments;
  std::string folder;
  /// What the shell was started with. It outlives the scope.
  const Environment* inherited = nullptr;

  [[nodiscard]] Values values(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  void set(std::string_view name, std::string value);
  /// Makes a hole of all in which the other differs.
  void blend(const Scope& other);
  /// The cost of a copy, in steps.
  [[nodiscard]] size_t weight() const;
};

}  // namespace jobfit::script
