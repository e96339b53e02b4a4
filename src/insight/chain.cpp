#include "insight/chain.h"

#include <algorithm>

#include "insight/phases.h"
#include "job/pod.h"

namespace jobfit::insight {
namespace {

constexpr double kLeastCoverage = 0.8;
constexpr double kMemoryMargin = 1.25;
constexpr double kMemoryAdded = 64 * kMiB;
constexpr double kTimeMargin = 1.5;
constexpr double kTimeAdded = 300;
/// A part that wants this share of the job's CPUs was probably held back by them.
constexpr double kFull = 0.8;
/// Bounds the work that a long script can cause.
constexpr size_t kMostCuts = 200;

std::string unfit(const Job& job, const Timeline& timeline) {
  if (job.state != State::kCompleted) {
    return fmt::format("it is {}, and only a job that completed shows all that its script needs",
                       name_of(job.state));
  }
  if (job.request.nodes > 1) {
    return "it ran on several nodes, and only a job on one node is split";
  }
  if (is_pod(job.request)) {
    return "it is a pod, and only a Slurm job is split";
  }
  if (!job.request.cpus || !job.request.memory || !job.elapsed) {
    return "its record lacks its CPUs, its memory or its run time";
  }
  if (timeline.coverage() < kLeastCoverage) {
    return fmt::format(
        "only {} of its run was measured: submit it with jobfit sbatch --measure, then run jobfit "
        "sync",
        format_share(timeline.coverage()));
  }
  return "";
}

int64_t fixed_threads(const Statement& statement) {
  int64_t most = 0;
  for (const Stage& stage : statement.programs) {
    most = std::max(most, stage.threads.value_or(0));
  }
  return most;
}

struct Planner {
  const Job& job;
  const Timeline& timeline;
  std::span<const Statement> statements;
  const ChainTerms& terms;
  Part whole = as_it_ran(job);
  Cut start{};
  Cut end{statements.size(), {timeline.ticks.size(), timeline.ticks.size()}};

  [[nodiscard]] int64_t cpus_for(const Needs& needs) const {
    const double all = amount(whole.cpus);
    return needs.usual_cpus < kFull * all ? std::max<int64_t>(std::llround(needs.usual_cpus), 1)
                                          : whole.cpus;
  }

  /// Time that may be either neighbour's is counted for both.
  [[nodiscard]] Part part_between(const Cut& from, const Cut& until) const {
    const Span span{from.when.from, std::max(until.when.until, from.when.from)};
    const Needs needs = needs_of(timeline, span);
    Part part{from.statement, until.statement, name_of(needs), cpus_for(needs)};
    bool keeps_memory = terms.keeps_limits || std::isnan(needs.memory);
    bool keeps_gpus = needs.gpus_used != 0;
    for (const Statement& each : statements.subspan(part.first, part.past - part.first)) {
      part.cpus =
          each.holds_cpus ? whole.cpus : std::clamp(fixed_threads(each), part.cpus, whole.cpus);
      keeps_memory = keeps_memory || each.holds_memory;
      keeps_gpus = keeps_gpus || each.holds_gpus;
    }
    part.gpus = keeps_gpus ? whole.gpus : 0;
    part.memory = keeps_memory ? whole.memory
                               : std::min(to_bytes(needs.memory * kMemoryMargin + kMemoryAdded),
                                          whole.memory);
    for (const Tick& tick : timeline.within(span)) {
      const double slower = part.cpus < whole.cpus ? tick.cpus / amount(part.cpus) : 1;
      part.seconds += timeline.seconds(1) * std::fmax(slower, 1);
    }
    part.time_limit = to_seconds(part.seconds * kTimeMargin + kTimeAdded);
    if (const auto& limit = job.request.time_limit) {
      part.time_limit = terms.keeps_limits
                            ? *limit
                            : std::min(part.time_limit, std::max(*limit, to_seconds(part.seconds)));
    }
    return part;
  }

  [[nodiscard]] double cost(std::span<const Part> parts) const {
    double total = 0;
    for (const Part& part : parts) {
      total += part.held().cost(terms.prices);
    }
    return total;
  }

  /// The cuts of the cheapest chain, with its two ends. Each must be worth `toll`.
  [[nodiscard]] std::vector<Cut> cheapest(std::vector<Cut> cuts, double toll) const {
    cuts.insert(cuts.begin(), start);
    cuts.push_back(end);
    std::vector<double> least(cuts.size(), INFINITY);
    std::vector<size_t> before(cuts.size());
    least[0] = 0;
    for (size_t until = 1; until < cuts.size(); ++until) {
      for (size_t from = 0; from < until; ++from) {
        const Part part = part_between(cuts[from], cuts[until]);
        // Of equal chains, the one that gives commands too brief to be seen the most memory.
        const double unseen = 1e-9 * static_cast<double>(part.past - part.first) *
                              (1 - amount(part.memory) / amount(whole.memory));
        const double total =
            least[from] + cost({&part, 1}) + toll + unseen * whole.held().cost(terms.prices);
        if (total < least[until] && part.seconds > 0) {
          least[until] = total;
          before[until] = from;
        }
      }
    }
    std::vector<Cut> chosen = {end};
    for (size_t at = cuts.size() - 1; at > 0; at = before[at]) {
      chosen.insert(chosen.begin(), cuts[before[at]]);
    }
    return chosen;
  }

