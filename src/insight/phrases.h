#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace jobfit::insight {

/// Looks for hundreds of phrases in one pass over a line.
///
/// In a phrase, `*` is any text and `#` a number. `^` ties it to the start of the line's body, and
/// `$` to the end. A small letter stands for either case, and a capital for itself. Each needs four
/// plain characters in a row.
class Phrases {
 public:
  /// Each row lists phrases, apart by '|'. The text must outlive this.
  explicit Phrases(std::span<const std::string_view> rows);

  struct Found {
    size_t row;
    /// Roughly where in the line.
    size_t at;
  };

  /// False for nearly all lines that have no phrase, and far quicker than finding a line's body.
  [[nodiscard]] bool may_match(std::string_view line) const;
  /// The first row that has a phrase in the line. `body` is the end of `line`.
  [[nodiscard]] std::optional<Found> find(std::string_view line, std::string_view body) const;

 private:
  struct Phrase {
    std::string_view text;
    /// Its longest plain stretch.
    std::string_view key;
    uint16_t row;
    /// The next phrase whose key has the same slot, from 1.
    uint16_t next;
  };

  /// Until `visit` returns true.
  template <class Visit>
  bool for_each_key(std::string_view line, Visit visit) const;

  std::vector<Phrase> phrases_;
  std::vector<uint16_t> slots_;
};

/// Of a table whose rows have `phrases`.
template <class Rows>
std::vector<std::string_view> phrases_of(const Rows& rows) {
  std::vector<std::string_view> phrases;
  phrases.reserve(rows.size());
  for (const auto& row : rows) {
    phrases.push_back(row.phrases);
  }
  return phrases;
}

}  // namespace jobfit::insight
