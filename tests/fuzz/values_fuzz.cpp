// Each line of the input goes to every parser of a single value.

#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/limits.h"
#include "formats/tres.h"
#include "require.h"

namespace {

using namespace jobfit;

template <class T>
void require_within(const std::optional<T>& value, int64_t most) {
  require(!value || (amount(*value) >= 0 && amount(*value) <= amount(most)));
}

void check_cell(std::string_view cell, formats::Cells& cells) {
  if (std::optional<int64_t> count; cells.count(cell, count).ok()) {
    require_within(count, kMaxCount);
  }
  if (std::optional<Bytes> size; cells.size(cell, kMiB, size).ok()) {
    require_within(size, kMaxBytes);
  }
  if (std::optional<Millis> span;
      cells.duration(cell, span).ok() || cells.seconds(cell, span).ok()) {
    require_within(span, kMaxSeconds);
  }
  if (std::optional<Time> time; cells.time(cell, time).ok()) {
    require_within(time, kMaxSeconds);
  }
  if (formats::Tres tres; parse_tres(cell, cells, tres).ok()) {
    require_within(tres.gpus(), kMaxCount);
  }
}

void check_value(std::string_view text) {
  if (const auto size = parse_memory_option(text); size.ok()) {
    require(*parse_memory_option(format_memory_option(*size)) == *size);
  }
  if (const auto limit = parse_time_option(text); limit.ok() && *limit) {
    require(*parse_time_option(format_duration(**limit)) == *limit);
  }
  if (const auto hosts = formats::expand_hosts(text)) {
    require(!hosts->empty() && hosts->size() <= formats::kMaxHosts);
  }
  require(clean_text(clean_text(text)) == clean_text(text));
  require(display_width(shorten(text, 20)) <= 20);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  formats::Cells cells{.timezone = *Timezone::named("+05:30")};
  for (const auto line : split({reinterpret_cast<const char*>(data), size}, '\n')) {
    check_cell(trim(line), cells);
    check_value(line);
  }
  return 0;
}
