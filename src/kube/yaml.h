#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "base/result.h"

// YAML and JSON as a tree that knows where each of its parts stands in the text.
namespace jobfit::kube {

struct Node {
  enum class Kind : unsigned char { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::string text;
  /// A scalar without quotes, or a list or map in brackets.
  bool plain = false;
  bool flow = false;
  /// It has an anchor, or came from one: its text stands for more than one place.
  bool shared = false;
  /// Of the text that begins it, and for a member of a map also of its key.
  int line = 0;
  size_t offset = 0;
  std::string key;
  size_t key_offset = 0;
  /// A map's own members come in the text's order, and then those that `<<` gave it.
  std::vector<Node> items;

  /// A null node if there is no such member.
  const Node& operator[](std::string_view name) const;
};

template <class... Args>
[[nodiscard]] Error fail_at(int line, fmt::format_string<Args...> text, Args&&... args) {
  return fail(text, std::forward<Args>(args)...).within(fmt::format("line {}", line));
}

/// Each document of `text`, empty ones included.
Result<std::vector<Node>> parse_yaml(std::string_view text);

/// Whole numbers without quotes are numbers, and all other scalars are text.
nlohmann::json json_of(const Node& node);

}  // namespace jobfit::kube
