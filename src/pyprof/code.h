#pragma once

#include <array>
#include <unordered_map>

#include "pyprof/frame_table.h"
#include "pyprof/runtime.h"

namespace jobfit::pyprof {

/// A frame as the interpreter holds it.
struct RawFrame {
  Address code = 0;
  /// In bytes from the first instruction; negative before the frame has begun.
  int64_t offset = 0;
};

/// The code objects of one process. A freed one's address is soon another's, and so are those of
/// its strings, so what is remembered of each is compared with memory in every sample that uses it.
class CodeCache {
 public:
  void start_sample();
  /// Turns frames, the innermost first, into a stack. False if one is not in a code object.
  bool name(const Memory& memory, const Runtime& runtime, std::span<const RawFrame> frames,
            FrameTable& table, std::vector<FrameId>& stack);

 private:
  /// The fields of a code object that are used, none of which changes while it lives.
  struct Header {
    Address type = 0;
    Address name = 0;
    Address file = 0;
    Address lines = 0;
    int64_t instructions = 0;
    int32_t first_line = 0;

    bool operator==(const Header&) const = default;
  };
  struct Code {
    Header header;
    std::string function;
    std::string file;
    std::string lines;
    /// The starts of those three in the process, and their bytes end to end.
    std::array<Region, 3> sources;
    std::string source_bytes;
    uint64_t checked_in = 0;
    std::unordered_map<int64_t, FrameId> frames;
  };

  static Header header_in(const Layout& layout, const char* bytes);
  void drop_changed(const Memory& memory, const Layout& layout, std::span<const RawFrame> frames);
  Code* load(const Memory& memory, const Runtime& runtime, Address address);

  std::unordered_map<Address, Code> codes_;
  /// Roughly the bytes that were added since the cache was last empty.
  size_t size_ = 0;
  uint64_t sample_ = 0;
  std::vector<Region> regions_;
  std::vector<char> bytes_;
};

}  // namespace jobfit::pyprof
