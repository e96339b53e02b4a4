#include "formats/json_stream.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "formats/limits.h"

namespace jobfit::formats {
namespace {

using Json = nlohmann::json;

/// The file's characters, for the parser. It ends early on an error, and keeps that error.
class Characters {
 public:
  explicit Characters(Lines& lines) : line(lines.number()), lines_(lines) {}

  bool at_end() {
    while (ahead_.empty() && !ended_ && status.ok()) {
      refill();
    }
    return ahead_.empty() || !status.ok();
  }
  [[nodiscard]] char front() const { return ahead_.front(); }
  void pop() {
    line += front() == '\n' ? 1 : 0;
    ahead_.remove_prefix(1);
    if (++since_value > kMaxLineBytes) {
      status =
          fail("a JSON value is longer than the limit of {}", format_size(Bytes(kMaxLineBytes)));
    }
  }

  int64_t line;
  size_t since_value = 0;
  Status status;

 private:
  void refill() {
    const auto piece = lines_.take_bytes();
    if (!piece.ok()) {
      status = piece.error();
      return;
    }
    // The parser refuses bytes that are not UTF-8. A character may straddle two pieces.
    ended_ = piece->empty();
    held_ += *piece;
    size_t whole = held_.size();
    while (!ended_ && whole > 0 && held_.size() - whole < 4 && (held_[whole - 1] & 0x80) != 0) {
      if ((held_[--whole] & 0x40) != 0) {
        break;
      }
    }
    cleaned_ = clean_text(std::string_view(held_).substr(0, whole));
    held_.erase(0, whole);
    ahead_ = cleaned_;
  }

  Lines& lines_;
  std::string held_;
  std::string cleaned_;
  std::string_view ahead_;
  bool ended_ = false;
};

struct CharacterIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return characters->front(); }
  CharacterIterator& operator++() {
    characters->pop();
    return *this;
  }
  /// Only ever compared with the end.
  bool operator==(const CharacterIterator& /*end*/) const { return characters->at_end(); }

  Characters* characters;
};

/// The end of the text that the parser last read, in which it spells out each line end.
std::string_view end_of(std::string_view token) {
  constexpr std::string_view kLineEnd = "<U+000A>";
  if (const size_t last = token.rfind(kLineEnd);
      last != std::string_view::npos && !token.ends_with(kLineEnd)) {
    token.remove_prefix(last + kLineEnd.size());
  }
  return trim(token.substr(token.size() - std::min<size_t>(token.size(), 30)));
}

/// Builds a document from the parser's events, and gives away each job and step when it closes.
class Splitter {
 public:
  Splitter(Characters& characters, const JsonParts& parts)
      : characters_(characters), parts_(parts) {}

  bool null() { return add(nullptr) != nullptr; }
  bool boolean(bool value) { return add(value) != nullptr; }
  bool number_integer(int64_t value) { return add(value) != nullptr; }
  bool number_unsigned(uint64_t value) { return add(value) != nullptr; }
  bool number_float(double value, const std::string& /*text*/) { return add(value) != nullptr; }
  bool string(std::string& value) { return add(std::move(value)) != nullptr; }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool start_array(size_t /*size*/) { return open(Json::array()); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(std::string& name) {
    key_ = std::move(name);
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& token, const Json::exception& /*cause*/) {
    if (characters_.status.ok()) {
      stop(characters_.at_end()
               ? fail("the JSON ends early: the file was cut short, so copy it again")
               : fail("not valid JSON near {}", quote(end_of(token))));
    }
    return false;
  }

 private:
  enum class Role { kOther, kJobs, kJob, kSteps, kStep };

  struct Open {
    Json* value;
    Role role;
    int64_t line;
    size_t values_before;
    size_t text_before;
  };

  bool stop(Status status) {
    if (characters_.status.ok()) {
      characters_.status = std::move(status);
    }
    return characters_.status.ok();
  }

  Json* add(Json&& value) {
    text_ += std::exchange(characters_.since_value, 0);
    if (++values_ > kMaxJsonValues || text_ > kMaxJsonRecordBytes) {
      stop(fail("a JSON record passes the limit of {} values or {}", kMaxJsonValues,
                format_size(Bytes(kMaxJsonRecordBytes))));
      return nullptr;
    }
    if (open_.empty()) {
      return &(root_ = std::move(value));
    }
    Json& parent = *open_.back().value;
    return parent.is_array() ? &parent.emplace_back(std::move(value))
                             : &(parent[key_] = std::move(value));
  }

  [[nodiscard]] Role role_of(const Json& value) const {
    const Role parent = open_.empty() ? Role::kOther : open_.back().role;
    if (value.is_object()) {
      return parent == Role::kJobs    ? Role::kJob
             : parent == Role::kSteps ? Role::kStep
                                      : Role::kOther;
    }
    const bool in_root = open_.size() == 1 && root_.is_object();
    if (open_.empty() || (in_root && key_ == "jobs")) {
      return Role::kJobs;
    }
    return (parent == Role::kJob || in_root) && key_ == "steps" ? Role::kSteps : Role::kOther;
  }

  bool open(Json&& value) {
    if (open_.size() == kMaxJsonDepth) {
      return stop(fail("the JSON nests deeper than the limit of {} levels", kMaxJsonDepth));
    }
    const Open before{nullptr, role_of(value), characters_.line, values_, text_};
    Json* added = add(std::move(value));
    if (added != nullptr) {
      open_.emplace_back(before).value = added;
    }
    return added != nullptr;
  }

  bool close() {
    const Open closed = open_.back();
    open_.pop_back();
    if (open_.empty()) {
      return stop(parts_.document(root_, closed.line));
    }
    if (closed.role != Role::kStep && closed.role != Role::kJob) {
      return true;
    }
    if (!stop(closed.role == Role::kStep ? parts_.step(*closed.value)
                                         : parts_.job(*closed.value, closed.line))) {
      return false;
    }
    open_.back().value->get_ref<Json::array_t&>().pop_back();
    values_ = closed.values_before;
    text_ = closed.text_before;
    return true;
  }

  Characters& characters_;
  const JsonParts& parts_;
  Json root_;
  std::vector<Open> open_;
  std::string key_;
  size_t values_ = 0;
  size_t text_ = 0;
};

}  // namespace

Status stream_json(Lines& lines, const JsonParts& parts) {
  Characters characters(lines);
  while (!characters.at_end()) {
    // Between documents there may be space, a code fence or DOS's end-of-file mark.
    if (const char c = characters.front(); is_space(c) || c == '`' || c == '\x1a') {
      characters.pop();
      continue;
    }
    if (characters.front() != '{' && characters.front() != '[') {
      return fail("line {}: text follows the end of the JSON", characters.line);
    }
    Splitter splitter(characters, parts);
    const CharacterIterator ends{&characters};
    Json::sax_parse(ends, ends, &splitter, Json::input_format_t::json, /*strict=*/false);
  }
  if (!characters.status.ok() && !characters.status.error().message.starts_with("line ")) {
    return characters.status.error().within(fmt::format("line {}", characters.line));
  }
  return characters.status;
}

}  // namespace jobfit::formats
