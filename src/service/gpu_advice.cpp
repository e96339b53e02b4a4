#include "service/gpu_advice.h"

#include <algorithm>

#include "base/text.h"
#include "predict/explain.h"
#include "predict/grants.h"
#include "service/options.h"

namespace jobfit::service {
namespace {

using predict::known;

using predict::Method;
using predict::Sizing;
using predict::Target;

/// A smaller GPU must bring the share of a card that is held, times the run, down to this.
constexpr double kWorthwhile = 0.75;
std::string size_text(double bytes) {
  return predict::format_amount(Target::kGpuMemory, bytes);
}

class Chooser {
 public:
  Chooser(const GpuJob& job, JobAdvice& result)
      : job_(job),
        result_(result),
        request_(job.submission.request),

        least_(job.sizes.least_for(request_)),
        usual_(job.sizes.usual_for(request_)),
        choice_{*request_.gpus, {request_.gpu_model, usual_}, request_.cpus.value_or(1)} {}

  std::optional<GpuVariant> run() {
    Sizing& memory = result_.advice.gpu_memory;
    memory.requested = memory.recommended = least_.usable();
    memory.risk = memory.request_risk = risk_on(job_, least_);
    result_.in_place.advice.gpu_memory = memory;
    const bool too_small = memory.request_risk > std::min(predict::kRiskCap * job_.risk, 0.5);
    drop_idle_gpus();
    if (too_small) {
      enlarge();
    }
    // A starved GPU is busier once it is fed, so its use so far is no ground for a smaller one.
    if (!feed() && !too_small) {
      shrink();
    }
    drop_idle_cpus();
    result_.gpu = {choice_.gpus, choice_.type.name, best_ ? best_->stretch : 1};
    if (!best_) {
      return std::nullopt;
    }
    static_cast<Plan&>(result_) = std::move(best_->plan);
    if (job_.submission.fixes_gpus && !result_.gpu_flags.empty()) {
      result_.warnings.emplace_back(
          "the script's commands name their own GPUs, or a number of processes for them: change "
          "those together with the request");
    }
    return std::move(best_->job);
  }

 private:
  [[nodiscard]] std::optional<GpuTrial> attempt(GpuChoice choice) const {
    return try_gpus(job_, result_.advice, std::move(choice));
  }

  /// A change that is only thrifty must leave the job whole, and in a time that can be told.
  [[nodiscard]] bool is_safe(const std::optional<GpuTrial>& trial) const {
    return trial && trial->prospect.whole &&
           (trial->stretch == 1 || job_.outlook.to_limit ||
            job_.outlook.of(Target::kTime).method != Method::kNone);
  }

  [[nodiscard]] bool saves(const GpuTrial& trial) const {
    const predict::GpuKind& kind = trial.choice.type.kind;
    const double held =
        std::max(kind.size / usual_.size, kind.is_slice ? kind.share / usual_.share : 0);
    if (!(held * trial.usual_stretch <= kWorthwhile)) {
      return false;
    }
    const auto before = request_.gpu_model.empty() ? std::nullopt : attempt(choice_);
    return !before || !before->prospect.bills_gpus ||
           trial.prospect.charge * trial.usual_stretch <= before->prospect.charge;
  }

  /// On each type that the job could run on, the smallest first.
  [[nodiscard]] std::vector<GpuTrial> on_types(auto wanted) const {
    std::vector<GpuTrial> trials;
    for (const GpuType& type :
         job_.sizes.site != nullptr ? job_.sizes.on_offer() : std::vector<GpuType>()) {
      // MIG instances cannot talk to each other.
      if (wanted(type) && (!type.kind.is_slice || choice_.gpus == 1)) {
        if (auto trial = attempt({choice_.gpus, type, choice_.cpus})) {
          trials.push_back(*std::move(trial));
        }
      }
    }
    return trials;
  }

  [[nodiscard]] bool holds(const GpuType& type) const {
    return type.usable() >= result_.advice.gpu_memory.safe;
  }

  void take(GpuTrial trial, std::string evidence) {
    choice_ = trial.choice;
    best_ = std::move(trial);
    result_.evidence.push_back(std::move(evidence));
  }

  void take_type(GpuTrial trial, std::string_view which) {
    const GpuType& type = trial.choice.type;
    std::string text = fmt::format("GPU type: {} gives a job {}, and is {}", printable(type.name),
                                   size_text(type.usable()), which);
    if (trial.stretch >= 1.05) {
      text += fmt::format("; the run may take {:.1f} times as long there", trial.stretch);
    }
    take(std::move(trial), std::move(text));
  }

