#pragma once

#include <map>
#include <set>
#include <vector>

#include "insight/tally.h"
#include "job/site.h"

namespace jobfit::insight {

/// The jobs that held GPUs of one size and needed one size.
struct GpuShare {
  std::optional<Bytes> held;
  std::optional<Bytes> needed;
  int64_t jobs = 0;
  double gpu_seconds = 0;
};

/// Splits jobs by the size of GPU that they held, and the smallest that would have done.
class GpuSplit {
 public:
  /// The sizes to choose from are the site's or, if it has none, those of MIG slices.
  explicit GpuSplit(const std::optional<Site>& site);

  void add(const JobSummary& job);
  /// The largest first, and the unknown last.
  [[nodiscard]] std::vector<GpuShare> shares() const;

 private:
  std::optional<Bytes> held_by(const JobSummary& job);

  Site site_;
  std::set<Bytes> sizes_;
  std::map<std::string, std::optional<Bytes>, std::less<>> types_;
  std::map<std::pair<std::optional<Bytes>, std::optional<Bytes>>, GpuShare> shares_;
};

}  // namespace jobfit::insight
