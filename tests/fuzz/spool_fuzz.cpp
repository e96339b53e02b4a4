// Whatever lies around a record, it is found; and any bytes come back as they were written.

#include <algorithm>
#include <cstdlib>

#include "formats/spool.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::formats;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const SpoolContents whole = parse_spool(spool_record(bytes));
  if (whole.records != std::vector{bytes} || whole.damaged > 0 || whole.torn) {
    std::abort();
  }
  const std::string torn = spool_record(bytes).substr(0, size > 0 ? data[0] : 0);
  const SpoolContents amid = parse_spool(bytes + torn + spool_record("kept") + bytes);
  if (std::ranges::count(amid.records, "kept") == 0) {
    std::abort();
  }
  return 0;
}
