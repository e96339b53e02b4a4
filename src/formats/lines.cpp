#include "formats/lines.h"

#include <algorithm>

#include "formats/limits.h"

namespace jobfit::formats {
namespace {

/// Searches a stretch at a time, so that the lack of one kind of line end costs little.
size_t find_line_end(std::string_view text, size_t from) {
  constexpr size_t kStretch = 512;
  for (; from < text.size(); from += kStretch) {
    const std::string_view stretch = text.substr(from, kStretch);
    const size_t feed = stretch.find('\n');
    const size_t end = std::min(feed, stretch.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) {
      return from + end;
    }
  }
  return text.size();
}

}  // namespace

Status Lines::fill() {
  buffer_.erase(0, std::exchange(start_, 0));
  TRY_ASSIGN(const bool more, input_.append_to(buffer_));
  ended_ = !more;
  return {};
}

Result<bool> Lines::find_line() {
  const size_t begin = found_.empty() ? 0 : found_.back().next;
  size_t end = begin;
  while (true) {
    end = find_line_end(ahead(), end);
    if (end - begin > kMaxLineBytes) {
      return fail("line {} is longer than the limit of {}", number_ + std::ssize(found_),
                  format_size(Bytes(kMaxLineBytes)));
    }
    // One byte more tells CR from CRLF.
    if (ended_ || end + 1 < ahead().size()) {
      break;
    }
    TRY(fill());
  }
  if (begin == ahead().size()) {
    return false;
  }
  const size_t mark = ahead().substr(end).starts_with("\r\n") ? 2 : 1;
  found_.push_back({end, std::min(end + mark, ahead().size())});
  return true;
}

Result<std::optional<std::string_view>> Lines::peek(size_t count) {
  while (found_.size() < count) {
    TRY_ASSIGN(const bool found, find_line());
    if (!found) {
      return std::nullopt;
    }
  }
  const size_t end = found_[count - 1].end;
  return end > kMaxLineBytes ? std::nullopt : std::optional(ahead().substr(0, end));
}

void Lines::skip(size_t count) {
  const size_t length = found_[count - 1].next;
  found_.erase(found_.begin(), found_.begin() + static_cast<ptrdiff_t>(count));
  for (Line& line : found_) {
    line = {line.end - length, line.next - length};
  }
  start_ += length;
  number_ += static_cast<int64_t>(count);
}

Result<std::string_view> Lines::peek_bytes(size_t count) {
  while (!ended_ && ahead().size() < count) {
    TRY(fill());
  }
  return ahead();
}

Result<std::string_view> Lines::take_bytes() {
  TRY_ASSIGN(const std::string_view text, peek_bytes(1));
  found_.clear();
  start_ = buffer_.size();
  return text;
}

}  // namespace jobfit::formats
