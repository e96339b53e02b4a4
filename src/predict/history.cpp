#include "predict/history.h"

#include <algorithm>
#include <span>

namespace jobfit::predict {

Runs Timeline::advance(double at) {
  Runs ended;
  for (; !ending_.empty() && ending_.begin()->first < at; ending_.erase(ending_.begin())) {
    const Run* run = ended.emplace_back(ending_.begin()->second);
    for (size_t circle = 0; circle < kCircles; ++circle) {
      Members& members = circles_[circle][run->ask.keys[circle]];
      members.active.erase(run);
      members.finished.push_back(run);
    }
    if (run->ask.traits) {
      programs_[run->ask.program_key].push_back(run);
    }
  }
  return ended;
}

Neighbours Timeline::around(const Ask& ask) const {
  Neighbours neighbours;
  for (size_t circle = 0; circle < kCircles; ++circle) {
    const auto found = circles_[circle].find(ask.keys[circle]);
    if (found == circles_[circle].end()) {
      continue;
    }
    const auto& [finished, active] = found->second;
    neighbours.finished[circle].resize(std::min(finished.size(), kFinishedWindow[circle]));
    std::copy_n(finished.rbegin(), neighbours.finished[circle].size(),
                neighbours.finished[circle].begin());
    neighbours.active[circle].resize(std::min(active.size(), kActiveWindow));
    std::copy_n(active.begin(), neighbours.active[circle].size(),
                neighbours.active[circle].begin());
  }
  if (const auto found = programs_.find(ask.program_key); found != programs_.end()) {
    const auto latest =
        std::span(found->second).last(std::min(found->second.size(), kProgramWindow));
    neighbours.same_programs.assign(latest.rbegin(), latest.rend());
  }
  return neighbours;
}

void Timeline::submit(const Run& run) {
  for (size_t circle = 0; circle < kCircles; ++circle) {
    circles_[circle][run.ask.keys[circle]].active.insert(&run);
  }
  if (known(run.end)) {
    ending_.emplace(run.end, &run);
  }
}

}  // namespace jobfit::predict
