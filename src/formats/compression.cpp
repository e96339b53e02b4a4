#include "formats/compression.h"

#include <zstd.h>

#include <memory>
#include <new>

namespace jobfit::formats {

std::string compress(std::string_view bytes, Checksum checksum) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_checksumFlag, checksum == Checksum::kWith ? 1 : 0);
  ZSTD_CCtx_setParameter(kContext.get(), ZSTD_c_compressionLevel, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(kContext.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  // With room for the worst case, only memory can be lacking.
  if (ZSTD_isError(size) != 0) {
    throw std::bad_alloc();
  }
  frame.resize(size);
  return frame;
}

Result<std::optional<std::string>> decompress(std::string_view frame, size_t most) {
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size == ZSTD_CONTENTSIZE_ERROR || size == ZSTD_CONTENTSIZE_UNKNOWN) {
    return fail("it has no zstd frame of a stated size");
  }
  if (size > most) {
    return std::nullopt;
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::string bytes(size, '\0');
  const size_t made =
      ZSTD_decompressDCtx(kContext.get(), bytes.data(), bytes.size(), frame.data(), frame.size());
  if (made != size) {
    return fail("{}", ZSTD_getErrorName(made));
  }
  return bytes;
}

}  // namespace jobfit::formats
