#pragma once

#include "predict/outlook.h"

namespace jobfit::predict {

/// Replaces the forecast with that of the law of the job's programs, where the law knows better
/// than the job's own history.
void apply_law(Target target, const Ask& ask, const Neighbours& neighbours,
               std::span<const Element> elements, Forecast& forecast);

}  // namespace jobfit::predict
