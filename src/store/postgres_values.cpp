#include "store/postgres_values.h"

#include <utf8proc.h>

#include "base/text.h"

namespace jobfit::store::postgres {
namespace {

constexpr Type kBool = 16;
constexpr Type kBytea = 17;
constexpr Type kName = 19;
constexpr Type kInt8 = 20;
constexpr Type kInt2 = 21;
constexpr Type kInt4 = 23;
constexpr Type kNumeric = 1700;

// PostgreSQL refuses a NUL, and what is not UTF-8. Each such byte is kept as one of the private
// characters U+10F000 to U+10F0FF, and so is each byte of such a character itself.
constexpr std::string_view kEscape = "\xf4\x8f";
constexpr int32_t kFirstEscape = 0x10f000;

/// The character at the start of `text` and its length; 0 and 1 for a byte that starts none.
std::pair<int32_t, size_t> first_character(std::string_view text) {
  if (static_cast<uint8_t>(text.front()) < 0x80) {
    return {text.front(), 1};
  }
  int32_t code = 0;
  const auto length =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return {length > 0 ? code : 0, length > 0 ? length : 1};
}

bool is_escape(int32_t code) {
  return (code & ~0xff) == kFirstEscape;
}

void escape(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    if (code != 0 && !is_escape(code)) {
      out += text.substr(0, length);
      text.remove_prefix(length);
      continue;
    }
    const auto byte = static_cast<uint8_t>(text.front());
    out += kEscape;
    out += static_cast<char>(0x80 | byte >> 6);
    out += static_cast<char>(0x80 | (byte & 0x3f));
    text.remove_prefix(1);
  }
}

std::string_view unescape(std::string_view text, std::string& room) {
  if (text.find(kEscape) == std::string_view::npos) {
    return text;
  }
  room.clear();
  while (!text.empty()) {
    const auto [code, length] = first_character(text);
    if (is_escape(code)) {
      room += static_cast<char>(code & 0xff);
    } else {
      room += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return room;
}

int64_t big_endian(std::string_view bytes) {
  uint64_t bits = !bytes.empty() && static_cast<uint8_t>(bytes.front()) >= 0x80 ? ~uint64_t{0} : 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<uint8_t>(byte);
  }
  return static_cast<int64_t>(bits);
}

/// The whole part of a numeric, which is what sum() gives. Its words of 16 bits are the number of
/// digits, the weight of the first, the sign, the scale, and then digits of base 10,000.
Result<Value> whole_part(std::string_view bytes) {
  const auto word = [&](int64_t place) {
    return big_endian(bytes.substr(std::min<size_t>(2 * place, bytes.size()), 2));
  };
  const int64_t sign = word(2) == 0 ? 1 : -1;
  int64_t whole = 0;
  for (int64_t digit = 0; digit <= word(1); ++digit) {
    if (__builtin_mul_overflow(whole, 10'000, &whole) ||
        __builtin_add_overflow(whole, sign * word(4 + digit), &whole)) {
      return fail("integer overflow");
    }
  }
  return Value(whole);
}

}  // namespace

Type type_of(const Value& value) {
  if (std::holds_alternative<std::monostate>(value)) {
    return kNoType;
  }
  if (std::holds_alternative<int64_t>(value)) {
    return kInt8;
  }
  return std::holds_alternative<Blob>(value) ? kBytea : kText;
}

std::string_view encode(const Value& value, std::string& room) {
  if (const auto* blob = std::get_if<Blob>(&value)) {
    return blob->bytes;
  }
  room.clear();
  if (const auto number = integer_in(value)) {
    for (int shift = 56; shift >= 0; shift -= 8) {
      room += static_cast<char>(*number >> shift);
    }
  } else {
    escape(bytes_in(value), room);
  }
  return room;
}

Result<Value> decode(Type type, std::string_view bytes, std::string& room) {
  switch (type) {
    case kBool:
    case kInt2:
    case kInt4:
    case kInt8:
      return Value(big_endian(bytes));
    case kNumeric:
      return whole_part(bytes);
    case kBytea:
      return Value(Blob{bytes});
    case kName:
    case kText:
      return Value(unescape(bytes, room));
    default:
      return fail("a column has type {}, which is not an integer, text or bytes", type);
  }
}

std::string number_parameters(std::string_view sql, std::span<const Type> types) {
  std::string text;
  size_t place = 0;
  char open_quote = 0;
  for (const char c : sql) {
    if (c == '?' && open_quote == 0) {
      const bool null = place >= types.size() || types[place] == kNoType;
      ++place;
      text += null ? "NULL" : fmt::format("${}", place);
      continue;
    }
    if (c == open_quote) {
      open_quote = 0;
    } else if (open_quote == 0 && (c == '\'' || c == '"')) {
      open_quote = c;
    }
    text += c;
  }
  return text;
}

std::string with_types(std::string_view definition) {
  constexpr std::string_view kTextType = " TEXT";
  std::string text =
      fmt::format(fmt::runtime(definition), fmt::arg("ROW_KEY", "BIGINT PRIMARY KEY"),
                  fmt::arg("BYTES", "BYTEA"));
  for (size_t at = text.find(kTextType); at != std::string::npos; at = text.find(kTextType, at)) {
    at += kTextType.size();
    text.insert(at, R"( COLLATE "C")");
  }
  return text;
}

}  // namespace jobfit::store::postgres
