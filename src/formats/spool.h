#pragma once

#include <string>
#include <vector>

#include "base/file.h"

// An append-only file of opaque records. Each stands alone, so that damage costs only the records
// that it touches, and a file may be appended to after a crash. Numbers are little-endian.
//
//   bytes  4   "\xF5JFS"
//          1   version: 1
//          4   length of the payload
//          4   CRC-32 of the payload
//          4   CRC-32 of the 13 bytes above
//     length   payload
namespace jobfit::formats {

constexpr size_t kSpoolOverhead = 17;
constexpr size_t kLargestSpoolRecord = size_t{64} << 20;

/// The bytes that stand for one record, which may be no larger than kLargestSpoolRecord.
std::string spool_record(std::string_view payload);

struct SpoolContents {
  std::vector<std::string> records;
  /// Stretches that are no record, and are not just a torn tail.
  int64_t damaged = 0;
  /// Whole records of a later version.
  int64_t unknown = 0;
  /// The last record stops short: its writer died, or is still at it.
  bool torn = false;
};
SpoolContents parse_spool(std::string_view bytes);
Result<SpoolContents> read_spool(const std::string& path, size_t most_bytes);

class SpoolWriter {
 public:
  /// Appends to the file, which is created, private, if it is not there. It follows no link.
  static Result<SpoolWriter> open(const std::string& path);

  /// The record survives this process's death. After a failure, later records can still be read.
  Status append(std::string_view payload) const;
  /// What was appended survives the machine's death.
  Status sync() const;

 private:
  SpoolWriter(File file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  File file_;
  std::string path_;
};

}  // namespace jobfit::formats
