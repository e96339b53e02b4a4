#include "job/pod.h"
#include "service/documents.h"
#include "service/json.h"

namespace jobfit::service {
namespace {

using predict::Sizing;
using predict::Target;

Json sizing_json(const Sizing& sizing, const std::string& unit) {
  return {{"requested_" + unit, whole(sizing.requested)},
          {"recommended_" + unit, whole(sizing.recommended)},
          {"safe_" + unit, whole(sizing.safe)},
          {"p05_" + unit, whole(sizing.low)},
          {"p50_" + unit, whole(sizing.typical)},
          {"p95_" + unit, whole(sizing.high)},
          {"risk", figure(sizing.risk)},
          {"request_risk", figure(sizing.request_risk)},
          {"method", name_of(sizing.method)}};
}

Json apply_json(const predict::Advice& advice) {
  const auto brief = [](const Sizing& sizing, const std::string& unit) {
    return Json{{"requested" + unit, whole(sizing.requested)},
                {"recommended" + unit, whole(sizing.recommended)},
                {"risk", figure(sizing.risk)}};
  };
  const auto& [memory, time, cpus] = advice.sizings;
  return {
      {"memory", brief(memory, "_bytes")},
      {"time", brief(time, "_s")},
      {"cpus", {{"requested", whole(cpus.requested)}, {"recommended", whole(cpus.recommended)}}}};
}

Json gpu_json(const JobAdvice& job) {
  const Sizing& use = job.advice.gpu_use;
  return {{"requested", figure(job.request.gpus)},
          {"recommended", job.gpu->count},
          {"requested_type", text(job.request.gpu_model)},
          {"recommended_type", text(job.gpu->type)},
          {"slowdown", figure(job.gpu->slowdown)},
          {"memory", sizing_json(job.advice.gpu_memory, "bytes")},
          {"utilisation",
           {{"p05", figure(use.low)},
            {"p50", figure(use.typical)},
            {"p95", figure(use.high)},
            {"method", name_of(use.method)}}}};
}

Json site_fit_json(const SiteFit& fit) {
  return {{"requested_partition", text(fit.requested_partition)},
          {"requested_qos", text(fit.requested_qos)},
          {"partition", text(fit.partition)},
          {"qos", text(fit.qos)},
          {"submittable", fit.submittable},
          {"max_time_s", whole(fit.max_time)},
          {"max_memory_bytes", whole(fit.max_memory)},
          {"successive_jobs", fit.successive_jobs},
          {"usual_wait_s", whole(fit.usual_wait)},
          {"requested_billing", figure(fit.requested_billing)},
          {"recommended_billing", figure(fit.billing)},
          {"saved_billing_s", whole(fit.saved_billing_seconds)},
          {"fair_share", figure(fit.fair_share)},
          {"usage_billing_s", whole(fit.usage)}};
}

Json advice_json(const JobAdvice& job) {
  const Sizing& cpus = job.advice.of(Target::kCpus);
  const bool pod = is_pod(job.request);
  const auto count = [&](double value) { return pod ? figure(value) : whole(value); };
  Json json = {{"user", text(job.request.user)},
               {"name", text(job.request.name)},
               {"array_elements", job.array_elements},
               {"expected_kills", figure(job.expected_kills)},
               {"input_bytes", figure(job.request.input_size)},
               {"traits", text(job.request.traits)},
               {"target_risk", job.risk},
               {"model_version", figure(job.model_version)},
               {"memory", sizing_json(job.advice.of(Target::kMemory), "bytes")},
               {"time", sizing_json(job.advice.of(Target::kTime), "s")},
               {"cpus",
                {{"requested", count(cpus.requested)},
                 {"recommended", count(cpus.recommended)},
                 {"p05", figure(cpus.low)},
                 {"p50", figure(cpus.typical)},
                 {"p95", figure(cpus.high)},
                 {"method", name_of(cpus.method)}}},
               {"gpu", job.gpu ? gpu_json(job) : Json()},
               {"risk", figure(job.combined(&Sizing::risk))},
               {"request_risk", figure(job.combined(&Sizing::request_risk))},
               {"failure",
                {{"oom", figure(job.oom)},
                 {"timeout", figure(job.timeout)},
                 {"other", figure(job.other_failure)}}},
               {"sbatch_flags", pod ? std::vector<std::string>() : job.flags},
               {"apply", apply_json(job.in_place.advice)},
               {"apply_flags", job.in_place.flags},
               {"site", job.site ? site_fit_json(*job.site) : Json()},
               {"evidence", job.evidence},
               {"warnings", job.warnings},
               {"setup_warnings", job.asides}};
  json["time"]["runs_to_limit"] = job.runs_to_limit;
  if (pod) {
    json["settings"] = job.flags;
  }
  return json;
}

Json score_json(const predict::Score& score, const std::string& waste_key) {
  return {{"jobs", score.jobs},
          {"kills", score.kills},
          {"kill_rate", figure(score.kill_rate())},
          {waste_key, figure(score.waste)},
          {"slack", figure(score.slack())},
          {"median_error", figure(score.median_error())}};
}

Json scorecard_json(const predict::Scorecard& card, const std::string& waste_key) {
  if (!card.took_part(0)) {
    return {};
  }
  Json json;
  for (size_t i = 0; i < card.scores.size(); ++i) {
    json[predict::kContenders[i]] =
        card.took_part(i) ? score_json(card.scores[i], waste_key) : Json();
  }
  json["repeated"] = score_json(card.repeated, waste_key);
  json["never_seen"] = score_json(card.never_seen, waste_key);
  json["interval_coverage"] = figure(amount(card.covered) / amount(card.intervals));
  for (const predict::CalibrationBin& bin : card.calibration) {
    json["calibration"].push_back({{"risk_below", std::min(bin.below, 1.0)},
                                   {"jobs", bin.jobs},
                                   {"stated_risk", figure(bin.stated / amount(bin.jobs))},
                                   {"kill_rate", figure(amount(bin.kills) / amount(bin.jobs))}});
  }
  return json;
}

}  // namespace

std::string to_json(std::span<const JobAdvice> components) {
  Json json = advice_json(components.front());

  for (const JobAdvice& component : components.size() > 1 ? components : components.first(0)) {
    json["components"].push_back(advice_json(component));
  }
  return finish(json);
}

std::string to_json(const Trained& trained) {
  constexpr std::array kOutcomes = {"accepted", "rejected", "too_little_history", "not_due"};
  const predict::Training& training = trained.training;
  return finish({{"outcome", kOutcomes[static_cast<size_t>(trained.outcome)]},
                 {"model_version", figure(trained.version)},
                 {"previous_model_version", figure(trained.previous_version)},
                 {"finished_jobs", training.finished_jobs},
                 {"fitted_jobs", training.fitted_jobs},
                 {"validation_jobs", training.validation_jobs},
                 {"loss", figure(training.loss)},
                 {"previous_loss", figure(training.current_loss)}});
}

std::string to_json(const Backtest& backtest) {
  const predict::Replay& replay = backtest.replay;
  return finish({{"target_risk", backtest.risk},
                 {"jobs", replay.jobs},
                 {"warm_up_jobs", replay.warm_up_jobs},
                 {"undated_jobs", backtest.undated_jobs},
                 {"models_fitted", replay.fits},
                 {"models_used", replay.models},
                 {"memory", scorecard_json(replay.memory, "waste_byte_s")},
                 {"time", scorecard_json(replay.time, "waste_s")},
                 {"gpu_memory", scorecard_json(replay.gpu_memory, "waste_byte_s")}});
}

std::string to_csv(const Backtest& backtest) {
  const auto row = [](std::string_view resource, std::string_view sizing,
                      const predict::Score& score) {
    Json json = {{"resource", resource},
                 {"sizing", sizing},
                 {"waste_unit", resource == "time" ? "s" : "byte_s"}};
    json.update(score_json(score, "waste"));
    return json;
  };
  std::string csv = csv_header(row("", "", {}));
  for (const auto& [resource, card] :
       {std::pair("memory", &backtest.replay.memory), std::pair("time", &backtest.replay.time),
        std::pair("gpu_memory", &backtest.replay.gpu_memory)}) {
    for (size_t i = 0; i < card->scores.size(); ++i) {
      csv += card->took_part(i) ? csv_row(row(resource, predict::kContenders[i], card->scores[i]))
                                : "";
    }
  }
  return csv;
}

}  // namespace jobfit::service