  [[nodiscard]] std::vector<Part> parts_of(std::span<const Cut> cuts) const {
    std::vector<Part> parts;
    for (size_t at = 1; at < cuts.size(); ++at) {
      parts.push_back(part_between(cuts[at - 1], cuts[at]));
    }
    return parts;
  }

  /// What in the script keeps a part from being as small as its use.
  void add_notes(const Cut& from, const Cut& until, std::vector<std::string>& notes) const {
    const Needs needs =
        needs_of(timeline, {from.when.from, std::max(until.when.until, from.when.from)});
    const int64_t used = cpus_for(needs);
    if (from.by_order) {
      notes.push_back(
          fmt::format("the names of the programs do not tell when line {} began, so commands and "
                      "phases were paired in their order: check that",
                      statements[from.statement].line));
    }
    for (const Statement& each :
         statements.subspan(from.statement, until.statement - from.statement)) {
      if (used < whole.cpus && (each.holds_cpus || fixed_threads(each) > used)) {
        notes.push_back(
            fmt::format("line {} fixes its threads or tasks, so its part keeps CPUs for them, "
                        "though {} would do",
                        each.line, used));
      }
    }
  }
};

}  // namespace

Loss Part::held() const {
  return {.cpu = amount(cpus) * seconds,
          .memory_bytes = amount(memory) * seconds,
          .gpu = amount(gpus) * seconds};
}

Part as_it_ran(const Job& job) {
  return {.cpus = std::max<int64_t>(job.request.cpus.value_or(1), 1),
          .gpus = job.request.gpus.value_or(0),
          .memory = std::max(job.request.memory.value_or(Bytes()), Bytes(1)),
          .seconds = amount(job.elapsed).value_or(0)};
}

Chain plan_chain(const Job& job, const Timeline& timeline, std::span<const Statement> statements,
                 const ChainTerms& terms) {
  if (std::string reason = unfit(job, timeline); !reason.empty()) {
    return {std::move(reason)};
  }
  const Planner planner{job, timeline, statements, terms};
  const double single = planner.cost(planner.parts_of(std::array{planner.start, planner.end}));
  const auto saving = [&](std::span<const Cut> cuts) {
    return single > 0 ? 1 - planner.cost(planner.parts_of(cuts)) / single : 0;
  };
  const auto is_worth = [&](std::span<const Cut> cuts) {
    return cuts.size() > 2 && saving(cuts) >= terms.least_saving;
  };
  const double toll = single * std::max(terms.least_saving / 2, 1e-3);

  const std::vector<Cut> all = find_cuts(timeline, statements);
  if (all.size() > kMostCuts) {
    return {fmt::format("its script has more than {} top-level commands between its programs",
                        kMostCuts)};
  }
  std::vector<Cut> free;
  std::ranges::copy_if(all, std::back_inserter(free),
                       [&](const Cut& cut) { return statements[cut.statement].bond.empty(); });
  const std::vector<Cut> chosen = planner.cheapest(free, toll);
  Chain chain;
  for (size_t at = 1; at < chosen.size(); ++at) {
    planner.add_notes(chosen[at - 1], chosen[at], chain.notes);
  }
  if (is_worth(chosen)) {
    chain.parts = planner.parts_of(chosen);
    return chain;
  }
  if (const std::vector<Cut> wished = planner.cheapest(all, toll); is_worth(wished)) {
    for (const Cut& cut : std::span(wished).subspan(1, wished.size() - 2)) {
      if (const Statement& next = statements[cut.statement]; !next.bond.empty()) {
        return {fmt::format("a cut before line {} would save {}, but {}", next.line,
                            format_share(saving(wished)), next.bond)};
      }
    }
  }
  chain.notes.clear();
  for (const Cut& cut : all) {
    planner.add_notes(cut, planner.end, chain.notes);
  }
  std::ranges::sort(chain.notes);
  chain.notes.erase(std::ranges::unique(chain.notes).begin(), chain.notes.end());
  if (find_phases(timeline).size() < 2) {
    return {"it has one phase, so a chain would save little: jobfit advise sizes it as it is"};
  }
  if (std::ranges::none_of(all, [](const Cut& cut) { return cut.when.size() == 0; })) {
    chain.declined =
        all.empty()
            ? "its phases lie within one command, pipe, loop or conditional, which is never cut"
            : "the names of its programs do not tell which commands ran in which phase";
  } else {
    chain.declined = fmt::format(
        "the saving is small: a chain would cost {} less than one right-sized job, and the least "
        "that counts is {}",
        format_share(std::max(saving(planner.cheapest(free, single * 1e-3)), 0.0)),
        format_share(terms.least_saving));
  }
  return chain;
}

}  // namespace jobfit::insight
