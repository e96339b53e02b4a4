#include "formats/series_column.h"

#include <algorithm>
#include <utility>

#include "base/units.h"

namespace jobfit::formats {
namespace {

__extension__ using Wide = unsigned __int128;

constexpr uint64_t kMostBits = 16;

/// The place of the nearest value in the list of all with `bits` digits after their leading one.
uint64_t place_of(uint64_t value, uint64_t bits) {
  const uint64_t width = std::bit_width(value);
  if (width <= bits + 1) {
    return value;
  }
  const uint64_t shift = width - bits - 1;
  return (shift << bits) + (((value >> (shift - 1)) + 1) >> 1);
}

uint64_t value_at(uint64_t place, uint64_t bits) {
  const uint64_t shift = std::max<uint64_t>(place >> bits, 1) - 1;
  return (place - (shift << bits)) << shift;
}

/// Small numbers of either sign become small numbers.
constexpr uint64_t zigzag(uint64_t value) {
  return value << 1 ^ (0 - (value >> 63));
}
constexpr uint64_t unzigzag(uint64_t value) {
  return value >> 1 ^ (0 - (value & 1));
}

/// Sums wrap round, so that any numbers come back as they were.
class Deltas {
 public:
  uint64_t to(uint64_t value) { return zigzag(value - std::exchange(last_, value)); }
  uint64_t from(uint64_t delta) { return last_ += unzigzag(delta); }

 private:
  uint64_t last_ = 0;
};

bool can_round(std::span<const int64_t> values, Rounding rounding) {
  const auto in_range = [](int64_t value) { return value >= 0 && value <= kMaxBytes; };
  return rounding.bits > 0 && std::ranges::all_of(values, in_range) &&
         (!rounding.rises || (values.size() > 2 && std::ranges::is_sorted(values)));
}

/// Stretches rounded rises to their exact total, so that errors neither gather nor show as use
/// where there was none.
bool add_up(uint64_t first, uint64_t total, std::span<int64_t> values) {
  Wide rounded = 0;
  for (const int64_t rise : values.subspan(1)) {
    rounded += rise;
  }
  if (first > kMaxBytes || total > kMaxBytes || rounded > Wide{2} * kMaxBytes) {
    return false;
  }
  values[0] = 0;
  Wide so_far = 0;
  for (int64_t& value : values) {
    so_far += value;
    value = static_cast<int64_t>(first + (rounded == 0 ? 0 : so_far * total / rounded));
  }
  return true;
}

}  // namespace

void pack_column(std::span<const int64_t> values, Rounding rounding, Packer& out) {
  if (!can_round(values, rounding)) {
    rounding = {};
  }
  out.number(rounding.bits * 2U + (rounding.rises ? 1 : 0));
  if (rounding.rises) {
    out.number(values.front());
    out.number(values.back() - values.front());
  }
  Deltas deltas;
  for (size_t at = rounding.rises ? 1 : 0; at < values.size(); ++at) {
    const uint64_t value = values[at] - (rounding.rises ? values[at - 1] : 0);
    out.number(deltas.to(rounding.bits == 0 ? value : place_of(value, rounding.bits)));
  }
}

bool unpack_column(Unpacker& in, std::span<int64_t> values) {
  const uint64_t coding = in.number();
  const uint64_t bits = coding / 2;
  const bool rises = coding % 2 == 1;
  if (bits > kMostBits || (rises && (bits == 0 || values.empty()))) {
    return false;
  }
  const uint64_t first = rises ? in.number() : 0;
  const uint64_t total = rises ? in.number() : 0;
  const uint64_t last_place = bits == 0 ? UINT64_MAX : place_of(kMaxBytes, bits);
  Deltas deltas;
  for (int64_t& value : values.subspan(rises ? 1 : 0)) {
    const uint64_t place = deltas.from(in.number());
    if (place > last_place || !in.ok()) {
      return false;
    }
    value = static_cast<int64_t>(bits == 0 ? place : value_at(place, bits));
  }
  return in.ok() && (!rises || add_up(first, total, values));
}

}  // namespace jobfit::formats
