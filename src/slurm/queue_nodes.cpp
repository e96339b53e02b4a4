#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/hostlist.h"
#include "slurm/gres.h"
#include "slurm/queue.h"
#include "slurm/queue_cells.h"
#include "slurm/tables.h"

namespace jobfit::slurm {
namespace {

bool is_usable(Text state) {
  constexpr auto kOut = std::to_array<Text>(
      {"down", "drain", "fail", "maint", "not_responding", "future", "inval", "reboot", "unknown"});
  return std::ranges::none_of(split(state, '+'), [&](Text flag) {
    return std::ranges::any_of(kOut, [&](Text out) { return flag.starts_with(out); });
  });
}

}  // namespace

Result<std::vector<NodeLoad>> read_node_loads(const Client& client) {
  constexpr auto kNodeFields =
      std::to_array<Text>({"NodeList", "PartitionName", "StateComplete", "Reason", "CPUsState",
                           "Memory", "AllocMem", "Gres", "GresUsed"});
  std::vector<NodeLoad> nodes;
  TRY(read_formatted_rows(
      client, {"sinfo", "--Node", "--exact", "--noconvert"}, kNodeFields, [&](Row row) {
        NodeLoad node{.name = text_of(row[0]),
                      .partition = text_of(row[1]),
                      .state = text_of(row[2]),
                      .note = row[3] == "none" ? "" : text_of(row[3]),
                      .usable = is_usable(row[2]),
                      .free = free_gpus(row[7], row[8])};
        // Allocated, idle, other and total.
        if (const auto cpus = split(row[4], '/'); cpus.size() == 4) {
          node.free["cpu"] = quantity_of(cpus[1]).value_or(0);
        }
        node.free["mem"] =
            quantity_of(row[5], kMiB).value_or(0) - quantity_of(row[6], kMiB).value_or(0);
        nodes.push_back(std::move(node));
        return Status();
      }));
  return nodes;
}

Result<std::vector<Reservation>> read_reservations(const Client& client) {
  TRY_ASSIGN(const std::string output,
             client.run({"scontrol", "--oneliner", "show", "reservations"}));
  std::vector<Reservation> reservations;
  for (const Text line : split(output, '\n')) {
    std::map<Text, Text> values;
    for (Text word : split_words(line)) {
      const Text key = take_until(word, '=');
      values.emplace(key, word);
    }
    const auto start = time_of(values["StartTime"]);
    const auto end = time_of(values["EndTime"]);
    if (start && end) {
      reservations.push_back({text_of(values["ReservationName"]), *start, *end,
                              formats::expand_hosts(text_of(values["Nodes"])).value_or(Names())});
    }
  }
  return reservations;
}

}  // namespace jobfit::slurm
