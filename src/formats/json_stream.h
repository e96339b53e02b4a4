#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "formats/lines.h"

namespace jobfit::formats {

/// Receives the parts of Slurm's JSON as each is completed, with the line on which it began.
struct JsonParts {
  /// An entry of a job's "steps". They all come before their job.
  std::function<Status(const nlohmann::json& step)> step;
  /// An entry of "jobs", or of a bare list. Its "steps" is empty.
  std::function<Status(const nlohmann::json& job, int64_t line)> job;
  /// What is left of a whole document.
  std::function<Status(const nlohmann::json& rest, int64_t line)> document;
};

/// Reads one JSON document after another to the end of the file, within the limits of limits.h.
Status stream_json(Lines& lines, const JsonParts& parts);

}  // namespace jobfit::formats
