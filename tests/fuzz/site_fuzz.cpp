// Any site file that is accepted is written back as one that reads the same.

#include "formats/site_file.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::formats;
  if (const auto site = parse_site({reinterpret_cast<const char*>(data), size}); site.ok()) {
    const auto again = parse_site(site_toml(*site));
    require(again.ok() && *again == *site);
  }
  return 0;
}
