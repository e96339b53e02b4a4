#pragma once

#include <cstddef>

#include "base/units.h"

// What the readers refuse. docs/reference/formats.md states the same figures.
namespace jobfit::formats {

/// One line, one row that spans lines, or one JSON string.
constexpr size_t kMaxLineBytes = 4 * kMiB;
/// Lines that one row may span.
constexpr size_t kMaxRowLines = 1000;
/// Lines above the header, blank ones included.
constexpr int64_t kMaxPreambleLines = 1000;
constexpr size_t kMaxColumns = 1000;
/// Bad rows with no job between them.
constexpr int64_t kMaxBadRowsInARun = 10'000;
/// Blank rows one after another. A spreadsheet can save a whole sheet of 1,048,576.
constexpr int64_t kMaxBlankRowsInARun = 2'000'000;
/// Steps of one job. Slurm's own limit, MaxStepCount, is 40,000 unless a site raises it.
constexpr size_t kMaxSteps = 500'000;
constexpr size_t kMaxJsonDepth = 64;
/// Values and text in one JSON job, counting one of its steps at a time.
constexpr size_t kMaxJsonValues = 1'000'000;
constexpr size_t kMaxJsonRecordBytes = 64 * kMiB;
/// Past kFreeExpansion bytes, gzip data may expand this many times. Real dumps reach about 100.
constexpr int64_t kMaxExpansion = 500;
constexpr int64_t kFreeExpansion = 32 * kMiB;
/// Hosts in one node list.
constexpr size_t kMaxHosts = 200'000;

}  // namespace jobfit::formats
