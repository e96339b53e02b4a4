#include "formats/hostlist.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/limits.h"
#include "job/site.h"

namespace jobfit::formats {
namespace {

constexpr size_t kMaxHostName = 255;

/// Each of `stems` with each number of "01-03,7".
std::optional<Names> with_numbers(const Names& stems, std::string_view ranges) {
  Names names;
  for (std::string_view last : split(ranges, ',')) {
    const std::string_view first = take_until(last, '-');
    const auto from = parse_integer(first);
    const auto to = last.empty() ? from : parse_integer(last);
    if (!from || to < from || *to > kMaxCount || first.size() > 20 ||
        names.size() + (*to - *from + 1) * stems.size() > kMaxHosts) {
      return std::nullopt;
    }
    for (const auto& stem : stems) {
      for (int64_t number = *from; number <= *to; ++number) {
        names.push_back(fmt::format("{}{:0{}}", stem, number, first.size()));
      }
    }
  }
  return names;
}

/// Removes the first pattern of `list` and expands it.
std::optional<Names> take_pattern(std::string_view& list) {
  std::optional<Names> names = Names(1);
  while (names && !list.empty() && !list.starts_with(',')) {
    const bool bracket = list.starts_with('[');
    const size_t end = bracket ? list.find(']') : std::min(list.find_first_of("[,"), list.size());
    if (end == std::string_view::npos ||
        names->front().size() + (bracket ? 0 : end) > kMaxHostName) {
      return std::nullopt;
    }
    if (bracket) {
      names = with_numbers(*names, list.substr(1, end - 1));
    } else {
      for (auto& name : *names) {
        name += list.substr(0, end);
      }
    }
    list.remove_prefix(bracket ? end + 1 : end);
  }
  take_until(list, ',');
  return names;
}

}  // namespace

std::optional<Names> expand_hosts(std::string_view list) {
  if (list.empty() || list.ends_with('+')) {
    return std::nullopt;
  }
  Names hosts;
  while (!list.empty()) {
    const auto names = take_pattern(list);
    if (!names || hosts.size() + names->size() > kMaxHosts) {
      return std::nullopt;
    }
    hosts.insert(hosts.end(), names->begin(), names->end());
  }
  return hosts;
}

}  // namespace jobfit::formats
