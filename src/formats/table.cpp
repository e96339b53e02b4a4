#include "formats/table.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/limits.h"
#include "formats/split.h"

namespace jobfit::formats {
namespace {

/// Ways to share out one row's surplus delimiters that are tried before giving up.
constexpr int kMaxTrials = 2000;
/// The same for a run of bad rows, so that a file of them reaches its limit quickly.
constexpr int kMaxTrialsInARun = 50 * kMaxTrials;

/// Blank lines, rules, rows of bare separators, code fences and DOS's end-of-file mark.
bool is_filler(std::string_view line, std::string_view delimiter) {
  using namespace std::string_view_literals;
  const auto fills = [&](char c) {
    return !is_digit(c) && (" \t-,;|\"\x1a\0"sv.find(c) != std::string_view::npos ||
                            delimiter.find(c) != std::string_view::npos);
  };
  // An odd quote opens a cell that the next line continues.
  return (std::ranges::all_of(line, fills) && std::ranges::count(line, '"') % 2 == 0) ||
         (line.starts_with("```") && std::ranges::all_of(trim(line.substr(3)), is_letter));
}

class TableReader {
 public:
  TableReader(Layout layout, Reading& reading) : layout_(std::move(layout)), reading_(reading) {}

  Status run() {
    TRY(begin_table());
    const auto is_blank = [this](std::string_view line) {
      return is_filler(plain(line), layout_.delimiter);
    };
    while (true) {
      TRY_ASSIGN(const auto line, reading_.peek_row(is_blank));
      if (!line) {
        return {};
      }
      TRY(read_row(plain(*line)));
    }
  }

 private:
  [[nodiscard]] size_t columns() const { return layout_.keys.size(); }
  [[nodiscard]] const Dialect& dialect() const { return *layout_.dialect; }

  std::string_view plain(std::string_view line) {
    return layout_.widths.empty() ? line : unstyled(line, unstyled_);
  }

  Status begin_table() {
    reading_.summary.format = layout_.format;
    after_row_ = false;
    return dialect().check_columns(reading_);
  }

  Status read_row(std::string_view line) {
    span_ = 1;
    const Status parsed = parse_row(line);
    if (parsed.ok()) {
      reading_.lines.skip(span_);
      after_row_ = true;
      trials_in_run_ = 0;
      return dialect().accept(std::move(record_), reading_);
    }
    TRY_ASSIGN(auto header, peek_header(reading_));
    if (header) {
      reading_.lines.skip();
      layout_ = *std::move(header);
      return begin_table();
    }
    TRY_ASSIGN(const auto again, reading_.lines.peek());
    split_line(*again);
    if (!continues_last_cell()) {
      after_row_ = false;
      trim_cells();
      TRY(dialect().note_bad_row(cells_, reading_));
      TRY(reading_.reject(reading_.lines.number(), parsed.error().message));
    }
    reading_.lines.skip();
    return {};
  }

  /// The line is the rest of a SubmitLine or Comment that closed the row before.
  [[nodiscard]] bool continues_last_cell() const {
    const size_t last = columns() - 1;
    return after_row_ && dialect().ignores(last) && dialect().may_hold(last, "\n") &&
           2 * cells_.size() <= columns() && (cells_.size() == 1 || !starts_with_digit(cells_[0]));
  }

  static bool starts_with_digit(std::string_view cell) {
    return !cell.empty() && is_digit(cell[0]);
  }

  bool split_line(std::string_view line) {
    if (!layout_.widths.empty()) {
      return split_fixed(line, layout_.widths, cells_);
    }
    split_plain(line, layout_.delimiter, cells_);
    return true;
  }

  void trim_cells() {
    for (auto& cell : cells_) {
      cell = trim(cell);
    }
  }

  Status parse(Row row, Record& record) {
    record = {};
    return dialect().parse(row, reading_, record);
  }

  Status parse_row(std::string_view line) {
    if (layout_.quoting && line.find('"') != std::string_view::npos) {
      TRY_ASSIGN(const bool whole, split_quoted_row(line));
      if (whole) {
        return parse(cells_, record_);
      }
      span_ = 1;
      TRY_ASSIGN(const auto again, reading_.lines.peek());
      line = *again;
    }
    if (!split_line(line)) {
      return fail("the row does not line up with the table's columns");
    }
    const size_t found = cells_.size();
    if (found < columns() && !join_lines(line.size())) {
      return wrong_count(found);
    }
    if (cells_.size() > columns()) {
      return parse_overfull();
    }
    trim_cells();
    return parse(cells_, record_);
  }

  [[nodiscard]] Error wrong_count(size_t found) const {
    return fail("the row has {} where the header has {}",
                count_of(static_cast<int64_t>(found), "field"), columns());
  }

  /// False if the quotes do not make a row, in which case they are just text.
  Result<bool> split_quoted_row(std::string_view text) {
    while (true) {
      const Quoted outcome = split_quoted(text, layout_.delimiter, unquoted_, cells_);
      if (outcome != Quoted::kQuoteOpen) {
        while (cells_.size() > columns() && cells_.back().empty()) {
          cells_.pop_back();
        }
        return outcome == Quoted::kWhole && cells_.size() == columns();
      }
      // Only a line with a quote in it can close the cell.
      for (const size_t known = text.size(); text.find('"', known) == std::string_view::npos;) {
        TRY_ASSIGN(const auto longer, reading_.lines.peek(++span_));
        if (!longer || span_ > kMaxRowLines) {
          return false;
        }
        text = *longer;
      }
    }
  }

