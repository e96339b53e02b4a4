#pragma once

#include "job/job.h"
#include "script/chain.h"
#include "store/texts.h"

namespace jobfit::service {

/// What the user gives in place of the store's records.
struct OriginalGiven {
  std::optional<std::string> script_path;
  /// sbatch's arguments, with their quotes.
  std::optional<std::string> submit_line;
};

/// A job's script and how it was submitted, with its secrets: from the real file where the records
/// lead to it and it is unchanged. It fails sooner than give a text from which one was removed.
/// Files are read as the calling user.
Result<script::Original> find_original(const Job& job, const store::JobTexts& texts,
                                       const OriginalGiven& given,
                                       std::vector<std::string>& warnings);

}  // namespace jobfit::service
