#pragma once

#include "cli/command.h"

namespace jobfit::cli {

constexpr Flag kDatasetFlag = {
    "dataset", "DIR", "Check a folder for crowded or near-empty directories, and tiny files"};

Status why_dataset(Invocation& call, const std::string& folder);

}  // namespace jobfit::cli
