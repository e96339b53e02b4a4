#include "script/lists.h"

#include <algorithm>
#include <set>
#include <string>

#include "base/text.h"
#include "base/units.h"

namespace jobfit::script {
namespace {

// The highest that MaxArraySize can be set allows this index.
constexpr int64_t kMaxArrayIndex = 4'000'000;
constexpr size_t kMaxHosts = 65'536;
constexpr size_t kMaxHostLength = 255;

// Appends each number that "1-3,07" stands for to each of `names`.
std::optional<std::vector<std::string>> append_numbers(const std::vector<std::string>& names,
                                                       std::string_view numbers) {
  std::vector<std::string> longer;
  for (const std::string_view piece : split(numbers, ',')) {
    const auto range = parse_steps(piece, parse_digits);
    if (!range || longer.size() + names.size() * (range->last - range->first + 1) > kMaxHosts) {
      return std::nullopt;
    }
    const size_t width = std::min(piece.find('-'), piece.size());
    if (names.front().size() + width > kMaxHostLength) {
      return std::nullopt;
    }
    for (int64_t number = range->first; number <= range->last; ++number) {
      for (const std::string& name : names) {
        longer.push_back(fmt::format("{}{:0{}}", name, number, width));
      }
    }
  }
  return longer;
}

// Takes one name, with any number of bracketed ranges in it, off the front of `text`.
std::optional<std::vector<std::string>> take_hosts(std::string_view& text) {
  std::optional<std::vector<std::string>> names(std::in_place, 1);
  while (names) {
    const size_t end = std::min(text.find_first_of("[, "), text.size());
    if (names->front().size() + end > kMaxHostLength) {
      return std::nullopt;
    }
    for (std::string& name : *names) {
      name += text.substr(0, end);
    }
    const bool has_range = text.substr(end).starts_with('[');
    text.remove_prefix(std::min(end + 1, text.size()));
    if (!has_range) {
      break;
    }
    if (text.find(']') == std::string_view::npos) {
      return std::nullopt;
    }
    names = append_numbers(*names, take_until(text, ']'));
  }
  return names;
}

}  // namespace

std::optional<int64_t> parse_digits(std::string_view text) {
  const auto value = all_digits(text) ? parse_integer(text) : std::nullopt;
  return value && *value <= kMaxCount ? value : std::nullopt;
}

std::optional<Steps> parse_steps(std::string_view text, NumberParser parse_number) {
  const size_t dash = text.find('-');
  const auto first = parse_number(text.substr(0, dash));
  const std::string_view rest = dash == std::string_view::npos ? text : text.substr(dash + 1);
  const size_t colon = rest.find(':');
  const auto last = parse_number(rest.substr(0, colon));
  const auto step = colon == std::string_view::npos ? 1 : parse_digits(rest.substr(colon + 1));
  if (!first || !last || !step || *last < *first || *step == 0) {
    return std::nullopt;
  }
  return Steps{*first, *last, *step};
}

Result<std::vector<Steps>> parse_array(std::string_view text) {
  std::vector<Steps> ranges;
  for (std::string_view piece : split(text, ',')) {
    piece = piece.substr(0, piece.find('%'));
    piece.remove_prefix(piece.starts_with('[') ? 1 : 0);
    piece.remove_suffix(piece.ends_with(']') ? 1 : 0);
    if (piece.empty()) {
      continue;
    }
    const auto range = parse_steps(piece, parse_digits);
    if (!range || range->last > kMaxArrayIndex) {
      return fail("{} is not a list of indices: write one such as 1-100, 1,5,9 or 0-90:10%4",
                  quote(text));
    }
    ranges.push_back(*range);
  }
  return ranges;
}

Result<int64_t> count_array_elements(std::string_view text) {
  TRY_ASSIGN(const auto ranges, parse_array(text));
  std::vector<bool> seen;
  int64_t distinct = 0;
  int64_t listed = 0;
  for (const Steps& range : ranges) {
    listed += (range.last - range.first) / range.step + 1;
    if (listed > 2 * kMaxArrayIndex) {
      return fail("{} lists more indices than any array can have", quote(text));
    }
    seen.resize(std::max<size_t>(seen.size(), range.last + 1));
    for (int64_t index = range.first; index <= range.last; index += range.step) {
      distinct += seen[index] ? 0 : 1;
      seen[index] = true;
    }
  }
  return distinct;
}

Result<int64_t> count_hosts(std::string_view text) {
  std::set<std::string> hosts;
  size_t listed = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto names = take_hosts(rest);
    listed += names ? names->size() : 0;
    if (!names || listed > kMaxHosts) {
      return fail("{} is not a list of up to {} nodes, such as n[1-4],n9", quote(text), kMaxHosts);
    }
    hosts.insert(names->begin(), names->end());
  }
  hosts.erase("");
  return std::ssize(hosts);
}

}  // namespace jobfit::script
