#include "predict/features.h"

#include <algorithm>
#include <span>

namespace jobfit::predict {
namespace {

/// What a wider circle's failure rate weighs against a narrower one's runs.
constexpr float kPriorRuns = 3;
/// The share of the first guess that ignores like jobs.
constexpr float kDoubt = 0.1F;

using Samples = std::vector<Sample>;

float log_of(double value) {
  return std::log(static_cast<float>(value));
}
float log_age(const Ask& ask, double then) {
  return log_of(1 + std::max(ask.at - then, 0.0));
}

template <class Test>
Samples filtered(const Samples& samples, Test test) {
  Samples kept;
  std::ranges::copy_if(samples, std::back_inserter(kept),
                       [&](const Sample& sample) { return test(sample.run->ask); });
  return kept;
}

/// The runs whose input is nearest in size, the nearest first.
Samples nearest_inputs(const Ask& ask, const Samples& samples) {
  constexpr ptrdiff_t kNearest = 16;
  Samples near = filtered(
      samples, [&](const Ask& other) { return known(ask.input_size) && known(other.input_size); });
  const auto last = near.begin() + std::min(kNearest, std::ssize(near));
  std::ranges::partial_sort(near, last, {}, [&](const Sample& sample) {
    const double ratio = (sample.run->ask.input_size + 1) / (ask.input_size + 1);
    return std::pair(std::max(ratio, 1 / ratio), -sample.run->end);
  });
  near.erase(last, near.end());
  return near;
}

/// The runs as if each had used the same share of this job's request.
Samples scaled_to_request(Target target, const Ask& ask, std::span<const Sample> samples) {
  Samples scaled;
  for (Sample sample : samples.first(std::min<size_t>(samples.size(), 64))) {
    sample.value *= is_of_gpu(target) ? 1
                    : known(ask.request(target))
                        ? ask.request(target) / sample.run->ask.request(target)
                        : ask.cpus / sample.run->ask.cpus;
    if (known(sample.value)) {
      scaled.push_back(sample);
    }
  }
  return scaled;
}

class Builder {
 public:
  Builder(Target target, const Ask& ask, Features& features)
      : target_(target), ask_(ask), out_(features) {}

  void add_request() {
    for (const double figure : {ask_.cpus, ask_.nodes, ask_.memory, ask_.time_limit,
                                ask_.input_size + 1, ask_.memory / ask_.cpus}) {
      out_.fixed.push_back(log_of(figure));
    }
    out_.fixed.push_back(static_cast<float>(ask_.gpus));
    out_.fixed.push_back(ask_.in_array ? 1 : 0);
    out_.anchors.push_back(0);
    out_.anchors.push_back(log_of(ask_.request(target_)));
    out_.anchors.push_back(log_of(target_ == Target::kTime ? 1 / ask_.cpus : ask_.cpus));
  }

  void add_labels(const LabelTable& labels) {
    const auto request = static_cast<float>(log_request(ask_, target_));
    const size_t place = index_of(target_);
    for (const Label label : {Label::kUser, Label::kAccount, Label::kName, Label::kStem,
                              Label::kPartition, Label::kQos, Label::kFeatures, Label::kGpuModel}) {
      out_.anchors.push_back(labels.of(ask_, label).use[place] + request);
    }
    for (const Label label : {Label::kUser, Label::kName, Label::kPartition}) {
      out_.fixed.push_back(labels.of(ask_, label).failures[place]);
    }
    // Before any like job speaks: a wide spread around the cluster's habit, seldom past the
    // request.
    const float centre =
        (std::isnan(labels.cluster().use[place]) ? 0 : labels.cluster().use[place]) + request;
    Curve& guess = out_.guess;
    for (size_t i = 0; i < guess.size(); ++i) {
      guess.above[i] =
          logistic(centre - guess.logs[i]) * (guess.values[i] >= ask_.request(target_) ? 0.05F : 1);
    }
  }

