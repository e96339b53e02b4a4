#pragma once

#include "base/text.h"
#include "base/units.h"

// The cells of squeue and sinfo.
namespace jobfit::slurm {

/// Empty where Slurm has no value.
inline std::string text_of(std::string_view cell) {
  return cell == "(null)" || cell == "N/A" ? "" : clean_text(cell);
}

inline std::optional<Time> time_of(std::string_view cell) {
  const auto seconds = parse_integer(cell);
  return seconds > 0 && seconds < kMaxSeconds ? std::optional(Time(Seconds(*seconds)))
                                              : std::nullopt;
}

}  // namespace jobfit::slurm
