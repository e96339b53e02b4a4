#pragma once

#include "store/instants.h"
#include "store/series.h"

// What the reading and the writing of series share.
namespace jobfit::store {

/// Of the id with the node, so that no node can add to another's streams by chance.
int64_t key_of(const Stream& stream);

/// The keys in `series_recent` of a node, which lie together. Two nodes may share them.
struct RecentKeys {
  int64_t first;
  int64_t last;
};
RecentKeys recent_keys(std::string_view node);

Result<std::vector<StoredStream>> select_streams(Database& database, std::string_view clauses,
                                                 std::initializer_list<Value> parameters);

Result<Batch> read_recent(Database& database, RecentKeys keys);
/// In no order.
Result<std::vector<Sample>> read_blocks(Database& database, int64_t key, Instant from,
                                        Instant until);
Result<std::vector<StepUse>> read_steps(Database& database, int64_t key);

/// Moves the samples and steps of `more` to `chunk`.
void append(Chunk&& more, Chunk& chunk);
/// Puts samples and steps in order, once each. Of two samples at one time, the first stays.
void tidy(Chunk& chunk);

}  // namespace jobfit::store
