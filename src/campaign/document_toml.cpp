#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "campaign/document.h"

namespace jobfit::campaign {
namespace {

Node from_toml(const toml::node& source) {
  Node node{.kind = Node::Kind::kScalar, .line = source.source().begin.line};
  if (const toml::table* table = source.as_table()) {
    node.kind = Node::Kind::kTable;
    // The library keeps a table in the order of its keys.
    std::vector<std::pair<toml::source_position, Node>> members;
    for (const auto& [key, value] : *table) {
      Node& member = members.emplace_back(key.source().begin, from_toml(value)).second;
      member.key = key.str();
      member.line = key.source().begin.line;
    }
    std::ranges::sort(members, [](const auto& a, const auto& b) { return a.first < b.first; });
    for (auto& [position, member] : members) {
      node.items.push_back(std::move(member));
    }
  } else if (const toml::array* array = source.as_array()) {
    node.kind = Node::Kind::kList;
    for (const toml::node& item : *array) {
      node.items.push_back(from_toml(item));
    }
  } else if (source.is_string()) {
    node.text = source.value_or<std::string>("");
  } else if (source.is_floating_point()) {
    node.text = fmt::format("{}", source.value_or(0.0));
    node.text += node.text.find_first_not_of("-0123456789") == std::string::npos ? ".0" : "";
  } else {
    std::ostringstream text;
    source.visit([&](const auto& value) { text << value; });
    node.text = text.str();
  }
  return node;
}

}  // namespace

Result<Node> parse_toml(const std::string& text) {
  try {
    return from_toml(toml::parse(text));
  } catch (const toml::parse_error& error) {
    return fail_at(error.source().begin.line, "{}", printable(error.description()));
  }
}

}  // namespace jobfit::campaign
