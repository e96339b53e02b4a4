#include "service/neighbours.h"

#include <algorithm>

namespace jobfit::service {

Result<predict::Neighbours> StoredHistory::around(const predict::Ask& ask) {
  predict::Neighbours neighbours;
  const auto into = [&](predict::Runs& runs, bool everyones = false) {
    return [&, everyones](store::StoredJob&& stored) {
      if (!everyones && !filter_.admits(summarise(stored.job, ""))) {
        return Status();
      }
      const auto [place, added] = runs_.try_emplace(stored.row);
      if (added) {
        if (Job& job = stored.job;
            site_ != nullptr && job.request.gpus > 0 && !job.usage.card_memory) {
          job.usage.card_memory = site_->gpu_size(job.request.gpu_model);
        }
        place->second = predict::run_of(stored.job);
      }
      runs.push_back(&place->second);
      return Status();
    };
  };
  const Time at(to_seconds(ask.at));
  for (size_t place = 0; place < kCircles; ++place) {
    const auto circle = static_cast<Circle>(place);
    predict::Runs& active = neighbours.active[place];
    TRY(store_.recent(circle, ask.keys[place], at, predict::kFinishedWindow[place],
                      into(neighbours.finished[place])));
    TRY(store_.active(circle, ask.keys[place], at - Seconds(1), predict::kActiveWindow,
                      into(active)));
    std::erase_if(active, [&](const predict::Run* run) { return run->end < ask.at; });
    std::ranges::stable_sort(active, {}, [](const predict::Run* run) { return run->ask.at; });
    active.resize(std::min(active.size(), predict::kActiveWindow));
  }
  if (ask.traits) {
    TRY(store_.recent_of_programs(ask.program_key, at, predict::kProgramWindow,
                                  into(neighbours.same_programs, true)));
  }
  return neighbours;
}

}  // namespace jobfit::service
