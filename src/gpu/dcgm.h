#pragma once

#include <map>
#include <memory>

#include "gpu/reading.h"

// What dcgm-exporter already measures. jobfit only reads its page, and so switches nothing on.
namespace jobfit::gpu {

/// By the card's UUID, and the GPU instance if there is one.
using DcgmFigures = std::map<std::pair<std::string, std::optional<int64_t>>, GpuUse>;

/// A line that is bad or blank loses only its own figure. Fails if no line is DCGM's.
Result<DcgmFigures> parse_dcgm(std::string_view page);

/// Fills in what NVML did not give.
void add_dcgm(const DcgmFigures& figures, Reading& reading);

/// Scrapes on a thread of its own, from the first call of `latest` until it goes.
class Scraper {
 public:
  struct Latest {
    /// None after a failure.
    DcgmFigures figures;
    std::string trouble;
    int64_t failures = 0;
    int64_t hangs = 0;
  };

  /// Checks the URL, which may end in /metrics, and does not connect yet.
  static Result<std::unique_ptr<Scraper>> open(std::string url, Millis period, Millis patience);
  Scraper(const Scraper&) = delete;
  Scraper& operator=(const Scraper&) = delete;
  ~Scraper();

  std::shared_ptr<const Latest> latest();

 private:
  struct State;
  explicit Scraper(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
  bool started_ = false;
};

}  // namespace jobfit::gpu
