#pragma once

#include <functional>
#include <string_view>

#include "server/tally.h"
#include "service/settings.h"
#include "store/store.h"

namespace jobfit::server {

using Log = std::function<void(std::string_view)>;

/// Starts the threads that sync, watch the queue, join series, examine running jobs, train and
/// apply retention. Of the servers on one store, one at a time does each duty. The threads run
/// until the process ends, which is safe at any moment, so the arguments must never be destroyed.
void start_background(const service::Settings& settings, Tally& tally, const Log& log);

/// Whether a server runs on the store. It takes some seconds to say no.
Result<bool> is_served(store::Store& store);

}  // namespace jobfit::server
