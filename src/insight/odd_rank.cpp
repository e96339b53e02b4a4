#include "insight/odd_rank.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::insight {
namespace {

/// In the names of functions, without case or underscores.
constexpr std::array<std::string_view, 7> kCollectives = {
    "BARRIER", "ALLREDUCE", "ALLGATHER", "ALLTOALL", "REDUCESCATTER", "BROADCAST", "BCAST"};

bool in_collective(const CallStack& stack) {
  return std::ranges::any_of(stack, [](const CodeLine& line) {
    std::string name = line.function;
    std::erase(name, '_');
    std::ranges::transform(name, name.begin(), to_upper);
    return line.file.ends_with("/distributed_c10d.py") ||
           std::ranges::any_of(kCollectives,
                               [&](auto word) { return name.find(word) != std::string::npos; });
  });
}

/// The ranks of the job's last launch: not those of an earlier step, nor its launchers.
std::vector<const Profile*> last_launch(std::span<const Profile> profiles) {
  std::vector<const Profile*> ranks;
  Instant latest;
  Instant launched;
  for (const Profile& profile : profiles) {
    if (profile.rank && profile.last) {
      ranks.push_back(&profile);
      if (profile.last->until > latest) {
        latest = profile.last->until;
        launched = profile.stream.began;
      }
    }
  }
  std::erase_if(ranks, [&](const Profile* each) { return each->last->until < launched; });
  std::ranges::sort(ranks, {}, [](const Profile* each) {
    return std::pair(*each->rank, -each->last->until.time_since_epoch());
  });
  const size_t variable = ranks.empty() ? 0 : ranks.front()->rank->variable;
  std::erase_if(ranks, [&](const Profile* each) { return each->rank->variable != variable; });
  const auto repeats = std::ranges::unique(ranks, {}, &Profile::rank);
  ranks.erase(repeats.begin(), repeats.end());
  return ranks;
}

}  // namespace

std::optional<OddRank> odd_rank_of(std::span<const Profile> profiles, Millis stillness) {
  Instant latest;
  Instant last_move;
  std::map<CallStack, std::vector<const Profile*>> groups;
  const std::vector<const Profile*> ranks = last_launch(profiles);
  for (const Profile* each : ranks) {
    latest = std::max(latest, each->last->until);
    last_move = std::max(last_move, each->last->since);
    groups[each->stack_of(each->last->stack)].push_back(each);
  }
  if (groups.size() < 2 || latest - last_move < stillness) {
    return std::nullopt;
  }
  // Those in a collective wait for one that is not, which stopped before they did.
  const auto usualness = [](const auto& group) {
    return std::tuple(group.second.size(), in_collective(group.first),
                      group.second.front()->last->since);
  };
  const auto usual = groups.extract(std::ranges::max_element(groups, {}, usualness));
  const auto odd = std::ranges::min_element(groups, {}, [&](const auto& group) {
    return std::pair(in_collective(group.first), usualness(group));
  });
  const Profile& first = *odd->second.front();
  OddRank found{.rank = first.rank->number,
                .node = first.stream.node,
                .since = first.last->since,
                .stack = odd->first,
                .certain = 2 * usual.mapped().size() > ranks.size() ||
                           (in_collective(usual.key()) && !in_collective(odd->first)),
                .usual_stack = usual.key()};
  for (const Profile* each : ranks) {
    if (each != &first) {
      (std::ranges::count(usual.mapped(), each) > 0 ? found.usual_ranks : found.other_ranks)
          .push_back(each->rank->number);
    }
  }
  return found;
}

}  // namespace jobfit::insight
