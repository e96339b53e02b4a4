#pragma once

#include <string>
#include <vector>

#include "base/result.h"

// A TOML, YAML or JSON5 text as one kind of tree, which keeps its order, its duplicates and its
// lines.
namespace jobfit::campaign {

struct Node {
  enum class Kind : uint8_t { kNull, kScalar, kList, kTable };

  Kind kind = Kind::kNull;
  /// From 1. Of a table's member, its key's.
  int64_t line = 0;
  std::string key;
  /// A scalar as it was written, without its quotes.
  std::string text;
  std::vector<Node> items;

  /// Null if the table has no such member.
  [[nodiscard]] const Node* find(std::string_view name) const;
};

constexpr int kDeepestNode = 32;

template <class... Args>
Error fail_at(int64_t line, fmt::format_string<Args...> text, Args&&... args) {
  return fail(text, std::forward<Args>(args)...).within(fmt::format("line {}", line));
}

/// By the ending of `path`. A key that a table has twice is an error.
Result<Node> parse_document(std::string_view path, std::string text);

Result<Node> parse_toml(const std::string& text);
Result<Node> parse_yaml(const std::string& text);
/// JSON with comments, bare keys, single quotes and commas at the end.
Result<Node> parse_json5(const std::string& text);

}  // namespace jobfit::campaign
