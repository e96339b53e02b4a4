#include "cli/command.h"
#include "service/documents.h"

namespace jobfit::cli {
namespace {

using service::count_at;

std::string trained_text(const service::Json& trained) {
  const std::string outcome = service::text_at(trained, "outcome");
  const int64_t previous = count_at(trained, "previous_model_version");
  const std::string before = previous > 0 ? fmt::format("model {}", previous) : "the history rule";
  if (outcome == "not_due") {
    return fmt::format("Training is not due. Advice comes from {}.\n", before);
  }
  if (outcome == "too_little_history") {
    return fmt::format(
        "A model needs {} finished jobs with dates, and the store has {}. Advice comes from {}.\n",
        predict::kLeastHistory, count_at(trained, "finished_jobs"), before);
  }
  return fmt::format(
      "Fitted on {} and validated on {} of the latest.\nLoss there (lower is better): {:.3f}, "
      "against {:.3f} for {}.\n{}\n",
      count_of(count_at(trained, "fitted_jobs"), "job"),
      format_number(amount(count_at(trained, "validation_jobs"))),
      service::number_at(trained, "loss").value_or(NAN),
      service::number_at(trained, "previous_loss").value_or(NAN), before,
      outcome == "accepted"
          ? fmt::format("Model {} is now in use.", count_at(trained, "model_version"))
          : fmt::format("The new model is worse, so {} stays in use.", before));
}

Status run_train(Invocation& call) {
  TRY_ASSIGN(service::Api api, call.history());
  TRY_ASSIGN(const net::Response response,
             api.send({.method = "POST",
                       .path = "/api/v1/train",
                       .query = {{"if_due", call.arguments.has("if-due") ? "true" : "false"}}}));
  TRY_ASSIGN(const service::Json trained, service::parse_document(response.body));
  call.console.print(call.json() ? response.body : trained_text(trained));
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
          .run = run_train};
}

}  // namespace jobfit::cli
