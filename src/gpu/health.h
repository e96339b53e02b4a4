#pragma once

#include <deque>
#include <map>

#include "gpu/reading.h"

namespace jobfit::gpu {

/// Judges cards by their readings. It does no I/O.
class Health {
 public:
  /// What the rules see of one card.
  struct History {
    Reading latest;
    /// The last two minutes: each reading's span, and whether heat or power held it back.
    struct Moment {
      Millis span;
      bool hot = false;
      bool starved = false;
    };
    std::deque<Moment> moments;
    /// How often each Xid that points at hardware has come, while its flag has lived.
    std::map<int64_t, int64_t> xids;
    Card card;
  };

  /// Returns the flags that this raises, which were not active before.
  std::vector<GpuFlag> add(const Reading& reading, Instant now);
  /// With their active flags. One that has not been read for as long as a flag lives is left out.
  [[nodiscard]] std::vector<Card> cards(Instant now) const;

 private:
  std::map<std::string, History> histories_;
};

/// Its UUID, or "unknown".
std::string name_of(const Reading& reading);

}  // namespace jobfit::gpu
