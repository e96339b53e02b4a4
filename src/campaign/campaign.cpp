#include "campaign/campaign.h"

#include <algorithm>

namespace jobfit::campaign {
namespace {

/// A job that takes its node down with it must not do so for ever.
constexpr int64_t kMostInterruptions = 5;

}  // namespace

std::optional<Resource> killer_of(const Ended& ending) {
  return ending.outcome == Outcome::kOutOfMemory ? std::optional(Resource::kMemory)
         : ending.outcome == Outcome::kTimeout   ? std::optional(Resource::kTime)
                                                 : std::nullopt;
}

Standing Campaign::standing_by_record(size_t task) const {
  const Record& record = record_of(task);
  const auto counted = std::span(record.attempts).subspan(record.first_counted);
  if (counted.empty()) {
    return Standing::kReady;
  }
  const std::optional<Ended>& last = progress.ending_of(counted.back());
  if (!last) {
    return running.contains(counted.back()) ? Standing::kRunning : Standing::kQueued;
  }
  if (last->outcome == Outcome::kCompleted) {
    return Standing::kCompleted;
  }
  const int64_t interruptions = std::ranges::count_if(counted, [&](Attempt each) {
    const auto& ending = progress.ending_of(each);
    return ending && ending->outcome == Outcome::kInterrupted;
  });
  const auto killer = killer_of(*last);
  const bool goes_on =
      killer ? std::ssize(counted) - interruptions <= spec.classes[spec.tasks[task].kind].retries &&
                   size_of(task, is_pilot(task))[*killer] >
                       progress.plan_of(counted.back()).size[*killer]
             : last->outcome == Outcome::kInterrupted && interruptions <= kMostInterruptions;
  return goes_on ? Standing::kReady : Standing::kFailed;
}

void Campaign::review() {
  members.assign(spec.classes.size(), {});
  std::vector<std::vector<const Record*>> records(spec.classes.size());
  for (size_t task = 0; task < spec.tasks.size(); ++task) {
    members[spec.tasks[task].kind].push_back(task);
    records[spec.tasks[task].kind].push_back(&record_of(task));
  }
  sizers.clear();
  for (size_t kind = 0; kind < spec.classes.size(); ++kind) {
    sizers.emplace_back(spec.classes[kind], progress, records[kind], site ? &*site : nullptr, risk);
  }

  inputs.resize(spec.tasks.size());
  measured_.resize(spec.tasks.size());
  standings.clear();
  // What each gate makes of those behind it. Its tasks all come before them.
  std::vector<std::optional<Standing>> gates(spec.gates.size());
  const auto behind = [&](size_t gate) {
    if (!gates[gate]) {
      const auto any = [&](auto holds) {
        return std::ranges::any_of(spec.gates[gate],
                                   [&](size_t task) { return holds(standings[task]); });
      };
      gates[gate] =
          any([](Standing each) { return each >= Standing::kFailed; })      ? Standing::kHeldBack
          : any([](Standing each) { return each != Standing::kCompleted; }) ? Standing::kWaiting
                                                                            : Standing::kReady;
    }
    return *gates[gate];
  };
  for (size_t task = 0; task < spec.tasks.size(); ++task) {
    if (const Record& record = record_of(task); !record.attempts.empty() && !measured_[task]) {
      inputs[task] = progress.element_of(record.attempts.back()).input_bytes;
    }
    Standing standing = standing_by_record(task);
    for (const size_t gate : spec.tasks[task].after) {
      if (standing <= Standing::kReady && behind(gate) != Standing::kReady) {
        standing = behind(gate);
      }
    }
    if (standing == Standing::kReady && !measured_[task]) {
      inputs[task] = size_of_inputs(work_folder, spec.tasks[task].inputs, unsized_inputs);
      measured_[task] = true;
    }
    standings.push_back(standing);
  }
}

bool Campaign::is_pilot(size_t task) const {
  const Record& record = record_of(task);
  return !record.attempts.empty() && progress.element_of(record.attempts.back()).is_pilot;
}

Size Campaign::size_of(size_t task, bool as_pilot) const {
  const Sizer& sizer = sizers[spec.tasks[task].kind];
  Size size = as_pilot ? sizer.guess() : sizer.size_for(inputs[task]);
  Size kills{{}};
  for (const Attempt attempt : record_of(task).attempts) {
    const auto& ending = progress.ending_of(attempt);
    if (const auto killer = ending ? killer_of(*ending) : std::nullopt) {
      size[*killer] =
          std::max(size[*killer],
                   sizer.grown(*killer, progress.plan_of(attempt).size[*killer], ++kills[*killer]));
    }
  }
  // Fewer CPUs may be why it was too slow.
  if (kills[Resource::kTime] > 0) {
    size[Resource::kCpus] = sizer.guess()[Resource::kCpus];
  }
  return size;
}

Allowance Campaign::allowance_of(size_t kind) const {
  return allowance_for(site ? &*site : nullptr, spec.classes[kind],
                       sizers[kind].size_for(std::nullopt));
}

}  // namespace jobfit::campaign
