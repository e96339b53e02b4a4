#include "campaign/agenda.h"

#include <algorithm>

namespace jobfit::campaign {
namespace {

using enum Resource;
using Tasks = std::vector<size_t>;

constexpr int64_t kSmallestWave = 10;
/// If so many have failed and none has completed, the fault is the class's.
constexpr int64_t kMostFailures = 10;
/// Slurm's default MaxArraySize, and a quarter of its largest script.
constexpr int64_t kLargestArray = 1000;
constexpr size_t kMostCommandBytes = kMiB;
/// The sizes of one band lie within these factors. Time that is not used costs little.
constexpr double kMemoryBand = 1.25;
constexpr double kTimeBand = 4;

struct Census {
  /// Ready for a first attempt, the largest input first; and ready for another.
  Tasks fresh;
  Tasks again;
  int64_t pilots_out = 0;
  int64_t completed = 0;
  int64_t failed = 0;
  int64_t queued = 0;
  int64_t running = 0;
};

Census census_of(const Campaign& campaign, size_t kind) {
  Census census;
  for (const size_t task : campaign.members[kind]) {
    const Standing standing = campaign.standings[task];
    if (standing == Standing::kReady) {
      const Record& record = campaign.record_of(task);
      (record.attempts.size() == record.first_counted ? census.fresh : census.again)
          .push_back(task);
    }
    const bool is_out = standing == Standing::kQueued || standing == Standing::kRunning ||
                        (!census.again.empty() && census.again.back() == task);
    census.pilots_out += is_out && campaign.is_pilot(task) ? 1 : 0;
    census.completed += standing == Standing::kCompleted ? 1 : 0;
    census.failed += standing == Standing::kFailed ? 1 : 0;
    census.queued += standing == Standing::kQueued ? 1 : 0;
    census.running += standing == Standing::kRunning ? 1 : 0;
  }
  if (census.completed == 0 && census.failed >= kMostFailures) {
    census.fresh.clear();
  }
  std::ranges::stable_sort(census.fresh, std::greater(),
                           [&](size_t task) { return campaign.inputs[task]; });
  return census;
}

/// The largest input, the smallest, and those nearest to even steps between them.
Tasks pilots_among(const Campaign& campaign, size_t kind, const Census& census) {
  const int64_t jobs = std::ssize(campaign.members[kind]);
  const int64_t given = campaign.spec.classes[kind].pilots;
  const int64_t quota = given > 0 ? given : jobs < 4 ? 1 : jobs < 12 ? 2 : 3;
  const int64_t wanted =
      std::min(quota - census.completed - census.pilots_out, std::ssize(census.fresh));
  Tasks rest = census.fresh;
  Tasks pilots;
  const auto size_of = [&](size_t task) { return amount(campaign.inputs[task]).value_or(0); };
  for (int64_t place = 0; place < wanted; ++place) {
    const double share = amount(place) / amount(std::max<int64_t>(wanted - 1, 1));
    const double aim =
        std::lerp(size_of(census.fresh.front()), size_of(census.fresh.back()), share);
    // With no inputs to go by, they span the parameters.
    const auto pilot = size_of(census.fresh.front()) == size_of(census.fresh.back())
                           ? rest.begin() + std::llround(share * amount(std::ssize(rest) - 1))
                           : std::ranges::min_element(rest, {}, [&](size_t task) {
                               return std::abs(size_of(task) - aim);
                             });
    pilots.push_back(*pilot);
    rest.erase(pilot);
  }
  return pilots;
}

/// Enough to keep the queue fed. The others stay behind, to be sized by more results.
Tasks wave_of(const Census& census) {
  const int64_t wave = std::max({kSmallestWave, 2 * census.running, census.completed / 2});
  if (2 * census.queued > wave) {
    return {};
  }
  return {census.fresh.begin(), census.fresh.begin() + std::min(wave, std::ssize(census.fresh))};
}

std::string reason_for(const Campaign& campaign, size_t task, Resource resource, const Size& own,
                       const Size& band) {
  const Record& record = campaign.record_of(task);
  const auto* last =
      record.attempts.empty() ? nullptr : &campaign.progress.ending_of(record.attempts.back());
  const auto killer = last != nullptr && *last ? killer_of(**last) : std::nullopt;
  const std::string reason =
      killer == resource || (killer == kTime && resource == kCpus)
          ? fmt::format("attempt {} was killed for {}", record.attempts.size(), name_of(*killer))
          : campaign.sizers[campaign.spec.tasks[task].kind].evidence(resource,
                                                                     campaign.inputs[task]);
  return own[resource] == band[resource]
             ? reason
             : fmt::format("{}; that gives {}, and it shares an array with larger jobs", reason,
                           format_amount(resource, own[resource]));
}

class Planner {
 public:
  Planner(const Campaign& campaign, Room room, Time now)
      : campaign_(campaign), room_(room), now_(now) {}

