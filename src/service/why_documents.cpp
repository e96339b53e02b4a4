#include "base/text.h"
#include "job/pod.h"
#include "service/findings.h"
#include "service/why.h"

namespace jobfit::service {
namespace {

using insight::LimitKind;

std::string_view unit_of(const insight::Binding& limit) {
  const bool memory = limit.quota.resource == "mem";
  switch (limit.kind.measure) {
    case LimitKind::Measure::kTime:
      return "s";
    case LimitKind::Measure::kAmountTime:
      return memory ? "byte_s" : "count_s";
    default:
      return memory ? "bytes" : "count";
  }
}

Json limit_json(const insight::Binding& limit) {
  Json holders = Json::array();
  for (const insight::Holder& holder : limit.holders) {
    holders.push_back({{"job", holder.job.id},
                       {"user", text(holder.job.request.user)},
                       {"amount", figure(holder.amount)},
                       {"ends_by", figure(holder.job.end)}});
  }
  return {{"set_by", limit.owner_kind},
          {"name", limit.quota.name},
          {"user", text(limit.quota.user)},
          {"setting", limit.quota.setting},
          {"resource", text(limit.quota.resource)},
          {"unit", unit_of(limit)},
          {"limit", figure(limit.quota.limit)},
          {"in_use", figure(limit.quota.used)},
          {"requested", figure(limit.asked)},
          {"holders", holders}};
}

Json pending_json(const insight::Pending& pending) {
  const Request& request = pending.job.job.request;
  Json factors;
  for (const PriorityFactor& factor : pending.factors) {
    factors[factor.name] = figure(factor.points);
  }
  Json remedies = Json::array();
  for (const insight::Remedy& remedy : pending.remedies) {
    remedies.push_back({{"advice", remedy.advice},
                        {"command", text(remedy.command)},
                        {"caution", text(remedy.caution)}});
  }
  const auto& share = pending.fair_share;
  return {{"id", pending.target},
          {"user", text(request.user)},
          {"account", text(request.account)},
          {"partition", text(pending.partition)},
          {"qos", text(request.qos)},
          {"submit", figure(pending.job.job.submit)},
          {"reason", pending.job.reason},
          {"explanation", pending.explanation},
          {"details", pending.details},
          {"limit", pending.limit ? limit_json(*pending.limit) : Json()},
          {"priority",
           {{"value", is_pod(request) ? Json() : Json(pending.job.priority)},
            {"place", pending.place ? Json(pending.place->place) : Json()},
            {"queue_length", pending.place ? Json(pending.place->of) : Json()},
            {"factors", factors}}},
          {"fair_share", share ? Json({{"factor", figure(share->factor)},
                                       {"shares", figure(share->shares)},
                                       {"usage", figure(share->usage)}})
                               : Json()},
          {"expected_start", figure(pending.expected_start)},
          {"remedies", remedies}};
}

Json failure_json(const FailedParts& parts) {
  const insight::Failure& failure = parts.failure;
  Json lines = Json::array();
  for (const insight::LogLine& line : failure.lines) {
    lines.push_back({{"file", clean_text(line.file)},
                     {"number", figure(line.number)},
                     {"text", printable(line.text)}});
  }
  std::vector<std::string> logs;
  std::ranges::transform(parts.logs, std::back_inserter(logs), clean_text);
  return {{"cause", insight::words_of(failure.cause).name},
          {"certain", failure.certain},
          {"summary", failure.headline()},
          {"evidence", failure.evidence},
          {"logs", logs},
          {"lines", lines},
          {"fix", failure.fix},
          {"sbatch_flags", sbatch_flags_among(parts.sbatch_flags)},
          {"settings", settings_among(parts.sbatch_flags)},
          {"command", text(parts.command)},
          {"log_command", text(parts.log_command)},
          {"jobs", parts.ids}};
}

}  // namespace

std::string to_json(const Why& why, const insight::Prices& prices) {
  Json failures = Json::array();
  std::ranges::transform(why.failures, std::back_inserter(failures), failure_json);
  Json findings = Json::array();
  for (const insight::Finding& finding : why.findings.value_or(std::vector<insight::Finding>())) {
    findings.push_back(finding_json(finding, prices));
  }
  Json states = Json::object();
  for (const auto& [state, count] : why.states) {
    states[state == State::kUnknown ? "UNKNOWN" : std::string(name_of(state))] = count;
  }
  return finish({{"job", text(why.job)},
                 {"state", text(name_of(why.state))},
                 {"state_counts", states},
                 {"pending", why.pending ? pending_json(*why.pending) : Json()},
                 {"cause", failures.empty() ? Json() : failures.front()["cause"]},
                 {"failures", failures},
                 {"findings", findings},
                 {"profile", why.profiles.empty() ? Json() : Json::parse(why.profiles)},
                 {"warnings", why.warnings}});
}

}  // namespace jobfit::service
