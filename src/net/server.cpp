#include "net/server.h"

#include <poll.h>

#include <algorithm>

#include "base/text.h"
#include "net/session.h"
#include "net/socket.h"

namespace jobfit::net {
namespace {

/// Connections beyond the limit that are kept long enough to be told so.
constexpr size_t kMostTurnedAway = 128;
/// For the store, child processes and the like.
constexpr size_t kSpareDescriptors = 128;

Status check(const ServerOptions& options, const Address& address) {
  if (options.certificate_file.empty() != options.key_file.empty()) {
    return misuse("TLS needs both a certificate and its key");
  }
  if (options.certificate_file.empty() && !options.plain_anywhere && !address.is_loopback()) {
    return misuse("{} is not a loopback address, so it needs a TLS certificate and key",
                  quote(options.listen));
  }
  if (options.lanes.empty() ||
      std::ranges::any_of(options.lanes, [](const Lane& lane) { return lane.threads == 0; })) {
    return misuse("the server needs at least one thread for each kind of request");
  }
  return {};
}

}  // namespace

struct Server::State : Hub {
  Tls tls;
  std::string url;
  File listener;
  std::optional<Waiter> waiter;
  std::jthread thread;

  void accept() {
    for (int step = 0; step < kStepsInTurn && !stopping; ++step) {
      Address peer;
      File socket = accept_from(listener.descriptor(), peer);
      if (socket.is_open()) {
        take(std::move(socket), peer);
      } else if (errno == EAGAIN) {
        return waiter->when_ready(POLLIN, [this] { accept(); });
      } else if (errno != ECONNABORTED) {
        // Out of descriptors or memory: trying again at once would spin.
        return waiter->alarm_at(deadline_in(Millis(50)), [this] { accept(); });
      }
    }
    if (!stopping) {
      loop.post([this] { accept(); });
    }
  }

  void take(File socket, const Address& peer) {
    const bool admitted = static_cast<size_t>(open) < options.most_connections;
    refused += admitted ? 0 : 1;
    if (!admitted && sessions.size() - open >= kMostTurnedAway) {
      return;
    }
    if (auto wire = Wire::accepted(std::move(socket), tls); wire.ok()) {
      start_session(*this, *std::move(wire), peer.numeric().host, admitted);
    }
  }

  void stop() {
    waiter.reset();
    listener.close();
    end_sessions(*this);
  }
};

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}
Server::Server(Server&&) noexcept = default;

Server::~Server() {
  if (state_) {
    state_->loop.post([state = state_.get()] { state->stop(); });
    state_->thread.join();
    state_->lanes.clear();
  }
}

Result<Server> Server::start(const ServerOptions& options, Handlers handlers) try {
  TRY_ASSIGN(const HostPort place, parse_host_port(options.listen));
  TRY_ASSIGN(auto addresses, resolve(place, deadline_in(options.transfer_timeout)));
  Address& address = addresses.front();
  TRY(check(options, address));

  auto state = std::make_unique<State>();
  state->options = options;
  state->handlers = std::move(handlers);
  if (!options.certificate_file.empty()) {
    TRY_ASSIGN(state->tls, server_tls(options.certificate_file, options.key_file));
  }
  constexpr size_t kOthers = kMostTurnedAway + kSpareDescriptors;
  const size_t allowed = allow_descriptors(options.most_connections + kOthers);
  state->options.most_connections =
      std::min(options.most_connections, allowed - std::min(kOthers, allowed / 2));
  TRY_ASSIGN(state->listener, listen_on(address));
  state->url = fmt::format("{}://{}", state->tls ? "https" : "http", address.numeric().text());
  state->waiter.emplace(state->loop, state->listener.descriptor());
  for (const Lane& lane : options.lanes) {
    state->lanes.emplace_back().start(lane);
  }
  state->thread = std::jthread([&running = *state] {
    running.accept();
    running.loop.run();
  });
  return Server(std::move(state));
} catch (const std::runtime_error& error) {
  return fail("cannot start the server: {}", error.what());
}

std::string Server::url() const {
  return state_->url;
}

ServerCounts Server::counts() const {
  return {state_->open, state_->refused, state_->shed};
}

}  // namespace jobfit::net
