#pragma once

#include <optional>
#include <span>
#include <vector>

#include "predict/history.h"

// What past runs say of the need of the job being advised.
namespace jobfit::predict {

struct Sample {
  enum class Kind : uint8_t {
    kMeasured,
    /// It ran within this much, and may have needed far less: page cache filled its limit.
    kAtMost,
    /// It was killed for lack of more.
    kKilled,
    /// It stopped early for another reason, having needed this much so far.
    kAtLeast,
  };

  const Run* run;
  double value;
  Kind kind;

  [[nodiscard]] bool finished_whole() const { return kind <= Kind::kAtMost; }
};

/// In the order of `runs`. With `to_limit`, a run that reached its time limit was meant to.
std::vector<Sample> samples_of(const Runs& runs, Target target, const Ask& ask, bool to_limit);

/// Widens a grant for what accounting may have missed in these runs: the fewer its samples of a
/// run, the likelier a burst between them. Runs with series get only room for some page cache.
double with_unseen_memory(double grant, std::span<const Sample> samples);

/// The same for the memory of a GPU, where accounting's peak is much less sure than a series'.
double with_unseen_gpu_memory(double grant, std::span<const Sample> samples);

/// The finished jobs that are the same job as this one, run again: those of its kind, or, where
/// jobs have no names to tell by, of its shape.
const Runs& same_job_runs(const Ask& ask, const Neighbours& neighbours);

/// Like jobs keep running to their time limit and their owner keeps it as it is: a notebook, a
/// worker, or a chain that restarts from checkpoints.
bool runs_to_limit(const Ask& ask, const Neighbours& neighbours);

/// A kill that no later submission of the job has got past.
struct OpenKill {
  const Run* run;
  double bound;
  /// The share of its batch, and of later ones, that was killed.
  double share;
};
std::optional<OpenKill> open_kill(Target target, const Ask& ask, const Neighbours& neighbours);

}  // namespace jobfit::predict
