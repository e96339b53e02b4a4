#include "insight/phrases.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace jobfit::insight {
namespace {

constexpr size_t kGram = sizeof(uint32_t);
constexpr int kSlotBits = 15;

size_t slot_of(const char* text) {
  uint32_t gram = 0;
  std::memcpy(&gram, text, kGram);
  return (gram | 0x20202020U) * 0x9e3779b1U >> (32 - kSlotBits);
}

bool stands_for(char wanted, char found) {
  return wanted == found || to_upper(wanted) == found;
}

/// Where a piece with no `*` ends, if it starts at `at`.
std::optional<size_t> end_of(Text piece, Text text, size_t at) {
  for (const char wanted : piece) {
    if (wanted == '$') {
      return at == text.size() ? std::optional(at) : std::nullopt;
    }
    if (at == text.size() || !(wanted == '#' ? is_digit(text[at]) : stands_for(wanted, text[at]))) {
      return std::nullopt;
    }
    // No number in a message is longer, and a line of digits stays cheap.
    const size_t last = std::min(text.size(), at + 20);
    for (++at; wanted == '#' && at < last && is_digit(text[at]);) {
      ++at;
    }
  }
  return at;
}

bool matches(Text phrase, Text line, Text body) {
  bool tied = phrase.starts_with('^');
  phrase.remove_prefix(tied ? 1 : 0);
  const Text text = tied ? body : line;
  for (size_t at = 0; !phrase.empty(); tied = false) {
    const Text piece = take_until(phrase, '*');
    auto end = end_of(piece, text, at);
    while (!end && !tied && at < text.size()) {
      end = end_of(piece, text, ++at);
    }
    if (!end) {
      return false;
    }
    at = *end;
  }
  return true;
}

Text key_of(Text phrase) {
  Text key;
  while (!phrase.empty()) {
    const Text plain = phrase.substr(0, phrase.find_first_of("*#^$"));
    key = plain.size() > key.size() ? plain : key;
    phrase.remove_prefix(std::min(plain.size() + 1, phrase.size()));
  }
  return key;
}

}  // namespace

Phrases::Phrases(std::span<const Text> rows) : slots_(size_t{1} << kSlotBits) {
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const Text phrase : split(rows[row], '|')) {
      if (const Text key = key_of(phrase); key.size() >= kGram) {
        uint16_t& slot = slots_[slot_of(key.data())];
        phrases_.push_back({phrase, key, static_cast<uint16_t>(row), slot});
        slot = static_cast<uint16_t>(phrases_.size());
      }
    }
  }
}

template <class Visit>
bool Phrases::for_each_key(Text line, Visit visit) const {
  for (size_t at = 0; at + kGram <= line.size(); ++at) {
    for (size_t place = slots_[slot_of(&line[at])]; place != 0; place = phrases_[place - 1].next) {
      const Text key = phrases_[place - 1].key;
      if (std::ranges::equal(key, line.substr(at, key.size()), stands_for) &&
          visit(place - 1, at)) {
        return true;
      }
    }
  }
  return false;
}

bool Phrases::may_match(Text line) const {
  return for_each_key(line, [](size_t, size_t) { return true; });
}

std::optional<Phrases::Found> Phrases::find(Text line, Text body) const {
  std::optional<Found> found;
  std::vector<size_t> tried;
  for_each_key(line, [&](size_t place, size_t at) {
    const Phrase& phrase = phrases_[place];
    if ((!found || phrase.row < found->row) && std::ranges::count(tried, place) == 0) {
      tried.push_back(place);
      found = matches(phrase.text, line, body) ? Found{phrase.row, at} : found;
    }
    return false;
  });
  return found;
}

}  // namespace jobfit::insight
