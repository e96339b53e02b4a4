#pragma once

#include <span>

#include "script/submission.h"
#include "service/body.h"

// The bodies of requests for advice, and of records of a submission.
namespace jobfit::service {

/// What advice needs to know of a job. Neither its script nor its command is part of that.
std::string advice_request(std::span<const script::Submission> components);

/// Reads that, or a script with sbatch's arguments.
Result<std::vector<script::Submission>> submissions_in(std::string_view body);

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

}  // namespace jobfit::service
