#pragma once

#include <string>
#include <string_view>

#include "formats/cuda_file.h"

namespace jobfit::formats::cuda_file {

template <class T>
std::string bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string framed(std::string_view block) {
  return bytes_of(static_cast<uint32_t>(block.size())).append(block);
}

/// A file with a valid header, whatever its ring holds.
inline std::string trace_file(std::string_view ring, Header header = {.pid = 7}) {
  header.written = ring.size();
  header.check = check_of(header);
  std::string bytes = bytes_of(header);
  bytes.resize(kRingAt);
  return bytes.append(ring);
}

}  // namespace jobfit::formats::cuda_file
