#pragma once

#include <vector>

#include "job/gpu.h"
#include "store/database.h"

// The tables `gpus` and `gpu_flags`: each node's cards, and what has been wrong with them.
namespace jobfit::store {

struct StoredCard {
  std::string cluster;
  std::string node;
  Card card;
};

/// Within a write transaction. Reports may come twice or late: a flag keeps its latest evidence,
/// and its first time for as long as it stays active.
Status save_card(Database& database, const StoredCard& stored);

/// By node and index, each with the flags that last held at `since` or later. `flagged`: only
/// those that have any. An empty `node` is all.
Result<std::vector<StoredCard>> read_cards(Database& database, std::string_view node, Instant since,
                                           bool flagged);

/// Within a write transaction, forgets the cards and flags that were last seen before then.
Status drop_cards(Database& database, Instant before);

}  // namespace jobfit::store
