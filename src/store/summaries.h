#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "base/pack.h"
#include "job/summary.h"
#include "store/database.h"

// The table `summaries` repeats, packed, what reports need of each job: reading a million jobs
// from it takes a twentieth of the time that their rows take. It is derived from `jobs`, in the
// same transaction, so a later version may rebuild it in any form.
//
// Block N holds rows N * kJobsABlock onward. A job is its fields in the order of JobSummary. Text
// is the number of an earlier text of the block, from 1, or 0 and then the text. A figure is its
// value plus 1, or 0 for unknown. A job with no GPUs ends after its GPU time.
namespace jobfit::store {

constexpr int64_t kJobsABlock = 2048;

class SummaryBlock {
 public:
  void add(const Job& job);
  Status save(Database& database, int64_t block) const;

 private:
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  Packer packer_;
  std::unordered_map<std::string, size_t, TextHash, std::equal_to<>> texts_;
};

/// The summaries of a block's jobs, as the table `jobs` has them now.
Result<SummaryBlock> summarise_block(Database& database, int64_t block);

/// Makes them all anew if there are none, as a migration that changes their form leaves it.
Status restore_summaries(Database& database);

/// Visits every job in row order. A summary's text lasts for that call only.
Status scan_summaries(Database& database, const std::function<void(const JobSummary&)>& visit);

}  // namespace jobfit::store
