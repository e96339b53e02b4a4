#include "predict/labels.h"

#include <algorithm>
#include <vector>

namespace jobfit::predict {
namespace {

constexpr size_t kMostLabels = 2000;

uint64_t key_of(const Ask& ask, Label label) {
  return ask.label(label) + static_cast<uint64_t>(label);
}

/// A plain mean at first, then one that forgets over about `memory` values.
void blend(float& mean, double value, float count, float memory) {
  mean = std::isnan(mean) ? static_cast<float>(value)
                          : mean + (static_cast<float>(value) - mean) / std::min(count, memory);
}

void add_run(LabelTable::Habits& habits, const Run& run, float memory) {
  ++habits.runs;
  for (const Target target : kAllTargets) {
    if (is_of_gpu(target) && !(run.ask.gpus > 0)) {
      break;
    }
    const size_t place = index_of(target);
    blend(habits.failures[place], failed_by(run, target) ? 1 : 0, habits.runs, memory);
    if (can_score(run, target)) {
      blend(habits.use[place], std::log(run.use(target)) - log_request(run.ask, target),
            ++habits.measured[place], memory);
    }
  }
}

template <class Habits, class Visit>
void for_each_figure(Habits& habits, Visit visit, size_t targets = kTargets) {
  for (size_t place = 0; place < targets; ++place) {
    visit(habits.use[place]);
    visit(habits.failures[place]);
  }
}

}  // namespace

bool failed_by(const Run& run, Target target) {
  return target == Target::kCpus ? run.failed_otherwise() : run.killed_for(target);
}

double log_request(const Ask& ask, Target target) {
  return known(ask.request(target)) ? std::log(ask.request(target)) : 0;
}

void LabelTable::learn(const Run& run) {
  add_run(cluster_, run, 20000);
  for (size_t label = 0; label < kLabels; ++label) {
    if (run.ask.labels[label] != 0) {
      add_run(labels_[key_of(run.ask, static_cast<Label>(label))], run, 2000);
    }
  }
}

const LabelTable::Habits& LabelTable::of(const Ask& ask, Label label) const {
  static const Habits kNone;
  const auto found = labels_.find(key_of(ask, label));
  return found == labels_.end() ? kNone : found->second;
}

void LabelTable::trim() {
  std::vector<std::pair<float, uint64_t>> by_use;
  by_use.reserve(labels_.size());
  for (const auto& [key, habits] : labels_) {
    by_use.emplace_back(-habits.runs, key);
  }
  std::ranges::sort(by_use);
  for (size_t place = kMostLabels; place < by_use.size(); ++place) {
    labels_.erase(by_use[place].second);
  }
}

void LabelTable::pack(Packer& packer) const {
  const auto write = [&](float figure) { packer.real(figure); };
  for_each_figure(cluster_, write);
  std::vector<uint64_t> keys;
  keys.reserve(labels_.size());
  for (const auto& [key, habits] : labels_) {
    keys.push_back(key);
  }
  std::ranges::sort(keys);
  packer.number(keys.size());
  for (const uint64_t key : keys) {
    packer.number(key);
    for_each_figure(labels_.at(key), write);
  }
}

LabelTable LabelTable::unpack(Unpacker& unpacker, size_t targets) {
  LabelTable table;
  const auto read = [&](float& figure) { figure = unpacker.real(); };
  for_each_figure(table.cluster_, read, targets);
  for (size_t left = unpacker.count(); left > 0; --left) {
    for_each_figure(table.labels_[unpacker.number()], read, targets);
  }
  return table;
}

}  // namespace jobfit::predict
