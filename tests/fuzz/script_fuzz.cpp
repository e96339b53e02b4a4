// The input's first line is sbatch's arguments and NAME=VALUE variables; the rest is the script.

#include <map>

#include "base/text.h"
#include "require.h"
#include "script/submission.h"

namespace {

using namespace jobfit;

void check(const script::Submission& job, std::string_view text) {
  const Request& request = job.request;
  require(request.nodes >= 1 && request.cpus >= request.nodes && request.cpus <= kMaxCount);
  require(request.gpus >= 0 && job.tasks >= request.nodes);
  require(!request.memory || request.memory > Bytes(0));
  require(!script::memory_flag(job, Bytes(kGiB), *request.cpus).empty());
  for (const script::Option& option : job.options) {
    require(option.offset + option.length <= text.size());
    require(text.substr(option.offset, option.length).find('\n') == std::string_view::npos);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view input(reinterpret_cast<const char*>(data), size);
  std::vector<std::string> arguments;
  std::map<std::string_view, std::string> variables;
  for (std::string_view word : split_words(take_until(input, '\n'))) {
    if (word.starts_with("SBATCH_")) {
      const std::string_view name = take_until(word, '=');
      variables[name] = word;
    } else {
      arguments.emplace_back(word);
    }
  }
  require(script::option_length(arguments) <= arguments.size());
  const auto command_line = script::parse_command_line(arguments);
  if (!command_line.ok()) {
    return 0;
  }
  const std::string text = fmt::format("#!/bin/sh\n{}", input);
  const auto jobs = script::resolve(*command_line, text, [&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? std::nullopt : std::optional(found->second);
  });
  if (jobs.ok()) {
    for (const script::Submission& job : *jobs) {
      check(job, text);
    }
  }
  return 0;
}
