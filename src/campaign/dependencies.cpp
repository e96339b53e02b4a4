#include "campaign/dependencies.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "campaign/fields.h"

namespace jobfit::campaign {
namespace {

using Places = std::vector<size_t>;
using Index = std::map<std::string_view, Places>;

/// The tasks of a job's name, or else of an entry's, or else of a pattern.
Result<Places> tasks_named(const std::string& name, const Index& tasks, const Index& entries) {
  for (const Index* index : {&tasks, &entries}) {
    if (const auto found = index->find(name); found != index->end()) {
      return found->second;
    }
  }
  Places places;
  std::vector<std::string_view> known;
  const std::string_view start = std::string_view(name).substr(0, name.find_first_of("*?[\\"));
  for (auto at = tasks.lower_bound(start); at != tasks.end() && at->first.starts_with(start);
       ++at) {
    if (fnmatch(name.c_str(), std::string(at->first).c_str(), 0) == 0) {
      places.push_back(at->second.front());
    }
  }
  if (places.empty()) {
    for (const auto& [entry, members] : entries) {
      known.push_back(entry);
    }
    return fail("there is no job {} to come after{}", quote(name), hint(name, known));
  }
  return places;
}

Status find_gates(std::vector<Draft>& drafts, std::vector<Places>& gates) {
  Index tasks;
  Index entries;
  for (size_t place = 0; place < drafts.size(); ++place) {
    const Draft& draft = drafts[place];
    Places& namesakes = tasks[draft.task.name];
    if (!namesakes.empty()) {
      return fail_at(draft.line,
                     "two jobs are named {}; the first is from line {}. Give each a name of its "
                     "own, with its parameters in it",
                     quote(draft.task.name), drafts[namesakes.front()].line);
    }
    namesakes.push_back(place);
    entries[draft.entry].push_back(place);
  }
  std::map<std::pair<std::string_view, std::string_view>, size_t> known;
  for (Draft& draft : drafts) {
    for (const std::string& name : draft.after) {
      const auto [gate, is_new] = known.emplace(
          std::pair<std::string_view, std::string_view>(draft.entry, name), gates.size());
      if (is_new) {
        TRY_ASSIGN(
            gates.emplace_back(),
            tasks_named(name, tasks, entries).within(fmt::format("line {}", draft.after_line)));
        // A pattern does not mean the entry's own jobs.
        if (!tasks.contains(name) && !entries.contains(name)) {
          std::erase_if(gates.back(),
                        [&](size_t other) { return drafts[other].entry == draft.entry; });
        }
        TRY(gates.back().empty()
                ? fail_at(draft.after_line, "{} matches only this entry's own jobs", quote(name))
                : Status());
      }
      draft.task.after.push_back(gate->second);
    }
  }
  return {};
}

Error cycle_through(const std::vector<Draft>& drafts, const std::vector<Places>& path,
                    size_t again) {
  constexpr size_t kMostNamed = 6;
  Texts names;
  for (const Places& step : path) {
    if ((step.front() == again || !names.empty()) && names.size() <= kMostNamed) {
      names.push_back(names.size() < kMostNamed ? quote(drafts[step.front()].task.name) : "...");
    }
  }
  return fail_at(drafts[again].after_line, "the jobs wait for each other in a cycle: {} after {}",
                 join(names, " after "), quote(drafts[again].task.name));
}

/// Depth first, without recursion: a chain may be as long as the campaign.
Result<Places> in_order(const std::vector<Draft>& drafts, const std::vector<Places>& gates) {
  enum class Mark : uint8_t { kNew, kOpen, kDone };
  std::vector<Mark> marks(drafts.size());
  // How many of each gate's tasks are done with.
  Places passed(gates.size());
  Places order;
  // Each step is a task, and the gates that it has yet to pass.
  std::vector<Places> path;
  const auto enter = [&](size_t task) {
    marks[task] = Mark::kOpen;
    std::ranges::copy(drafts[task].task.after, std::back_inserter(path.emplace_back(Places{task})));
  };
  for (size_t root = 0; root < drafts.size(); ++root) {
    if (marks[root] == Mark::kNew) {
      enter(root);
    }
    while (!path.empty()) {
      Places& step = path.back();
      if (step.size() == 1) {
        marks[order.emplace_back(step.front())] = Mark::kDone;
        path.pop_back();
      } else if (const size_t gate = step.back(); passed[gate] == gates[gate].size()) {
        step.pop_back();
      } else if (const size_t next = gates[gate][passed[gate]]; marks[next] == Mark::kDone) {
        ++passed[gate];
      } else if (marks[next] == Mark::kNew) {
        enter(next);
      } else {
        return cycle_through(drafts, path, next);
      }
    }
  }
  return order;
}

}  // namespace

Status order_tasks(std::vector<Draft> drafts, Spec& spec) {
  TRY(find_gates(drafts, spec.gates));
  TRY_ASSIGN(const Places order, in_order(drafts, spec.gates));
  Places places(order.size());
  for (const size_t draft : order) {
    places[draft] = spec.tasks.size();
    spec.tasks.push_back(std::move(drafts[draft].task));
  }
  for (Places& gate : spec.gates) {
    std::ranges::transform(gate, gate.begin(), [&](size_t draft) { return places[draft]; });
  }
  return {};
}

}  // namespace jobfit::campaign
