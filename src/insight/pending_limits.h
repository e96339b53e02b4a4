#pragma once

#include <optional>
#include <vector>

#include "insight/pending.h"

namespace jobfit::insight {

/// The limits of QoS and associations that would hold the job in that place, without holders.
std::vector<Binding> limits_at(const Waiting& waiting, const Place& place);

bool is_passed(const Binding& limit);

/// The limit that the reason names. Nullopt if none that can be seen is passed.
std::optional<Binding> binding_limit(const Waiting& waiting, const Reason& reason);

}  // namespace jobfit::insight
