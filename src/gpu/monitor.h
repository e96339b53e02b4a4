#pragma once

#include <set>

#include "gpu/probe.h"
#include "gpu/scraper.h"

namespace jobfit::gpu {

/// Listens to the probe and to dcgm-exporter. No call waits for either, and none fails.
class Monitor {
 public:
  struct Options {
    /// Between readings of a card.
    Millis period{1000};
    /// A card or driver that is silent for this long hangs.
    Millis patience{30'000};
  };
  struct Faults {
    int64_t failures = 0;
    int64_t hangs = 0;
  };

  /// Starts a probe when it is first tended, and again if that ends or all of it hangs. There are
  /// never two: one that cannot be killed has no successor.
  explicit Monitor(Options options) : options_(options), next_start_(Deadline()) {}
  /// With this probe, and no other.
  Monitor(Options options, Probe probe) : options_(options), probe_(std::move(probe)) {}

  Status scrape(const std::string& url, Millis period);

  /// The readings since the last call. A card that hangs has a blank one each time.
  std::vector<Reading> tend(Deadline now);
  /// Nullopt if there is nothing more to do.
  [[nodiscard]] std::optional<Deadline> next_due() const;

  /// The latest of each card, by index.
  [[nodiscard]] const std::vector<Reading>& cards() const { return cards_; }
  /// Every card has been read, or is known not to answer.
  [[nodiscard]] bool is_complete() const;
  /// Each when it begins.
  std::vector<std::string> take_troubles() { return std::exchange(troubles_, {}); }
  /// By "nvml" and "dcgm", once there is a card.
  [[nodiscard]] const std::map<std::string_view, Faults>& faults() const { return faults_; }

 private:
  void start(Deadline now);
  void stop(Deadline now);
  void listen(Deadline now, std::vector<Reading>& readings);
  void take(Reading reading, std::vector<Reading>& readings);
  void find_hangs(Deadline now, std::vector<Reading>& readings);
  void complain(std::string trouble);

  Options options_;
  Probe probe_;
  std::optional<Deadline> next_start_;
  int starts_in_vain_ = 0;
  /// The probe has said how many cards there are, or why it cannot.
  bool answered_ = false;
  std::optional<Deadline> last_tended_;

  std::vector<Reading> cards_;
  /// Of each card, and of the probe before it has answered.
  std::vector<Millis> silences_;
  Millis first_silence_{0};
  /// Stands for the cards while the driver does not say which there are.
  Reading driver_{.index = -1};
  /// Those that an earlier probe had, and this one has not named yet.
  std::vector<Reading> missing_;

  std::unique_ptr<Scraper> scraper_;
  std::shared_ptr<const Scraper::Latest> scraped_;
  std::set<std::string> said_;
  std::vector<std::string> troubles_;
  std::map<std::string_view, Faults> faults_;
};

}  // namespace jobfit::gpu
