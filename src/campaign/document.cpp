#include "campaign/document.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/text.h"
#include "base/utf8.h"

namespace jobfit::campaign {
namespace {

Status check_keys(const Node& node) {
  std::map<std::string_view, int64_t> lines;
  for (const Node& item : node.items) {
    if (const auto [first, is_new] = lines.emplace(item.key, item.line);
        node.kind == Node::Kind::kTable && !is_new) {
      return fail_at(item.line, "{} is given twice; the first is on line {}", quote(item.key),
                     first->second);
    }
    if (item.text.find('\0') != std::string::npos) {
      return fail_at(item.line, "no command or name can hold the character NUL");
    }
    TRY(check_keys(item));
  }
  return {};
}

}  // namespace

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Node::key);
  return found == items.end() ? nullptr : &*found;
}

Result<Node> parse_document(std::string_view path, std::string text) {
  const std::string ending = std::filesystem::path(path).extension();
  const auto is = [&](std::string_view other) { return same_letters(ending, other); };
  const auto parse = is(".toml")                                   ? parse_toml
                     : is(".yaml") || is(".yml")                   ? parse_yaml
                     : is(".json") || is(".json5") || is(".jsonc") ? parse_json5
                                                                   : nullptr;
  if (parse == nullptr) {
    return misuse("a spec's name must end in .toml, .yaml, .yml, .json or .json5");
  }
  if (text.find('\0') != std::string::npos) {
    return fail("it is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  }
  text.erase(0, text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  // A carriage return would end up in a command of several lines.
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\r' || text[at + 1] != '\n') {
      plain += text[at] == '\r' ? '\n' : text[at];
    }
  }
  for (int64_t line = 1; const std::string_view each : split(plain, '\n')) {
    if (!is_utf8(each)) {
      return fail_at(line, "it is not UTF-8 text");
    }
    ++line;
  }
  TRY_ASSIGN(Node root, parse(plain));
  TRY(check_keys(root));
  return root;
}

}  // namespace jobfit::campaign
