#include "service/advice_request.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "script/directives.h"
#include "script/gpu_options.h"
#include "script/reading.h"

namespace jobfit::service {
namespace {

using script::Submission;

constexpr std::array<std::string_view, 3> kMemoryForms = {"node", "cpu", "gpu"};

template <class Visit, class Fields>
void for_each_member(Visit visit, Fields& job) {
  visit("name", job.request.name);
  visit("account", job.request.account);
  visit("partition", job.request.partition);
  visit("qos", job.request.qos);
  visit("features", job.request.features);
  visit("gpu_model", job.request.gpu_model);
  visit("cpus", job.request.cpus);
  visit("nodes", job.request.nodes);
  visit("gpus", job.request.gpus);
  visit("mem_request_bytes", job.request.memory);
  visit("time_limit_s", job.request.time_limit);
  visit("input_bytes", job.request.input_size);
  visit("traits", job.request.traits);
  visit("nodes_fixed", job.nodes_fixed);
  visit("tasks", job.tasks);
  visit("cpus_per_task", job.cpus_per_task);
  visit("whole_node_memory", job.whole_node_memory);
  visit("exclusive", job.exclusive);
  visit("array_elements", job.array_elements);
  visit("fixes_threads", job.fixes_threads);
  visit("fixes_memory", job.fixes_memory);
  visit("fixes_gpus", job.fixes_gpus);
  visit("unknown_options", job.unknown_options);
}

Json component_json(const Submission& job) {
  Json json;
  for_each_member(writer_of(json), job);
  json["memory_per"] = kMemoryForms[static_cast<size_t>(job.memory_form)];
  json["elements"] = elements_json(job.elements);
  // Of the rest, it matters only that they are given.
  json["options"] = Json::array();
  for (const script::Option& option : job.options) {
    const bool valued = option.name == "time-min" || option.name == "signal" ||
                        std::ranges::count(script::kGpuOptions, option.name) > 0;
    json["options"].push_back(valued ? option.name + '=' + option.value.value_or("") : option.name);
  }
  return json;
}

Result<Submission> component_in(BodyReader& body) {
  Submission job{.request = {.cpus = 1, .nodes = 1, .gpus = 0}};
  for_each_member([&](const char* key, auto& field) { body.read(key, field); }, job);
  std::string form(kMemoryForms.front());
  std::vector<std::string> options;
  body.read("memory_per", form);
  body.read("options", options);
  TRY_ASSIGN(job.elements, elements_in(body));
  TRY(body.status());
  const size_t place = std::ranges::find(kMemoryForms, form) - kMemoryForms.begin();
  if (place == kMemoryForms.size()) {
    return misuse("memory_per must be node, cpu or gpu");
  }
  job.memory_form = static_cast<script::MemoryForm>(place);
  Request& request = job.request;
  if (request.cpus == 0 || request.nodes == 0 || job.tasks == 0 || request.memory == Bytes(0) ||
      request.time_limit == Seconds(0)) {
    return misuse("cpus, nodes, tasks, memory and time must be above 0, or null");
  }
  set_traits(parse_traits(request.traits), request);
  // A size that is given is not to be replaced by the site's default.
  if (request.memory && place == 0) {
    options.emplace_back("mem");
  }
  if (request.time_limit) {
    options.emplace_back("time");
  }
  for (std::string_view option : options) {
    const std::string name(take_until(option, '='));
    job.options.push_back({.name = name, .value = std::string(option)});
  }
  return job;
}

}  // namespace

Json elements_json(std::span<const Element> elements) {
  Json list = Json::array();
  for (const auto& [index, traits] : elements) {
    list.push_back({{"index", index}, {"traits", traits_text(traits)}});
  }
  return list;
}

Result<std::vector<Element>> elements_in(BodyReader& body) {
  constexpr size_t kMostElements = 1000;
  std::vector<BodyReader> listed;
  body.read("elements", listed);
  if (listed.size() > kMostElements) {
    return misuse("elements may list at most {}", kMostElements);
  }
  std::vector<Element> elements;
  for (BodyReader& each : listed) {
    std::string traits;
    each.read("index", elements.emplace_back().index);
    each.read("traits", traits);
    TRY(each.status());
    elements.back().traits = parse_traits(traits);
  }
  return elements;
}

std::string advice_request(std::span<const Submission> components) {
  Json list = Json::array();
  std::ranges::transform(components, std::back_inserter(list), component_json);
  return compact({{"components", list}});
}

Result<Question> question_in(std::string_view body) {
  TRY_ASSIGN(BodyReader reader, BodyReader::of(body));
  std::optional<std::string> text;
  std::vector<std::string> arguments;
  std::vector<BodyReader> components;
  reader.read_raw("script", text);
  reader.read("arguments", arguments);
  reader.read("components", components);
  TRY(reader.status());
  if (components.empty() == (!text && arguments.empty()) ||
      components.size() > script::kMaxComponents) {
    return misuse("give script and arguments, or from 1 to {} components", script::kMaxComponents);
  }
  if (components.empty()) {
    TRY_ASSIGN(const auto command_line, script::parse_command_line(arguments));
    auto resolved = script::resolve(command_line, text.value_or(""),
                                    [](const char*) { return std::optional<std::string>(); });
    if (resolved.ok() && resolved->size() == 1) {
      std::ranges::transform(arguments, arguments.begin(), shell_word);
      set_traits(
          script::read_stored(text.value_or(""), "sbatch " + join(arguments, " "), std::nullopt),
          resolved->front().request);
    }
    if (!resolved.ok()) {
      return misuse("{}", resolved.error().message);
    }
    return Question{*std::move(resolved), command_line, text.value_or("")};
  }
  std::vector<Submission> submissions;
  for (BodyReader& component : components) {
    TRY_ASSIGN(submissions.emplace_back(), component_in(component));
  }
  return Question{std::move(submissions)};
}

}  // namespace jobfit::service
