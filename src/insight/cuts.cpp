#include "insight/cuts.h"

#include <algorithm>

#include "insight/phases.h"

namespace jobfit::insight {
namespace {

/// The processes of one name, which the script may start.
struct Sighting {
  Span seen;
  bool busy = false;
  /// The first and the last statement that name it.
  std::optional<size_t> first;
  size_t last = 0;
};
using Sightings = std::map<std::string_view, Sighting>;

bool names(const Statement& statement, std::string_view process) {
  return std::ranges::any_of(statement.programs,
                             [&](const Stage& stage) { return is_process_of(stage, process); });
}

Sightings sightings_of(const Timeline& timeline, std::span<const Statement> statements) {
  Sightings all;
  for (size_t at = 0; at < timeline.ticks.size(); ++at) {
    for (const auto& [name, load] : timeline.ticks[at].programs) {
      Sighting& sighting = all.try_emplace(name, Sighting{{at, at}}).first->second;
      sighting.seen.until = at + 1;
      sighting.busy = sighting.busy || load.cpus >= kBusyCpus;
    }
  }
  for (auto& [name, sighting] : all) {
    for (size_t at = 0; at < statements.size(); ++at) {
      if (names(statements[at], name)) {
        sighting.first = sighting.first.value_or(at);
        sighting.last = at;
      }
    }
  }
  std::erase_if(all, [](const auto& each) { return !each.second.first; });
  return all;
}

bool is_work(const Statement& statement, const Sightings& sightings) {
  return std::ranges::count(statement.programs, false, &Stage::minor) > 0 ||
         std::ranges::any_of(sightings, [&](auto& each) { return names(statement, each.first); });
}

/// Each of its programs was seen at work, under a name that the other side of the cut does not use.
bool is_told(const Statement& statement, const Sightings& sightings, size_t cut) {
  const auto told = [&](const Stage& stage) {
    return std::ranges::any_of(sightings, [&](const auto& each) {
      const auto& [name, sighting] = each;
      return sighting.busy && (sighting.last < cut || sighting.first >= cut) &&
             is_process_of(stage, name);
    });
  };
  return std::ranges::any_of(statement.programs, told) &&
         std::ranges::all_of(statement.programs,
                             [&](const Stage& stage) { return stage.minor || told(stage); });
}

/// Where several cuts in a row fall in one unexplained stretch that has as many changes of phase,
/// each takes one. `works` counts the statements of work before each cut.
void pair_by_order(const Timeline& timeline, std::span<const size_t> works,
                   std::vector<Cut>& cuts) {
  const std::vector<Span> phases = find_phases(timeline);
  for (size_t first = 0, past = 0; first < cuts.size(); first = past) {
    const Span when = cuts[first].when;
    while (past < cuts.size() && cuts[past].when.from == when.from &&
           cuts[past].when.until == when.until) {
      ++past;
    }
    std::vector<size_t> changes;
    for (size_t at = 1; at < phases.size(); ++at) {
      if (const size_t change = phases[at].from;
          change > when.from + timeline.blur && change + timeline.blur < when.until) {
        changes.push_back(change);
      }
    }
    for (size_t at = first; at < past && changes.size() == works[past - 1] - works[first] + 1;
         ++at) {
      const size_t change = changes[works[at] - works[first]];
      cuts[at] = {cuts[at].statement, {change, change}, true};
    }
  }
}

}  // namespace

std::vector<Cut> find_cuts(const Timeline& timeline, std::span<const Statement> statements) {
  const Sightings sightings = sightings_of(timeline, statements);
  std::vector<size_t> work;
  for (size_t at = 0; at < statements.size(); ++at) {
    if (is_work(statements[at], sightings)) {
      work.push_back(at);
    }
  }
  std::vector<Cut> cuts;
  std::vector<size_t> works;
  for (size_t next = 1; next < work.size(); ++next) {
    // No name is seen between two statements of work, so all the places there are one in time.
    const size_t cut = work[next];
    Span when{0, timeline.ticks.size()};
    for (const auto& [name, sighting] : sightings) {
      when.from = sighting.last < cut ? std::max(when.from, sighting.seen.until) : when.from;
      when.until = sighting.first >= cut ? std::min(when.until, sighting.seen.from) : when.until;
    }
    if (when.from > when.until + 2 * timeline.blur) {
      continue;
    }
    const bool end_told = is_told(statements[work[next - 1]], sightings, cut);
    const bool start_told = is_told(statements[cut], sightings, cut);
    if (when.until <= when.from + timeline.blur) {
      when.from = when.until = (when.from + when.until + 1) / 2;
    } else if (end_told != start_told) {
      when.from = when.until = end_told ? when.from : when.until;
    }
    for (size_t at = work[next - 1] + 1; at <= cut; ++at) {
      cuts.push_back({at, when});
      works.push_back(next);
    }
  }
  pair_by_order(timeline, works, cuts);
  return cuts;
}

}  // namespace jobfit::insight
