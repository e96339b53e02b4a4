#include "formats/sacct_rows.h"

#include <algorithm>

#include "base/text.h"
#include "formats/sacct_text.h"

namespace jobfit::formats {

SacctRows::SacctRows(std::span<const std::string> columns, std::function<Status(Job&&)> add)
    : sink_{std::move(add)} {
  std::vector<std::string> keys(columns.size());
  std::ranges::transform(columns, keys.begin(), column_key);
  dialect_ = sacct_dialect(keys);
}

Status SacctRows::add(Row cells) {
  ++rows_;
  Record record;
  if (const Status parsed = dialect_->parse(cells, reading_, record); !parsed.ok()) {
    TRY(dialect_->note_bad_row(cells, reading_));
    return reading_.reject(rows_, parsed.error().within("job " + printable(cells.front())).message);
  }
  return dialect_->accept(std::move(record), reading_);
}

Result<ReadSummary> SacctRows::finish() {
  TRY(reading_.finish());
  return reading_.summary;
}

}  // namespace jobfit::formats
