#include "formats/layout.h"

#include <algorithm>

#include "base/text.h"
#include "formats/jobs_csv.h"
#include "formats/limits.h"
#include "formats/nextflow.h"
#include "formats/sacct_columns.h"
#include "formats/sacct_text.h"
#include "formats/snakemake.h"
#include "formats/split.h"

namespace jobfit::formats {
namespace {

constexpr size_t kMaxHeaderBytes = 64 * kKiB;
constexpr size_t kMaxCandidates = 24;

/// What could be the delimiter of `line`: each run of punctuation, also with a word inside it, as
/// in "<SEP>".
std::vector<std::string> delimiter_candidates(std::string_view line, const ReadOptions& options) {
  if (!options.delimiter.empty()) {
    return {options.delimiter};
  }
  std::vector<std::string> candidates = {"|", ",", "\t", ";"};
  const auto offer = [&](std::string_view run) {
    const size_t first = run.find_first_not_of("\" ");
    run = first == std::string_view::npos
              ? " "
              : run.substr(first, run.find_last_not_of("\" ") - first + 1);
    if (candidates.size() < kMaxCandidates &&
        std::ranges::find(candidates, run) == candidates.end()) {
      candidates.emplace_back(run);
    }
  };
  const auto in_word = [](char c) { return is_letter(c) || is_digit(c); };
  const char* previous = nullptr;
  for (const char* at = line.begin();
       (at = std::find_if_not(at, line.end(), in_word)) != line.end();) {
    const char* end = std::find_if(at, line.end(), in_word);
    offer({at, end});
    if (previous != nullptr && candidates.size() < kMaxCandidates / 2) {
      offer({previous, end});
    }
    previous = std::exchange(at, end);
  }
  return candidates;
}

/// Chooses the format that knows more of the columns, and returns how many it knows.
size_t choose_format(Layout& layout) {
  const auto has = [&](std::string_view key) { return std::ranges::count(layout.keys, key) > 0; };
  const auto sacct = std::ranges::count_if(
      layout.keys, [](const auto& key) { return find_sacct_column(key) != nullptr; });
  const auto csv = std::ranges::count_if(layout.keys, is_jobs_csv_column);
  const bool sacct_id = has("jobid") || has("jobidraw");
  if (is_snakemake_header(layout.keys)) {
    layout.format = Format::kSnakemakeBenchmark;
    return 1 + std::ranges::count_if(layout.keys, [](const auto& key) { return !key.empty(); });
  }
  if (const auto trace = std::ranges::count_if(layout.keys, is_nextflow_column);
      !sacct_id && !has("id") && trace > std::max(sacct, csv)) {
    layout.format = Format::kNextflowTrace;
    return trace;
  }
  if (!sacct_id && layout.widths.empty() && (has("id") || csv > sacct)) {
    layout.format = Format::kJobsCsv;
    layout.quoting = true;
    return csv;
  }
  layout.format = layout.widths.empty() ? Format::kSacctText : Format::kSacctTable;
  // An id with one more column is surely a header; other names could be a title's words.
  return sacct + (sacct_id ? 1 : 0);
}

std::unique_ptr<Dialect> dialect_of(const Layout& layout) {
  switch (layout.format) {
    case Format::kJobsCsv:
      return jobs_csv_dialect(layout.keys);
    case Format::kNextflowTrace:
      return nextflow_dialect(layout.keys);
    case Format::kSnakemakeBenchmark:
      return snakemake_dialect(layout.keys);
    default:
      return sacct_dialect(layout.keys);
  }
}

std::optional<Layout> with_dialect(std::optional<Layout> layout) {
  if (layout) {
    layout->dialect = dialect_of(*layout);
  }
  return layout;
}

Layout delimited(std::string_view line, const std::string& delimiter) {
  const bool from_spreadsheet = delimiter == "," || delimiter == ";" || delimiter == "\t";
  return {.delimiter = delimiter, .quoting = from_spreadsheet || line.starts_with('"')};
}

/// The column widths that a line of dashes shows, or none.
std::vector<size_t> ruled_widths(std::string_view line) {
  std::vector<size_t> widths;
  if (line.find_first_not_of("- ") == std::string_view::npos) {
    const char* start = line.data();
    for (const std::string_view dashes : split_words(line)) {
      widths.push_back(dashes.end() - start);
      start = dashes.end() + 1;
    }
  }
  return widths;
}

/// The width that sacct gives "JobName%30", or a column with no width stated.
std::optional<size_t> default_width(std::string_view name) {
  const SacctColumn* column = find_sacct_column(column_key(take_until(name, '%')));
  if (const auto stated = parse_integer(name); stated && *stated > -kKiB && *stated < kKiB) {
    return std::abs(*stated);
  }
  return column != nullptr ? std::optional(column->width) : std::nullopt;
}

}  // namespace

std::optional<Layout> layout_from_header(std::string_view line, std::string_view below,
                                         const ReadOptions& options) {
  // A pasted command lists the columns too.
  if (line.size() > kMaxHeaderBytes || line.find("sacct ") != std::string_view::npos) {
    return std::nullopt;
  }
  std::vector<Layout> trials;
  if (auto widths = ruled_widths(below); widths.size() > 1) {
    trials.push_back({.widths = std::move(widths)});
  }
  for (const std::string& delimiter : delimiter_candidates(line, options)) {
    trials.push_back(delimited(line, delimiter));
  }
  std::optional<Layout> best;
  size_t most_known = 2;
  std::vector<std::string_view> names;
  for (Layout& layout : trials) {
    if (layout.widths.empty()) {
      split_plain(line, layout.delimiter, names);
    } else {
      split_fixed(line, layout.widths, names);
    }
    if (names.size() < 2 || names.size() > kMaxColumns) {
      continue;
    }
    for (const auto name : names) {
      layout.keys.push_back(column_key(name));
    }
    // Sentences hold words such as "user" and "start" too.
    const size_t known = choose_format(layout);
    if (known > most_known && (layout.delimiter != " " || 2 * known > names.size())) {
      most_known = known;
      best = std::move(layout);
    }
  }
  return with_dialect(std::move(best));
}

std::optional<Layout> layout_from_columns(std::string_view line, const ReadOptions& options) {
  std::optional<Layout> layout;
  std::vector<std::string_view> cells;
  const size_t count = options.columns.size();
  size_t table_width = 0;
  std::vector<size_t> widths;
  for (const auto& name : options.columns) {
    if (const auto width = default_width(name)) {
      widths.push_back(*width);
      table_width += *width + 1;
    }
  }
  if (widths.size() == count && line.size() + 1 >= table_width && line.size() <= table_width &&
      line[widths[0]] == ' ') {
    layout = {.widths = widths};
  }
  for (const std::string& delimiter :
       delimiter_candidates(line.substr(0, kMaxHeaderBytes), options)) {
    split_plain(line, delimiter, cells);
    const bool closed = cells.size() == count + 1 && cells.back().empty();
    // Commas also stand within quoted cells and lists.
    if (!layout && (cells.size() == count || closed ||
                    (cells.size() > count && (delimiter == "," || delimiter == "|")))) {
      layout = delimited(line, delimiter);
      layout->keys.resize(closed ? 1 : 0);
    }
  }
  if (layout) {
    auto place = layout->keys.begin();
    for (const auto& name : options.columns) {
      place = layout->keys.insert(place, column_key(name)) + 1;
    }
    choose_format(*layout);
  }
  return with_dialect(std::move(layout));
}

}  // namespace jobfit::formats
