#pragma once

#include <random>

#include "job/series.h"
#include "store/store.h"

// What the parts of made_up_cluster share. Nothing here was measured anywhere.
namespace jobfit::made_up {

constexpr const char* kCluster = "aurora";
constexpr int64_t kGpusANode = 4;

/// The same numbers in every run.
class Dice {
 public:
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  bool chance(double share) { return between(0, 1) < share; }
  /// Log-normal, with this median.
  double around(double median, double spread) {
    return median * std::exp(std::normal_distribution(0.0, spread)(engine_));
  }

 private:
  std::mt19937_64 engine_{2718};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

/// A job that someone runs again and again. Sizes are in GB, and for each node.
struct Kind {
  const char* user;
  const char* account;
  /// May have a place for a number.
  const char* name;
  const char* program;
  const char* partition;
  int64_t nodes;
  int64_t cpus;
  int64_t gpus;
  double memory;
  double limit_hours;
  double usual_memory;
  double usual_hours;
  double cpu_share;
  double gpu_busy;
  double gpu_memory;
  double failing;
  double a_day;
  /// The share of its jobs that are submitted with the advice, once its owner uses jobfit sbatch.
  double applied;
  int64_t elements = 1;
};
std::span<const Kind> kinds();

Request request_of(const Kind& kind, int64_t number);

/// What a job does on one node for a while. Sizes are in GB.
struct Load {
  std::string program;
  double cpus = 0;
  double memory = 0;
  double gpu_busy = 0;
  double gpu_memory = 0;
  /// MB a second.
  double reading = 0;
  double writing = 0;
  double io_pressure = 0.01;
  double memory_pressure = 0;
};

struct Gpu {
  std::string uuid;
  std::string model;
  Bytes size;
};
Gpu gpu_of(const std::string& node, int64_t index, bool small = false);

/// The one after `before`, with a little noise.
Sample next_sample(const Sample& before, Instant at, const Load& load, std::span<const Gpu> gpus,
                   Dice& dice);

/// Sixty days of finished jobs, on nodes that a cluster of any size has.
Status add_history(store::Store& store, Time now, Dice& dice);
/// Job 900001, with its script, series and profiles.
Status add_showcase(store::Store& store, Time now, Dice& dice);

}  // namespace jobfit::made_up
