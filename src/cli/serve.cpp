#include "server/serve.h"

#include "cli/shared_flags.h"
#include "service/json.h"

namespace jobfit::cli {
namespace {

Status run(Invocation& call) {
  service::Settings& settings = call.settings;
  settings.serve.sync = settings.serve.sync && !call.arguments.has("no-sync");
  settings.serve.all_users = settings.serve.all_users || call.arguments.has("all-users");
  // A site's config.toml names this very server, for its users.
  settings.server.clear();
  const server::Log log = [&](std::string_view line) { call.console.error(line); };
  return server::serve(
      settings,
      [&](const std::string& url) {
        call.console.print(
            call.json()
                ? service::compact({{"version", service::kJsonVersion}, {"url", url}}) + '\n'
                : fmt::format("Serving on {}\n", url));
        std::ignore = call.console.flush();
      },
      log);
}

}  // namespace

Command serve_command() {
  return {.name = "serve",
          .summary = "Serve a site's history, advice and events, and take its agents' series",
          .flags = {{"listen", "HOST:PORT", "Where to listen (default 127.0.0.1:8642)"},
                    {"certificate", "FILE", "The TLS certificate chain, needed off loopback"},
                    {"key", "FILE", "Its private key"},
                    {"admins", "LIST", "Users who see everything, beside root and Slurm's admins"},
                    {"all-users", "", "Sync everyone's jobs (root's default)"},
                    {"no-sync", "", "Leave Slurm alone"},
                    {"interval", "SECONDS", "The pause between syncs (default 60)"},
                    kSiteFlag,
                    kTimeoutFlag,
                    kRiskFlag},
          .examples =
              "  jobfit serve\n  jobfit serve --all-users --listen 0.0.0.0:8642 --certificate "
              "site.pem --key site.key",
          .run = run};
}

}  // namespace jobfit::cli
