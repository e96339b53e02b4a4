#pragma once

#include "slurm/client.h"

// Asking a command for columns whose values may hold any text. `words` is the command with its
// other options, and `visit` gets a cell for each column.

namespace jobfit::slurm {

using RowVisitor = std::function<Status(Row)>;

/// Those of `wanted` that this sacct knows. Any other would fail the whole call.
Result<Words> known_sacct_columns(const Client& client, std::span<const std::string_view> wanted);

Status read_sacct_rows(const Client& client, Words words, const Words& columns,
                       const RowVisitor& visit);

/// For squeue and sinfo, with hidden partitions too. Each cell is as wide as it needs to be.
Status read_formatted_rows(const Client& client, Words words,
                           std::span<const std::string_view> columns, const RowVisitor& visit);

/// One of their cells. They print counts and sizes alike, with binary suffixes.
std::optional<double> quantity_of(std::string_view cell, int64_t bare_unit = 1);

}  // namespace jobfit::slurm
