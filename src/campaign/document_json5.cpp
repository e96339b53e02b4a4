#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "campaign/document.h"

namespace jobfit::campaign {
namespace {

/// The JSON library knows neither lines nor JSON5, so it is left only the escapes.
class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Result<Node> document() {
    TRY_ASSIGN(Node root, value(0));
    TRY(skip());
    return rest_.empty() ? Result<Node>(std::move(root)) : expected("the end");
  }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    line_ += std::ranges::count(taken, '\n');
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool takes(char mark) { return rest_.starts_with(mark) && !take(1).empty(); }

  [[nodiscard]] Error expected(std::string_view what) const {
    return fail_at(line_, "expected {}, and found {}", what,
                   rest_.empty() ? "the end" : quote(rest_.substr(0, rest_.find('\n'))));
  }

  Status skip() {
    for (;;) {
      if (!rest_.empty() && is_space(rest_.front())) {
        take(1);
      } else if (rest_.starts_with("//")) {
        take(rest_.find('\n'));
      } else if (!rest_.starts_with("/*")) {
        return {};
      } else if (const size_t end = rest_.find("*/", 2); end != std::string_view::npos) {
        take(end + 2);
      } else {
        return fail_at(line_, "this comment is never closed");
      }
    }
  }

  std::string_view bare_word() {
    const auto* end = std::ranges::find_if_not(rest_, [](char c) {
      return is_letter(c) || is_digit(c) ||
             std::string_view("_$.+-").find(c) != std::string_view::npos;
    });
    return take(end - rest_.begin());
  }

  [[nodiscard]] bool at_quote() const { return rest_.starts_with('"') || rest_.starts_with('\''); }

  Result<std::string> quoted() {
    const int64_t line = line_;
    const char mark = take(1).front();
    std::string strict = "\"";
    while (!takes(mark)) {
      if (rest_.empty() || rest_.starts_with('\n')) {
        return fail_at(line, "this text is not closed on its line");
      }
      const std::string_view piece = take(rest_.starts_with('\\') ? 2 : 1);
      strict += piece == "\\\n"  ? ""
                : piece == "\\'" ? "'"
                : piece == "\""  ? "\\\""
                : piece == "\t"  ? "\\t"
                                 : piece;
    }
    const auto text = nlohmann::json::parse(strict + '"', nullptr, false);
    if (!text.is_string()) {
      return fail_at(line, R"(this text has a bad escape; write a backslash as \\)");
    }
    return text.get<std::string>();
  }

  Result<Node> member(int depth) {
    const int64_t line = line_;
    TRY_ASSIGN(std::string key,
               at_quote() ? quoted() : Result<std::string>(std::string(bare_word())));
    TRY(skip());
    if (key.empty() || !takes(':')) {
      return expected("a key and a colon");
    }
    TRY_ASSIGN(Node node, value(depth));
    node.key = std::move(key);
    node.line = line;
    return node;
  }

  Result<Node> items(Node node, char closing, int depth) {
    TRY(depth > kDeepestNode ? fail_at(line_, "it is nested too deep") : skip());
    while (!takes(closing)) {
      TRY_ASSIGN(node.items.emplace_back(), closing == '}' ? member(depth + 1) : value(depth + 1));
      TRY(skip());
      if (!takes(',') && !rest_.starts_with(closing)) {
        return expected(fmt::format("a comma or {}", closing));
      }
      TRY(skip());
    }
    return node;
  }

  Result<Node> value(int depth) {
    TRY(skip());
    Node node{.kind = Node::Kind::kScalar, .line = line_};
    if (const bool is_table = takes('{'); is_table || takes('[')) {
      node.kind = is_table ? Node::Kind::kTable : Node::Kind::kList;
      return items(std::move(node), is_table ? '}' : ']', depth);
    }
    if (at_quote()) {
      TRY_ASSIGN(node.text, quoted());
      return node;
    }
    const std::string_view before = rest_;
    node.text = bare_word();
    node.text.erase(0, node.text.starts_with('+') ? 1 : 0);
    if (node.text == "null") {
      return Node{.line = line_};
    }
    if (node.text != "true" && node.text != "false" && !parse_real(node.text)) {
      rest_ = before;
      return expected("a number, or text in quotes");
    }
    return node;
  }

  std::string_view rest_;
  int64_t line_ = 1;
};

}  // namespace

Result<Node> parse_json5(const std::string& text) {
  return Parser(text).document();
}

}  // namespace jobfit::campaign
