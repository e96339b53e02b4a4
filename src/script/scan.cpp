#include "script/scan.h"

#include <algorithm>

#include "base/text.h"
#include "script/spelling.h"

namespace jobfit::script {
namespace {

Option named(const OptionSpec& spec) {
  return {.name = std::string(spec.same_as.empty() ? spec.name : spec.same_as)};
}

// Null for a name that a site's SPANK plugin may have added to sbatch.
Result<const OptionSpec*> unknown_long(std::string_view name, std::span<const OptionSpec> table) {
  const std::string given = quote(fmt::format("--{}", name));
  if (name.empty() || !is_letter(name.front()) || table.data() != sbatch_options().data() ||
      std::ranges::any_of(name, is_space)) {
    return fail("unknown option {}", given);
  }
  if (const OptionSpec* meant = misspelt_option(name, table)) {
    return fail("unknown option {}: did you mean --{}?", given, meant->name);
  }
  return nullptr;
}

// A new option can make an old abbreviation ambiguous. The site's release is unknown, so an
// abbreviation means what it did in the oldest release that has any option starting with it.
Result<const OptionSpec*> find_long(std::string_view name, std::span<const OptionSpec> table) {
  std::vector<const OptionSpec*> matches;
  for (const OptionSpec& spec : table) {
    if (spec.name == name) {
      return &spec;
    }
    if (!name.empty() && spec.name.starts_with(name)) {
      matches.push_back(&spec);
    }
  }
  if (matches.empty()) {
    return unknown_long(name, table);
  }
  const Release oldest = std::ranges::min(matches, {}, &OptionSpec::since)->since;
  if (std::ranges::count(matches, oldest, &OptionSpec::since) == 1) {
    return *std::ranges::find(matches, oldest, &OptionSpec::since);
  }
  std::vector<std::string> names;
  names.reserve(matches.size());
  for (const OptionSpec* spec : matches) {
    names.push_back(fmt::format("--{}", spec->name));
  }
  return fail("{} could mean any of {}", quote(fmt::format("--{}", name)), join(names, ", "));
}

Result<Scanned> take_next_word(Scanned scanned, std::span<const std::string> words) {
  if (words.size() < 2) {
    return fail("{} needs a value", quote(words.front()));
  }
  scanned.options.back().value = words[1];
  scanned.words = 2;
  return scanned;
}

Result<Scanned> scan_long(std::span<const std::string> words, std::span<const OptionSpec> table) {
  const std::string_view word = std::string_view(words.front()).substr(2);
  const size_t equals = word.find('=');
  TRY_ASSIGN(const OptionSpec* spec, find_long(word.substr(0, equals), table));
  if (spec == nullptr) {
    Option option{.name = std::string(word.substr(0, equals))};
    if (equals != std::string_view::npos) {
      option.value = word.substr(equals + 1);
    }
    return Scanned{.options = {option}, .may_take_next = !option.value};
  }
  Scanned scanned{.options = {named(*spec)}};
  if (equals == std::string_view::npos) {
    return needs_value(spec->takes) ? take_next_word(std::move(scanned), words) : scanned;
  }
  if (spec->takes == Takes::kNothing) {
    return fail("--{} takes no value", spec->name);
  }
  scanned.options.back().value = word.substr(equals + 1);
  return scanned;
}

Result<Scanned> scan_letters(std::span<const std::string> words,
                             std::span<const OptionSpec> table) {
  const std::string& word = words.front();
  Scanned scanned;
  for (size_t at = 1; at < word.size(); ++at) {
    const auto spec = std::ranges::find(table, word[at], &OptionSpec::letter);
    if (word[at] == 0 || spec == table.end()) {
      return fail("unknown option {}", quote(fmt::format("-{}", word[at])));
    }
    if (spec->takes == Takes::kNothing) {
      // Repeats add nothing, and a word may be megabytes long.
      if (word.find(word[at]) == at) {
        scanned.options.push_back(named(*spec));
      }
      continue;
    }
    scanned.options.push_back(named(*spec));
    if (at + 1 < word.size()) {
      scanned.options.back().value = word.substr(at + 1);
      break;
    }
    if (needs_value(spec->takes)) {
      return take_next_word(std::move(scanned), words);
    }
  }
  return scanned;
}

}  // namespace

Result<Scanned> scan_option(std::span<const std::string> words, std::span<const OptionSpec> table) {
  return words.front().starts_with("--") ? scan_long(words, table) : scan_letters(words, table);
}

}  // namespace jobfit::script
