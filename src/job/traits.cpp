#include "job/traits.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/hash.h"
#include "base/text.h"

namespace jobfit {
namespace {

std::string plain(std::string_view name) {
  std::string text = clean_text(name.substr(0, kLongestTraitName));
  std::ranges::replace_if(
      text, [](char c) { return c == ';' || static_cast<unsigned char>(c) < ' '; }, '_');
  return text;
}

void add_names(char kind, const std::set<std::string>& names, std::string& text) {
  for (size_t count = 0; const std::string& name : names) {
    text += ++count <= kMostTraits ? fmt::format(";{}:{}", kind, plain(name)) : "";
  }
}

}  // namespace

std::optional<Bytes> Traits::input_size() const {
  const auto found = figures.find(kInput);
  const bool known = found != figures.end() && found->second >= 0 && found->second <= kMaxBytes;
  return known ? std::optional(to_bytes(*found->second)) : std::nullopt;
}

uint64_t Traits::key(std::string_view user) const {
  Hash hash = Hash().with(own_code && code == 0 ? user : "").with(static_cast<int64_t>(code));
  for (const std::string& program : programs) {
    hash = hash.with(program);
  }
  return programs.empty() ? 0 : hash.value();
}

std::string traits_text(const Traits& traits) {
  if (traits.programs.empty()) {
    return "";
  }
  std::string text = "1";
  add_names('p', traits.programs, text);
  for (size_t count = 0; const auto& [name, value] : traits.figures) {
    if (name == Traits::kInput || ++count < kMostTraits) {
      text += fmt::format(";n:{}={}", plain(name), value ? fmt::format("{}", *value) : "?");
    }
  }
  add_names('m', traits.marks, text);
  return text + (traits.own_code ? fmt::format(";c:{:x}", traits.code) : "");
}

Traits parse_traits(std::string_view text) {
  Traits traits;
  if (take_until(text, ';') != "1") {
    return traits;
  }
  while (!text.empty()) {
    std::string_view entry = take_until(text, ';');
    const std::string_view kind = take_until(entry, ':');
    const size_t sign = entry.rfind('=');
    if (kind == "p" && traits.programs.size() < kMostTraits) {
      traits.programs.insert(plain(entry));
    } else if (kind == "m" && traits.marks.size() < kMostTraits) {
      traits.marks.insert(plain(entry));
    } else if (kind == "n" && sign != std::string_view::npos &&
               traits.figures.size() < kMostTraits) {
      traits.figures[plain(entry.substr(0, sign))] = parse_real(entry.substr(sign + 1));
    } else if (kind == "c") {
      traits.own_code = true;
      std::from_chars(entry.begin(), entry.end(), traits.code, 16);
    }
  }
  return traits;
}

void set_traits(const Traits& traits, Request& request) {
  request.traits = traits_text(traits);
  if (const auto size = traits.input_size(); size && !request.traits.empty()) {
    request.input_size = size;
  }
}

}  // namespace jobfit
