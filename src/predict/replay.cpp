#include "predict/replay.h"

namespace jobfit::predict {

Result<Replay> replay(std::span<const Run> runs, double risk, const AdviceVisitor& visit) {
  Replay result{.jobs = std::ssize(runs), .warm_up_jobs = (std::ssize(runs) + 9) / 10};
  const std::array<std::pair<Target, Scorecard*>, 2> cards = {
      {{Target::kMemory, &result.memory}, {Target::kTime, &result.time}}};
  std::array<double, kTargets> most_used{};
  for (const Run& run : runs) {
    for (const auto& [target, card] : cards) {
      double& most = most_used[index_of(target)];
      most = can_score(run, target) ? std::max(most, run.use(target)) : most;
    }
  }
  Timeline timeline;
  for (const Run& run : runs) {
    timeline.advance(run.ask.at);
    const Neighbours neighbours = timeline.around(run.ask);
    Outlook outlook = foresee(run.ask, neighbours, nullptr);
    const Advice advice = decide(outlook, risk, nullptr);
    timeline.submit(run);
    TRY(visit(run, outlook, advice));
    for (const auto& [target, card] : cards) {
      if (&run - runs.data() >= result.warm_up_jobs && can_score(run, target)) {
        card->add(target, run, neighbours, outlook, advice.of(target), most_used[index_of(target)]);
      }
    }
  }
  return result;
}

}  // namespace jobfit::predict
