#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "script/submission.h"

namespace jobfit::script {

using Variables = std::map<std::string, std::string>;

inline std::vector<std::string> words_of(std::string_view text) {
  const auto words = split_words(text);
  return {words.begin(), words.end()};
}

/// What `sbatch ARGUMENTS job.sh` makes of a whole script.
inline Result<std::vector<Submission>> submit_text(std::string_view arguments,
                                                   std::string_view text,
                                                   const Variables& variables = {}) {
  auto words = words_of(arguments);
  words.emplace_back("job.sh");
  TRY_ASSIGN(const CommandLine command_line, parse_command_line(words));
  return resolve(command_line, text, [&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  });
}

/// The same for a script whose `lines` start on line 2.
inline Result<std::vector<Submission>> submit(std::string_view arguments,
                                              std::string_view lines = "",
                                              const Variables& variables = {}) {
  return submit_text(arguments, fmt::format("#!/bin/sh\n{}\ntrue\n", lines), variables);
}

/// All that differs from a bare job.sh, such as "cpus=4 mem=2G time=5", or the error.
inline std::string summary(const Result<std::vector<Submission>>& submissions) {
  if (!submissions.ok()) {
    return "error: " + submissions.error().message;
  }
  std::vector<std::string> components;
  for (const Submission& job : *submissions) {
    std::vector<std::string> parts;
    const auto add = [&](std::string_view key, const auto& value, const auto& usual) {
      if (value != usual) {
        parts.push_back(fmt::format("{}={}", key, value));
      }
    };
    const Request& request = job.request;
    add("nodes", *request.nodes, 1);
    add("cpus", *request.cpus, 1);
    add("gpus", *request.gpus, 0);
    add("model", request.gpu_model, "");
    add("mem", request.memory ? format_memory_option(*request.memory) : "", "");
    add("time", request.time_limit.value_or(Seconds(0)).count() / 60, 0);
    add("name", request.name, "job.sh");
    add("account", request.account, "");
    add("partition", request.partition, "");
    add("qos", request.qos, "");
    add("features", request.features, "");
    add("array", job.array_elements, 0);
    add("exclusive", job.exclusive, false);
    add("whole_memory", job.whole_node_memory, false);
    components.push_back(join(parts, " "));
  }
  return join(components, " : ");
}

/// Matches the summary of an error whose message holds `text`.
inline auto is_error(const std::string& text) {
  return testing::AllOf(testing::StartsWith("error: "), testing::HasSubstr(text));
}

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

}  // namespace jobfit::script
