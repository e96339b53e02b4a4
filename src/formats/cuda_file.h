#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/hash.h"

// The file between libjobfit-cupti.so and CudaTraceReader: docs/reference/formats.md describes it.
// The library includes this, so nothing here may need the C++ runtime.
namespace jobfit::formats::cuda_file {

constexpr const char* kSuffix = ".cuda";
constexpr std::array<char, 8> kMagic = {'j', 'o', 'b', 'f', 'i', 't', 'C', 'U'};
constexpr uint32_t kVersion = 1;

constexpr uint64_t kMarkAt = 512;
constexpr uint64_t kRingAt = 4096;
constexpr uint64_t kRingSize = 32 << 20;
/// The ring is given back in pieces of this size, since a hole frees only whole pages.
constexpr uint64_t kPiece = 64 << 10;
constexpr uint32_t kLongestBlock = 64 << 10;
/// libstdc++ demangles none that is longer.
constexpr size_t kLongestName = 1024;

/// In the order of CudaActivity::Kind.
enum Kind : uint16_t { kKernel, kCopyToDevice, kCopyToHost, kOtherCopy };
enum Loss : uint8_t { kInCupti, kUntimed, kBacklog, kUnwritten, kLosses };

/// At the start of the file. Only the library writes it.
struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t version = kVersion;
  int32_t pid = 0;
  /// Bytes ever put into the ring.
  uint64_t written = 0;
  std::array<uint64_t, kLosses> dropped = {};
  /// The errno of the latest failure to write.
  int32_t error = 0;
  uint32_t ended = 0;
  /// Why nothing is recorded.
  std::array<char, 440> dormant = {};
  /// A read can overlap a write, and see half of it.
  uint64_t check = 0;
};
static_assert(sizeof(Header) == kMarkAt);

inline uint64_t check_of(const Header& header) {
  return Hash().with({reinterpret_cast<const char*>(&header), offsetof(Header, check)}).value();
}

/// Only the reader writes it.
struct Mark {
  /// Bytes ever taken from the ring.
  uint64_t read = 0;
  uint64_t inverse = 0;

  [[nodiscard]] bool is_whole() const { return inverse == ~read; }
};

/// The ring holds blocks: a uint32_t size, and that many bytes of these.
struct Record {
  uint16_t kind = 0;
  /// The bytes of a name that follow.
  uint16_t name_size = 0;
  uint32_t device = 0;
  int64_t start = 0;
  int64_t end = 0;
  /// A copy's bytes, or the place of a kernel's name among the names of its block.
  int64_t value = 0;
};
static_assert(sizeof(Record) == 32);

constexpr uint64_t freed_by(uint64_t read) {
  return read / kPiece * kPiece;
}

/// Calls `act(offset in the file, bytes done, size)` for the one or two stretches that hold `size`
/// bytes of the ring, until it returns false.
template <class Act>
bool for_stretches(uint64_t position, uint64_t size, const Act& act) {
  const uint64_t offset = position % kRingSize;
  const uint64_t first = std::min(size, kRingSize - offset);
  return act(kRingAt + offset, 0, first) && (first == size || act(kRingAt, first, size - first));
}

}  // namespace jobfit::formats::cuda_file
