#include "formats/spool.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "formats/recording.h"

namespace jobfit::formats {
namespace {

constexpr char kSpoolVersion = 1;
constexpr size_t kVersionAt = 4;
constexpr size_t kLengthAt = 5;
constexpr size_t kPayloadSumAt = 9;
constexpr size_t kHeaderSumAt = 13;

uint32_t checksum(std::string_view bytes) {
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

void put_number(std::string& bytes, uint32_t number) {
  for (int shift = 0; shift < 32; shift += 8) {
    bytes += static_cast<char>(number >> shift);
  }
}

uint32_t number_at(std::string_view bytes, size_t at) {
  uint32_t number = 0;
  for (size_t i = 0; i < 4; ++i) {
    number |= static_cast<uint32_t>(static_cast<uint8_t>(bytes[at + i])) << (8 * i);
  }
  return number;
}

bool starts_with_header(std::string_view bytes) {
  return bytes.size() >= kSpoolOverhead && bytes.starts_with(kSpoolMark) &&
         number_at(bytes, kHeaderSumAt) == checksum(bytes.substr(0, kHeaderSumAt));
}

bool is_cut_short(std::string_view bytes) {
  if (bytes.size() < kSpoolOverhead) {
    return kSpoolMark.starts_with(bytes.substr(0, kSpoolMark.size()));
  }
  return starts_with_header(bytes) && bytes.size() - kSpoolOverhead < number_at(bytes, kLengthAt);
}

/// Where to go on after a good record that ends at `end`. One that a crash cut a few bytes short is
/// whole again if the next record's first bytes happen to be those that it lacked.
size_t next_start(std::string_view bytes, size_t end) {
  for (size_t shared = 0; shared < kSpoolOverhead; ++shared) {
    if (starts_with_header(bytes.substr(end - shared))) {
      return end - shared;
    }
  }
  return end;
}

}  // namespace

std::string spool_record(std::string_view payload) {
  std::string bytes(kSpoolMark);
  bytes += kSpoolVersion;
  put_number(bytes, static_cast<uint32_t>(payload.size()));
  put_number(bytes, checksum(payload));
  put_number(bytes, checksum(bytes));
  return bytes.append(payload);
}

SpoolContents parse_spool(std::string_view bytes) {
  SpoolContents contents;
  // A file of nothing but headers, each claiming all the rest, would take quadratic time.
  size_t budget = 8 * bytes.size();
  std::string_view bad;
  while (!bytes.empty()) {
    if (starts_with_header(bytes) && !is_cut_short(bytes)) {
      const std::string_view payload = bytes.substr(kSpoolOverhead, number_at(bytes, kLengthAt));
      if (payload.size() <= budget && checksum(payload) == number_at(bytes, kPayloadSumAt)) {
        if (bytes[kVersionAt] == kSpoolVersion) {
          contents.records.emplace_back(payload);
        } else {
          ++contents.unknown;
        }
        contents.damaged += std::exchange(bad, {}).empty() ? 0 : 1;
        bytes.remove_prefix(next_start(bytes, kSpoolOverhead + payload.size()));
        continue;
      }
      budget -= payload.size() <= budget ? payload.size() : 0;
    }
    // The length is not to be trusted: after a crash, the next record starts within this one.
    bad = bad.empty() ? bytes : bad;
    bytes.remove_prefix(std::min(bytes.find(kSpoolMark, 1), bytes.size()));
  }
  contents.torn = !bad.empty() && is_cut_short(bad);
  contents.damaged += bad.empty() || contents.torn ? 0 : 1;
  return contents;
}

Result<SpoolContents> read_spool(const std::string& path, size_t most_bytes) {
  TRY_ASSIGN(const std::string bytes, read_file(path, most_bytes));
  return parse_spool(bytes);
}

Result<SpoolWriter> SpoolWriter::open(const std::string& path) {
  File file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file.is_open()) {
    return fail("cannot open {}: {}", printable(path), system_error_text());
  }
  return SpoolWriter(std::move(file), path);
}

Status SpoolWriter::append(std::string_view payload) const {
  if (payload.size() > kLargestSpoolRecord) {
    return fail("{}: a record of {} bytes is too large", printable(path_), payload.size());
  }
  return file_.write(spool_record(payload)).within(printable(path_));
}

Status SpoolWriter::sync() const {
  if (fdatasync(file_.descriptor()) != 0) {
    return fail("cannot write {}: {}", printable(path_), system_error_text());
  }
  return {};
}

}  // namespace jobfit::formats
