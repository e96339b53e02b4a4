#include "script/syntax.h"

#include <tree_sitter/api.h>

#include <algorithm>
#include <memory>

#include "base/units.h"

extern "C" const TSLanguage* tree_sitter_bash();
extern "C" const TSLanguage* tree_sitter_python();

namespace jobfit::script {
namespace {

constexpr size_t kLargestSource = 256 * kKiB;
constexpr size_t kMostSource = 2 * kMiB;
constexpr int kDeepestTree = 150;
constexpr uint64_t kParseMicroseconds = 1'000'000;

bool copy_node(TSTreeCursor& cursor, std::string_view text, int depth, Node& node) {
  const TSNode from = ts_tree_cursor_current_node(&cursor);
  const char* field = ts_tree_cursor_current_field_name(&cursor);
  const size_t begin = std::min<size_t>(ts_node_start_byte(from), text.size());
  node = {.type = ts_node_type(from),
          .field = field != nullptr ? field : "",
          .text = text.substr(begin, ts_node_end_byte(from) - begin),
          .line = static_cast<int>(ts_node_start_point(from).row) + 1,
          .named = ts_node_is_named(from)};
  if (!ts_tree_cursor_goto_first_child(&cursor)) {
    return true;
  }
  node.children.reserve(ts_node_child_count(from));
  do {
    if (depth == kDeepestTree ||
        !copy_node(cursor, text, depth + 1, node.children.emplace_back())) {
      return false;
    }
  } while (ts_tree_cursor_goto_next_sibling(&cursor));
  return ts_tree_cursor_goto_parent(&cursor);
}

std::optional<Node> parse_text(Language language, std::string_view text) {
  // The scanners index C's tables of characters by code point, so they are shown only ASCII.
  std::string ascii(text);
  std::ranges::replace_if(
      ascii,
      [](unsigned char c) { return c > '~' || (c < ' ' && c != '\n' && c != '\t' && c != '\r'); },
      '_');
  const std::unique_ptr<TSParser, void (*)(TSParser*)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(),
                         language == Language::kShell ? tree_sitter_bash() : tree_sitter_python());
  ts_parser_set_timeout_micros(parser.get(), kParseMicroseconds);
  const std::unique_ptr<TSTree, void (*)(TSTree*)> tree(
      ts_parser_parse_string(parser.get(), nullptr, ascii.data(),
                             static_cast<uint32_t>(ascii.size())),
      ts_tree_delete);
  if (!tree) {
    return std::nullopt;
  }
  TSTreeCursor cursor = ts_tree_cursor_new(ts_tree_root_node(tree.get()));
  Node root;
  const bool whole = copy_node(cursor, text, 0, root);
  ts_tree_cursor_delete(&cursor);
  return whole ? std::optional(std::move(root)) : std::nullopt;
}

}  // namespace

const Node& Node::operator[](std::string_view role) const {
  static const Node none;
  const auto found = std::ranges::find(children, role, &Node::field);
  return found == children.end() ? none : *found;
}

std::vector<const Node*> Node::parts() const {
  std::vector<const Node*> found;
  for (const Node& child : children) {
    if (child.named && child.type != "comment") {
      found.push_back(&child);
    }
  }
  return found;
}

const Node* Trees::parse(Language language, std::string_view text) {
  auto& trees = trees_[language];
  auto found = trees.find(text);
  if (found == trees.end()) {
    if (text.size() > kLargestSource || bytes_ + text.size() > kMostSource) {
      return nullptr;
    }
    found = trees.emplace(text, std::nullopt).first;
    found->second = parse_text(language, found->first);
    // A text that fails may have taken all its time, which is then not to be spent again.
    bytes_ += found->second ? text.size() : kMostSource / 2;
  }
  return found->second ? &*found->second : nullptr;
}

}  // namespace jobfit::script
