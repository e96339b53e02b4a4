#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

// A compact binary form that is the same on every machine: numbers as LEB128, floats as their
// four bytes from the lowest, and text as its length and bytes.
namespace jobfit {

class Packer {
 public:
  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
      bytes += static_cast<char>(value | 0x80);
    }
    bytes += static_cast<char>(value);
  }

  void real(float value) {
    for (int shift = 0; shift < 32; shift += 8) {
      bytes += static_cast<char>(std::bit_cast<uint32_t>(value) >> shift);
    }
  }

  void text(std::string_view value) {
    number(value.size());
    bytes += value;
  }

  std::string bytes;
};

/// Reads what a Packer wrote. Past the end it gives zeros and is no longer ok().
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] bool done() const { return rest_.empty(); }

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = take();
      value |= static_cast<uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) {
        break;
      }
    }
    return value;
  }

  /// A number of items to follow, each at least a byte long: safe to size a buffer by.
  size_t count() {
    const uint64_t value = number();
    ok_ = ok_ && value <= rest_.size();
    return ok_ ? value : 0;
  }

  float real() {
    uint32_t bits = 0;
    for (int shift = 0; shift < 32; shift += 8) {
      bits |= static_cast<uint32_t>(take()) << shift;
    }
    return std::bit_cast<float>(bits);
  }

  /// Points into the bytes being read.
  std::string_view text() {
    const size_t length = count();
    const std::string_view value = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return value;
  }

 private:
  uint8_t take() {
    if (rest_.empty()) {
      ok_ = false;
      return 0;
    }
    const auto byte = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return byte;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace jobfit
