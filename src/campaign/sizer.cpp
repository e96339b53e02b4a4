#include "campaign/sizer.h"

#include <algorithm>

namespace jobfit::campaign {

struct Sizer::Run {
  const Element* element;
  const Size* size;
  const Ended* ending;

  [[nodiscard]] bool completed() const { return ending->outcome == Outcome::kCompleted; }
};

namespace {

using enum Resource;

struct Scale {
  /// How much like jobs usually differ, as a factor's logarithm.
  double scatter;
  /// Differences below this are noise.
  double floor;
  /// For the shell, jobfit itself, and a slow start.
  double headroom;
  double step;
};
constexpr std::array<Scale, 2> kScales = {
    {{0.15, 16 * kMiB, 32 * kMiB, 8 * kMiB}, {0.3, 10, 60, 60}}};
/// A job that was killed needed more than its limit. Until it has completed, it counts as this much
/// more.
constexpr double kBeyondLimit = 1.25;
/// In a shorter run, the start of the programs hides how many CPUs they can use.
constexpr double kShortestForCpus = 5;
/// The memory of other nodes than the first is accounting's, which samples every 30 s by default.
constexpr double kShortestSampled = 120;

size_t place_of(Resource resource) {
  return static_cast<size_t>(resource);
}

/// Up, by an eighth at most, so that a size is not changed by every result.
double rounded(double value, double step) {
  const double grain = step * std::max(std::exp2(std::floor(std::log2(value / step)) - 3), 1.0);
  return std::ceil(value / grain) * grain;
}

std::string text_of(Resource resource, double value) {
  return resource == kMemory ? jobfit::format_size(to_bytes(value))
                             : format_duration(to_seconds(value));
}

}  // namespace

Sizer::Sizer(const Class& kind, const Progress& progress, std::span<const Record* const> records,
             const Site* site, double risk)
    : kind_(&kind), guess_(kind.guess) {
  for (const Resource resource : kResources) {
    if (const auto fixed = progress.fixed.find({kind.name, resource});
        fixed != progress.fixed.end()) {
      guess_[resource] = fixed->second;
      is_fixed_[place_of(resource)] = true;
    }
  }
  // Of each job, the last attempt that shows something of its need.
  std::vector<Run> runs;
  for (const Record* record : records) {
    const auto last =
        std::find_if(record->attempts.rbegin(), record->attempts.rend(), [&](Attempt each) {
          const auto& ending = progress.ending_of(each);
          return ending && ending->outcome <= Outcome::kTimeout;
        });
    if (last != record->attempts.rend()) {
      runs.push_back({&progress.element_of(*last), &progress.plan_of(*last).size,
                      &*progress.ending_of(*last)});
    }
  }
  counted_ = guess_;
  count_cpus(runs);
  count_gpus(runs);
  allowance_ = allowance_for(site, kind, counted_);
  fit(runs, risk);
}

/// A mean hides bursts, so CPUs are cut only where at least half of them would go.
void Sizer::count_cpus(const std::vector<Run>& runs) {
  double busiest = 0;
  int64_t count = 0;
  for (const Run& run : runs) {
    const Ended& ending = *run.ending;
    if (run.completed() && ending.cpu_s && ending.elapsed_s >= kShortestForCpus &&
        (*run.size)[kCpus] == guess_[kCpus]) {
      busiest = std::max(busiest, *ending.cpu_s / ending.elapsed_s.value_or(1));
      ++count;
    }
  }
  // The ranks of a job on several nodes, or with tasks of its own, are tied to its CPUs.
  if (count == 0 || is_fixed_[place_of(kCpus)] || kind_->nodes > 1 ||
      std::ranges::any_of(kind_->sbatch_options, [](const auto& each) {
        return each.starts_with("--ntasks") || each.starts_with("-n");
      })) {
    return;
  }
  const int64_t enough = busiest <= 1.1 ? 1 : std::llround(std::ceil(1.25 * busiest));
  counted_[kCpus] =
      2 * enough <= guess_[kCpus] ? std::min(enough + guess_[kGpus], guess_[kCpus]) : guess_[kCpus];
  reasons_[place_of(kCpus)] =
      fmt::format("{} on {} kept at most {} busy on average", count_of(count, "job"),
                  count_of(guess_[kCpus], "CPU"), format_number(busiest));
}

/// The last GPU is never taken: the class may be in a partition that demands one.
void Sizer::count_gpus(const std::vector<Run>& runs) {
  int64_t most = 0;
  int64_t count = 0;
  for (const Run& run : runs) {
    if (run.completed() && run.ending->gpus_used) {
      most = std::max(most, *run.ending->gpus_used);
      ++count;
    }
  }
  if (count > 0 && guess_[kGpus] > 0 && !is_fixed_[place_of(kGpus)] && kind_->nodes == 1) {
    counted_[kGpus] = most == 0 ? guess_[kGpus] : std::min(most, guess_[kGpus]);
    reasons_[place_of(kGpus)] = fmt::format("{} had processes on at most {}",
                                            count_of(count, "job"), count_of(most, "GPU"));
  }
}

void Sizer::fit(const std::vector<Run>& runs, double risk) {
  const auto memory_of = [&](const Run& run) {
    return kind_->nodes == 1 || run.ending->elapsed_s >= kShortestSampled
               ? amount(run.ending->peak_bytes)
               : std::nullopt;
  };
  const auto seconds_of = [&](const Run& run) -> std::optional<double> {
    const auto& elapsed = run.ending->elapsed_s;
    const double cut = amount((*run.size)[kCpus]) / amount(counted_[kCpus]);
    if (!elapsed || cut <= 1) {
      return elapsed;
    }
    // On fewer CPUs, at worst all its computing comes on top of all its waiting.
    return std::min(*elapsed * cut,
                    *elapsed + run.ending->cpu_s.value_or(INFINITY) / amount(counted_[kCpus]));
  };
  for (const auto& [resource, kill] :
       {std::pair(kMemory, Outcome::kOutOfMemory), {kTime, Outcome::kTimeout}}) {
    const Scale& scale = kScales[place_of(resource)];
    std::vector<Sighting> sightings;
    bool any_measured = false;
    for (const Run& run : runs) {
      const auto need = run.ending->outcome == kill ? kBeyondLimit * amount((*run.size)[resource])
                        : !run.completed()          ? std::nullopt
                        : resource == kMemory       ? memory_of(run)
                                                    : seconds_of(run);
      if (need) {
        sightings.push_back({amount(run.element->input_bytes), std::max(*need, scale.floor)});
        any_measured = any_measured || run.completed();
      }
    }
    if (any_measured) {
      laws_[place_of(resource)] = fit_law(std::move(sightings), scale.scatter, risk);
    }
  }
}

int64_t Sizer::within_limits(Resource resource, double value) const {
  const bool is_memory = resource == kMemory;
  value = std::max(value, is_memory ? allowance_.least_memory : 0);
  return std::llround(std::min({value, is_memory ? allowance_.most_memory : allowance_.most_time,
                                amount(is_memory ? kMaxBytes : kMaxSeconds)}));
}

Size Sizer::size_for(std::optional<int64_t> input) const {
  Size size = counted_;
  for (const Resource resource : {kMemory, kTime}) {
    const auto& law = laws_[place_of(resource)];
    if (law && !is_fixed_[place_of(resource)]) {
      const Scale& scale = kScales[place_of(resource)];
      // The guess was meant to be safe, so a margin alone never goes beyond it.
      const double needed =
          kBeyondLimit * (law->slope > 0 ? law->expected(amount(input)) : law->most_need);
      const double most = needed > amount(guess_[resource]) ? rounded(needed, scale.step)
                                                            : amount(guess_[resource]);
      size[resource] = within_limits(
          resource, std::min(rounded(law->safe(amount(input)) + scale.headroom, scale.step), most));
    }
  }
  return size;
}

std::string Sizer::evidence(Resource resource, std::optional<int64_t> input) const {
  const auto& law = laws_[place_of(resource)];
  if (is_fixed_[place_of(resource)]) {
    return "set with --set";
  }
  if (!law) {
    return reasons_[place_of(resource)].empty() ? "the spec's guess" : reasons_[place_of(resource)];
  }
  const Scale& scale = kScales[place_of(resource)];
  const std::string most = text_of(resource, law->most_need);
  const std::string least = text_of(resource, law->least_need);
  std::string text = fmt::format("{} needed {}", count_of(static_cast<int64_t>(law->count), "job"),
                                 law->least_need <= scale.floor ? "at most " + most
                                 : least == most                ? most
                                                                : least + " to " + most);
  if (law->slope > 0 || input > law->most_input) {
    const double size = amount(input).value_or(law->most_input);
    text += fmt::format("{}; {} is expected for an input of {}",
                        law->slope > 0 ? ", rising with their input" : "",
                        text_of(resource, law->expected(size)), text_of(kMemory, size));
  }
  text += fmt::format("; the margin is {:.2f} times, and {}",
                      law->safe(amount(input)) / law->expected(amount(input)),
                      text_of(resource, scale.headroom));
  return text + (law->outliers > 0
                     ? fmt::format("; {} far above the rest left out",
                                   count_of(static_cast<int64_t>(law->outliers), "job"))
                     : "");
}

double Sizer::expected_seconds(std::optional<int64_t> input) const {
  const auto& law = laws_[place_of(kTime)];
  if (!law) {
    return amount(guess_[kTime]);
  }
  return law->expected(amount(input).value_or((law->least_input + law->most_input) / 2));
}

bool Sizer::is_measured() const {
  return laws_[place_of(kTime)].has_value();
}

bool Sizer::follows_input(Resource resource) const {
  const auto& law = laws_[place_of(resource)];
  return law && law->slope > 0 && !is_fixed_[place_of(resource)];
}

/// First half way to the guess, as a factor, and then all the way; and always at least double.
int64_t Sizer::grown(Resource resource, int64_t limit, int64_t nth) const {
  const double guess = amount(kind_->guess[resource]);
  const double step = kScales[place_of(resource)].step;
  const double toward =
      nth == 1 && kind_->retries > 1 ? rounded(std::sqrt(amount(limit) * guess), step) : guess;
  return std::max(within_limits(resource, std::max(2 * amount(limit), toward)), limit);
}

}  // namespace jobfit::campaign
