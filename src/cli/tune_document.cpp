#include "cli/tune_document.h"

#include <algorithm>

#include "campaign/batch_files.h"
#include "campaign/forecast.h"
#include "campaign/savings.h"

namespace jobfit::cli {
namespace {

using namespace campaign;
using service::figure;
using service::Json;

Json size_json(const Size& size) {
  Json json;
  for (const Resource resource : kResources) {
    json[std::string(key_of(resource))] = size[resource];
  }
  return json;
}

Json counts_json(const Campaign& campaign, std::optional<size_t> kind) {
  std::array<int64_t, kStandingNames.size()> counts{};
  int64_t jobs = 0;
  for (size_t task = 0; task < campaign.standings.size(); ++task) {
    if (!kind || campaign.spec.tasks[task].kind == kind) {
      ++counts[static_cast<size_t>(campaign.standings[task])];
      ++jobs;
    }
  }
  Json json = {{"jobs", jobs}};
  for (size_t place = 0; place < counts.size(); ++place) {
    json[std::string(kStandingNames[place])] = counts[place];
  }
  return json;
}

Json class_json(const Campaign& campaign, size_t place, const ClassForecast& forecast) {
  const Class& kind = campaign.spec.classes[place];
  const Sizer& sizer = campaign.sizers[place];
  Json evidence;
  Json follows = Json::array();
  for (const Resource resource : kResources) {
    evidence[std::string(name_of(resource))] = sizer.evidence(resource, std::nullopt);
    if (sizer.follows_input(resource)) {
      follows.push_back(name_of(resource));
    }
  }
  return {{"name", kind.name},
          {"counts", counts_json(campaign, place)},
          {"pilots", std::ranges::count_if(campaign.members[place],
                                           [&](size_t task) { return campaign.is_pilot(task); })},
          {"nodes_per_job", kind.nodes},
          {"guess", size_json(kind.guess)},
          {"size", size_json(sizer.size_for(std::nullopt))},
          {"measured", sizer.is_measured()},
          {"follows_input", follows},
          {"evidence", evidence},
          {"recommendation",
           {{"jobs", forecast.jobs},
            {"work_s", service::whole(forecast.seconds)},
            {"concurrent_jobs", forecast.concurrent_jobs},
            {"nodes", figure(forecast.nodes)},
            {"jobs_per_node", figure(forecast.allowance.jobs_per_node)},
            {"packed_by", service::text(forecast.allowance.packed_by)},
            {"limited_by", service::text(forecast.limited_by)}}}};
}

Json attempt_json(const Campaign& campaign, Attempt attempt) {
  const campaign::Batch& batch = campaign.progress.batches[attempt.batch];
  const bool has_ended = campaign.progress.ending_of(attempt).has_value();
  const Ended ending = campaign.progress.ending_of(attempt).value_or(Ended());
  return {
      {"id", batch.plan.is_local || batch.id.empty()
                 ? Json()
                 : Json(fmt::format("{}_{}", batch.id, attempt.element))},
      {"pilot", campaign.progress.element_of(attempt).is_pilot},
      {"size", size_json(batch.plan.size)},
      {"outcome", has_ended ? Json(kOutcomeNames[static_cast<size_t>(ending.outcome)]) : Json()},
      {"exit_code", figure(ending.exit_code)},
      {"elapsed_s", figure(ending.elapsed_s)},
      {"mem_peak_bytes", figure(ending.peak_bytes)},
      {"cpu_time_s", figure(ending.cpu_s)},
      {"note", service::text(ending.note)},
      {"log", path_of(campaign, attempt, ".log")}};
}

Json job_json(const Campaign& campaign, size_t place) {
  const Task& task = campaign.spec.tasks[place];
  Json attempts = Json::array();
  for (const Attempt attempt : campaign.record_of(place).attempts) {
    attempts.push_back(attempt_json(campaign, attempt));
  }
  const Standing standing = campaign.standings[place];
  const bool is_next = attempts.empty() || standing <= Standing::kReady;
  return {{"name", task.name},
          {"class", campaign.spec.classes[task.kind].name},
          {"state", kStandingNames[static_cast<size_t>(standing)]},
          {"command", task.command},
          {"input_bytes", figure(campaign.inputs[place])},
          {"size", is_next ? size_json(campaign.size_of(place, campaign.is_pilot(place)))
                           : attempts.back()["size"]},
          {"attempts", attempts}};
}

Json savings_json(const Campaign& campaign) {
  const Savings savings = savings_of(campaign);
  const auto held = [](const Held& of) {
    return Json{{"memory_byte_s", service::whole(of[0])},
                {"time_limit_s", service::whole(of[1])},
                {"cpu_s", figure(of[2])},
                {"gpu_s", figure(of[3])}};
  };
  return {{"allocated", held(savings.allocated)},
          {"guessed", held(savings.guessed)},
          {"kills", savings.kills}};
}

}  // namespace

Json change_json(const Changed& change) {
  return {{"time", figure(amount(change.at))},
          {"class", change.kind},
          {"job", service::text(change.job)},
          {"resource", name_of(change.resource)},
          {"old", change.from},
          {"new", change.to},
          {"evidence", change.evidence}};
}

Json campaign_json(const Campaign& campaign, std::optional<Seconds> deadline) {
  const Forecast rest = forecast(campaign, deadline);
  Json classes = Json::array();
  for (size_t place = 0; place < rest.classes.size(); ++place) {
    classes.push_back(class_json(campaign, place, rest.classes[place]));
  }
  Json jobs = Json::array();
  for (size_t place = 0; place < campaign.spec.tasks.size(); ++place) {
    jobs.push_back(job_json(campaign, place));
  }
  Json changes = Json::array();
  std::ranges::transform(campaign.progress.changes, std::back_inserter(changes), change_json);
  return {{"name", campaign.spec.name},
          {"folder", campaign.folder},
          {"local", campaign.is_local},
          {"limits_known", campaign.site.has_value()},
          {"counts", counts_json(campaign, std::nullopt)},
          {"remaining_s", service::whole(rest.seconds)},
          {"deadline_s", figure(deadline)},
          {"meets_deadline", deadline ? Json(rest.seconds <= amount(*deadline)) : Json()},
          {"savings", savings_json(campaign)},
          {"classes", std::move(classes)},
          {"jobs", std::move(jobs)},
          {"changes", std::move(changes)}};
}

Json plan_json(const Campaign& campaign, const std::vector<Planned>& batches) {
  Json plan = Json::array();
  for (const Planned& batch : batches) {
    Texts jobs;
    std::ranges::transform(batch.elements, std::back_inserter(jobs), &campaign::Element::job);
    const size_t number = campaign.progress.batches.size() + plan.size();
    plan.push_back({{"class", batch.kind},
                    {"pilots", batch.elements.front().is_pilot},
                    {"jobs", jobs},
                    {"size", size_json(batch.size)},
                    {"sbatch_flags",
                     campaign.is_local ? Json() : Json(sbatch_options(campaign, batch, number))}});
  }
  return plan;
}

}  // namespace jobfit::cli
