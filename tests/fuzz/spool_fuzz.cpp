// Whatever lies around a record, it is found; and any bytes come back as they were written.

#include <algorithm>

#include "formats/spool.h"
#include "require.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobfit::formats;
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const SpoolContents whole = parse_spool(spool_record(bytes));
  require(whole.records == std::vector{bytes} && whole.damaged == 0 && !whole.torn);
  // A CRC cannot tell one header from another, so a payload made to end in one can hide a tear.
  const bool has_mark = bytes.find(spool_record("").substr(0, 4)) != std::string::npos;
  const std::string torn = spool_record(bytes).substr(0, size > 0 && !has_mark ? data[0] : 0);
  const SpoolContents amid = parse_spool(bytes + torn + spool_record("kept") + bytes);
  require(std::ranges::count(amid.records, "kept") > 0);
  return 0;
}
