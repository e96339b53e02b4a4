
#include "base/text.h"
#include "formats/site_file.h"
#include "service/advice_details.h"
#include "service/advise.h"
#include "service/documents.h"
#include "service/identity.h"
#include "service/manifest_advice.h"
#include "service/routes.h"
#include "service/site.h"
#include "store/submissions.h"

namespace jobfit::service {
namespace {

Error not_yours(std::string_view user) {
  return fail("you may not see the jobs and limits of {}", quote(user)).because(Cause::kForbidden);
}

/// A coordinator may ask about someone who has run jobs in one of their accounts.
Status check_may_advise(const Call& call, const std::string& user) {
  bool allowed = call.caller.role == Role::kAdmin || user == call.caller.name;
  if (!allowed && call.caller.role == Role::kCoordinator) {
    TRY(call.store.scan({.audience = call.caller.audience(), .users = {user}},
                        [&](const JobSummary&) { allowed = true; }));
  }
  return allowed ? Status() : not_yours(user);
}

Result<int64_t> submission_key(const Call& call) {
  const auto key = parse_integer(call.id);
  return key >= 0 ? Result<int64_t>(*key) : misuse("{} is not a submission's key", quote(call.id));
}

std::string applied_text(const store::Submitted& submitted) {
  const Advised& advised = submitted.advised;
  const auto change = [](const auto& from, const auto& to, auto format) {
    return fmt::format("{} to {}", from ? format(*from) : "default", to ? format(*to) : "default");
  };
  return fmt::format("job {} {}: memory {}, time {}, CPUs {}",
                     submitted.job_id.empty() ? "unknown" : submitted.job_id, quote(submitted.name),
                     change(advised.original_memory, advised.memory, format_memory_option),
                     change(advised.original_time_limit, advised.time_limit, format_duration),
                     change(advised.original_cpus, advised.cpus,
                            [](int64_t cpus) { return std::to_string(cpus); }));
}

}  // namespace

Result<net::Response> advice_route(const Call& call) {
  TRY_ASSIGN(auto for_pods, answer_for_pods(call));
  if (for_pods) {
    return json_response(*std::move(for_pods));
  }
  const std::string user = call.value("user").value_or(call.caller.name);
  TRY(check_may_advise(call, user));
  TRY_ASSIGN(const bool details, call.flag("details", false));
  TRY_ASSIGN(Question question, question_in(call.request.body));
  if (details && !question.command_line) {
    return misuse("details need the script, not components");
  }
  TRY_ASSIGN(Adviser adviser, Adviser::open(call.store, call.settings, call.caller.audience()));
  std::vector<JobAdvice> advice;
  for (script::Submission& component : question.components) {
    component.request.user = user;
    TRY_ASSIGN(advice.emplace_back(), adviser.advise(component));
  }
  TRY_ASSIGN(std::string document,
             details ? detailed_advice(call, question, std::move(advice)) : to_json(advice));
  return json_response(std::move(document));
}

Result<net::Response> put_submission_route(const Call& call) {
  TRY_ASSIGN(BodyReader body, BodyReader::of(call.request.body));
  store::Submitted submitted{.at = current_time(), .user = call.caller.name};
  TRY_ASSIGN(submitted.key, submission_key(call));
  bool done = false;
  body.read("name", submitted.name);
  body.read("job_id", submitted.job_id);
  body.read("submitted", done);
  body.read("traits", submitted.traits);
  submitted.traits = traits_text(parse_traits(submitted.traits));
  TRY_ASSIGN(submitted.elements, elements_in(body));
  const auto read = [&](const char* key, auto& field) { body.read(key, field); };
  for_each_advised_field(read, submitted.advised);
  for_each_promise_field(read, submitted.promise);
  TRY(body.status());
  submitted.advised.applied = submitted.advised.applied > 0 ? 1 : 0;
  TRY(store::save_submission(call.store.database(), submitted));
  if (done && submitted.advised.applied == 1) {
    TRY(audit(call.store, call.caller, call.request, "advice.applied", applied_text(submitted)));
  }
  return json_response(finish(Json::object()));
}

Result<net::Response> delete_submission_route(const Call& call) {
  TRY_ASSIGN(const int64_t key, submission_key(call));
  TRY(store::drop_submission(call.store.database(), key, call.caller.name));
  return json_response(finish(Json::object()));
}

Result<net::Response> site_route(const Call& call) {
  TRY_ASSIGN(const size_t toml,
             call.choice("format", std::array<std::string_view, 2>{"json", "toml"}));
  const bool sees_all = call.caller.role == Role::kAdmin || call.caller.role == Role::kFeed;
  const std::string user = call.value("user").value_or(sees_all ? "" : call.caller.name);
  if (!sees_all && user != call.caller.name) {
    return not_yours(user);
  }
  TRY_ASSIGN(const auto site, load_site(call.store, call.settings, user));
  if (!site) {
    return fail("the site's limits are not known: run jobfit sync, or name a file with --site")
        .because(Cause::kNotFound);
  }
  return toml == 1
             ? net::Response{.content_type = "application/toml", .body = formats::site_toml(*site)}
             : json_response(site_json(*site, user));
}

Result<net::Response> train_route(const Call& call) {
  TRY_ASSIGN(const bool if_due, call.flag("if_due", false));
  TRY_ASSIGN(const Trained trained, train(call.store, if_due));
  return json_response(to_json(trained));
}

}  // namespace jobfit::service
