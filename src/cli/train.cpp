#include "cli/shared_flags.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

std::string trained_text(const service::Trained& trained) {
  using Outcome = service::Trained::Outcome;
  const predict::Training& training = trained.training;
  const std::string before = trained.previous_version
                                 ? fmt::format("model {}", *trained.previous_version)
                                 : "the history rule";
  if (trained.outcome == Outcome::kNotDue) {
    return fmt::format("Training is not due. Advice comes from {}.\n", before);
  }
  if (trained.outcome == Outcome::kTooLittleHistory) {
    return fmt::format(
        "A model needs {} finished jobs with dates, and the store has {}. Advice comes from {}.\n",
        predict::kLeastHistory, training.finished_jobs, before);
  }
  return fmt::format(
      "Fitted on {} and validated on {} of the latest.\nLoss there (lower is better): {:.3f}, "
      "against {:.3f} for {}.\n{}\n",
      count_of(training.fitted_jobs, "job"), format_number(amount(training.validation_jobs)),
      training.loss, training.current_loss, before,
      trained.outcome == Outcome::kAccepted
          ? fmt::format("Model {} is now in use.", *trained.version)
          : fmt::format("The new model is worse, so {} stays in use.", before));
}

Status run(Invocation& call) {
  TRY_ASSIGN(store::Store store, call.open_history());
  TRY_ASSIGN(const service::Trained trained, service::train(store, call.arguments.has("if-due")));
  call.console.print(call.json() ? service::to_json(trained) : trained_text(trained));
  return {};
}

}  // namespace

Command train_command() {
  return {.name = "train",
          .summary = "Fit the cluster's model, and use it if it is no worse than the current one",
          .flags = {{"if-due", "",
                     "Do nothing unless enough jobs have arrived since the last training"}},
          .examples =
              "  jobfit train\n  jobfit import today.txt && jobfit train --if-due   # from cron",
          .run = run};
}

}  // namespace jobfit::cli
