#pragma once

#include "formats/dialect.h"

namespace jobfit::formats {

/// `key` is a column_key().
bool is_nextflow_column(std::string_view key);
/// The trace file of Nextflow, raw or with units.
std::unique_ptr<Dialect> nextflow_dialect(std::span<const std::string> keys);

}  // namespace jobfit::formats
