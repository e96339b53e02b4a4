#pragma once

#include <array>
#include <unordered_map>

#include "base/pack.h"
#include "predict/run.h"

namespace jobfit::predict {

/// What a model has learned of each user, account, name, partition, QoS, node feature and GPU
/// model across the whole cluster. It holds their hashes, never their text.
class LabelTable {
 public:
  /// Recent means, for each Target. NaN until there is a run.
  struct Habits {
    /// The logarithm of use over the request, or of use alone where there is no request.
    std::array<float, kTargets> use{NAN, NAN, NAN, NAN, NAN};
    /// The share killed for the target; for kCpus, the share that failed otherwise.
    std::array<float, kTargets> failures{NAN, NAN, NAN, NAN, NAN};
    std::array<float, kTargets> measured{};
    float runs = 0;
  };

  void learn(const Run& run);
  [[nodiscard]] const Habits& of(const Ask& ask, Label label) const;
  [[nodiscard]] const Habits& cluster() const { return cluster_; }
  /// Keeps the most used labels, so that a model loads in the same time whatever the cluster.
  void trim();

  void pack(Packer& packer) const;
  /// It was packed with so many targets.
  static LabelTable unpack(Unpacker& unpacker, size_t targets);

 private:
  Habits cluster_;
  std::unordered_map<uint64_t, Habits> labels_;
};

/// The run ended in the failure that goes with the target: see Habits::failures.
bool failed_by(const Run& run, Target target);

/// The logarithm of the request, or 0 if there is none.
double log_request(const Ask& ask, Target target);

}  // namespace jobfit::predict
