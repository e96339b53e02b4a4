#pragma once

#include <functional>

#include "script/scope.h"
#include "script/survey.h"

namespace jobfit::script {

/// Expands a shell's words. `text` is a part of `owner`'s, whose tree holds any commands in it.
class Expander {
 public:
  /// Reads a command or process substitution, and gives what it prints.
  using Substitute = std::function<std::string(const Node&)>;

  Expander(Scope& scope, Survey& survey, const Node& owner, Substitute substitute)
      : scope_(scope), survey_(survey), owner_(owner), substitute_(std::move(substitute)) {}

  /// Split at blanks, with braces and wildcards expanded.
  std::vector<std::string> fields(std::string_view text);
  /// As the value of an assignment.
  std::string whole(std::string_view text);
  /// See script/patterns.h.
  std::string pattern(std::string_view text);
  /// The body of a here-document.
  std::string document(std::string_view text);

 private:
  enum class Quoting { kNone, kDouble, kDocument };
  /// The patterns of a word's fields so far.
  struct Fields {
    std::vector<std::string> done;
    std::optional<std::string> open;
    bool split = true;

    void add(std::string_view pattern);
    void close();
  };

  void scan(std::string_view text, Quoting quoting, Fields& out);
  /// These return the length of what they have read.
  size_t scan_quoted(std::string_view text, Fields& out);
  size_t scan_dollar(std::string_view text, Quoting quoting, Fields& out);
  size_t scan_command(std::string_view text, Quoting quoting, Fields& out);
  void scan_parameter(std::string_view body, Quoting quoting, Fields& out);
  Scope::Values item(std::string_view name, std::string_view key);
  Scope::Values edited(Scope::Values values, bool is_list, std::string_view edit);
  void add_values(const Scope::Values& values, Quoting quoting, Fields& out);
  std::string joined(std::string_view text, Quoting quoting);

  Scope& scope_;
  Survey& survey_;
  const Node& owner_;
  Substitute substitute_;
  int depth_ = 0;
};

}  // namespace jobfit::script
