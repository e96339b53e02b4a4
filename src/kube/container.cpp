#include "kube/container.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "job/traits.h"
#include "kube/members.h"
#include "kube/quantity.h"
#include "script/reading.h"
#include "script/secrets.h"

namespace jobfit::kube {
namespace {

constexpr std::string_view kMig = "nvidia.com/mig-";

/// A quantity may be a number or text.
std::optional<std::string> quantity_at(const Json& resources, const char* part,
                                       const std::string& name) {
  const Json& value = member(member(resources, part), name);
  return value.is_null()
             ? std::nullopt
             : std::optional(value.is_string() ? value.get<std::string>() : value.dump());
}

/// 0 means none, as it does to Kubernetes.
template <class T>
Status read_pair(const Json& resources, const std::string& name,
                 Result<T> (*parse)(std::string_view), std::optional<T>& request,
                 std::optional<T>& limit) {
  const auto most = quantity_at(resources, "limits", name);
  const auto least = quantity_at(resources, "requests", name);
  for (const auto& [text, target] : {std::pair(most, &limit), {least ? least : most, &request}}) {
    TRY_ASSIGN(const T value, text ? parse(*text).within(name) : Result<T>(T()));
    *target = value > T() ? std::optional(value) : std::nullopt;
  }
  return {};
}

Status read_gpus(const Json& pod_spec, const Json& resources, Request& request) {
  request.gpus = 0;
  // These cannot be overcommitted, so a limit must be given, and a request equals it.
  for (const auto& [name, value] : member(resources, "limits").items()) {
    if (name.ends_with("/gpu") || name.starts_with(kMig) || name == "gpu.intel.com/i915") {
      TRY_ASSIGN(const int64_t millis,
                 parse_millis(quantity_at(resources, "limits", name).value_or("0"))
                     .within(printable(name)));
      request.gpus = std::min(request.gpus.value_or(0) + millis / 1000, kMaxCount);
      request.gpu_model = name.starts_with(kMig) && millis > 0
                              ? clean_text(name.substr(kMig.size()))
                              : request.gpu_model;
    }
  }
  if (request.gpus > 0 && request.gpu_model.empty()) {
    request.gpu_model = text_at(member(pod_spec, "nodeSelector"), "nvidia.com/gpu.product");
  }
  return {};
}

std::vector<std::string> words_of(const Json& container) {
  std::vector<std::string> words;
  for (const char* key : {"command", "args"}) {
    for (const Json& word : list_at(container, key)) {
      words.push_back(clean_text(word.is_string() ? word.get<std::string>() : word.dump()));
    }
  }
  return words;
}

/// "torch" for "registry:5000/ml/torch:2.3@sha256:...". A new tag is the same kind of job.
std::string short_image(std::string_view image) {
  image = image.substr(0, image.find('@'));
  image = image.substr(image.rfind('/') + 1);
  return std::string(image.substr(0, image.find(':')));
}

Traits traits_of(const Json& container) {
  std::vector<std::string> words = words_of(container);
  // With no command, the image's own gets the arguments.
  if (list_at(container, "command").empty()) {
    words.insert(words.begin(), "./" + short_image(text_at(container, "image")));
  }
  std::ranges::transform(words, words.begin(), shell_word);
  return script::read_stored("#!/bin/sh\n" + join(words, " ") + '\n', "", std::nullopt);
}

/// "nightly torch python train.py". The container is named where it has company.
std::string name_of(const Json& pod_spec, const Json& container, const Owner& owner,
                    const Traits& traits) {
  constexpr size_t kMostPrograms = 2;
  std::string name = owner.name.substr(0, owner.name.find_last_not_of('-') + 1);
  if (const Json& main = list_at(pod_spec, "containers");
      main.size() != 1 || text_at(main.front(), "name") != text_at(container, "name")) {
    name += '/' + text_at(container, "name");
  }
  const std::string image = short_image(text_at(container, "image"));
  name += ' ' + image;
  for (size_t count = 0; const std::string& program : traits.programs) {
    name += program != image && count++ < kMostPrograms ? ' ' + program : "";
  }
  return name;
}

}  // namespace

Result<Request> request_of(const Json& pod_spec, const Json& container, std::string_view name_space,
                           const Owner& owner) {
  // The API server takes the older key where the newer is missing.
  const std::string named = text_at(pod_spec, "serviceAccountName");
  const std::string account = named.empty() ? text_at(pod_spec, "serviceAccount") : named;
  const Traits traits = traits_of(container);
  Request request{
      .user = fmt::format("{}:{}", name_space, account.empty() ? "default" : account),
      .account = std::string(name_space),
      .name = name_of(pod_spec, container, owner, traits),
      .qos = text_at(pod_spec, "priorityClassName"),
      .nodes = 1,
      .time_limit = owner.deadline,
      .scheduler = std::string(kKubernetes),
      .container = {.image = text_at(container, "image"), .owner = owner.kind + '/' + owner.name}};
  set_traits(traits, request);
  if (const auto own = seconds_at(pod_spec, "activeDeadlineSeconds")) {
    request.time_limit = std::min(*own, owner.deadline.value_or(*own));
  }
  const Json& resources = member(container, "resources");
  TRY(read_pair(resources, "memory", parse_bytes, request.memory, request.container.memory_limit));
  TRY(read_pair(resources, "cpu", parse_millis, request.container.cpu_request,
                request.container.cpu_limit));
  if (const auto millis = request.container.cpu_request) {
    request.cpus = std::min((*millis + 999) / 1000, kMaxCount);
  }
  TRY(read_gpus(pod_spec, resources, request));
  return request;
}

std::string command_of(const Json& container) {
  std::vector<std::string> words = words_of(container);
  std::ranges::transform(words, words.begin(), shell_word);
  return script::without_secrets(join(words, " "));
}

}  // namespace jobfit::kube
