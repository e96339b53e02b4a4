#include <cstdlib>

#include "agent/daemon.h"
#include "agent/log.h"
#include "base/relay.h"
#include "gpu/probe.h"

namespace jobfit::agent {
namespace {

Status run(const std::vector<std::string>& words) {
  TRY_ASSIGN(const Settings settings, load_settings(words));
  if (!settings.help && !settings.version) {
    return run_daemon(settings);
  }
  std::fputs(settings.help ? help_text().c_str() : "jobfit-agent " JOBFIT_VERSION "\n", stdout);
  return {};
}

}  // namespace
}  // namespace jobfit::agent

int main(int count, char** words) {
  jobfit::gpu::become_probe_if_asked({words, words + count});
  jobfit::guard_standard_streams();
  const jobfit::Status status = jobfit::agent::run({words + 1, words + count});
  if (!status.ok()) {
    jobfit::agent::log("{}", status.error().message);
  }
  std::fflush(stdout);
  // A push or a reading may still be under way, and must not meet the libraries' clean-up.
  std::_Exit(status.ok() ? 0 : (status.error().wrong_usage ? 2 : 1));
}