  /// Describes one view of the past. `trust` is what the guess so far weighs against its runs.
  void add_view(const Samples& samples, float trust) {
    Curve& guess = out_.guess;
    std::vector<float> recent_at(guess.size() + 1);
    std::vector<float> all_at(guess.size() + 1);
    std::vector<double> values;
    float recent_total = 0;
    float all_total = 0;
    float recent_weight = 1;
    float all_weight = 1;
    for (const Sample& sample : samples) {
      const size_t place =
          std::ranges::lower_bound(guess.values, sample.value) - guess.values.begin();
      recent_at[place] += recent_weight;
      all_at[place] += all_weight;
      recent_total += std::exchange(recent_weight, recent_weight * 0.85F);
      all_total += std::exchange(all_weight, all_weight * 0.985F);
      values.push_back(sample.value);
    }
    float recent_above = 0;
    float all_above = 0;
    const size_t tables = out_.tables.size();
    out_.tables.resize(tables + 2 * guess.size(), NAN);
    for (size_t i = samples.empty() ? 0 : guess.size(); i-- > 0;) {
      recent_above += recent_at[i + 1];
      all_above += all_at[i + 1];
      out_.tables[tables + i] = -recent_above / recent_total;
      out_.tables[tables + guess.size() + i] = -(all_above + 0.5F) / (all_total + 1);
      guess.above[i] = (all_above + 2 * recent_above + trust * guess.above[i]) /
                       (all_total + 2 * recent_total + trust);
    }
    add_figures(values, samples.empty() ? kUnknown : samples.front().run->end);
  }

  void add_inputs(const Samples& nearest, const Samples& all) {
    double scaled_most = kUnknown;
    double scaled_logs = 0;
    for (const Sample& sample : nearest) {
      const double scaled = sample.value * (ask_.input_size + 1) / (sample.run->ask.input_size + 1);
      scaled_most = std::fmax(scaled_most, scaled);
      scaled_logs += std::log(scaled);
    }
    double most_of_smaller = kUnknown;
    double largest_input = kUnknown;
    for (const Sample& sample : nearest.empty() ? nearest : all) {
      most_of_smaller = sample.run->ask.input_size <= 1.5 * ask_.input_size
                            ? std::fmax(most_of_smaller, sample.value)
                            : most_of_smaller;
      largest_input = std::fmax(largest_input, sample.run->ask.input_size);
    }
    out_.anchors.push_back(log_of(scaled_most));
    out_.anchors.push_back(
        nearest.empty() ? NAN : static_cast<float>(scaled_logs / amount(std::ssize(nearest))));
    out_.anchors.push_back(log_of(most_of_smaller));
    out_.fixed.push_back(log_of((ask_.input_size + 1) / (largest_input + 1)));
    out_.fixed.push_back(nearest.empty() ? NAN
                                         : std::abs(log_of((ask_.input_size + 1) /
                                                           (nearest[0].run->ask.input_size + 1))));
  }

  /// Like jobs that are still running have needed at least the time that they have had.
  void add_active(const Runs& active) {
    double longest = kUnknown;
    double running = 0;
    double last_submit = kUnknown;
    double nearest_limit = kUnknown;
    for (const Run* run : active) {
      last_submit = run->ask.at;
      if (run->start < ask_.at) {
        // A record of an active job says how long it had run when the record was made.
        const double so_far = known(run->end) ? ask_.at - run->start
                                              : std::fmin(ask_.at - run->start, run->elapsed + 1);
        longest = std::fmax(longest, so_far);
        nearest_limit = std::fmax(nearest_limit, so_far / run->limit(Target::kTime));
        ++running;
      }
    }
    out_.fixed.push_back(static_cast<float>(active.size()));
    out_.fixed.push_back(static_cast<float>(running));
    out_.fixed.push_back(static_cast<float>(nearest_limit));
    out_.fixed.push_back(known(last_submit) ? log_age(ask_, last_submit) : NAN);
    out_.anchors.push_back(target_ == Target::kTime ? log_of(longest) : NAN);
  }

