#include "service/emit_scope.h"

#include <algorithm>

#include "predict/history.h"
#include "service/parameters.h"
#include "service/site.h"

namespace jobfit::service {

Result<EmitScope> emit_scope(const Call& call) {
  EmitScope scope{.sent = {.account = call.value("slurm_account").value_or(""),
                           .partition = call.value("queue").value_or(""),
                           .qos = call.value("qos").value_or("")}};
  TRY_ASSIGN(scope.filter, filter_of(call));
  std::vector<std::string>& users = scope.filter.users;
  if (users.size() > 1) {
    return misuse("settings are for one user's jobs and limits: name only one");
  }
  users.resize(1, call.caller.name);
  // Only an admin may see another's limits.
  TRY_ASSIGN(scope.site, load_site(call.store, call.settings,
                                   call.caller.role == Role::kAdmin ? users[0] : call.caller.name));
  if (scope.site && scope.site->partitions.empty()) {
    scope.site.reset();
  }
  if (scope.site && (!scope.sent.partition.empty() || !scope.sent.qos.empty())) {
    if (const auto asked = policy::placements_asked(*scope.site, scope.sent); !asked.ok()) {
      return misuse("{}", asked.error().message);
    }
  }
  return scope;
}

Status scan_own(store::Store& store, const EmitScope& scope,
                const std::function<bool(const JobSummary&)>& wanted,
                const std::function<void(const JobSummary&)>& visit) {
  bool found = false;
  const auto offer = [&](const JobSummary& job) {
    if (wanted(job)) {
      found = true;
      visit(job);
    }
  };
  TRY(store.scan(scope.filter, offer));
  JobFilter unowned = scope.filter;
  unowned.users = {""};
  return found ? Status() : store.scan(unowned, offer);
}

EndAndRow ending_of(const JobSummary& job) {
  return {job.start.value_or(job.date.value_or(Time())) + job.elapsed.value_or(Seconds()), job.row};
}

Result<std::vector<Job>> latest_jobs(store::Store& store, std::vector<EndAndRow> endings) {
  std::ranges::sort(endings, std::greater());
  endings.resize(
      std::min(endings.size(), predict::kFinishedWindow[predict::index_of(Circle::kKind)]));
  std::vector<Job> jobs;
  for (const auto& [end, row] : endings) {
    TRY_ASSIGN(jobs.emplace_back(), store.job_at(row));
  }
  return jobs;
}

std::string comment(std::string_view mark, std::span<const std::string> lines) {
  std::string text;
  for (std::string line : lines) {
    std::ranges::replace_if(
        line, [](char c) { return c < ' ' || c > '~' || c == '\\'; }, '?');
    text += fmt::format("{} {}\n", mark, line);
  }
  return text;
}

}  // namespace jobfit::service
