#include "service/advice_notes.h"

#include <algorithm>

namespace jobfit::service {

using predict::Target;

void add_aside(std::string warning, JobAdvice& result) {
  result.warnings.push_back(warning);
  result.asides.push_back(std::move(warning));
}

void note_model(const CurrentModel& current, JobAdvice& result) {
  if (std::ranges::any_of(predict::kAllTargets, [&](Target target) {
        return result.advice.of(target).method == predict::Method::kModel;
      })) {
    result.model_version = current.stored->version;
  }
  if (!current.fault.empty()) {
    add_aside(current.fault + ", so this advice is from the history rule; run jobfit train",
              result);
  } else if (!current.model &&
             (result.advice.of(Target::kMemory).method == predict::Method::kRule ||
              result.advice.of(Target::kTime).method == predict::Method::kRule)) {
    result.evidence.emplace_back(
        current.due ? "method: the history rule, as there is no model yet; jobfit train fits one"
                    : "method: the history rule, as the history so far gives no better model");
  } else if (current.model && current.due) {
    add_aside("many jobs have arrived since the model was fitted; run jobfit train", result);
  }
}

}  // namespace jobfit::service
