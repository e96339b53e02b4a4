#include "store/gpus.h"

#include <algorithm>

#include "store/instants.h"
#include "store/values.h"

namespace jobfit::store {

Status save_card(Database& database, const StoredCard& stored_card) {
  const auto& [cluster, node, card] = stored_card;
  TRY(database.run(
      "INSERT INTO gpus VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (node, uuid) DO UPDATE SET "
      "cluster = excluded.cluster, model = excluded.model, number = coalesce(excluded.number, "
      "gpus.number), memory_bytes = coalesce(excluded.memory_bytes, gpus.memory_bytes), "
      "seen_ms = excluded.seen_ms WHERE excluded.seen_ms > gpus.seen_ms",
      {node, card.uuid, cluster, card.model, stored(card.index), stored(card.memory),
       millis_of(not_ahead(card.at))}));
  for (const GpuFlag& flag : card.flags) {
    TRY(database.run(
        "INSERT INTO gpu_flags VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (node, uuid, kind) DO UPDATE "
        "SET evidence = excluded.evidence, last_ms = excluded.last_ms, first_ms = CASE WHEN "
        "excluded.first_ms - gpu_flags.last_ms > ? THEN excluded.first_ms ELSE gpu_flags.first_ms "
        "END WHERE excluded.last_ms >= gpu_flags.last_ms",
        {node, card.uuid, flag.kind, flag.evidence, millis_of(not_ahead(flag.first)),
         millis_of(not_ahead(flag.last)), Millis(kFlagLife).count()}));
  }
  return {};
}

Result<std::vector<StoredCard>> read_cards(Database& database, std::string_view node, Instant since,
                                           bool flagged) {
  const std::string sql = fmt::format(
      "SELECT g.cluster, g.node, g.uuid, model, number, memory_bytes, seen_ms, kind, evidence, "
      "first_ms, last_ms FROM gpus g {} JOIN gpu_flags f ON f.node = g.node AND f.uuid = g.uuid "
      "AND last_ms >= ? WHERE g.node {} ? ORDER BY g.node, g.uuid, kind",
      flagged ? "INNER" : "LEFT", node.empty() ? "<>" : "=");
  const std::initializer_list<Value> parameters = {millis_of(since), node};
  std::vector<StoredCard> cards;
  TRY(database.query(sql, parameters, [&](Values row) {
    const auto text = [&](size_t place) { return std::string(bytes_in(row[place])); };
    if (cards.empty() || cards.back().node != text(1) || cards.back().card.uuid != text(2)) {
      cards.push_back(
          {text(0), text(1), {text(2), text(3), integer_in(row[4]), {}, instant_in(row[6])}});
      load(row[5], cards.back().card.memory);
    }
    if (integer_in(row[9])) {
      cards.back().card.flags.push_back(
          {text(7), text(8), instant_in(row[9]), instant_in(row[10])});
    }
    return Status();
  }));
  // The engines sort text differently.
  std::ranges::sort(cards, {}, [](const StoredCard& each) {
    return std::tie(each.node, each.card.index, each.card.uuid);
  });
  return cards;
}

Status drop_cards(Database& database, Instant before) {
  TRY(database.run("DELETE FROM gpu_flags WHERE last_ms < ?", {millis_of(before)}));
  return database.run("DELETE FROM gpus WHERE seen_ms < ?", {millis_of(before)});
}

}  // namespace jobfit::store
