// Any batch of series that is accepted is written back as one that reads the same.

#include <zstd.h>

#include <cstdlib>

#include "formats/series_codec.h"

namespace {

void check(std::string_view bytes) {
  using namespace jobfit::formats;
  if (const auto batch = decode_batch(bytes); batch.ok()) {
    const auto again = decode_batch(encode_batch(*batch));
    if (!again.ok() || *again != *batch || !decode_batch(encode_rounded(*batch)).ok()) {
      std::abort();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  check({reinterpret_cast<const char*>(data), size});
  // As a frame's content too, since the checksum stops nearly all else.
  std::string frame(ZSTD_compressBound(size), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), data, size, 1));
  check("JFS\x01" + frame);
  return 0;
}
