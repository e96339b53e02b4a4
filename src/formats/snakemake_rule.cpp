#include "formats/snakemake_rule.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace jobfit::formats {
namespace {

constexpr std::string_view kRule = "{rule}";

bool among(std::string_view words, std::string_view word) {
  return std::ranges::any_of(split_words(words),
                             [&](std::string_view each) { return same_letters(each, word); });
}

bool says_benchmark(std::string_view word) {
  return among("benchmark benchmarks benchmarking bench bmk", word);
}

/// As in Snakemake, a wildcard takes all that it can. Here it stays within a folder's name.
bool match(std::string_view pattern, std::string_view text, std::string_view& rule) {
  const size_t open = pattern.find('{');
  const size_t close = pattern.find('}', open);
  if (close == std::string_view::npos) {
    return pattern == text;
  }
  if (!text.starts_with(pattern.substr(0, open))) {
    return false;
  }
  text.remove_prefix(open);
  for (size_t length = std::min(text.find('/'), text.size()); length > 0; --length) {
    if (match(pattern.substr(close + 1), text.substr(length), rule)) {
      rule = pattern.substr(open).starts_with(kRule) ? text.substr(0, length) : rule;
      return true;
    }
  }
  return false;
}

Result<std::string> by_pattern(std::string_view path, std::string_view pattern) {
  if (pattern.find(kRule) == std::string_view::npos) {
    return fail("--rule {} has wildcards, and none of them is {}", quote(pattern), kRule);
  }
  std::string_view rule;
  for (; !path.empty(); take_until(path, '/')) {
    if (match(pattern, path, rule)) {
      return clean_text(rule);
    }
  }
  return fail("the path does not end as --rule {} says", quote(pattern));
}

std::optional<std::string_view> by_layout(std::string_view path) {
  const auto below = split(benchmark_name(path), '/');
  if (below.size() > 1) {
    return below.front();
  }
  auto pieces = split(below.front(), '.');
  bool marked = false;
  while (pieces.size() > 1 &&
         (says_benchmark(pieces.back()) || among("gz tsv txt jsonl csv log", pieces.back()))) {
    marked = marked || says_benchmark(pieces.back());
    pieces.pop_back();
  }
  const auto all = split(path, '/');
  if (all.size() > 2 && among("log logs", all[all.size() - 3]) &&
      !says_benchmark(all[all.size() - 2])) {
    return all[all.size() - 2];
  }
  if (pieces.size() > 1) {
    return marked ? std::optional(pieces.back()) : std::nullopt;
  }
  return all.size() > 1 && says_benchmark(all[all.size() - 2]) ? std::optional(pieces.front())
                                                               : std::nullopt;
}

}  // namespace

std::string_view benchmark_name(std::string_view path) {
  std::optional<std::string_view> below;
  while (path.find('/') != std::string_view::npos) {
    if (says_benchmark(take_until(path, '/'))) {
      below = path;
    }
  }
  return below.value_or(path);
}

Result<std::string> rule_of_benchmark(std::string_view path, std::string_view given) {
  if (given.find('{') != std::string_view::npos) {
    return by_pattern(path, given);
  }
  const auto rule = given.empty() ? by_layout(path) : given;
  if (!rule || rule->empty()) {
    return fail(
        "neither this Snakemake benchmark nor its path tells its rule: pass --rule NAME, or a "
        "pattern such as --rule '{{rule}}.{{sample}}.tsv'");
  }
  return clean_text(*rule);
}

}  // namespace jobfit::formats
