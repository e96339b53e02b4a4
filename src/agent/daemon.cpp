#include "agent/daemon.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <thread>

#include "agent/log.h"
#include "agent/metrics.h"
#include "formats/prometheus.h"
#include "net/server.h"

namespace jobfit::agent {
namespace {

constexpr Millis kLastPushPatience{3000};

/// What the sampling thread shares with those that push and serve.
struct Shared {
  Settings settings;
  std::shared_ptr<Outbox> outbox;
  std::shared_ptr<Pusher> pusher;
  std::mutex mutex;
  std::shared_ptr<const Snapshot> snapshot = std::make_shared<Snapshot>();
};

/// Returns what becomes readable when the agent is told to stop. It must come before any thread.
File prepare_process() {
  // An arena for each thread would hold on to megabytes.
  mallopt(M_ARENA_MAX, 1);
  // Each job keeps some twenty files open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  signal(SIGHUP, SIG_IGN);
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGTERM);
  sigaddset(&stops, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  return File(signalfd(-1, &stops, SFD_CLOEXEC));
}

net::Response answer(Shared& shared, const net::Request& request) {
  if (request.path != "/metrics") {
    return {404, "text/plain", "The metrics are at /metrics.\n"};
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return {405, "text/plain", "Use GET.\n", {{"allow", "GET, HEAD"}}};
  }
  std::unique_lock lock(shared.mutex);
  const auto snapshot = shared.snapshot;
  lock.unlock();
  return {200, std::string(formats::kPrometheusContentType),
          metrics_text(shared.settings, *snapshot, shared.outbox.get(), shared.pusher.get())};
}

Result<net::Server> serve(const std::shared_ptr<Shared>& shared) {
  return net::Server::start(
      {.listen = shared->settings.listen,
       .plain_anywhere = true,
       .most_body_bytes = kKiB,
       .most_connections = 32,
       .lanes = {{.threads = 1, .most_waiting = 8}}},
      {.handle = [shared](const net::Request& request) { return answer(*shared, request); }});
}

void follow(Tracker& tracker, Watcher& watcher, Gpus& gpus, Shared& shared) {
  bool spool_works = true;
  for (Watcher::News news;; news = watcher.wait(tracker.next_due())) {
    const Batch batch = tracker.advance(news, std::chrono::steady_clock::now());
    if (!batch.empty() && shared.outbox) {
      const Status added = shared.outbox->add(batch);
      if (std::exchange(spool_works, added.ok()) && !added.ok()) {
        log("samples wait in memory, until the spool can be written: {}", added.error().message);
      }
    }
    if ((gpus.take_news() || !batch.empty()) && !shared.settings.listen.empty()) {
      auto snapshot = std::make_shared<const Snapshot>(tracker.snapshot());
      const std::scoped_lock lock(shared.mutex);
      shared.snapshot.swap(snapshot);
    }
    if (news.stop) {
      return;
    }
  }
}

}  // namespace

Status run_daemon(const Settings& settings) {
  const File stop = prepare_process();
  TRY_ASSIGN(Watcher watcher, Watcher::open(stop.descriptor()));
  TRY(host::Folder::open(settings.cgroup_root));
  TRY_ASSIGN(const auto machine, host::Machine::open({settings.proc_root, settings.cgroup_root}));
  TRY_ASSIGN(Gpus gpus, Gpus::open(settings, machine));

  const auto shared = std::make_shared<Shared>();
  shared->settings = settings;
  if (!settings.server.empty()) {
    TRY_ASSIGN(shared->outbox, Outbox::open(settings.spool, settings.spool_size));
    TRY_ASSIGN(shared->pusher, Pusher::open(settings, shared->outbox));
  }
  std::optional<net::Server> server;
  if (!settings.listen.empty()) {
    TRY_ASSIGN(auto started, serve(shared));
    server.emplace(std::move(started));
    std::fputs(fmt::format("Serving metrics on {}/metrics\n", server->url()).c_str(), stdout);
    std::fflush(stdout);
  }
  Tracker tracker(settings, machine, watcher, gpus,
                  shared->outbox ? shared->outbox->open_streams() : std::map<int64_t, Chunk>());
  if (shared->pusher) {
    std::thread([pusher = shared->pusher] { pusher->run(); }).detach();
  }
  log("following the jobs in {}", settings.cgroup_root);
  follow(tracker, watcher, gpus, *shared);
  if (!shared->pusher) {
    return {};
  }
  shared->pusher->finish(kLastPushPatience);
  return shared->outbox->sync();
}

}  // namespace jobfit::agent
