#include "pyprof/code.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/text.h"
#include "pyprof/lines.h"

namespace jobfit::pyprof {
namespace {

constexpr size_t kLargestCache = 8 << 20;
constexpr int64_t kLongestText = 512;
constexpr int64_t kLargestLineTable = 1 << 20;
constexpr size_t kMostCompared = 256;
constexpr size_t kRegionsPerCode = 4;
constexpr size_t kFrameEntrySize = 48;

/// The contents of a string or bytes object.
struct Contents {
  Address address = 0;
  std::string bytes;
  /// Of a character.
  size_t width = 1;
};

size_t header_size(const Layout& layout) {
  return sizeof(Address) + std::max({layout.object_type, layout.object_size, layout.code_name,
                                     layout.code_file, layout.code_lines, layout.code_first_line});
}

std::optional<Contents> read_contents(const Memory& memory, Address address, int64_t length,
                                      int64_t most, size_t width) {
  // With the zero that ends both kinds, which tells them from longer ones that start alike.
  auto bytes =
      length < 0 ? std::nullopt : memory.bytes({address, (std::min(length, most) + 1) * width});
  return bytes ? std::optional(Contents{address, *std::move(bytes), width}) : std::nullopt;
}

std::optional<Contents> read_string(const Memory& memory, const Layout& layout, Address object) {
  std::array<char, kLargestHeader> header;
  const size_t size = std::max(layout.text_length, layout.text_state) + sizeof(int64_t);
  if (!memory.read({object, size}, header.data())) {
    return std::nullopt;
  }
  // From the lowest bit: interned (2), the width (3), compact, ASCII.
  const auto state = field<uint8_t>(header.data(), layout.text_state);
  const size_t width = state >> 2 & 7;
  if (width != 1 && width != 2 && width != 4) {
    return std::nullopt;
  }
  Address data = object + ((state & 0x40) != 0 ? layout.ascii_data : layout.wide_data);
  if ((state & 0x20) == 0) {
    // An instance of a subclass of str keeps its characters elsewhere.
    data = memory.read<Address>(object + layout.wide_data).value_or(0);
  }
  return read_contents(memory, data, field<int64_t>(header.data(), layout.text_length),
                       kLongestText, width);
}

std::string to_utf8(const Contents& text) {
  std::string utf8;
  for (size_t at = 0; at + text.width < text.bytes.size(); at += text.width) {
    int32_t code = 0;
    std::memcpy(&code, &text.bytes[at], text.width);
    if (code >= 0xdc80 && code <= 0xdcff) {
      // Python's stand-in for a byte of a path that it could not decode.
      utf8 += static_cast<char>(code & 0xff);
      continue;
    }
    std::array<uint8_t, 4> encoded;
    const auto size =
        utf8proc_encode_char(utf8proc_codepoint_valid(code) ? code : 0xfffd, encoded.data());
    utf8.append(encoded.begin(), encoded.begin() + size);
  }
  return clean_text(utf8);
}

}  // namespace

CodeCache::Header CodeCache::header_in(const Layout& layout, const char* bytes) {
  return {.type = field<Address>(bytes, layout.object_type),
          .name = field<Address>(bytes, layout.code_name),
          .file = field<Address>(bytes, layout.code_file),
          .lines = field<Address>(bytes, layout.code_lines),
          .instructions = layout.code_instructions == kAbsent
                              ? INT32_MAX
                              : field<int64_t>(bytes, layout.object_size),
          .first_line = field<int32_t>(bytes, layout.code_first_line)};
}

void CodeCache::start_sample() {
  ++sample_;
}

void CodeCache::drop_changed(const Memory& memory, const Layout& layout,
                             std::span<const RawFrame> frames) {
  regions_.clear();
  size_t size = 0;
  for (const RawFrame& frame : frames) {
    const auto known = codes_.find(frame.code);
    if (known != codes_.end() && std::exchange(known->second.checked_in, sample_) != sample_) {
      regions_.push_back({frame.code, header_size(layout)});
      regions_.insert(regions_.end(), known->second.sources.begin(), known->second.sources.end());
      size += header_size(layout) + known->second.source_bytes.size();
    }
  }
  bytes_.resize(size);
  const size_t read = memory.read(regions_, bytes_.data());
  const char* bytes = bytes_.data();
  for (size_t i = 0; i < regions_.size(); i += kRegionsPerCode) {
    const Code& code = codes_.at(regions_[i].address);
    const std::string_view sources(bytes + regions_[i].size, code.source_bytes.size());
    if (i + kRegionsPerCode > read || header_in(layout, bytes) != code.header ||
        sources != code.source_bytes) {
      codes_.erase(regions_[i].address);
    }
    bytes += regions_[i].size + sources.size();
  }
}

CodeCache::Code* CodeCache::load(const Memory& memory, const Runtime& runtime, Address address) {
  const Layout& layout = runtime.layout;
  std::array<char, kLargestHeader> bytes;
  if (!memory.read({address, header_size(layout)}, bytes.data())) {
    return nullptr;
  }
  Code code{.header = header_in(layout, bytes.data()), .checked_in = sample_};
  if (code.header.type != runtime.code_type) {
    return nullptr;
  }
  const auto name = read_string(memory, layout, code.header.name);
  const auto file = read_string(memory, layout, code.header.file);
  const auto lines =
      read_contents(memory, code.header.lines + layout.bytes_data,
                    memory.read<int64_t>(code.header.lines + layout.object_size).value_or(-1),
                    kLargestLineTable, 1);
  if (!name || !file || !lines) {
    return nullptr;
  }
  code.function = to_utf8(*name);
  code.file = to_utf8(*file);
  code.lines = lines->bytes.substr(0, lines->bytes.size() - 1);
  size_t place = 0;
  for (const Contents* source : {&*name, &*file, &*lines}) {
    const size_t size = std::min(source->bytes.size(), kMostCompared);
    code.sources[place++] = {source->address, size};
    code.source_bytes.append(source->bytes, 0, size);
  }
  size_ += sizeof code + code.function.size() + code.file.size() + code.lines.size() +
           code.source_bytes.size();
  return &(codes_[address] = std::move(code));
}

bool CodeCache::name(const Memory& memory, const Runtime& runtime, std::span<const RawFrame> frames,
                     FrameTable& table, std::vector<FrameId>& stack) {
  drop_changed(memory, runtime.layout, frames);
  stack.clear();
  for (const RawFrame& frame : frames) {
    if (size_ > kLargestCache) {
      codes_.clear();
      size_ = 0;
    }
    const auto known = codes_.find(frame.code);
    Code* code = known != codes_.end() ? &known->second : load(memory, runtime, frame.code);
    if (code == nullptr) {
      return false;
    }
    // From 3.13 a frame of this name, from no file, checks what an inlined __init__ returns.
    if (code->file == "__init__" && code->function == "__init__") {
      continue;
    }
    if (frame.offset < -2 || frame.offset / 2 >= code->header.instructions) {
      return false;
    }
    const auto [id, is_new] = code->frames.try_emplace(frame.offset);
    if (is_new) {
      id->second = table.add(
          code->function, code->file,
          line_at(runtime.layout.minor, code->lines, code->header.first_line, frame.offset));
      size_ += kFrameEntrySize;
    }
    stack.push_back(id->second);
  }
  std::ranges::reverse(stack);
  return true;
}

}  // namespace jobfit::pyprof
