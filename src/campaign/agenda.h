#pragma once

#include "campaign/campaign.h"

// What to submit next. It does no I/O.
namespace jobfit::campaign {

/// The changes to classes that have not been told yet. A class has none while its pilots run.
std::vector<Changed> class_changes(const Campaign& campaign, Time now);

struct Room {
  bool pilots_only = false;
  /// How many jobs the user has in the queue, of this campaign or not.
  int64_t queued = 0;
  /// The most jobs to submit now, beside the site's limits.
  int64_t most = kMaxCount;
};

struct Agenda {
  std::vector<Planned> batches;
  /// Some jobs would go too, but for the room.
  bool is_cramped = false;
};

Agenda next_agenda(const Campaign& campaign, Room room, Time now);

}  // namespace jobfit::campaign
