#pragma once

#include "cli/command.h"
#include "job/profile.h"

namespace jobfit::cli {

/// Unless --rank chooses.
constexpr size_t kRanksShown = 4;

struct Taken {
  std::vector<Profile> profiles;
  std::string document;
  /// What is wrong with --rank. The document then has every rank, so that the samples are not lost.
  Status choice;
};

/// To standard output, and to the files that the flags name.
Status print_taken(Invocation& call, Taken taken, const std::vector<std::string>& warnings);

}  // namespace jobfit::cli
