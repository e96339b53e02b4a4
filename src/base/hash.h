#pragma once

#include <cstdint>
#include <string_view>

namespace jobfit {

/// 64-bit FNV-1a over a sequence of values. Stores and models hold these: the result for a given
/// sequence must never change.
class Hash {
 public:
  [[nodiscard]] constexpr Hash with(std::string_view text) const {
    Hash next = *this;
    for (const char c : text) {
      next.state_ = (next.state_ ^ static_cast<uint8_t>(c)) * kPrime;
    }
    return next.with(static_cast<int64_t>(text.size()));
  }

  [[nodiscard]] constexpr Hash with(int64_t number) const {
    Hash next = *this;
    next.state_ = (next.state_ ^ static_cast<uint64_t>(number)) * kPrime;
    next.state_ = (next.state_ ^ (next.state_ >> 29)) * 0xbf58476d1ce4e5b9;
    next.state_ ^= next.state_ >> 32;
    return next;
  }

  [[nodiscard]] constexpr uint64_t value() const { return state_; }

 private:
  static constexpr uint64_t kPrime = 0x100000001b3;
  uint64_t state_ = 0xcbf29ce484222325;
};

}  // namespace jobfit
