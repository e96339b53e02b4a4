#include "service/submit.h"

#include "base/file.h"
#include "service/advice_request.h"
#include "service/documents.h"
#include "service/parameters.h"
#include "service/random_id.h"

namespace jobfit::service {
namespace {

template <class T>
std::optional<T> figure_of(double value) {
  return predict::known(value) ? std::optional(T(std::llround(value))) : std::nullopt;
}

std::optional<double> chance_of(double value) {
  return predict::known(value) ? std::optional(value) : std::nullopt;
}

}  // namespace

Result<AdviceAnswer> ask_advice(Api& api, const Settings& settings,
                                std::span<const script::Submission> components,
                                const std::optional<std::string>& user) {
  net::Request request{
      .method = "POST", .path = "/api/v1/advice", .body = advice_request(components)};
  add_overrides(settings, "risk", request.query);
  if (user) {
    request.query.emplace("user", *user);
  }
  TRY_ASSIGN(net::Response response, api.send(std::move(request)));
  TRY_ASSIGN(auto advice, advice_in(response.body));
  if (advice.size() != components.size()) {
    return fail("the server's advice is not for this job");
  }
  return AdviceAnswer{std::move(response.body), std::move(advice)};
}

script::Reading read_into(std::span<script::Submission> components,
                          const script::CommandLine& command_line, std::string_view text,
                          Millis patience) {
  script::Submission* job = components.size() == 1 ? components.data() : nullptr;
  script::Reading reading =
      script::read_submission(command_line, text, job, environment_value, patience);
  if (job != nullptr) {
    set_traits(reading.traits, job->request);
    job->elements = reading.elements;
  }
  return reading;
}

Result<std::string> with_reading(std::string_view document, const script::Reading& reading) {
  TRY_ASSIGN(Json json, parse_document(document));
  json["checks"] = Json::array();
  for (const auto& [id, file, line, message, fix] : reading.checks) {
    json["checks"].push_back({{"id", id},
                              {"file", text(file)},
                              {"line", line > 0 ? Json(line) : Json()},
                              {"message", message},
                              {"fix", fix}});
  }
  json["unread"] = reading.gaps;
  return finish(json);
}

SubmissionRecord::SubmissionRecord(std::span<const script::Submission> job,
                                   std::span<const JobAdvice> components, bool applied) {
  for (const JobAdvice& advice : components) {
    const script::Submission& written = job[components_.size()];
    const auto& [memory, time, cpus] = advice.in_place.advice.sizings;
    components_.push_back(
        {fmt::format("/api/v1/submissions/{}", random_id()),
         advice.request.name,
         {figure_of<Bytes>(memory.requested), figure_of<Seconds>(time.requested),
          figure_of<int64_t>(cpus.requested), figure_of<Bytes>(memory.recommended),
          figure_of<Seconds>(time.recommended), figure_of<int64_t>(cpus.recommended),
          applied ? 1 : 0},
         written.request.traits,
         written.elements,
         {chance_of(memory.risk), chance_of(time.risk),
          figure_of<Bytes>(advice.advice.of(predict::Target::kMemory).typical),
          figure_of<Seconds>(advice.advice.of(predict::Target::kTime).typical)}});
  }
}

Status SubmissionRecord::put(Api& api, const std::optional<std::string>& job_id) const {
  for (size_t place = 0;
       const auto& [path, name, advised, traits, elements, promise] : components_) {
    const std::string id = job_id.value_or("");
    Json body = {
        {"name", name},
        {"job_id", components_.size() == 1 || id.empty() ? id : fmt::format("{}+{}", id, place++)},
        {"submitted", job_id.has_value()},
        {"traits", traits},
        {"elements", elements_json(elements)}};

    for_each_advised_field(writer_of(body), advised);
    const std::string plain = compact(body);
    for_each_promise_field(writer_of(body), promise);
    const auto sent = api.send({.method = "PUT", .path = path, .body = compact(body)});
    // An older server refuses members that it does not know.
    TRY(sent.ok() || !sent.error().wrong_usage
            ? sent
            : api.send({.method = "PUT", .path = path, .body = plain}));
  }
  return {};
}

Status SubmissionRecord::discard(Api& api) const {
  for (const Component& component : components_) {
    TRY(api.send({.method = "DELETE", .path = component.path}));
  }
  return {};
}

}  // namespace jobfit::service
