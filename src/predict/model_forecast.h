#pragma once

#include "predict/outlook.h"

namespace jobfit::predict {

/// Fills in the outlook's forecast of the target, whose request and like jobs are set, if the model
/// is fit to speak for this job. Returns the chance that the target's limit ends the job, or NaN.
double apply_model(const Model& model, Target target, const Ask& ask, const Neighbours& neighbours,
                   Outlook& outlook);

}  // namespace jobfit::predict
