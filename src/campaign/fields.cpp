#include "campaign/fields.h"

#include <algorithm>

#include "base/text.h"
#include "script/spelling.h"

namespace jobfit::campaign {
namespace {

Status check_scalar(const Node& node, std::string_view key) {
  if (node.kind == Node::Kind::kScalar) {
    return {};
  }
  return fail_at(
      node.line, "{} must be {}{}", key,
      node.kind == Node::Kind::kNull ? "given a value" : "one value",
      node.kind == Node::Kind::kTable ? "; put text that begins with a brace in quotes" : "");
}

}  // namespace

std::string hint(std::string_view given, std::span<const std::string_view> known) {
  constexpr size_t kMostListed = 16;
  const auto near = std::ranges::find_if(
      known, [&](std::string_view each) { return script::is_slip_for(given, each); });
  if (near != known.end()) {
    return fmt::format("; did you mean {}?", quote(*near));
  }
  return known.empty() || known.size() > kMostListed
             ? ""
             : "; there are " + printable(join(Texts(known.begin(), known.end()), ", "));
}

Status check_table(const Node& table, std::string_view what, std::string_view keys) {
  if (table.kind != Node::Kind::kTable) {
    return fail_at(std::max<int64_t>(table.line, 1), "{} must be a table of keys and values", what);
  }
  const std::vector<std::string_view> known = split_words(keys);
  for (const Node& member : table.items) {
    if (std::ranges::count(known, member.key) == 0) {
      return fail_at(member.line, "{} is not a key of {}{}", quote(member.key), what,
                     hint(member.key, known));
    }
  }
  return {};
}

Status read_text(const Node& table, std::string_view key, std::string& target) {
  if (const Node* node = table.find(key)) {
    TRY(check_scalar(*node, key));
    target = node->text;
  }
  return {};
}

Status read_texts(const Node& table, std::string_view key, Texts& target) {
  if (const Node* node = table.find(key)) {
    target.clear();
    for (const Node& item :
         node->kind == Node::Kind::kList ? std::span(node->items) : std::span(node, 1)) {
      TRY(check_scalar(item, fmt::format("each of {}", key)));
      target.push_back(item.text);
    }
  }
  return {};
}

Status read_count(const Node& table, std::string_view key, int64_t least, int64_t most,
                  int64_t& target) {
  if (const Node* node = table.find(key)) {
    TRY(check_scalar(*node, key));
    const auto count = parse_integer(node->text);
    if (!count || *count < least || *count > most) {
      return fail_at(node->line, "{}: {} is not a whole number from {} to {}", key,
                     quote(node->text), least, most);
    }
    target = *count;
  }
  return {};
}

Result<std::vector<Node>> named_tables(const Node& root, std::string_view key) {
  const Node* node = root.find(key);
  if (node == nullptr || node->items.empty()) {
    return fail_at(node == nullptr ? 1 : node->line, "the spec has no {}", key);
  }
  std::vector<Node> tables = node->items;
  for (Node& table : tables) {
    if (table.kind != Node::Kind::kTable) {
      return fail_at(table.line, "each of {} must be a table of keys and values", key);
    }
    if (node->kind == Node::Kind::kTable && table.find("name") == nullptr) {
      table.items.push_back({Node::Kind::kScalar, table.line, "name", table.key});
    }
  }
  return tables;
}

}  // namespace jobfit::campaign
