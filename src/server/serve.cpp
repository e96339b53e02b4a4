#include "server/serve.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

#include "server/front.h"
#include "store/backup.h"

namespace jobfit::server {

Error serve(const service::Settings& settings, const std::function<void(const std::string&)>& ready,
            const Log& log) {
  // Before any thread starts, so that all inherit it.
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGINT);
  sigaddset(&stops, SIGTERM);
  sigset_t blocked = stops;
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGHUP}) {
    sigaddset(&blocked, signal);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  TRY_ASSIGN(Gate gate, Gate::open(settings));
  TRY_ASSIGN(store::Store store, connect_store(settings));
  if (const auto note = store.upgrade_note()) {
    log(*note);
  }
  TRY(store.database().make_private());
  Tally tally;
  std::atomic<const net::Server*> running = nullptr;
  Front front(settings, std::move(gate), std::move(store), tally, [&] {
    const net::Server* server = running;
    return server == nullptr ? net::ServerCounts() : server->counts();
  });
  {
    const service::ServeSettings& own = settings.serve;
    TRY_ASSIGN(
        const net::Server server,
        net::Server::start(
            {.listen = own.listen,
             .certificate_file = own.certificate_file,
             .key_file = own.key_file,
             .most_connections = static_cast<size_t>(own.max_connections),
             .lanes = Front::lanes()},
            {[&](const net::Request& head, size_t& lane) { return front.screen(head, lane); },
             [&](const net::Request& request) { return front.handle(request); }}));
    running = &server;
    start_background(settings, tally, log);
    ready(server.url());
    int signal = 0;
    sigwait(&stops, &signal);
    running = nullptr;
  }
  // The requests have been answered. Background work is in transactions, and need not finish.
  if (const Status settled = store::settle(settings.db, Seconds(2)); !settled.ok()) {
    log(settled.error().message);
  }
  _exit(0);
}

}  // namespace jobfit::server
