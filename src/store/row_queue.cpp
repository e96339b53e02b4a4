#include "store/row_queue.h"

#include <unistd.h>

namespace jobfit::store {
namespace {

enum Tag : uint8_t { kNull, kInteger, kText, kBlob };

}  // namespace

Status RowQueue::push(Values row) {
  newest_.number(row.size());
  for (const Value& value : row) {
    if (const auto number = integer_in(value)) {
      newest_.number(kInteger);
      newest_.number(*number);
    } else if (std::holds_alternative<std::monostate>(value)) {
      newest_.number(kNull);
    } else {
      newest_.number(std::holds_alternative<Blob>(value) ? kBlob : kText);
      newest_.text(bytes_in(value));
    }
  }
  if (std::ssize(newest_.bytes) < kMiB) {
    return {};
  }
  if (!file_.is_open()) {
    TRY_ASSIGN(file_, File::scratch());
  }
  TRY(file_.write(newest_.bytes).within("a temporary file in $TMPDIR"));
  blocks_.push_back(newest_.bytes.size());
  newest_.bytes.clear();
  return {};
}

Status RowQueue::read_block() {
  if (blocks_.empty()) {
    oldest_ = std::exchange(newest_.bytes, {});
    return {};
  }
  oldest_.resize(blocks_.front());
  blocks_.pop_front();
  if (pread(file_.descriptor(), oldest_.data(), oldest_.size(), offset_) != std::ssize(oldest_)) {
    return fail("cannot read a temporary file in $TMPDIR: {}", system_error_text());
  }
  offset_ += std::ssize(oldest_);
  return {};
}

Result<bool> RowQueue::pop(std::vector<Value>& row) {
  if (reader_.done()) {
    TRY(read_block());
    reader_ = Unpacker(oldest_);
  }
  if (reader_.done()) {
    return false;
  }
  row.assign(reader_.number(), {});
  for (Value& value : row) {
    const uint64_t tag = reader_.number();
    if (tag == kInteger) {
      value = static_cast<int64_t>(reader_.number());
    } else if (tag != kNull) {
      const std::string_view bytes = reader_.text();
      value = tag == kBlob ? Value(Blob{bytes}) : Value(bytes);
    }
  }
  return true;
}

}  // namespace jobfit::store
