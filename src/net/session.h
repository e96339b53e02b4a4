#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <unordered_set>

#include "net/wire.h"
#include "net/workers.h"

// A server's end of each connection. The loop's thread moves all bytes, and alone touches what is
// here, but for the counts. Handlers run on the lanes' threads.

namespace jobfit::net {

class Session;

/// What the sessions of one server share.
struct Hub {
  ServerOptions options;
  Handlers handlers;
  Loop loop;
  std::unordered_set<std::shared_ptr<Session>> sessions;
  std::deque<Workers> lanes;
  std::array<char, 16 * kKiB> buffer{};
  size_t body_bytes = 0;
  bool stopping = false;
  std::atomic<int64_t> open = 0;
  std::atomic<int64_t> refused = 0;
  std::atomic<int64_t> shed = 0;
};

/// Accepts, reads or writes on one socket before the others get a turn.
constexpr int kStepsInTurn = 32;

/// One that is not `admitted` is only told that the server has too many.
void start_session(Hub& hub, Wire wire, std::string peer, bool admitted);

/// Closes the idle ones, and each other after its answer. The loop then ends.
void end_sessions(Hub& hub);

}  // namespace jobfit::net
