#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/reading.h"

namespace jobfit::formats {

using Row = std::span<const std::string_view>;

/// What one row says: a job, a step of the job `job.id`, or a range of pending array elements.
struct Record {
  enum class Kind { kJob, kStep, kArrayRange };
  Kind kind = Kind::kJob;
  Job job;
  Step step;

  bool operator==(const Record&) const = default;
};

/// The meaning of a table's columns: sacct's, or those of the jobs CSV.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Checks that the needed columns are there, and warns of useful ones that are not.
  virtual Status check_columns(Reading& reading) const = 0;
  /// Reads one cell a column into a fresh `record`.
  virtual Status parse(Row row, Reading& reading, Record& record) const = 0;
  virtual Status accept(Record&& record, Reading& reading) const = 0;
  /// Tells of a row that could not be read, which may have any number of cells.
  virtual Status note_bad_row(Row /*row*/, Reading& /*reading*/) const { return {}; }
  /// The column's values are written unescaped and may hold the delimiter, or "\n".
  [[nodiscard]] virtual bool may_hold(size_t /*column*/, std::string_view /*mark*/) const {
    return false;
  }
  /// Of a row whose lists were pieced together from commas: they fit the rest of the record.
  [[nodiscard]] virtual bool lists_fit(const Record& /*record*/) const { return true; }
  /// jobfit has no use for the column's values.
  [[nodiscard]] virtual bool ignores(size_t /*column*/) const { return false; }
};

/// A column's name in lower case and without punctuation, spaces or a %width.
std::string column_key(std::string_view name);

/// An error that names a cell: "Elapsed is 'abc', not a duration".
Error bad_cell(std::string_view column, std::string_view cell, const Error& cause);

}  // namespace jobfit::formats
