#include "predict/factors.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

namespace jobfit::predict {
namespace {

using Kind = Variable::Kind;

/// A fit's cost grows with the cube of this.
constexpr size_t kMostFittedRuns = 40;
/// Repeats of other settings must leave room for variety.
constexpr int kMostRepeats = 3;
constexpr int kMostOwnRepeats = 12;
constexpr ptrdiff_t kLeastFittedRuns = 3;

bool is_unresolved(const Traits& traits, const std::string& name) {
  const auto found = traits.figures.find(name);
  return found != traits.figures.end() && !found->second;
}

bool has_unread_code(const Traits& traits) {
  return traits.own_code && traits.code == 0;
}

/// The owner's runs count across changes of the code. So do those of a history that has input
/// sizes and no traits.
Runs runs_of_programs(const Ask& ask, const Neighbours& neighbours) {
  Runs runs = neighbours.same_programs;
  std::set<const Run*> have(runs.begin(), runs.end());
  for (const Circle circle : {Circle::kKind, Circle::kUser}) {
    for (const Run* run : neighbours.finished_in(circle)) {
      const bool same = run->ask.traits
                            ? run->ask.traits->programs == ask.traits->programs
                            : circle == Circle::kKind && ask.named() &&
                                  known(run->ask.input_size) && ask.traits->input_size();
      if (same && have.insert(run).second) {
        runs.push_back(run);
      }
    }
  }
  std::ranges::stable_sort(runs, std::greater(), &Run::end);
  return runs;
}

double distance_between(const Traits& job, const Traits& run) {
  double sum = job.code == run.code ? 0 : 1;
  for (const auto& [name, value] : job.figures) {
    const auto other = run.figures.find(name);
    sum += other == run.figures.end() || !value || !other->second
               ? 0.5
               : std::abs(std::log((std::abs(*value) + 1) / (std::abs(*other->second) + 1)));
  }
  for (const std::string& mark : job.marks) {
    sum += run.marks.contains(mark) ? 0 : 0.5;
  }
  return sum;
}

/// Runs that lack the figure stand at the mean of the rest. False if none has it.
bool fill_gaps(std::vector<double>& values) {
  const auto count = std::ranges::count_if(values, known);
  double mean = 0;
  for (const double value : values) {
    mean += known(value) ? value / amount(count) : 0;
  }
  std::ranges::replace_if(values, std::not_fn(known), mean);
  return count > 0;
}

std::optional<Label> label_of(Kind kind) {
  switch (kind) {
    case Kind::kUser:
      return Label::kUser;
    case Kind::kName:
      return Label::kStem;
    case Kind::kPartition:
      return Label::kPartition;
    case Kind::kGpuModel:
      return Label::kGpuModel;
    default:
      return std::nullopt;
  }
}

double value_in_run(const Variable& variable, const Ask& ask, const Run& run,
                    const Traits& traits) {
  if (const auto label = label_of(variable.kind)) {
    // Slurm fills in the partition that a script leaves out.
    const bool same = run.ask.label(*label) == ask.label(*label) ||
                      (variable.kind == Kind::kPartition && ask.label(*label) == 0);
    return same ? 1 : 0;
  }
  if (variable.kind == Kind::kCode) {
    return traits.code == ask.traits->code ? 1 : 0;
  }
  // Code that was not read may have set anything.
  if (variable.kind == Kind::kIsSet && has_unread_code(traits)) {
    return kUnknown;
  }
  // Where nothing was allocated, a run's CPUs are what it used: an outcome, not a cause.
  if (variable.kind == Kind::kCpus && !known(run.limit(Target::kTime)) &&
      !known(run.limit(Target::kMemory))) {
    return kUnknown;
  }
  return variable.of(run.ask, traits);
}

std::vector<Variable> candidates(const Traits& job, std::span<const Traits> runs) {
  std::map<std::string_view, double> least;
  std::set<std::string_view> marks;
  const auto add = [&](const Traits& traits) {
    for (const auto& [name, value] : traits.figures) {
      double& lowest = least.try_emplace(name, 1).first->second;
      lowest = std::min(lowest, value.value_or(1));
    }
    marks.insert(traits.marks.begin(), traits.marks.end());
  };
  add(job);
  std::ranges::for_each(runs, add);
  std::vector<Variable> variables;
  for (const auto& [name, lowest] : least) {
    variables.insert(name == Traits::kInput ? variables.begin() : variables.end(),
                     {Kind::kFigure, std::string(name), lowest > 0 ? 0 : 1 - lowest});
    if (Variable is_set{Kind::kIsSet, std::string(name)}; !is_set.is_turns()) {
      variables.push_back(std::move(is_set));
    }
  }
  for (const std::string_view mark : marks) {
    variables.push_back({Kind::kMark, std::string(mark)});
  }
  for (const Kind kind :
       {Kind::kCpus, Kind::kCode, Kind::kUser, Kind::kName, Kind::kPartition, Kind::kGpuModel}) {
    variables.push_back({kind});
  }
  return variables;
}

/// How much of the scatter of log use a straight line through the variable explains.
double explained_by(const Variable& variable, std::span<const Sample> runs) {
  const double count = amount(std::ssize(runs));
  const double mean = std::reduce(variable.values.begin(), variable.values.end()) / count;
  double together = 0;
  double alone = 0;
  for (size_t run = 0; run < runs.size(); ++run) {
    together += (variable.values[run] - mean) * std::log(runs[run].value);
    alone += (variable.values[run] - mean) * (variable.values[run] - mean);
  }
  return together * together / alone;
}

}  // namespace

double Variable::of(const Ask& ask, const Traits& traits) const {
  if (kind == Kind::kFigure) {
    const auto found = traits.figures.find(name);
    const double value = found == traits.figures.end() ? (is_turns() ? 1 : kUnknown)
                                                       : found->second.value_or(kUnknown);
    return std::log(std::max(value + shift, 1e-12));
  }
  // A script that was read without its files, as sync reads them, may have no input at all.
  if (kind == Kind::kIsSet && name == Traits::kInput && has_unread_code(traits) &&
      is_unresolved(traits, name)) {
    return kUnknown;
  }
  if (kind == Kind::kIsSet || kind == Kind::kMark) {
    return (kind == Kind::kMark ? traits.marks.contains(name) : traits.figures.contains(name)) ? 1
                                                                                               : 0;
  }
  return kind == Kind::kCpus ? std::log(std::max(ask.cpus, 1.0)) : 1;
}

bool Variable::varies() const {
  const auto [least, most] = std::ranges::minmax(values);
  return most - least > 0.1;
}

Traits traits_of(const Run& run, const Ask& ask) {
  if (run.ask.traits) {
    return *run.ask.traits;
  }
  Traits traits = *ask.traits;
  std::erase_if(traits.figures, [](const auto& figure) { return !figure.second; });
  traits.figures[Traits::kInput] = run.ask.input_size;
  return traits;
}

std::vector<Sample> telling_runs(Target target, const Ask& ask, const Neighbours& neighbours) {
  auto samples = samples_of(runs_of_programs(ask, neighbours), target, ask, false);
  std::erase_if(samples, [](const Sample& sample) {
    return !(sample.value > 0) ||
           (sample.kind != Sample::Kind::kMeasured && sample.kind != Sample::Kind::kKilled);
  });
  for (const auto& figure : ask.traits->figures) {
    const auto lacks = [&](const Sample& sample) {
      return sample.run->ask.traits && is_unresolved(*sample.run->ask.traits, figure.first);
    };
    if (figure.second &&
        std::ssize(samples) - std::ranges::count_if(samples, lacks) >= kLeastFittedRuns) {
      std::erase_if(samples, lacks);
    }
  }
  std::vector<std::pair<double, Sample>> ranked;
  std::map<std::pair<double, uint64_t>, int> repeats;
  for (const Sample& sample : samples) {
    const Ask& past = sample.run->ask;
    const double distance = past.traits
                                ? distance_between(*ask.traits, *past.traits)
                                : distance_between(*ask.traits, traits_of(*sample.run, ask));
    const bool own = past.label(Label::kUser) == ask.label(Label::kUser);
    const int most = own && distance < 0.01 ? kMostOwnRepeats : kMostRepeats;
    if (++repeats[{std::round(distance * 100), past.label(Label::kUser)}] <= most) {
      ranked.emplace_back(distance + (own ? 0 : 0.5), sample);
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, Sample>::first);
  samples.clear();
  for (const auto& entry : std::span(ranked).first(std::min(ranked.size(), kMostFittedRuns))) {
    samples.push_back(entry.second);
  }
  return samples;
}

std::vector<Variable> variables_of(const Ask& ask, std::span<const Sample> runs) {
  std::vector<Traits> traits;
  Variable order{Kind::kOrder};
  for (const Sample& sample : runs) {
    traits.push_back(traits_of(*sample.run, ask));
    const auto earlier = std::ranges::count_if(
        runs, [&](const Sample& other) { return other.run->end < sample.run->end; });
    order.values.push_back(amount(earlier) / amount(std::ssize(runs)));
  }
  std::vector<std::pair<double, Variable>> ranked;
  for (Variable& variable : candidates(*ask.traits, traits)) {
    for (size_t run = 0; run < runs.size(); ++run) {
      variable.values.push_back(value_in_run(variable, ask, *runs[run].run, traits[run]));
    }
    const double own = variable.of(ask, *ask.traits);
    // Two that have always gone together are one, such as a command's only input and the job's.
    const auto is_twin = [&](const auto& other) {
      return other.second.values == variable.values && other.second.of(ask, *ask.traits) == own;
    };
    const bool unresolved =
        variable.kind == Kind::kFigure && is_unresolved(*ask.traits, variable.name);
    if (!unresolved && fill_gaps(variable.values) && std::ranges::none_of(ranked, is_twin)) {
      const double rank = !variable.varies()    ? -1
                          : variable.is_input() ? INFINITY
                                                : explained_by(variable, runs);
      ranked.emplace_back(rank, std::move(variable));
    }
  }
  ranked.emplace_back(order.varies() ? 0 : -1, std::move(order));
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, Variable>::first);
  std::vector<Variable> variables;
  variables.reserve(ranked.size());
  for (auto& entry : ranked) {
    variables.push_back(std::move(entry.second));
  }
  return variables;
}

Factor factor_of(Target target, const Variable& variable) {
  // Need seldom grows much faster than the input, where a setting may have any power.
  if (variable.is_input()) {
    return {variable.values, target == Target::kTime ? 0.95 : 0.6, 0.8, true, 0.5};
  }
  if (variable.is_turns()) {
    return {variable.values, target == Target::kTime ? 0.8 : 0.1, 0.5, true};
  }
  switch (variable.kind) {
    case Kind::kFigure:
      return {variable.values, 0.5, 0.3, true};
    case Kind::kCpus:
      return {variable.values, 0.4, target == Target::kTime ? -0.5 : 0.3, true};
    case Kind::kOrder:
      return {variable.values, 0.05, 0, true};
    default:
      return {variable.values, 0.4};
  }
}

}  // namespace jobfit::predict
