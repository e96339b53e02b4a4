#include "service/neighbours.h"

#include <algorithm>

namespace jobfit::service {
namespace {

/// A run whose code was not read is taken to use the framework that the job uses now.
void note_reservation(const std::string& framework, Job& past) {
  if (past.request.traits.empty() && past.usage.peak_gpu_memory) {
    past.request.traits = framework;
    past.usage.gpu_memory_grabbed = reserves_gpu_memory(past) ? 1 : 0;
    past.request.traits.clear();
  }
}

}  // namespace

Result<predict::Neighbours> StoredHistory::around(const predict::Ask& ask) {
  predict::Neighbours neighbours;
  // Only marks name a framework, and the text is read again for each past run on a GPU.
  const auto framework = ask.traits ? std::optional(traits_text({.programs = ask.traits->programs,
                                                                 .marks = ask.traits->marks}))
                                    : std::nullopt;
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
        if (framework) {
          note_reservation(*framework, stored.job);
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
