#pragma once

#include "base/result.h"
#include "job/outline.h"

namespace jobfit::service {

/// What a client tells of the script that it wants split. The script itself stays with the client.
struct SplitQuestion {
  Outline outline;
  /// It names nodes or a reservation, so its parts must stay in its partition.
  bool stays_in_partition = false;
  int64_t min_saving_percent = 10;
};

std::string split_request(const SplitQuestion& question);
Result<SplitQuestion> split_question_in(std::string_view body);

}  // namespace jobfit::service
