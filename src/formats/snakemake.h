#pragma once

#include "formats/dialect.h"

// Snakemake's benchmark files: a row for each repeat of one job.
namespace jobfit::formats {

/// `keys` are the column_key() of each column.
bool is_snakemake_header(std::span<const std::string> keys);
std::unique_ptr<Dialect> snakemake_dialect(std::span<const std::string> keys);

/// Of text that starts JSON.
bool is_snakemake_json(std::string_view text);
Status read_snakemake_json(Reading& reading);

}  // namespace jobfit::formats
