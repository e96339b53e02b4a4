#pragma once

#include <vector>

#include "store/database.h"

// The tables `digest_marks` and `finding_marks`: which findings have been mailed, and which are in
// the event feed. What changes them runs within a write transaction.
namespace jobfit::store {

struct DigestClaim {
  int64_t id = 0;
  /// The places of the keys that it took.
  std::vector<size_t> taken;
};

/// Marks as sent each key that has not been sent within `interval`.
Result<DigestClaim> claim_topics(Database& database, std::span<const uint64_t> keys, Time now,
                                 Seconds interval);
/// Takes a claim's marks back.
Status release_topics(Database& database, int64_t claim);

/// False if the job in that row had the mark already.
Result<bool> mark_finding(Database& database, int64_t row, std::string_view finding, Time now);
Result<bool> has_finding_mark(Database& database, int64_t row, std::string_view finding);
/// The marks of a job that still runs stay, however old.
Status drop_finding_marks(Database& database, Time before);

}  // namespace jobfit::store
