#pragma once

#include "campaign/backend.h"
#include "campaign/journal.h"
#include "cli/command.h"

namespace jobfit::cli {

/// A campaign as the flags and the files have it.
struct OpenCampaign {
  campaign::Campaign campaign;
  /// Only if it is to be changed.
  std::optional<campaign::Journal> journal;
  std::unique_ptr<campaign::Backend> backend;
  /// How many queued jobs wait for each of Slurm's reasons. Only if it is not to be run.
  std::map<std::string, int64_t> reasons;

  /// With no journal, the events hold for this command alone.
  Status record(const campaign::Events& events);
};

enum class Purpose : uint8_t { kRead, kChange, kRun };

/// It applies --set, --retry-failed, --rescan and --forget, and ends with a review.
Status open_campaign(const Invocation& call, const std::string& spec, Purpose purpose,
                     OpenCampaign& open);

}  // namespace jobfit::cli