  void add(size_t kind, Tasks tasks, bool as_pilots) {
    const double limit = campaign_.allowance_of(kind).crowd.submitted.value;
    // The user's other jobs may be under another limit, so with none of ours out sbatch is asked.
    const bool none_out = agenda.batches.empty() && campaign_.progress.open_attempts().empty();
    const double free =
        std::min(std::max(limit - amount(room_.queued), none_out ? 1.0 : 0.0), amount(room_.most));
    if (amount(std::ssize(tasks)) > free) {
      agenda.is_cramped = true;
      // Rather than an array for each job that ends.
      tasks.resize(
          free < limit / 10 && std::isfinite(limit) && !none_out ? 0 : static_cast<size_t>(free));
    }
    room_.queued += std::ssize(tasks);
    room_.most -= std::ssize(tasks);
    std::vector<Entry> entries;
    for (const size_t task : tasks) {
      const bool is_pilot =
          as_pilots || (campaign_.is_pilot(task) && campaign_.record_of(task).first_counted == 0);
      entries.push_back({task, is_pilot, campaign_.size_of(task, is_pilot)});
    }
    std::ranges::stable_sort(entries, std::greater(),
                             [](const Entry& entry) { return entry.size.amounts; });
    while (!entries.empty()) {
      add_band(kind, entries);
    }
  }

  Agenda agenda;

 private:
  struct Entry {
    size_t task;
    bool is_pilot;
    Size size;
  };

  /// Takes the first entry, which has the most memory, and those that are near it.
  void add_band(size_t kind, std::vector<Entry>& entries) {
    const Size first = entries.front().size;
    const int64_t longest = std::min(
        campaign_.site ? campaign_.site->max_array_size.value_or(kLargestArray) : kLargestArray,
        kLargestArray);
    Planned plan{campaign_.spec.classes[kind].name, campaign_.is_local,
                 campaign_.spec.classes[kind].nodes, first};
    plan.at = now_;
    plan.guess = campaign_.spec.classes[kind].guess;
    std::vector<Entry> band;
    std::vector<Entry> rest;
    size_t bytes = 0;
    for (const Entry& entry : entries) {
      const Size& size = entry.size;
      const bool fits =
          band.empty() ||
          (std::ssize(band) < longest && bytes < kMostCommandBytes && size[kCpus] == first[kCpus] &&
           size[kGpus] == first[kGpus] &&
           amount(size[kMemory]) * kMemoryBand >= amount(first[kMemory]) &&
           std::abs(std::log(amount(size[kTime]) / amount(first[kTime]))) <= std::log(kTimeBand));
      (fits ? band : rest).push_back(entry);
      if (fits) {
        bytes += campaign_.spec.tasks[entry.task].command.size();
        plan.size[kTime] = std::max(plan.size[kTime], size[kTime]);
      }
    }
    entries = std::move(rest);
    for (const Entry& entry : band) {
      plan.elements.push_back(
          {campaign_.spec.tasks[entry.task].name, entry.is_pilot, campaign_.inputs[entry.task]});
      add_changes(kind, entry, plan);
    }
    agenda.batches.push_back(std::move(plan));
  }

  /// Against its last attempt, or else against its class.
  void add_changes(size_t kind, const Entry& entry, Planned& plan) const {
    const Record& record = campaign_.record_of(entry.task);
    const Sizer& sizer = campaign_.sizers[kind];
    const Size before = !record.attempts.empty()
                            ? campaign_.progress.plan_of(record.attempts.back()).size
                        : entry.is_pilot ? sizer.guess()
                                         : sizer.size_for(std::nullopt);
    for (const Resource resource : kResources) {
      if (plan.size[resource] != before[resource]) {
        plan.changes.push_back(
            {plan.kind, plan.elements.back().job, resource, before[resource], plan.size[resource],
             reason_for(campaign_, entry.task, resource, entry.size, plan.size), now_});
      }
    }
  }

  const Campaign& campaign_;
  Room room_;
  Time now_;
};

}  // namespace

std::vector<Changed> class_changes(const Campaign& campaign, Time now) {
  std::vector<Changed> changes;
  for (size_t place = 0; place < campaign.sizers.size(); ++place) {
    const Class& kind = campaign.spec.classes[place];
    const Size size = campaign.sizers[place].size_for(std::nullopt);
    const bool is_piloting = census_of(campaign, place).pilots_out > 0;
    for (const Resource resource : kResources) {
      const auto told = campaign.progress.told.find({kind.name, resource});
      const int64_t before =
          told == campaign.progress.told.end() ? kind.guess[resource] : told->second;
      if (size[resource] != before &&
          (!is_piloting || campaign.progress.fixed.contains({kind.name, resource}))) {
        changes.push_back({kind.name, "", resource, before, size[resource],
                           campaign.sizers[place].evidence(resource, std::nullopt), now});
      }
    }
  }
  return changes;
}

Agenda next_agenda(const Campaign& campaign, Room room, Time now) {
  Planner planner(campaign, room, now);
  std::vector<Census> censuses;
  // Pilots first, of every class: all else waits for them.
  for (size_t kind = 0; kind < campaign.sizers.size(); ++kind) {
    Census& census = censuses.emplace_back(census_of(campaign, kind));
    const Tasks pilots = pilots_among(campaign, kind, census);
    census.pilots_out += std::ssize(pilots);
    planner.add(kind, pilots, true);
    std::erase_if(census.again,
                  [&](size_t task) { return room.pilots_only && !campaign.is_pilot(task); });
    planner.add(kind, census.again, false);
  }
  for (size_t kind = 0; kind < censuses.size() && !room.pilots_only; ++kind) {
    if (censuses[kind].pilots_out == 0) {
      planner.add(kind, wave_of(censuses[kind]), false);
    }
  }
  return planner.agenda;
}

}  // namespace jobfit::campaign
