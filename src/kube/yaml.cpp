#include "kube/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "base/text.h"

namespace jobfit::kube {
namespace {

using Kind = Node::Kind;

constexpr size_t kDeepest = 100;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// The text as yaml-cpp can take it, and the way back from a place in that.
class Mended {
 public:
  explicit Mended(std::string_view source) {
    constexpr size_t kPair = 12;
    skipped_ = source.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    for (source.remove_prefix(skipped_); !source.empty();) {
      const uint32_t high = escaped(source, 0) - 0xD800;
      const uint32_t low = escaped(source, kPair / 2) - 0xDC00;
      // JSON escapes an emoji as two halves, and YAML as a whole, in two bytes less.
      if (high < 0x400 && low < 0x400) {
        shortened_.push_back(text.size());
        text += fmt::format("\\U{:08X}", 0x10000 + (high << 10) + low);
        source.remove_prefix(kPair);
      } else {
        text += source.starts_with('\r') && !source.starts_with("\r\n") ? '\n' : source.front();
        source.remove_prefix(1);
      }
    }
  }

  [[nodiscard]] size_t offset_of(size_t place) const {
    return skipped_ + place +
           2 * (std::ranges::lower_bound(shortened_, place) - shortened_.begin());
  }

  std::string text;

 private:
  /// The number of the \u escape that stands there, or 0.
  static uint32_t escaped(std::string_view source, size_t place) {
    uint32_t number = 0;
    if (source.size() >= place + 6 && source[place] == '\\' && source[place + 1] == 'u') {
      std::from_chars(source.data() + place + 2, source.data() + place + 6, number, 16);
    }
    return number;
  }

  size_t skipped_;
  std::vector<size_t> shortened_;
};

/// The parser's events as trees. An exception is the only way to stop that parser.
class Builder : public YAML::EventHandler {
 public:
  explicit Builder(const Mended& source)
      : source_(source), room_(4 * source.text.size() + 1'000'000) {}

  std::vector<Node> documents;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp begins empty documents for ever.
    if (std::exchange(document_start_, mark.pos) == mark.pos) {
      throw YAML::ParserException(mark, "this is not YAML");
    }
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(node_at(mark, Kind::kNull), mark, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      throw YAML::ParserException(mark, "an alias stands within its own anchor");
    }
    charge(found->second, mark, open_.size());
    Node copy = found->second;
    copy.line = mark.line + 1;
    add(std::move(copy), mark, YAML::NullAnchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = node_at(mark, Kind::kScalar);
    node.text = value;
    node.plain = tag == "?";
    add(std::move(node), mark, anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(Kind::kList, mark, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(Kind::kMap, mark, anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor;
    std::optional<Node> key;
    std::set<std::string> keys;
    /// The maps that `<<` names.
    std::vector<Node> merged;
  };

  [[nodiscard]] Node node_at(const YAML::Mark& mark, Kind kind) const {
    return {.kind = kind,
            .line = mark.line + 1,
            .offset = source_.offset_of(static_cast<size_t>(mark.pos))};
  }

  /// Aliases can make a small text stand for a tree of any size.
  void charge(const Node& node, const YAML::Mark& mark, size_t depth) {
    const size_t size = node.text.size() + node.key.size() + 8;
    if (size > room_ || depth > kDeepest) {
      throw YAML::ParserException(mark, "its aliases make it too large");
    }
    room_ -= size;
    for (const Node& item : node.items) {
      charge(item, mark, depth + 1);
    }
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    if (open_.size() > kDeepest) {
      throw YAML::ParserException(mark, "it is nested too deep");
    }
    open_.push_back({node_at(mark, kind), mark, anchor});
    open_.back().node.flow = style == YAML::EmitterStyle::Flow;
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Node& source : done.merged) {
      for (Node& item : source.items) {
        if (done.keys.insert(item.key).second) {
          item.shared = true;
          done.node.items.push_back(std::move(item));
        }
      }
    }
    add(std::move(done.node), done.mark, done.anchor);
  }

  void add(Node node, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      node.shared = true;
      charge(node, mark, open_.size());
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      documents.push_back(std::move(node));
    } else if (open_.back().node.kind == Kind::kList) {
      open_.back().node.items.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node), mark);
    }
  }

  static void add_to_map(Open& map, Node node, const YAML::Mark& mark) {
    if (!map.key) {
      if (node.kind > Kind::kScalar) {
        throw YAML::ParserException(mark, "a key is not text");
      }
      if (node.text != "<<" && !map.keys.insert(node.text).second) {
        throw YAML::ParserException(mark, fmt::format("{} is given twice", quote(node.text)));
      }
      map.key = std::move(node);
      return;
    }
    const Node key = *std::exchange(map.key, std::nullopt);
    if (key.plain && key.text == "<<") {
      if (node.kind == Kind::kList) {
        std::ranges::move(node.items, std::back_inserter(map.merged));
      } else {
        map.merged.push_back(std::move(node));
      }
      return;
    }
    node.key = key.text;
    node.key_offset = key.offset;
    node.line = key.line;
    map.node.items.push_back(std::move(node));
  }

  const Mended& source_;
  size_t room_;
  int document_start_ = -1;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
};

/// Helm's and Jinja's marks, on or before the line at which the parser gave up.
std::optional<int> template_line(std::string_view text, int last) {
  for (int line = 1; line <= last && !text.empty(); ++line) {
    const std::string_view each = trim(take_until(text, '\n'));
    if (each.starts_with("{{") || each.starts_with("{%") ||
        (line == last && each.find("{{") != std::string_view::npos)) {
      return line;
    }
  }
  return std::nullopt;
}

}  // namespace

const Node& Node::operator[](std::string_view name) const {
  static const Node kNull;
  const auto found = std::ranges::find(items, name, &Node::key);
  return kind != Kind::kMap || found == items.end() ? kNull : *found;
}

Result<std::vector<Node>> parse_yaml(std::string_view text) {
  const Mended source(text);
  Builder builder(source);
  try {
    std::istringstream stream(source.text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    if (const auto line = template_line(text, error.mark.line + 1)) {
      return fail_at(*line, "this is a template: render it first, as with helm template");
    }
    return fail_at(error.mark.line + 1, "{}", printable(error.msg));
  }
  return std::move(builder.documents);
}

nlohmann::json json_of(const Node& node) {
  if (node.kind == Kind::kScalar) {
    const auto number = node.plain ? parse_integer(node.text) : std::nullopt;
    return number && std::to_string(*number) == node.text ? nlohmann::json(*number)
                                                          : nlohmann::json(clean_text(node.text));
  }
  nlohmann::json json = node.kind == Kind::kList  ? nlohmann::json::array()
                        : node.kind == Kind::kMap ? nlohmann::json::object()
                                                  : nlohmann::json();
  for (const Node& item : node.items) {
    if (node.kind == Kind::kList) {
      json.push_back(json_of(item));
    } else {
      json[clean_text(item.key)] = json_of(item);
    }
  }
  return json;
}

}  // namespace jobfit::kube
