#include "campaign/savings.h"

namespace jobfit::campaign {
namespace {

void add(Held& held, const Size& size, int64_t nodes, double seconds) {
  for (const Resource resource : kResources) {
    held[static_cast<size_t>(resource)] +=
        amount(size[resource]) * (resource == Resource::kTime ? 1 : amount(nodes) * seconds);
  }
}

}  // namespace

Savings savings_of(const Campaign& campaign) {
  Savings savings;
  for (size_t task = 0; task < campaign.spec.tasks.size(); ++task) {
    for (const Attempt attempt : campaign.record_of(task).attempts) {
      const auto& ending = campaign.progress.ending_of(attempt);
      if (!ending) {
        continue;
      }
      const Planned& plan = campaign.progress.plan_of(attempt);
      const auto killer = killer_of(*ending);
      savings.kills += killer ? 1 : 0;
      if (ending->elapsed_s) {
        add(savings.allocated, plan.size, plan.nodes, *ending->elapsed_s);
        // At the guess, an attempt that a smaller size killed would not have been.
        if (!killer || plan.size[*killer] >= plan.guess[*killer]) {
          add(savings.guessed, plan.guess, plan.nodes, *ending->elapsed_s);
        }
      }
    }
  }
  return savings;
}

}  // namespace jobfit::campaign
