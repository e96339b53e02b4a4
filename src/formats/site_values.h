#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/units.h"

// Values that the site file spells as Slurm's configuration does.
namespace jobfit::formats {

bool is_unlimited(std::string_view text);

/// A number and a unit: "8G", "1.5T", "512MiB", "100B".
Result<Bytes> parse_site_size(std::string_view text);
/// Exact, in the largest unit that leaves a whole number.
std::string format_site_size(Bytes size);

/// In sbatch's forms, but zero is a limit of zero. UNLIMITED is nullopt.
Result<std::optional<Seconds>> parse_site_time(std::string_view text);

/// The weight of a byte, from "0.25G": a quarter of a billing unit for each gigabyte.
Result<double> parse_memory_weight(std::string_view text);
std::string format_memory_weight(double for_a_byte);

}  // namespace jobfit::formats
