#include "service/doctor.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "service/doctor_rules.h"
#include "service/fetch.h"

namespace jobfit::service {
namespace {

Finding judge_settings(const Result<Settings>& settings) {
  if (!settings.ok()) {
    return {Verdict::kFailed, settings.error().message, "correct that setting, or remove it"};
  }
  return {Verdict::kOk, fmt::format("valid; the risk is {}", format_share(settings->risk))};
}

/// What is wrong with a server's history, as an admin sees it; empty if nothing is.
std::string lack_of_history(Api& api, bool beside_slurm) {
  if (const auto page = fetch(api, "/api/v1/jobs", {{"limit", "1"}});
      page.ok() && member(*page, "jobs").empty()) {
    return "has no jobs";
  }
  // An older server lacks the route.
  const auto sync = fetch(api, "/api/v1/sync");
  if (!sync.ok()) {
    return "";
  }
  const bool syncs = !member(*sync, "interval_s").is_null();
  if (member(*sync, "age_s").is_null()) {
    return syncs && beside_slurm ? "has never synced" : "";
  }
  const Seconds age(count_at(*sync, "age_s"));
  const Seconds interval(count_at(*sync, "interval_s"));
  const Seconds longest = syncs ? std::max(10 * interval, Seconds(600)) : kStaleAfter;
  return age > longest ? "last synced " + format_duration(age) + " ago" : "";
}

Finding judge_server(const Result<Settings>& settings, bool beside_slurm) {
  if (!settings.ok() || settings->server.empty()) {
    return {Verdict::kSkipped,
            settings.ok() ? "none is set, or --db outranks it" : "needs valid settings"};
  }
  auto api = Api::open(*settings, store::Store::IfAbsent::kPretend, Seconds(10));
  const auto caller = api.ok() ? fetch(*api, "/api/v1/me") : api.error();
  if (!caller.ok()) {
    return {Verdict::kFailed, caller.error().message,
            "check server, ca_file and token in the settings, or pass --server '' to do without"};
  }
  const std::string seen =
      printable(fmt::format("{} knows you as {}, in the role {}", settings->server,
                            text_at(*caller, "name"), text_at(*caller, "role")));
  // Others may just have no jobs of their own.
  if (text_at(*caller, "role") == "admin") {
    if (const std::string lack = lack_of_history(*api, beside_slurm); !lack.empty()) {
      return {Verdict::kWarning, seen + ", and " + lack,
              "if that lasts, its log says why it cannot sync: journalctl -u jobfit-server"};
    }
  }
  return {Verdict::kOk, seen};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr auto kNames = std::to_array<std::string_view>({"ok", "warning", "failed", "skipped"});
  return kNames[static_cast<size_t>(verdict)];
}

std::vector<Check> doctor(const Result<Settings>& settings) {
  std::vector<Check> checks = {{"settings", judge_settings(settings)}};
  const bool beside_slurm =
      check_slurm(settings.ok() ? settings->slurm_timeout : Settings().slurm_timeout, checks);
  check_store(settings.ok() ? &*settings : nullptr, beside_slurm, checks);
  checks.push_back({"server", judge_server(settings, beside_slurm)});
  return checks;
}

int64_t count_checks(std::span<const Check> checks, Verdict verdict) {
  return std::ranges::count(checks, verdict,
                            [](const Check& check) { return check.finding.verdict; });
}

std::string to_json(std::span<const Check> checks) {
  Json list = Json::array();
  for (const auto& [id, finding] : checks) {
    list.push_back({{"id", id},
                    {"status", name_of(finding.verdict)},
                    {"seen", finding.seen},
                    {"mend", text(finding.mend)}});
  }
  return finish({{"ok", count_checks(checks, Verdict::kFailed) == 0}, {"checks", list}});
}

}  // namespace jobfit::service
