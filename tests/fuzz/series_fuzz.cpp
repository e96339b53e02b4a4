// Any batch of series that is accepted is written back as one that reads the same.

#include "formats/compression.h"
#include "formats/series_codec.h"
#include "require.h"

namespace {

void check(std::string_view bytes) {
  using namespace jobfit::formats;
  if (const auto batch = decode_batch(bytes); batch.ok()) {
    const auto again = decode_batch(encode_batch(*batch));
    require(again.ok() && *again == *batch && decode_batch(encode_rounded(*batch)).ok());
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::formats;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  check(bytes);
  // As a frame's content too, since the checksum stops nearly all else.
  check("JFS\x01" + compress(bytes, Checksum::kWithout));
  return 0;
}
