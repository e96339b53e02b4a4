#include "campaign/edits.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"

namespace jobfit::campaign {

Status check_place(const Campaign& campaign, const std::string& spec_file, bool is_named,
                   Events& events) {
  const Placed& before = campaign.progress.place;
  const Placed now{clean_text(campaign.folder), clean_text(spec_file)};
  if (!before.spec.empty() && before.spec != now.spec && !is_named) {
    return fail(
        "the folder {} is that of {}. Name another with --state, or this one if the spec was only "
        "renamed",
        printable(now.folder), quote(before.spec));
  }
  if (!before.folder.empty() && before.folder != now.folder &&
      !campaign.progress.open_attempts().empty()) {
    return fail("jobs are out that write to {}: move it back until a run has seen them end",
                printable(before.folder));
  }
  if (before != now) {
    events.emplace_back(now);
  }
  return {};
}

Result<Events> forget_dropped(const Campaign& campaign, bool is_agreed) {
  std::unordered_set<std::string_view> names;
  for (const Task& task : campaign.spec.tasks) {
    names.insert(task.name);
  }
  std::set<std::string> dropped;
  for (const auto& [name, record] : campaign.progress.records) {
    if (record.attempts.empty() || names.contains(name)) {
      continue;
    }
    if (!campaign.progress.ending_of(record.attempts.back())) {
      return fail(
          "the spec no longer has {}, which is queued or running. Restore its name, or wait for "
          "its end",
          quote(name));
    }
    dropped.insert(name);
  }
  if (!dropped.empty() && !is_agreed) {
    return fail(
        "the spec no longer has {} that ran, such as {}. Under another name a job runs again: "
        "restore the names, or go on with --forget",
        count_of(std::ssize(dropped), "job"), quote(*dropped.begin()));
  }
  Events events;
  std::ranges::transform(dropped, std::back_inserter(events),
                         [](const std::string& name) { return Forgotten{name}; });
  return events;
}

std::vector<size_t> stale_tasks(const Campaign& campaign) {
  std::vector<size_t> stale;
  std::vector<std::optional<bool>> shut(campaign.spec.gates.size());
  const auto is_shut = [&](size_t gate) {
    if (!shut[gate]) {
      shut[gate] = std::ranges::any_of(campaign.spec.gates[gate], [&](size_t task) {
        return campaign.standings[task] != Standing::kCompleted ||
               std::ranges::binary_search(stale, task);
      });
    }
    return shut[gate] == true;
  };
  for (size_t task = 0; task < campaign.standings.size(); ++task) {
    if (campaign.standings[task] == Standing::kCompleted &&
        std::ranges::any_of(campaign.spec.tasks[task].after, is_shut)) {
      stale.push_back(task);
    }
  }
  return stale;
}

}  // namespace jobfit::campaign
