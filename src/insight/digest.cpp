#include "insight/digest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace jobfit::insight {
namespace {

constexpr int64_t kJobsOfAKind = 4;
constexpr size_t kKindsOfAUser = 5;
/// A job that looks busy, or whose use is unknown, may have findings too: a hang, say.
constexpr double kWeightOfHeld = 0.1;
/// So that jobs still differ where all is free.
constexpr double kWeightOfASecond = 1e-9;

constexpr std::array kPriced = {&Loss::cpu, &Loss::memory_bytes, &Loss::gpu};
constexpr std::array kParts = {&Loss::cpu, &Loss::memory_bytes, &Loss::gpu, &Loss::nodes,
                               &Loss::time_limit};

Tally tally_of(const JobSummary& job) {
  Tally tally;
  tally.add(job);
  return tally;
}

Loss within(Loss loss, const Loss& held) {
  for (const auto part : kPriced) {
    loss.*part = std::min(loss.*part, held.*part);
  }
  return loss;
}

/// Carries an examined job's loss over to its share of the jobs that were not examined.
class Scale {
 public:
  Scale(const KindSample& kind, std::span<const ExaminedJob> examined)
      : other_jobs_(amount(kind.jobs - std::ssize(examined))), other_weight_(kind.weight) {
    for (const ExaminedJob& job : examined) {
      other_weight_ -= job.sampled.weight;
      draws_ += amount(job.sampled.draws);
    }
    other_weight_ = other_jobs_ > 0 ? std::max(other_weight_, 0.0) : 0;
  }

  [[nodiscard]] Loss of(Loss loss, const SampledJob& job) const {
    const double share = amount(job.draws) / draws_;
    for (const auto part : kParts) {
      // A limit's spare time does not grow with a job's size.
      loss.*part *=
          1 + share * (part == &Loss::time_limit ? other_jobs_ : other_weight_ / job.weight);
    }
    return loss;
  }

 private:
  double other_jobs_;
  double other_weight_;
  double draws_ = 0;
};

}  // namespace

void add_loss(const Loss& more, Loss& sum) {
  for (const auto part : kParts) {
    sum.*part += more.*part;
  }
}

DigestSampler::Tracked* DigestSampler::tracked_of(const JobSummary& job) {
  const double seconds = amount(job.elapsed).value_or(0);
  if (job.user.empty() || seconds == 0 || seconds < least_run_s_) {
    return nullptr;
  }
  key_.assign(job.user).append(1, '\0').append(job.stem);
  return &tracked_[key_];
}

double DigestSampler::weight_of(const Tally& tally, const JobSummary& job) const {
  return tally.cost(prices_, &ResourceTally::wasted) +
         kWeightOfHeld * tally.cost(prices_, &ResourceTally::allocated) +
         kWeightOfASecond * amount(job.elapsed).value_or(0);
}

void DigestSampler::count(const JobSummary& job) {
  Tracked* tracked = tracked_of(job);
  if (tracked == nullptr) {
    return;
  }
  KindSample& kind = tracked->kind;
  if (kind.jobs++ == 0) {
    kind.user = job.user;
    kind.stem = job.stem;
    ++kinds;
  }
  ++jobs;
  const Tally tally = tally_of(job);
  kind.weight += weight_of(tally, job);
  add_loss({tally.cpu.allocated, tally.memory.allocated, tally.gpu.allocated}, kind.held);
}

void DigestSampler::choose(size_t most_kinds) {
  std::vector<Tracked*> ranked;
  ranked.reserve(tracked_.size());
  for (auto& [key, tracked] : tracked_) {
    ranked.push_back(&tracked);
  }
  std::ranges::sort(ranked, [](const Tracked* a, const Tracked* b) {
    return std::tie(b->kind.weight, a->kind.user, a->kind.stem) <
           std::tie(a->kind.weight, b->kind.user, b->kind.stem);
  });
  std::array<std::vector<Tracked*>, kKindsOfAUser> by_rank;
  std::unordered_map<std::string_view, size_t> taken;
  for (Tracked* tracked : ranked) {
    if (const size_t rank = taken[tracked->kind.user]++; rank < kKindsOfAUser) {
      by_rank[rank].push_back(tracked);
    }
  }
  for (const auto& of_one_rank : by_rank) {
    for (Tracked* tracked : of_one_rank) {
      if (chosen.size() < most_kinds) {
        tracked->place = chosen.size();
        chosen.push_back(tracked->kind);
      }
    }
  }
}

// The kind's weight is cut into equal parts, and the job at the middle of each is drawn.
void DigestSampler::draw(const JobSummary& job) {
  Tracked* tracked = tracked_of(job);
  if (tracked == nullptr || !tracked->place) {
    return;
  }
  KindSample& kind = chosen[*tracked->place];
  const double weight = weight_of(tally_of(job), job);
  tracked->passed += weight;
  const int64_t due =
      kind.jobs <= kJobsOfAKind
          ? tracked->drawn + 1
          : static_cast<int64_t>(std::llround(tracked->passed / kind.weight * kJobsOfAKind));
  if (due > tracked->drawn) {
    kind.sample.push_back({job.row, weight, due - tracked->drawn});
    tracked->drawn = due;
  }
}

void fold_kind(const KindSample& kind, std::span<const ExaminedJob> examined, const Prices& prices,
               Note& note) {
  struct Sum {
    Loss loss;
    int64_t found = 0;
    const ExaminedJob* job = nullptr;
    const Finding* example = nullptr;
  };
  const Scale scale(kind, examined);
  std::map<std::string_view, Sum> sums;
  Loss total;
  for (const ExaminedJob& job : examined) {
    Loss largest;
    for (const Finding& finding : job.findings) {
      Sum& sum = sums[finding.id];
      add_loss(scale.of(finding.loss, job.sampled), sum.loss);
      if (sum.found++ == 0 || finding.loss.cost(prices) >= sum.example->loss.cost(prices)) {
        sum.job = &job;
        sum.example = &finding;
      }
      for (const auto part : kParts) {
        largest.*part = std::max(largest.*part, finding.loss.*part);
      }
    }
    add_loss(scale.of(largest, job.sampled), total);
  }
  add_loss(within(total, kind.held), note.loss);
  for (const auto& [id, sum] : sums) {
    note.findings.push_back(
        {kind.stem, *sum.example, sum.job->id, kind.jobs, std::ssize(examined), sum.found});
    note.findings.back().finding.loss = within(sum.loss, kind.held);
    note.estimated = note.estimated || note.findings.back().estimated();
  }
}

}  // namespace jobfit::insight