  void drop_idle_gpus() {
    const auto& idle = job_.outlook.gpu.idle_gpus;
    if (!idle) {
      return;
    }
    const std::string runs = count_of(idle->runs, "run");
    const int64_t enough = std::max<int64_t>(std::llround(idle->count), 1);
    if (idle->count == 0) {
      result_.warnings.push_back(fmt::format(
          "none of the last {} used a GPU at all: check that the program finds it, or ask for none",
          runs));
    }
    if (enough == choice_.gpus) {
      return;
    }
    const std::string seen =
        fmt::format("none of the last {} used more than {}", runs, count_of(enough, "GPU"));
    // CPUs that came with the GPUs go with them, as far as twice the usual use leaves room.
    const double needed = std::ceil(2 * result_.advice.of(Target::kCpus).high);
    const int64_t cpus =
        known(needed) && cpus_follow_gpus(job_.submission) && !job_.submission.fixes_threads
            ? std::clamp<int64_t>(std::llround(needed),
                                  std::max<int64_t>(choice_.cpus * enough / choice_.gpus, 1),
                                  choice_.cpus)
            : choice_.cpus;
    if (auto trial = attempt({enough, choice_.type, cpus}); is_safe(trial)) {
      if (const int64_t share = trial->prospect.most_cpus;
          share > 0 && trial->choice.cpus > share) {
        result_.warnings.push_back(
            fmt::format("it keeps {}, though {} come with {} of a node: ask for fewer if the "
                        "program can do with them",
                        count_of(trial->choice.cpus, "CPU"), share, count_of(enough, "GPU")));
      }
      take(*std::move(trial), "GPUs: " + seen);
    } else {
      result_.warnings.push_back(
          seen +
          ", but the job's tasks, nodes or limits are tied to their number: change them together");
    }
  }

  void enlarge() {
    const Sizing memory = result_.advice.gpu_memory;
    std::vector<GpuTrial> larger =
        on_types([&](const GpuType& type) { return type.kind.size > least_.kind.size; });
    const auto enough = std::ranges::find_if(larger, [&](const GpuTrial& trial) {
      const predict::GpuKind& kind = trial.choice.type.kind;
      const bool lesser = predict::kernel_slowdown(usual_, kind) > 1 && !(kind.size > usual_.size);
      return holds(trial.choice.type) && (!lesser || (is_safe(trial) && saves(trial)));
    });
    std::string warning = fmt::format(
        "with {} of GPU memory the job has a {} chance of running out; {} would be safe",
        size_text(memory.requested), format_share(memory.request_risk), size_text(memory.safe));
    if (enough != larger.end()) {
      take_type(std::move(*enough), "the smallest that suits it");
    } else if (!larger.empty()) {
      take_type(std::move(larger.back()), "the largest that is open to you");
    } else if (job_.sizes.site != nullptr) {
      warning += ", but no larger GPU can be advised: lower the batch size, or split the model";
    }
    result_.warnings.push_back(std::move(warning));
  }

  void shrink() {
    std::vector<GpuTrial> smaller =
        on_types([&](const GpuType& type) { return type.kind.size < usual_.size && holds(type); });
    const auto found = std::ranges::find_if(
        smaller, [&](const GpuTrial& trial) { return is_safe(trial) && saves(trial); });
    if (found != smaller.end()) {
      take_type(std::move(*found), "the smallest that suits it");
    } else if (!smaller.empty()) {
      const GpuTrial& first = smaller.front();
      result_.evidence.push_back(fmt::format(
          "GPU type: its memory would fit {}, but {}", printable(first.choice.type.name),
          !known(result_.advice.gpu_use.typical) ? "how much slower it would be there is not known"
          : !is_safe(first)                      ? "the longer run might not fit a time limit"
                            : fmt::format("a run {:.1f} times as long would save too little",
                                          first.usual_stretch)));
    }
  }

  /// Returns whether the job gets more CPUs.
  bool feed() {
    const auto& starved = job_.outlook.gpu.starved;
    if (!starved) {
      return false;
    }
    const std::string seen = fmt::format(
        "CPUs: all were busy in the last {} while the GPU worked {} of the time",
        count_of(starved->runs, "run"), predict::format_amount(Target::kGpuUse, starved->seen));
    const auto now = attempt(choice_);
    const int64_t step = now ? gpu_cpu_step(now->job.submission) : 1;
    const int64_t most =
        now ? std::min<int64_t>(std::llround(starved->count), now->prospect.most_cpus) : 0;
    for (int64_t cpus = most / step * step; cpus > choice_.cpus; cpus -= step) {
      if (auto trial = attempt({choice_.gpus, choice_.type, cpus}); is_safe(trial)) {
        take(*std::move(trial),
             seen + ", so give it more, and raise its number of workers to match");
        return true;
      }
    }
    result_.evidence.push_back(
        seen +
        (job_.sizes.site == nullptr
             ? "; more would help, if the site allows them"
             : ", and no more can be advised for its GPUs: make the loading of data cheaper"));
    return false;
  }

  void drop_idle_cpus() {
    const auto& idle = job_.outlook.gpu.idle_cpus;
    if (!idle || job_.submission.tasks > 1) {
      return;
    }
    const std::string seen =
        fmt::format("CPUs: none of the last {} used more than {} in any stretch of its timeline",
                    count_of(idle->runs, "run"), format_number(idle->seen));
    auto trial = attempt({choice_.gpus, choice_.type, std::llround(idle->count)});
    if (!is_safe(trial) || trial->choice.cpus >= request_.cpus) {
      return;
    }
    if (job_.submission.fixes_threads) {
      result_.evidence.push_back(
          fmt::format("{}; {} would do, once the script's own number of threads is no higher", seen,
                      trial->choice.cpus));
    } else {
      take(*std::move(trial), seen);
    }
  }

  const GpuJob& job_;
  JobAdvice& result_;
  const Request& request_;

  GpuType least_;
  predict::GpuKind usual_;
  GpuChoice choice_;
  std::optional<GpuTrial> best_;
};

}  // namespace

std::optional<GpuVariant> advise_gpus(const GpuJob& job, JobAdvice& result) {
  return Chooser(job, result).run();
}

}  // namespace jobfit::service
