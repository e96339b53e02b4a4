#include "service/sync.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/sync_pods.h"
#include "service/profile_spool.h"

namespace jobfit::cli {
namespace {

constexpr Seconds kLongestSyncPause(900);

std::string synced_text(const service::Synced& synced, const Timezone& zone) {
  std::string text =
      fmt::format("{}, {} since {}: {} new, {} updated", printable(synced.cluster),
                  synced.user.empty() ? "all jobs" : "jobs of " + printable(synced.user),
                  zone.format(synced.from), format_number(amount(synced.written.added)),
                  format_number(amount(synced.written.updated)));
  if (synced.scripts > 0) {
    text += "; " + count_of(synced.scripts, "script");
  }
  if (synced.site_read) {
    text += "; the site's limits";
  }
  if (synced.model_version) {
    text += fmt::format("; model {} is now in use", *synced.model_version);
  }
  return text + '\n';
}

/// `quiet` leaves out the line for a sync that brought nothing.
Status sync_once(Invocation& call, const service::SyncOptions& options, bool quiet) {
  TRY_ASSIGN(store::Store store, call.open_store(store::Store::IfAbsent::kCreate));
  TRY_ASSIGN(const service::Synced synced,
             service::sync(store, call.settings, options,
                           [&](auto share) { call.console.progress("sync", share); }));
  if (call.json()) {
    call.console.print(service::to_json(synced));
  } else if (!quiet || synced.written.added + synced.written.updated > 0) {
    call.console.print(synced_text(synced, call.settings.timezone));
  }
  for (const std::string& warning : synced.warnings) {
    call.console.warn(warning);
  }
  return {};
}

Status follow_slurm(Invocation& call, service::SyncOptions options) {
  const Seconds interval = call.settings.sync_interval;
  Seconds pause = interval;
  for (bool quiet = false;; std::this_thread::sleep_for(pause)) {
    const Status status = sync_once(call, options, quiet);
    TRY(call.console.flush());
    if (status.ok()) {
      pause = interval;
      quiet = true;
      options.since.reset();
      options.site_age = service::kSiteAge;
    } else if (status.error().wrong_usage) {
      return status;
    } else {
      pause = std::clamp(2 * pause, interval,
                         std::max(std::min(8 * interval, kLongestSyncPause), interval));
      call.console.warn(
          fmt::format("{}; trying again in {} s", status.error().message, pause.count()));
    }
  }
}

/// A server reads Slurm itself, but not its users' spools.
Status send_to_server(Invocation& call) {
  TRY_ASSIGN(service::Api api, call.api());
  const auto [sent, troubles] = service::send_profiles(api, service::is_of_slurm);
  for (const std::string& trouble : troubles) {
    call.console.warn(trouble);
  }
  if (call.json()) {
    call.console.print(fmt::format("{{\"version\":1,\"profiles_sent\":{}}}\n", sent));
  } else if (sent > 0) {
    call.console.print(fmt::format("Sent {} to the server\n", count_of(sent, "profile")));
  } else {
    call.console.print(
        "The server syncs by itself, and no profile was sent to it. For a store of your own, add "
        "--server ''\n");
  }
  return {};
}

Status run_sync(Invocation& call) {
  const Arguments& arguments = call.arguments;
  TRY(read_kubernetes_flags(call, arguments.has("kubernetes")));
  if (arguments.has("follow")) {
    // Every write is a transaction, so any moment is safe to stop at.
    for (const int signal : {SIGINT, SIGTERM}) {
      std::signal(signal, [](int) { _exit(0); });
    }
  }
  if (arguments.has("kubernetes")) {
    return sync_pods(call);
  }
  if (!call.settings.server.empty()) {
    // With a server there is no store to open, and no later try would find one.
    return arguments.has("follow") ? call.open_store(store::Store::IfAbsent::kPretend).error()
                                   : send_to_server(call);
  }
  service::SyncOptions options{.scripts = !arguments.has("no-scripts"),
                               .train = !arguments.has("no-train")};
  if (arguments.has("user") && arguments.has("all-users")) {
    return misuse("give --user or --all-users, not both");
  }
  if (arguments.has("user") || (!arguments.has("all-users") && getuid() != 0)) {
    options.user = clean_text(arguments.value("user").value_or(current_user()));
  }
  TRY_ASSIGN(options.since, read_date(call, "since", false));
  return arguments.has("follow") ? follow_slurm(call, options) : sync_once(call, options, false);
}

}  // namespace

Command sync_command() {
  return {.name = "sync",
          .summary = "Pull history, running jobs and limits from Slurm, or pods from Kubernetes",
          .flags =
              std::vector<Flag>{
                  {"follow", "", "Go on until stopped, through any outage", "-f"},
                  {"interval", "SECONDS", "The pause between syncs with --follow (default 60)"},
                  {"since", "DATE",
                   "Read from then: 2026-03-01 or 30d (default: the last sync, or 90d)", "-S"},
                  {"all-users", "", "Everyone's jobs, as far as Slurm shows them (root's default)"},
                  {"user", "NAME", "This user's jobs (default: yours)", "-u"},
                  {"no-scripts", "", "Leave the jobs' scripts where they are"},
                  {"no-train", "", "Do not fit a model when one is due"},
                  kTimeoutFlag,
                  kTimezoneFlag} +
              kubernetes_flags(),
          .examples =
              "  jobfit sync\n"
              "  jobfit sync --all-users --follow --db /var/lib/jobfit/site.db\n"
              "  jobfit sync --kubernetes --follow",
          .run = run_sync};
}

}  // namespace jobfit::cli
