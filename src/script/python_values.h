#pragma once

#include "script/invocation.h"

namespace jobfit::script {

/// Works out Python's simple expressions without running anything. Every value is text, with holes
/// for what cannot be told: numbers are their digits, and truth is "true" or "false".
class PythonValues {
 public:
  PythonValues(const Call& call, const Invocation& settings, std::span<const std::string> argv)
      : call_(call), settings_(settings), argv_(argv) {}

  /// Variables, `__file__` among them.
  std::map<std::string, std::string, std::less<>> names;

  [[nodiscard]] std::string of(const Node& node) const;

 private:
  [[nodiscard]] std::string of_string(const Node& node) const;
  [[nodiscard]] std::string of_operator(const Node& node) const;
  [[nodiscard]] std::string of_call(const Node& node) const;
  [[nodiscard]] std::string of_member(const Node& node) const;
  [[nodiscard]] std::string of_choice(const Node& node) const;
  [[nodiscard]] std::string of_variable(const std::string& name, const std::string& absent) const;
  [[nodiscard]] std::string of_setting(std::string_view name, const std::string& absent) const;

  const Call& call_;
  const Invocation& settings_;
  std::span<const std::string> argv_;
};

/// The last name of what a call calls: "load" for np.load(...).
std::string_view callee(const Node& call);
/// A call's argument by its place among those without a keyword, or by its keyword. A node with
/// no type if there is none.
const Node& argument(const Node& call, std::optional<size_t> place, std::string_view keyword = "");

}  // namespace jobfit::script
