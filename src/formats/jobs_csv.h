#pragma once

#include <memory>
#include <span>
#include <string>

#include "formats/dialect.h"

namespace jobfit::formats {

bool is_jobs_csv_column(std::string_view key);

/// `keys` are the column_key() of each column.
std::unique_ptr<Dialect> jobs_csv_dialect(std::span<const std::string> keys);

/// The header and a job's row, each with its line end.
std::string jobs_csv_header();
std::string jobs_csv_row(const Job& job);

}  // namespace jobfit::formats
