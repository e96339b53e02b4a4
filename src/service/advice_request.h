#pragma once

#include <span>

#include "script/submission.h"
#include "service/body.h"

// The bodies of requests for advice, and of records of a submission.
namespace jobfit::service {

/// What advice needs to know of a job. Neither its script nor its command is part of that.
std::string advice_request(std::span<const script::Submission> components);

struct Question {
  std::vector<script::Submission> components;
  /// Where they were not given as such.
  std::optional<script::CommandLine> command_line;
  std::string script;
};

/// Reads that, or a script with sbatch's arguments.
Result<Question> question_in(std::string_view body);

Json elements_json(std::span<const Element> elements);
Result<std::vector<Element>> elements_in(BodyReader& body);

template <class Visit, class Fields>
void for_each_advised_field(Visit visit, Fields& advised) {
  visit("original_mem_bytes", advised.original_memory);
  visit("original_time_limit_s", advised.original_time_limit);
  visit("original_cpus", advised.original_cpus);
  visit("advised_mem_bytes", advised.memory);
  visit("advised_time_limit_s", advised.time_limit);
  visit("advised_cpus", advised.cpus);
  visit("advice_applied", advised.applied);
}

template <class Visit, class Fields>
void for_each_promise_field(Visit visit, Fields& promise) {
  visit("mem_risk", promise.memory_risk);
  visit("time_risk", promise.time_risk);
  visit("mem_p50_bytes", promise.memory);
  visit("time_p50_s", promise.time);
}

}  // namespace jobfit::service