  /// Each circle's failure rates, shrunk towards those of the wider one.
  void add_failures(const Neighbours& neighbours, const LabelTable& labels, const Samples& wider) {
    std::array<float, kTargets>& rates = out_.failure_guess;
    for (const Target target : kHostTargets) {
      rates[index_of(target)] = std::fmax(labels.cluster().failures[index_of(target)], 1e-4F);
    }
    for (size_t place = 0; place < kTargets; ++place) {
      // A user's long record, which the windows below may be too short to show.
      const float habit = labels.of(ask_, Label::kUser).failures[place];
      rates[place] = std::isnan(habit) ? rates[place] : std::lerp(rates[place], habit, 0.6F);
    }
    for (const Runs& runs : neighbours.finished) {
      // Where jobs have no names, the user's jobs and those of the kind are the same ones.
      const bool repeats = !ask_.named() && &runs == neighbours.finished.data();
      if (&runs == &neighbours.finished.back() && target_ != Target::kCpus) {
        // A request below what the user's jobs have needed is at risk, however seldom they failed.
        const auto beyond = std::ranges::count_if(
            wider, [&](const Sample& sample) { return sample.value > ask_.request(target_); });
        float& rate = rates[index_of(target_)];
        rate +=
            (1 - rate) * 0.25F * static_cast<float>(beyond) / static_cast<float>(wider.size() + 3);
      }
      std::array<float, kTargets> hits{};
      float latest_hits = 0;
      float total = 0;
      float weight = 1;
      for (const Run* run : std::span(runs).first(std::min<size_t>(runs.size(), 64))) {
        for (const Target target : kHostTargets) {
          hits[index_of(target)] += failed_by(*run, target) ? weight : 0;
        }
        latest_hits += failed_by(*run, target_) && total < 5 ? weight * weight * weight : 0;
        total += std::exchange(weight, weight * 0.95F);
      }
      for (size_t place = 0; place < kTargets && !repeats; ++place) {
        rates[place] = (hits[place] + kPriorRuns * rates[place]) / (total + kPriorRuns);
      }
      out_.fixed.push_back(rates[index_of(target_)]);
      out_.fixed.push_back(latest_hits);
    }
    out_.fixed.push_back(rates[index_of(Target::kCpus)]);
    const Runs& kind = neighbours.finished_in(Circle::kKind);
    const auto killed =
        std::ranges::find_if(kind, [&](const Run* run) { return run->killed_for(target_); });
    out_.anchors.push_back(killed == kind.end() ? NAN : log_of((*killed)->limit(target_)));
    out_.fixed.push_back(killed == kind.end() ? NAN : log_age(ask_, (*killed)->end));
    out_.fixed.push_back(static_cast<float>(neighbours.finished_in(Circle::kShape).size()));
  }

  /// What the job runs, for when the law of its programs has too few runs.
  void add_traits(const Runs& same_programs) {
    if (!ask_.traits) {
      out_.fixed.insert(out_.fixed.end(), kTraitFeatures, NAN);
      return;
    }
    const Traits& traits = *ask_.traits;
    const auto runs = [&](std::string_view language) {
      return std::ranges::any_of(traits.programs,
                                 [&](const auto& each) { return each.starts_with(language); })
                 ? 1.0F
                 : 0.0F;
    };
    const auto imports = std::ranges::count_if(
        traits.marks, [](const auto& mark) { return mark.starts_with("import "); });
    const bool learns =
        std::ranges::any_of(std::array{"import torch", "import tensorflow", "import jax"},
                            [&](const char* mark) { return traits.marks.contains(mark); });
    double largest_figure = kUnknown;
    for (const auto& [name, value] : traits.figures) {
      largest_figure =
          std::fmax(largest_figure, name == Traits::kInput ? kUnknown : value.value_or(kUnknown));
    }
    double most_used = kUnknown;
    for (const Run* run : same_programs) {
      most_used = std::fmax(most_used, can_score(*run, target_) ? run->need(target_) : kUnknown);
    }
    const std::array<float, kTraitFeatures> features = {static_cast<float>(traits.programs.size()),
                                                        runs("python"),
                                                        runs("java"),
                                                        static_cast<float>(imports),
                                                        learns ? 1.0F : 0.0F,
                                                        log_of(std::abs(largest_figure) + 1),
                                                        log_of(most_used / ask_.request(target_))};
    out_.fixed.insert(out_.fixed.end(), features.begin(), features.end());
  }

 private:
  void add_figures(std::vector<double>& values, double last_end) {
    std::array<float, 4> logs = {NAN, NAN, NAN, NAN};
    auto& [last, most_of_five, median, most] = logs;
    float recent_spread = NAN;
    if (!values.empty()) {
      const auto [low, high] = std::minmax_element(
          values.begin(), values.begin() + std::min<ptrdiff_t>(std::ssize(values), 5));
      last = log_of(values.front());
      most_of_five = log_of(*high);
      recent_spread = values.size() > 1 ? most_of_five - log_of(*low) : NAN;
      const auto middle = values.begin() + std::ssize(values) / 2;
      std::ranges::nth_element(values, middle);
      median = log_of(*middle);
      most = log_of(*std::max_element(middle, values.end()));
    }
    out_.anchors.insert(out_.anchors.end(), logs.begin(), logs.end());
    out_.fixed.insert(out_.fixed.end(),
                      {static_cast<float>(values.size()), most - median, recent_spread,
                       known(last_end) ? log_age(ask_, last_end) : NAN});
  }

