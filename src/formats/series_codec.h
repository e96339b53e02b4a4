#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "job/series.h"

// The one format of series, in spools, on the wire and in stores. docs/reference/formats.md lays it
// out.
namespace jobfit::formats {

/// Loses nothing. A sample's GPUs come back once each, in the order of their UUIDs.
std::string encode_batch(const Batch& batch);

/// The same format, a good deal smaller. Times, steps, OOM kills, and each counter's first and
/// last value stay exact; memory and CPU use stay within 0.4%, and the rest within 7% or 13%.
std::string encode_rounded(const Batch& batch);

/// Errors are wrong usage. A batch that would take over 128 MiB in memory is refused: that is
/// some 200,000 samples.
Result<Batch> decode_batch(std::string_view bytes);

}  // namespace jobfit::formats
