#pragma once

#include <memory>

#include "formats/dialect.h"

namespace jobfit::formats {

/// Turns sacct's rows into jobs, for a caller that has the cells apart already.
class SacctRows {
 public:
  /// `columns` are sacct's names for them. `add` gets each job once its steps are in.
  SacctRows(std::span<const std::string> columns, std::function<Status(Job&&)> add);

  /// A row that cannot be read is listed in the summary, and is no error.
  Status add(Row cells);
  Result<ReadSummary> finish();

 private:
  Input no_file_{File()};
  ReadOptions options_;
  JobSink sink_;
  Reading reading_{no_file_, options_, sink_, nullptr};
  std::unique_ptr<Dialect> dialect_;
  int64_t rows_ = 0;
};

}  // namespace jobfit::formats
