#include <yaml-cpp/yaml.h>

#include "base/text.h"
#include "campaign/document.h"

namespace jobfit::campaign {
namespace {

/// `room` is in bytes, since aliases can make a small text stand for a tree of any size.
Result<Node> from_yaml(const YAML::Node& source, int depth, int64_t& room) {
  Node node{.line = source.Mark().line + 1};
  room -= source.IsScalar() ? std::ssize(source.Scalar()) + 1 : 1;
  if (depth > kDeepestNode || room < 0) {
    return fail_at(node.line, "it is nested too deep, or its aliases make it too large");
  }
  if (source.IsScalar()) {
    node.kind = Node::Kind::kScalar;
    node.text = source.Scalar();
  } else if (source.IsSequence()) {
    node.kind = Node::Kind::kList;
    for (const YAML::Node& item : source) {
      TRY_ASSIGN(node.items.emplace_back(), from_yaml(item, depth + 1, room));
    }
  } else if (source.IsMap()) {
    node.kind = Node::Kind::kTable;
    for (const auto& pair : source) {
      TRY_ASSIGN(Node member, from_yaml(pair.second, depth + 1, room));
      member.key = pair.first.Scalar();
      member.line = pair.first.Mark().line + 1;
      node.items.push_back(std::move(member));
    }
    if (const Node* merge = node.find("<<");
        merge != nullptr && merge->kind == Node::Kind::kTable) {
      std::vector<Node> inherited = merge->items;
      std::erase_if(node.items, [](const Node& each) { return each.key == "<<"; });
      std::erase_if(inherited, [&](const Node& each) { return node.find(each.key) != nullptr; });
      node.items.insert(node.items.end(), inherited.begin(), inherited.end());
    }
  }
  return node;
}

}  // namespace

Result<Node> parse_yaml(const std::string& text) {
  try {
    int64_t room = 4 * std::ssize(text) + 1'000'000;
    // A first document that is followed by another must not pass for the whole.
    for (int64_t line = 0, content = 0; const std::string_view each : split(text, '\n')) {
      ++line;
      if (each.starts_with("---") && content > 0) {
        return fail_at(line, "a spec is one YAML document, and a second begins here");
      }
      content += trim(each).empty() || trim(each).starts_with('#') || each.starts_with('%') ? 0 : 1;
    }
    return from_yaml(YAML::Load(text), 0, room);
  } catch (const YAML::Exception& error) {
    return fail_at(error.mark.line + 1, "{}", printable(error.msg));
  }
}

}  // namespace jobfit::campaign