  /// Takes in the lines that follow while the row is broken off in a column of free text.
  /// `known` is the length of its first line.
  bool join_lines(size_t known) {
    std::string_view text;
    for (size_t found = cells_.size(); found < columns(); found += cells_.size() - 1) {
      if (!could_break_within(found) || span_ == kMaxRowLines) {
        return false;
      }
      const auto longer = reading_.lines.peek(++span_);
      if (!longer.ok() || !*longer) {
        return false;
      }
      text = **longer;
      split_plain(text.substr(std::exchange(known, text.size())), layout_.delimiter, cells_);
      if (cells_.size() >= columns() && !dialect().may_hold(0, "\n")) {
        return false;  // That line is a row of its own, and this one was cut short.
      }
    }
    split_plain(text, layout_.delimiter, cells_);
    return cells_.size() >= columns();
  }

  [[nodiscard]] bool could_break_within(size_t count) const {
    for (size_t column = 0; column < count; ++column) {
      if (dialect().may_hold(column, "\n")) {
        return true;
      }
    }
    return false;
  }

  /// Some value holds the delimiter. The row stands if all ways to read it agree.
  Status parse_overfull() {
    trials_ = trials_in_run_ > kMaxTrialsInARun ? kMaxTrials : 0;
    readings_ = 0;
    trial_.assign(columns(), {});
    share_out(0, 0);
    trials_in_run_ += trials_;
    if (readings_ == 1 && trials_ <= kMaxTrials) {
      return {};
    }
    const size_t found = cells_.size();
    trim_cells();
    if (readings_ == 0 && std::all_of(cells_.begin() + static_cast<ptrdiff_t>(columns()),
                                      cells_.end(), [](auto cell) { return cell.empty(); })) {
      return parse(Row(cells_).first(columns()), record_);
    }
    if (readings_ == 0 && trials_ <= kMaxTrials) {
      return wrong_count(found);
    }
    return fail(
        "a value holds the delimiter {}, and it is not clear which: run sacct with another "
        "--delimiter",
        quote(layout_.delimiter));
  }

  /// The least and the most cells from `first` on that could be pieces of one value of the column.
  [[nodiscard]] std::pair<size_t, size_t> pieces(size_t column, size_t first) const {
    const size_t surplus = cells_.size() - first - (columns() - column);
    if (!dialect().may_hold(column, layout_.delimiter)) {
      return {1, 1};
    }
    if (dialect().may_hold(column, "\n") || layout_.delimiter != ",") {
      return {column + 1 == columns() ? surplus + 1 : 1, surplus + 1};
    }
    // The entries of a list are never empty, and either none is key=value or all are, with no key
    // twice. A list of the second kind shows where it ends.
    const auto key = [](std::string_view cell) { return cell.substr(0, cell.find('=') + 1); };
    const Row rest = Row(cells_).subspan(first, std::min(surplus + 1, kMaxColumns));
    const bool pairs = !key(rest[0]).empty();
    size_t count = 1;
    while (count < rest.size() && !rest[0].empty() && !rest[count].empty() &&
           pairs != key(rest[count]).empty() &&
           (!pairs || std::ranges::count(rest.first(count), key(rest[count]), key) == 0)) {
      ++count;
    }
    return {pairs ? count : 1, count};
  }

  void share_out(size_t column, size_t first) {
    if (column == columns()) {
      if (first == cells_.size()) {
        try_reading();
      }
      return;
    }
    const auto [least, most] = pieces(column, first);
    for (size_t count = most; count >= least && trials_ <= kMaxTrials && readings_ < 2; --count) {
      trials_ += count < most ? 1 : 0;
      trial_[column] = trim({cells_[first].begin(), cells_[first + count - 1].end()});
      share_out(column + 1, first + count);
    }
  }

  void try_reading() {
    const bool closed = !layout_.keys.back().empty() || trial_.back().empty();
    Record record;
    if (closed && parse(trial_, record).ok() &&
        (layout_.delimiter != "," || dialect().lists_fit(record)) &&
        (readings_ == 0 || record != record_)) {
      record_ = std::move(record);
      ++readings_;
    }
  }

  Layout layout_;
  Reading& reading_;
  std::vector<std::string_view> cells_;
  std::string unquoted_;
  std::string unstyled_;
  Record record_;
  /// The lines that the row in hand takes up.
  size_t span_ = 1;
  bool after_row_ = false;
  std::vector<std::string_view> trial_;
  int trials_ = 0;
  int64_t trials_in_run_ = 0;
  int readings_ = 0;
};

}  // namespace

Result<std::optional<Layout>> peek_header(Reading& reading) {
  TRY_ASSIGN(const auto line, reading.lines.peek());
  const std::string header(line.value_or(""));
  const auto both = reading.lines.peek(2);
  std::string_view below = both.ok() && *both ? (*both)->substr(header.size()) : "";
  below.remove_prefix(std::min(below.find_first_not_of("\r\n"), below.size()));
  std::array<std::string, 2> storage;
  return layout_from_header(unstyled(header, storage[0]), unstyled(below, storage[1]),
                            reading.options);
}

Status read_table(Layout layout, Reading& reading) {
  return TableReader(std::move(layout), reading).run();
}

}  // namespace jobfit::formats
