#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobfit::script {

/// A node of a tree-sitter grammar. `text` points into the source.
struct Node {
  std::string_view type;
  /// Its role in its parent, or empty.
  std::string_view field;
  std::string_view text;
  /// From 1.
  int line = 0;
  /// Not a keyword or punctuation.
  bool named = false;
  std::vector<Node> children;

  /// The first child in that role, or a node with no type.
  [[nodiscard]] const Node& operator[](std::string_view role) const;
  /// The named children, without comments.
  [[nodiscard]] std::vector<const Node*> parts() const;
};

enum class Language { kShell, kPython };

/// Parses each text once. Trees live as long as this object, which keeps its own copy of the text.
class Trees {
 public:
  /// Null for a text that is too large, too deeply nested or too slow to parse.
  const Node* parse(Language language, std::string_view text);

 private:
  std::map<Language, std::map<std::string, std::optional<Node>, std::less<>>> trees_;
  size_t bytes_ = 0;
};

}  // namespace jobfit::script
