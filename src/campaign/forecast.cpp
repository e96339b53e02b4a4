#include "campaign/forecast.h"

#include <algorithm>
#include <queue>

namespace jobfit::campaign {
namespace {

using Timed = std::pair<double, size_t>;

/// Plays the jobs through in the order of their dependencies, the longest first.
class Rehearsal {
 public:
  /// `most` has, for each class, the most that may run at once.
  Rehearsal(const Campaign& campaign, const std::vector<double>& lengths, Forecast& forecast,
            const std::vector<double>& most)
      : spec_(campaign.spec),
        lengths_(lengths),
        classes_(forecast.classes),
        most_(most),
        ready_(most.size()),
        running_(most.size()),
        lacking_(spec_.tasks.size()),
        open_(spec_.gates.size()),
        gates_of_(spec_.tasks.size()),
        behind_(spec_.gates.size()) {
    for (size_t gate = 0; gate < spec_.gates.size(); ++gate) {
      for (const size_t task : spec_.gates[gate]) {
        open_[gate] += lengths_[task] > 0 ? 1 : 0;
        gates_of_[task].push_back(gate);
      }
    }
    for (size_t task = 0; task < spec_.tasks.size(); ++task) {
      for (const size_t gate : spec_.tasks[task].after) {
        lacking_[task] += open_[gate] > 0 ? 1 : 0;
        behind_[gate].push_back(task);
      }
      offer(task);
    }
  }

  /// Sets each class's concurrent jobs, and returns the time of the last end.
  double play() {
    std::ranges::for_each(classes_, [](ClassForecast& each) { each.concurrent_jobs = 0; });
    double now = 0;
    for (start_all(now); !ends_.empty(); start_all(now)) {
      const size_t task = ends_.top().second;
      now = ends_.top().first;
      ends_.pop();
      hold(spec_.tasks[task].kind, -1);
      for (const size_t gate : gates_of_[task]) {
        for (const size_t next :
             --open_[gate] == 0 ? std::span(behind_[gate]) : std::span<size_t>()) {
          --lacking_[next];
          offer(next);
        }
      }
    }
    return now;
  }

 private:
  void offer(size_t task) {
    if (lacking_[task] == 0 && lengths_[task] > 0) {
      ready_[spec_.tasks[task].kind].emplace(lengths_[task], task);
    }
  }

  [[nodiscard]] std::array<const policy::Bound*, 2> pools_of(size_t kind) const {
    return {&classes_[kind].allowance.crowd.running, &classes_[kind].allowance.capacity};
  }

  /// Classes under one limit, or on the same nodes, share it.
  void hold(size_t kind, int jobs) {
    running_[kind] += jobs;
    classes_[kind].concurrent_jobs = std::max(classes_[kind].concurrent_jobs, running_[kind]);
    for (const policy::Bound* pool : pools_of(kind)) {
      shares_[pool->owner] += jobs / std::max(pool->value, 1.0);
    }
  }

  bool has_room(size_t kind) {
    return amount(running_[kind]) < most_[kind] &&
           std::ranges::all_of(pools_of(kind), [&](const policy::Bound* pool) {
             return shares_[pool->owner] + 1 / std::max(pool->value, 1.0) < 1 + 1e-6;
           });
  }

  void start_all(double now) {
    for (bool started = true; std::exchange(started, false);) {
      for (size_t kind = 0; kind < ready_.size(); ++kind) {
        if (!ready_[kind].empty() && has_room(kind)) {
          ends_.emplace(now + ready_[kind].top().first, ready_[kind].top().second);
          ready_[kind].pop();
          hold(kind, 1);
          started = true;
        }
      }
    }
  }

  const Spec& spec_;
  const std::vector<double>& lengths_;
  std::vector<ClassForecast>& classes_;
  const std::vector<double>& most_;
  std::vector<std::priority_queue<Timed>> ready_;
  std::vector<int64_t> running_;
  /// By task, its gates that are shut; and by gate, its tasks that have yet to end.
  std::vector<int64_t> lacking_;
  std::vector<int64_t> open_;
  std::vector<std::vector<size_t>> gates_of_;
  std::vector<std::vector<size_t>> behind_;
  std::priority_queue<Timed, std::vector<Timed>, std::greater<>> ends_;
  std::map<std::string_view, double> shares_;
};

void count_nodes(ClassForecast& forecast, int64_t nodes_a_job) {
  const Allowance& allowance = forecast.allowance;
  if (const auto sharing = allowance.jobs_per_node) {
    forecast.nodes = (forecast.concurrent_jobs + *sharing - 1) / *sharing * nodes_a_job;
  }
  for (const policy::Bound* bound : {&allowance.capacity, &allowance.crowd.running}) {
    if (amount(forecast.concurrent_jobs) >= bound->value &&
        forecast.concurrent_jobs < forecast.jobs) {
      forecast.limited_by = bound->owner;
    }
  }
}

}  // namespace

Forecast forecast(const Campaign& campaign, std::optional<Seconds> deadline) {
  Forecast result;
  // 0 for a job that is done with.
  std::vector<double> lengths(campaign.spec.tasks.size());
  for (size_t kind = 0; kind < campaign.members.size(); ++kind) {
    ClassForecast& own =
        result.classes.emplace_back(ClassForecast{.allowance = campaign.allowance_of(kind)});
    for (const size_t task : campaign.members[kind]) {
      if (campaign.standings[task] < Standing::kCompleted) {
        lengths[task] = campaign.sizers[kind].expected_seconds(campaign.inputs[task]);
        own.seconds += lengths[task];
        ++own.jobs;
      }
    }
  }
  // Each class gets as many places as would do its work in that many seconds.
  const auto play = [&](double within) {
    std::vector<double> most;
    most.reserve(result.classes.size());
    for (const ClassForecast& each : result.classes) {
      most.push_back(within > 0 ? std::ceil(each.seconds / within) : INFINITY);
    }
    return Rehearsal(campaign, lengths, result, most).play();
  };
  result.seconds = play(0);
  if (deadline && result.seconds <= amount(*deadline)) {
    constexpr int kHalvings = 16;
    double meets = 0;
    double misses = amount(*deadline) * (1 + 1e-3);
    for (int turn = 0; turn < kHalvings; ++turn) {
      const double middle = (meets + misses) / 2;
      (play(middle) <= amount(*deadline) ? meets : misses) = middle;
    }
    result.seconds = play(meets);
  }
  for (size_t kind = 0; kind < result.classes.size(); ++kind) {
    count_nodes(result.classes[kind], campaign.spec.classes[kind].nodes);
  }
  return result;
}

}  // namespace jobfit::campaign
