#include "server/serve.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/login.h"
#include "cli/shared_flags.h"
#include "cli/sync_pods.h"
#include "net/socket.h"

namespace jobfit::cli {
namespace {

namespace fs = std::filesystem;

/// systemd names the journal's socket by its device and inode.
bool is_journal(int stream) {
  struct stat facts {};
  return fstat(stream, &facts) == 0 &&
         environment_value("JOURNAL_STREAM") == fmt::format("{}:{}", facts.st_dev, facts.st_ino);
}

bool output_is_a_shared_file() {
  std::error_code error;
  const auto allows = [&](const fs::path& path, fs::perms rights) {
    return (fs::status(path, error).permissions() & rights) != fs::perms::none;
  };
  const fs::path output = "/proc/self/fd/1";
  bool shared = fs::is_regular_file(output, error) &&
                allows(output, fs::perms::group_read | fs::perms::others_read);
  for (fs::path path = fs::read_symlink(output, error); shared && path.has_relative_path();) {
    path = path.parent_path();
    shared = allows(path, fs::perms::group_exec | fs::perms::others_exec);
  }
  return shared;
}

/// Whoever reads the link can be an admin, so a site's log must not get one.
bool may_print_link(const service::ServeSettings& serve, const std::string& url) {
  const auto place = net::parse_url(url);
  const auto address = place.ok() ? net::literal_address(place->server) : std::nullopt;
  if (!address || !address->is_loopback() || !serve.proxy_secret_file.empty()) {
    return false;
  }
  const bool is_site = serve.all_users || !serve.admins.empty() || !serve.public_url.empty();
  return isatty(STDOUT_FILENO) == 1 || !(is_site || is_journal(STDOUT_FILENO) ||
                                         is_journal(STDERR_FILENO) || output_is_a_shared_file());
}

Result<std::string> own_link(const Invocation& call, const std::string& url) {
  TRY_ASSIGN(service::Api api, call.api(store::Store::IfAbsent::kCreate));
  TRY_ASSIGN(const service::Json login, ask_for_login(api, url));
  return service::text_at(login, "url");
}

void announce(Invocation& call, const std::string& url) {
  auto link = may_print_link(call.settings.serve, url) ? own_link(call, url) : std::string();
  if (!link.ok()) {
    call.console.warn(link.error().within("there is no link to log in with").message);
    link = std::string();
  }
  if (call.json()) {
    call.console.print(service::compact({{"version", service::kJsonVersion},
                                         {"url", url},
                                         {"login_url", service::text(*link)}}) +
                       '\n');
  } else if (link->empty()) {
    call.console.print(fmt::format("Serving on {}\n", url));
    std::ignore = call.console.flush();
    call.console.note("For a link to the dashboard, run jobfit login");
  } else {
    call.console.print(fmt::format(
        "Serving on {}\nThe dashboard, with a link that works once, for 5 minutes: {}\n", url,
        *link));
  }
  std::ignore = call.console.flush();
}

Status run_serve(Invocation& call) {
  service::Settings& settings = call.settings;
  settings.serve.sync = settings.serve.sync && !call.arguments.has("no-sync");
  settings.serve.all_users = settings.serve.all_users || call.arguments.has("all-users");
  settings.kubernetes.sync = settings.kubernetes.sync || call.arguments.has("kubernetes");
  TRY(read_kubernetes_flags(call, settings.kubernetes.sync));
  // A site's config.toml names this very server, for its users.
  settings.server.clear();
  const server::Log log = [&](std::string_view line) { call.console.error(line); };
  return server::serve(
      settings, [&](const std::string& url) { announce(call, url); }, log);
}

}  // namespace

Command serve_command() {
  return {
      .name = "serve",
      .summary = "Serve the dashboard, history, advice and events, and take agents' series",
      .flags =
          std::vector<Flag>{
              {"listen", "HOST:PORT", "Where to listen (default 127.0.0.1:8642)"},
              {"certificate", "FILE", "The TLS certificate chain, needed off loopback"},
              {"key", "FILE", "Its private key"},
              {"public-url", "URL", "Where browsers reach it, if that is through a proxy"},
              {"admins", "LIST", "Users who see everything, beside root and Slurm's admins"},
              {"all-users", "", "Sync everyone's jobs (root's default)"},
              {"no-sync", "", "Leave Slurm alone"},
              {"interval", "SECONDS", "The pause between syncs (default 60)"},
              kSiteFlag,
              kTimeoutFlag,
              kRiskFlag} +
          kubernetes_flags(),
      .examples =
          "  jobfit serve\n"
          "  jobfit serve --all-users --listen 0.0.0.0:8642 --certificate site.pem --key site.key",
      .run = run_serve};
}

}  // namespace jobfit::cli
