#pragma once

#include <memory>
#include <span>
#include <string>

#include "formats/dialect.h"

namespace jobfit::formats {

/// `keys` are the column_key() of each column.
std::unique_ptr<Dialect> sacct_dialect(std::span<const std::string> keys);

}  // namespace jobfit::formats
