// Any profile that is accepted can be added up, reasoned about and written in every format.

#include "formats/compression.h"
#include "formats/profile_codec.h"
#include "formats/profile_export.h"
#include "insight/stretches.h"
#include "require.h"

namespace {

void check(std::string_view bytes) {
  using namespace jobfit;
  const auto profile = formats::decode_profile(bytes);
  if (!profile.ok()) {
    return;
  }
  ProfileBuilder twice({.slices = 4, .calls = 4});
  twice.add(*profile);
  twice.add(*profile);
  std::ignore = insight::account_of(*profile);
  std::ignore = insight::account_of(twice.profile);
  const formats::Exhibit exhibit{insight::without_idle_threads(*profile)};
  for (const auto write :
       {formats::write_folded, formats::write_speedscope, formats::write_trace}) {
    write({&exhibit, 1}, [](std::string_view) {});
  }
  const auto again = formats::decode_profile(formats::encode_profile(*profile));
  require(!again.ok() || again->slices == profile->slices);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::formats;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  check(bytes);
  // As a frame's content too, since little else gets past zstd.
  check("JFPR\x01" + compress(bytes, Checksum::kWithout));
  return 0;
}
