#include "service/manifest_advice.h"

#include <algorithm>

#include "base/text.h"
#include "service/body.h"
#include "service/documents.h"
#include "service/parameters.h"
#include "service/pod_advice.h"

namespace jobfit::service {
namespace {

constexpr std::array<std::string_view, 3> kRoles = {"main", "init", "sidecar"};
/// Each costs a look at the history.
constexpr size_t kMostContainers = 500;

template <class Visit, class Fields>
void for_each_workload_member(Visit visit, Fields& workload) {
  visit("kind", workload.kind);
  visit("name", workload.name);
  visit("rounds", workload.rounds);
  visit("backoff_limit", workload.backoff_limit);
  visit("restart_policy", workload.restart_policy);
  visit("job_deadline_s", workload.job_deadline);
  visit("pod_deadline_s", workload.pod_deadline);
}

template <class Visit, class Fields>
void for_each_container_member(Visit visit, Fields& container) {
  auto& request = container.request;
  visit("container", container.name);
  visit("user", request.user);
  visit("name", request.name);
  visit("qos", request.qos);
  visit("gpus", request.gpus);
  visit("gpu_model", request.gpu_model);
  visit("cpus", request.cpus);
  visit("cpu_request_millis", request.container.cpu_request);
  visit("cpu_limit_millis", request.container.cpu_limit);
  visit("mem_request_bytes", request.memory);
  visit("mem_limit_bytes", request.container.memory_limit);
  visit("time_limit_s", request.time_limit);
  visit("traits", request.traits);
}

Json workload_json(const Workload& workload) {
  Json json;
  for_each_workload_member(writer_of(json), workload);
  for (const Workload::Member& container : workload.containers) {
    Json entry = {{"role", kRoles[static_cast<size_t>(container.role)]}};
    for_each_container_member(writer_of(entry), container);
    json["containers"].push_back(std::move(entry));
  }
  return json;
}

Result<Workload::Member> container_in(BodyReader& body) {
  Workload::Member container{
      .request = {.nodes = 1, .gpus = 0, .scheduler = std::string(kKubernetes)}};
  std::string role(kRoles.front());
  body.read("role", role);
  for_each_container_member([&](const char* key, auto& field) { body.read(key, field); },
                            container);
  TRY(body.status());
  const size_t place = std::ranges::find(kRoles, role) - kRoles.begin();
  Request& request = container.request;
  const Container& sizes = request.container;
  if (place == kRoles.size()) {
    return misuse("role must be main, init or sidecar");
  }
  if (request.user.find(':') == std::string::npos) {
    return misuse("a container's user must be NAMESPACE:SERVICE_ACCOUNT");
  }
  if (request.cpus == 0 || sizes.cpu_request == 0 || sizes.cpu_limit == 0 ||
      request.memory == Bytes(0) || sizes.memory_limit == Bytes(0) ||
      request.time_limit == Seconds(0)) {
    return misuse("CPUs, memory and time must be above 0, or null");
  }
  container.role = static_cast<Workload::Role>(place);
  request.account = request.user.substr(0, request.user.find(':'));
  set_traits(parse_traits(request.traits), request);
  return container;
}

Result<Workload> workload_in(BodyReader& body) {
  Workload workload;
  std::vector<BodyReader> containers;
  for_each_workload_member([&](const char* key, auto& field) { body.read(key, field); }, workload);
  body.read("containers", containers);
  TRY(body.status());
  if (containers.empty() || workload.rounds == 0 || workload.job_deadline == Seconds(0) ||
      workload.pod_deadline == Seconds(0)) {
    return misuse(
        "a workload needs containers, and its rounds and deadlines must be above 0, or null");
  }
  for (BodyReader& container : containers) {
    TRY_ASSIGN(workload.containers.emplace_back(), container_in(container));
  }
  return workload;
}

Result<Json> container_json(const Workload& workload, const Workload::Member& container,
                            const ContainerAdvice& advice) {
  const Container& now = container.request.container;
  TRY_ASSIGN(Json json, parse_document(to_json(std::span(&advice.job, 1))));
  json.erase("version");
  json.update({{"kind", workload.kind},
               {"workload", workload.name},
               {"namespace", container.request.account},
               {"container", container.name},
               {"role", kRoles[static_cast<size_t>(container.role)]},
               {"memory_limit",
                {{"requested_bytes", figure(now.memory_limit)},
                 {"recommended_bytes", whole(advice.memory_limit)}}},
               {"cpu_limit",
                {{"requested", figure(amount(now.cpu_limit).value_or(predict::kUnknown) / 1000)},
                 {"recommended", figure(advice.cpu_limit)}}}});
  return json;
}

/// The first container is at the top level too, as a job's first component is.
Result<Json> advice_for(const Call& call, std::span<const Workload> workloads) {
  const JobFilter visible{.audience = call.caller.audience()};
  size_t count = 0;
  for (const Workload& workload : workloads) {
    count += workload.containers.size();
    for (const Workload::Member& container : workload.containers) {
      if (!visible.admits(summarise(Job{.request = container.request}, ""))) {
        return fail("you may not see the pods of the namespace {}",
                    quote(container.request.account))
            .because(Cause::kForbidden);
      }
    }
  }
  if (count > kMostContainers) {
    return misuse("ask about at most {} containers at a time", kMostContainers);
  }
  TRY_ASSIGN(const CurrentModel model, load_model(call.store));
  Json containers = Json::array();
  for (const Workload& workload : workloads) {
    TRY_ASSIGN(
        const auto advice,
        advise_workload({call.store, visible.audience, model, call.settings.risk}, workload));
    for (size_t place = 0; place < advice.size(); ++place) {
      TRY_ASSIGN(containers.emplace_back(),
                 container_json(workload, workload.containers[place], advice[place]));
    }
  }
  Json document = containers.front();
  document["containers"] = std::move(containers);
  return document;
}

Result<ManifestAdvice> with_patches(Json document, const kube::Manifest& manifest) {
  ManifestAdvice advice;
  const Json& containers = member(document, "containers");
  Json listed = Json::array();
  for (size_t place = 0; const kube::Object& object : manifest.objects) {
    std::vector<std::vector<std::string>> settings;
    for (const Workload::Member& container : object.workload.containers) {
      if (!containers.is_array() || place >= containers.size() ||
          text_at(containers[place], "container") != container.name) {
        return fail("the server's advice is not for this manifest");
      }
      settings.push_back(texts_at(containers[place++], "settings"));
    }
    TRY_ASSIGN(advice.patches.emplace_back(), kube::patch_of(object, settings));
    listed.push_back({{"kind", object.workload.kind},
                      {"workload", object.workload.name},
                      {"namespace", object.workload.containers.front().request.account},
                      {"line", object.line},
                      {"patch", advice.patches.back()},
                      {"warnings", object.warnings}});
  }
  document["patches"] = std::move(listed);
  advice.document = std::move(document);
  return advice;
}

Result<Json> advice_for_text(const Call& call, const std::string& text,
                             const std::optional<std::string>& name_space) {
  const auto manifest = kube::read_manifest(text, name_space);
  if (!manifest.ok()) {
    return misuse("{}", manifest.error().message);
  }
  std::vector<Workload> workloads;
  std::ranges::transform(manifest->objects, std::back_inserter(workloads), &kube::Object::workload);
  TRY_ASSIGN(Json document, advice_for(call, workloads));
  TRY_ASSIGN(ManifestAdvice advice, with_patches(std::move(document), *manifest));
  const auto edited = kube::edit_manifest(text, "job.yaml", *manifest, advice.patches);
  advice.document["diff"] = edited.ok() ? Json(edited->diff) : Json();
  if (!edited.ok()) {
    advice.document["warnings"].push_back(edited.error().within("there is no diff").message);
  }
  return std::move(advice.document);
}

}  // namespace

Result<std::optional<std::string>> answer_for_pods(const Call& call) {
  auto body = BodyReader::of(call.request.body);
  std::vector<BodyReader> listed;
  std::optional<std::string> script;
  if (body.ok()) {
    body->read("workloads", listed);
    body->read_raw("script", script);
  }
  if (listed.empty() && !(script && kube::is_manifest(*script))) {
    return std::nullopt;
  }
  std::optional<std::string> name_space;
  std::vector<std::string> arguments;
  body->read_raw("namespace", name_space);
  body->read("arguments", arguments);
  TRY(body->status());
  if (!arguments.empty() || (!listed.empty() && (script || name_space))) {
    return misuse("give workloads alone, or a manifest as the script, with no arguments");
  }
  std::vector<Workload> workloads;
  for (BodyReader& workload : listed) {
    TRY_ASSIGN(workloads.emplace_back(), workload_in(workload));
  }
  TRY_ASSIGN(const Json document,
             script ? advice_for_text(call, *script, name_space) : advice_for(call, workloads));
  return finish(document);
}

Result<ManifestAdvice> ask_advice(Api& api, const Settings& settings,
                                  const kube::Manifest& manifest) {
  Json workloads = Json::array();
  for (const kube::Object& object : manifest.objects) {
    workloads.push_back(workload_json(object.workload));
  }
  net::Request request{
      .method = "POST", .path = "/api/v1/advice", .body = compact({{"workloads", workloads}})};
  add_overrides(settings, "risk", request.query);
  TRY_ASSIGN(const net::Response response, api.send(std::move(request)));
  TRY_ASSIGN(Json document, parse_document(response.body));
  return with_patches(std::move(document), manifest);
}

}  // namespace jobfit::service
