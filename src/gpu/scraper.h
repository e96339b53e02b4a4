#pragma once

#include <memory>

#include "gpu/dcgm.h"

namespace jobfit::gpu {

/// Reads dcgm-exporter's page on a thread of its own, from the first call of `latest` until it
/// goes.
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