  Target target_;
  const Ask& ask_;
  Features& out_;
};

}  // namespace

float logit(float chance) {
  const float held = std::clamp(chance, 1e-5F, 1 - 1e-5F);
  return std::log(held / (1 - held));
}

float logistic(float margin) {
  return 1 / (1 + std::exp(-margin));
}

void Features::append_row(size_t place, size_t fixed_count, std::vector<float>& rows) const {
  std::copy_n(fixed.begin(), fixed_count, std::back_inserter(rows));
  for (const float anchor : anchors) {
    rows.push_back(guess.logs[place] - anchor);
  }
  for (size_t cell = place; cell < tables.size(); cell += guess.size()) {
    rows.push_back(tables[cell]);
  }
}

size_t Features::place_of(double request) const {
  return std::min<size_t>(std::ranges::find(guess.values, request) - guess.values.begin(),
                          guess.size() - 1);
}

Features features_of(Target target, const Ask& ask, const Neighbours& neighbours, bool to_limit,
                     const LabelTable& labels) {
  std::array<Samples, kCircles> circles;
  double top = ask.request(target);
  for (size_t circle = 0; circle < kCircles; ++circle) {
    circles[circle] = samples_of(neighbours.finished[circle], target, ask, to_limit);
    std::erase_if(circles[circle], [](const Sample& sample) { return !sample.finished_whole(); });
    for (const Sample& sample : circles[circle]) {
      top = std::fmax(top, sample.value);
    }
  }
  const auto& [user, kind, shape] = circles;
  // Where jobs have no names, the partition and the CPUs are the best sign of the same program.
  const auto same_program = [&](const Ask& other) {
    return ask.named() ? other.label(Label::kName) == ask.label(Label::kName)
                       : other.label(Label::kPartition) == ask.label(Label::kPartition) &&
                             !std::islessgreater(other.cpus, ask.cpus);
  };
  const Samples program = filtered(kind, same_program);
  const Samples& for_inputs = program.size() >= 8 ? program : kind;
  const Samples nearest = nearest_inputs(ask, for_inputs);

  Features features{Curve::over(
      target, known(top) ? top * (known(ask.request(target)) ? 8 : 64) : ladder(target).back(),
      ask.request(target))};
  Builder builder(target, ask, features);
  builder.add_request();
  builder.add_labels(labels);
  const std::vector<float> broad = features.guess.above;

  builder.add_view(scaled_to_request(target, ask, kind.empty() ? user : kind), 48);
  builder.add_view(kind.empty() ? user : kind, 96);
  builder.add_view(program, 24);
  builder.add_view(shape, 6);
  builder.add_view(
      ask.named() ? filtered(shape, same_program)
                  : filtered(shape, [&](const Ask& other) { return other.at > ask.at - 86400; }),
      6);
  builder.add_view(nearest, 6);
  builder.add_inputs(nearest, for_inputs);
  builder.add_active(neighbours.active[index_of(Circle::kShape)]);
  builder.add_active(neighbours.active[index_of(Circle::kKind)]);
  builder.add_failures(neighbours, labels, kind.empty() ? user : kind);
  features.fixed.push_back(static_cast<float>(kind.size()));
  builder.add_traits(neighbours.same_programs);
  // Any job may be unlike those before it. Trees learn readily where that doubt is too much, but
  // hardly at all where a guess has ruled out what then happens.
  const double request = ask.request(target);
  for (size_t i = 0; i < broad.size(); ++i) {
    const float flat_share = !known(request)                      ? 0.01F
                             : features.guess.values[i] < request ? 0.3F
                                                                  : 0;
    float& chance = features.guess.above[i];
    features.tables.push_back(-chance);
    chance = std::lerp(chance, std::lerp(broad[i], 0.5F, flat_share), kDoubt);
  }
  return features;
}

}  // namespace jobfit::predict
