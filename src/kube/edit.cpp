#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/diff.h"
#include "base/text.h"
#include "kube/patch.h"
#include "kube/yaml.h"

namespace jobfit::kube {
namespace {

using Kind = Node::Kind;
constexpr size_t kNowhere = std::string_view::npos;

/// Within one line.
struct Splice {
  size_t offset;
  size_t length;
  std::string text;
};

std::string scalar_text(const Patch& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

bool changes(const Node& node, const Patch& patch) {
  if (!patch.is_structured()) {
    return clean_text(node.text) != scalar_text(patch);
  }
  size_t place = 0;
  for (const auto& [key, value] : patch.items()) {
    if (changes(patch.is_array() ? node.items.at(place++) : node[key], value)) {
      return true;
    }
  }
  return false;
}

/// Finds the splices that make a patch. Those at one offset come in the order of their text.
class Editor {
 public:
  explicit Editor(std::string_view text)
      : text_(text), newline_(text.find("\r\n") == kNowhere ? "\n" : "\r\n") {}

  std::vector<Splice> splices;

  Status merge(const Node& node, const Node& parent, const Patch& patch) {
    if (!changes(node, patch)) {
      return {};
    }
    if (node.shared) {
      return fail_at(node.line, "an anchor shares this with another place, which would change too");
    }
    if (node.kind == Kind::kNull) {
      return fill(node, parent, patch);
    }
    if (node.kind == Kind::kScalar) {
      return replace(node, parent, patch);
    }
    Patch missing = Patch::object();
    size_t place = 0;
    for (const auto& [key, value] : patch.items()) {
      const Node& item = patch.is_array() ? node.items.at(place++) : node[key];
      if (item.line == 0) {
        missing[key] = value;
      } else {
        TRY(merge(item, node, value));
      }
    }
    return missing.empty() ? Status() : add(node, parent, missing);
  }

 private:
  [[nodiscard]] char at(size_t offset) const {
    return offset < text_.size() ? text_[offset] : '\0';
  }
  [[nodiscard]] size_t line_start(size_t offset) const {
    return offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
  }
  [[nodiscard]] size_t next_line(size_t offset) const {
    return std::min(text_.find('\n', offset), text_.size() - 1) + 1;
  }
  [[nodiscard]] size_t column(size_t offset) const { return offset - line_start(offset); }
  /// Quoted keys in brackets may be JSON, in which all text needs quotes.
  [[nodiscard]] bool is_json(const Node& map) const {
    return map.flow && !map.items.empty() && at(map.items.front().key_offset) == '"';
  }

  static std::string flow_text(const Patch& value, bool json) {
    if (!value.is_object()) {
      return json ? value.dump() : scalar_text(value);
    }
    return '{' + flow_members(value, json, ", ") + '}';
  }

  static std::string flow_members(const Patch& members, bool json, std::string_view separator) {
    std::vector<std::string> pieces;
    for (const auto& [key, value] : members.items()) {
      pieces.push_back(flow_text(key, json) + ": " + flow_text(value, json));
    }
    return join(pieces, separator);
  }

  [[nodiscard]] std::string block_text(const Patch& members, size_t indent) const {
    std::string lines;
    for (const auto& [key, value] : members.items()) {
      lines += std::string(indent, ' ') + key + ':';
      lines += value.is_object() ? newline_ + block_text(value, indent + 2)
                                 : ' ' + scalar_text(value) + newline_;
    }
    return lines;
  }

  /// `offset` begins a line, or ends the text.
  void insert_lines(size_t offset, std::string lines) {
    if (at(offset - 1) != '\n') {
      lines = newline_ + lines.substr(0, lines.size() - newline_.size());
    }
    splices.push_back({offset, 0, std::move(lines)});
  }

  /// Past the last line of a member of a block map. Comments before the next one are not its own.
  [[nodiscard]] size_t end_of(const Node& member) const {
    const size_t own = column(member.key_offset);
    size_t end = next_line(member.key_offset);
    for (size_t start = end; start < text_.size(); start = next_line(start)) {
      const std::string_view line = text_.substr(start, next_line(start) - start);
      const std::string_view rest = trim(line);
      const size_t indent = line.find_first_not_of(' ');
      if (rest.empty() || (rest.starts_with('#') && indent <= own)) {
        continue;
      }
      const bool is_item = indent == own && (rest == "-" || rest.starts_with("- "));
      if (indent <= own && !is_item && !rest.starts_with(']') && !rest.starts_with('}')) {
        break;
      }
      end = next_line(start);
    }
    return end;
  }

  Status replace(const Node& node, const Node& parent, const Patch& value) {
    const bool quoted = at(node.offset) == '"' || at(node.offset) == '\'';
    const size_t start = std::min(node.offset + (quoted ? 1 : 0), text_.size());
    if (!text_.substr(start).starts_with(node.text) || node.text.find('\n') != kNowhere) {
      return fail_at(node.line, "the value has a tag, an escape or a line break");
    }
    splices.push_back({start, node.text.size(), flow_text(value, !quoted && is_json(parent))});
    return {};
  }

  /// For a key with nothing after it, or with null.
  Status fill(const Node& node, const Node& parent, const Patch& value) {
    const size_t colon = text_.find(':', node.key_offset);
    if (colon == kNowhere) {
      return fail_at(node.line, "the key has no colon");
    }
    const size_t start = std::min(text_.find_first_not_of(" \t", colon + 1), text_.size());
    const size_t length = at(start) == '~'                               ? 1
                          : same_letters(text_.substr(start, 4), "null") ? 4
                                                                         : 0;
    if (length > 0) {
      splices.push_back({start, length, flow_text(value, is_json(parent))});
    } else if (parent.flow || !value.is_object()) {
      splices.push_back({colon + 1, 0, ' ' + flow_text(value, is_json(parent))});
    } else {
      insert_lines(next_line(colon), block_text(value, column(node.key_offset) + 2));
    }
    return {};
  }

  Status add(const Node& map, const Node& parent, const Patch& members) {
    if (map.flow && map.items.empty()) {
      splices.push_back({map.offset + 1, 0, flow_members(members, is_json(parent), ", ")});
      return {};
    }
    // What `<<` gave it stands at the anchor, which is earlier in the text.
    const auto last = std::ranges::max_element(map.items, {}, &Node::key_offset);
    if (last == map.items.end() || last->key_offset < map.offset) {
      return fail_at(map.line, "all of this comes from an anchor");
    }
    if (map.flow) {
      const size_t first = map.items.front().key_offset;
      const std::string indent(text_.substr(line_start(first), column(first)));
      const std::string separator = trim(indent).empty() ? ',' + newline_ + indent : ", ";
      splices.push_back({first, 0, flow_members(members, is_json(map), separator) + separator});
      return {};
    }
    // A deadline reads better above a long template than below it.
    const bool on_top = members.contains("activeDeadlineSeconds");
    insert_lines(on_top ? next_line(map.key_offset) : end_of(*last),
                 block_text(members, column(last->key_offset)));
    return {};
  }

  std::string_view text_;
  std::string newline_;
};

std::vector<EditedLine> spliced(std::string_view text, std::vector<Splice> splices) {
  std::vector<EditedLine> lines = lines_of(text);
  std::ranges::stable_sort(splices, {}, &Splice::offset);
  // From the right, so that the offsets of the rest still hold.
  auto line = std::prev(lines.end());
  for (; !splices.empty(); splices.pop_back()) {
    const auto& [offset, length, now] = splices.back();
    const auto start = [&] { return static_cast<size_t>(line->old.data() - text.data()); };
    // New lines go with the one before them.
    while (line != lines.begin() && start() + (length == 0 ? 1 : 0) > offset) {
      --line;
    }
    line->now.replace(std::min(offset - start(), line->now.size()), length, now);
  }
  for (EditedLine& each : lines) {
    const std::string whole = each.now;
    const std::vector<EditedLine> parts = lines_of(whole);
    each.now = parts.front().now;
    for (const EditedLine& part : std::span(parts).subspan(1)) {
      each.added_after.push_back(part.now);
    }
  }
  return lines;
}

/// Gives the tree what the text is meant to have been given.
void amend(const Patch& patch, Node& node) {
  if (!patch.is_structured()) {
    node.kind = Kind::kScalar;
    node.text = changes(node, patch) ? scalar_text(patch) : node.text;
    return;
  }
  node.kind = patch.is_array() ? Kind::kList : Kind::kMap;
  size_t place = 0;
  for (const auto& [key, value] : patch.items()) {
    place = patch.is_array() ? place
                             : std::ranges::find(node.items, key, &Node::key) - node.items.begin();
    if (place == node.items.size()) {
      node.items.push_back({.key = key});
    }
    amend(value, node.items[place++]);
  }
}

bool same(const Node& a, const Node& b) {
  if (a.kind != b.kind || a.text != b.text || a.items.size() != b.items.size()) {
    return false;
  }
  for (size_t place = 0; const Node& item : a.items) {
    const Node& beside = b.items[place++];
    if (!same(item, a.kind == Kind::kList || beside.key == item.key ? beside : b[item.key])) {
      return false;
    }
  }
  return true;
}

/// The patch as one of the object's whole document.
Patch from_the_top(const Object& object, Patch patch) {
  for (size_t depth = object.place.size(); depth-- > 1;) {
    Patch items(object.place[depth], Patch::object());
    items.push_back(std::move(patch));
    patch = {{"items", std::move(items)}};
  }
  return patch;
}

}  // namespace

Result<Edited> edit_manifest(std::string_view text, std::string_view path, const Manifest& manifest,
                             std::span<const Patch> patches) {
  if (text.find('\0') != kNowhere || text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return fail("it is not in UTF-8");
  }
  TRY_ASSIGN(const std::vector<Node> documents, parse_yaml(text));
  std::vector<Node> meant = documents;
  Editor editor(text);
  for (size_t place = 0; const Object& object : manifest.objects) {
    const Patch patch = from_the_top(object, patches[place++]);
    const Node& document = documents[object.place.front()];
    TRY(editor.merge(document, document, patch));
    amend(patch, meant[object.place.front()]);
  }
  const std::vector<EditedLine> lines = spliced(text, std::move(editor.splices));
  Edited edited{.diff = diff_of(lines, path)};
  for (const EditedLine& line : lines) {
    edited.text += line.now + join(line.added_after, "");
  }
  if (const auto now = parse_yaml(edited.text);
      !now.ok() || !std::ranges::equal(meant, *now, same)) {
    return fail("with its layout, the edit would change more than the advice");
  }
  return edited;
}

}  // namespace jobfit::kube
