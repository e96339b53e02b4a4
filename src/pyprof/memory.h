#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace jobfit::pyprof {

/// In another process.
using Address = uint64_t;

struct Region {
  Address address = 0;
  size_t size = 0;
};

/// A field of a structure that has been copied here.
template <class T>
T field(const char* structure, int offset) {
  T value;
  std::memcpy(&value, structure + offset, sizeof value);
  return value;
}

/// The memory of another process, which goes on running while it is read.
class Memory {
 public:
  explicit Memory(int pid) : pid_(pid) {}

  /// Copies the regions end to end, in as few system calls as may be. Returns how many of them,
  /// from the first, were read whole. If none was, `errno` tells why.
  size_t read(std::span<const Region> regions, char* into) const;
  bool read(Region region, char* into) const { return read({&region, 1}, into) == 1; }
  [[nodiscard]] std::optional<std::string> bytes(Region region) const;

  template <class T>
  [[nodiscard]] std::optional<T> read(Address address) const {
    T value;
    return read({address, sizeof value}, reinterpret_cast<char*>(&value)) ? std::optional(value)
                                                                          : std::nullopt;
  }

 private:
  int pid_;
};

/// A copy of the blocks of memory in which a stack lies. Those that it needed last time are taken
/// in one system call, so that they show nearly one moment; any other is taken when it is asked
/// for.
class Snapshot {
 public:
  /// Forgets all, and copies these blocks.
  void take(const Memory& memory, std::span<const Address> blocks);
  bool read(const Memory& memory, Region region, char* into);
  /// The blocks that were asked for since `take`, in order.
  void list_used(std::vector<Address>& blocks) const;

 private:
  struct Block {
    Address address = 0;
    size_t place = 0;
    bool used = false;
  };
  const char* find(const Memory& memory, Address address);
  char* room_for(size_t blocks);

  /// In order of address.
  std::vector<Block> blocks_;
  std::vector<Region> runs_;
  std::vector<char> bytes_;
};

}  // namespace jobfit::pyprof
