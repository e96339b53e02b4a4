#include "service/why_records.h"

#include <algorithm>

#include "base/calendar.h"
#include "job/merge.h"
#include "script/measure.h"
#include "script/secrets.h"
#include "service/documents.h"
#include "service/fetch.h"
#include "slurm/accounting.h"

namespace jobfit::service {
namespace {

/// In the order in which their ids first came.
class Records {
 public:
  JobRecord* find(const std::string& id) {
    const auto place = places_.find(id);
    return place == places_.end() ? nullptr : &all_[place->second];
  }
  JobRecord& of(const std::string& id) {
    return places_.emplace(id, all_.size()).second ? all_.emplace_back(JobRecord{{.id = id}})
                                                   : *find(id);
  }
  std::vector<JobRecord>& all() { return all_; }

 private:
  std::map<std::string, size_t> places_;
  std::vector<JobRecord> all_;
};

Status add_accounted(const slurm::Client& client, const std::string& id, Records& records) {
  TRY_ASSIGN(auto endings, slurm::read_accounted_endings(client, {&id, 1}));
  const Time now = current_time();
  Time from = now;
  Time until;
  for (slurm::Ending& ending : endings) {
    // Asked for one component, sacct gives them all.
    if (id.find('+') == std::string::npos || ending.job.id == id) {
      from = std::min(from, ending.job.submit.value_or(now));
      until = std::max(until, ending.job.end.value_or(now));
      JobRecord& record = records.of(ending.job.id);
      record.job = ending.job;
      record.endings = {std::move(ending)};
    }
  }
  if (records.all().empty()) {
    return {};
  }
  TRY_ASSIGN(const auto accounting, slurm::Accounting::open(client, ""));
  // A step may end a little after its job.
  TRY(accounting.jobs(
      from - Seconds(1), until + Seconds(120), {&id, 1}, [&](slurm::Accounted&& each) {
        if (JobRecord* record = records.find(each.job.id);
            record != nullptr && each.job.submit == record->job.submit) {
          record->job = std::move(each.job);
          record->texts = {script::without_secrets(script::line_without_watcher(each.submit_line)),
                           std::move(each.work_dir)};
        }
        return Status();
      }));
  if (JobRecord& first = records.all().front();
      records.all().size() > 1 || first.job.state != State::kRunning) {
    if (const auto scripts = accounting.scripts({&first.job.id, 1});
        scripts.ok() && !scripts->empty()) {
      first.texts.script = script::without_secrets(scripts->begin()->second);
    }
  }
  return {};
}

/// Accounting hears of a job's end some seconds after the controller.
void add_queued(const slurm::Client& client, const std::string& id,
                std::span<const QueuedJob> queued, Records& records) {
  for (const QueuedJob& part : queued) {
    Job& job = records.of(part.job.id).job;
    if (job.state != part.job.state &&
        (is_active(job.state) || job.request.user.empty() || job.submit != part.job.submit)) {
      const std::string cluster = job.cluster;
      job = part.job;
      job.cluster = cluster;
      job.end = is_active(job.state) ? std::nullopt : job.end;
      job.elapsed =
          job.start ? std::optional(job.end.value_or(current_time()) - *job.start) : std::nullopt;
    }
  }
  auto endings = slurm::read_controller_endings(client, id);
  for (slurm::Ending& ending : endings.ok() ? std::span(*endings) : std::span<slurm::Ending>()) {
    if (JobRecord* record = records.find(ending.job.id)) {
      Job& job = record->job;
      if (!job.exit_code) {
        job.exit_code = ending.job.exit_code;
        job.exit_signal = ending.job.exit_signal;
        job.node_list = ending.job.node_list;
      }
      record->texts.work_dir = ending.work_dir;
      record->endings.insert(record->endings.begin(), std::move(ending));
    }
  }
  if (JobRecord& first = records.all().front();
      !first.texts.script && !is_active(first.job.state)) {
    const auto script =
        client.run({"scontrol", "write", "batch_script", queued.front().job.raw_id, "-"});
    if (script.ok() && script->starts_with("#!")) {
      first.texts.script = script::without_secrets(*script);
    }
  }
}

}  // namespace

Result<std::vector<JobRecord>> stored_records(Api* history, std::string_view id) {
  if (history == nullptr) {
    return std::vector<JobRecord>();
  }
  const auto document = fetch_job(*history, id);
  if (!document.ok() && document.error().cause == Cause::kNotFound) {
    return std::vector<JobRecord>();
  }
  TRY(document);
  Records records;
  // Only the last entry has them, and an array's elements share them.
  store::JobTexts texts;
  for (const Json& entry : member(*document, "jobs")) {
    Job job = job_in(entry);
    JobRecord& record = records.of(job.id);
    record.stored_state = job.state;
    record.job = std::move(job);
    const std::string script = text_at(entry, "script");
    texts = {text_at(entry, "submit_line"), text_at(entry, "work_dir"),
             script.empty() ? std::nullopt : std::optional(script)};
  }
  for (JobRecord& record : records.all()) {
    record.texts = texts;
  }
  return std::move(records.all());
}

Result<std::vector<JobRecord>> live_records(const slurm::Client& client, const std::string& id,
                                            std::span<const QueuedJob> queued,
                                            std::span<const JobRecord> stored,
                                            std::vector<std::string>& warnings) {
  Records records;
  if (const Status accounted = add_accounted(client, id, records); !accounted.ok()) {
    if (queued.empty() && records.all().empty()) {
      return accounted.error();
    }
    warnings.push_back(accounted.error().within("cannot read the job's accounting").message);
  }
  if (!queued.empty()) {
    add_queued(client, id, queued, records);
  }
  for (const JobRecord& known : stored) {
    if (JobRecord* record = records.find(known.job.id);
        record != nullptr && same_attempt(known.job, record->job)) {
      record->job = merge(known.job, record->job);
      record->stored_state = known.stored_state;
      record->texts.script = record->texts.script ? record->texts.script : known.texts.script;
    }
  }
  for (JobRecord& record : records.all()) {
    record.texts.script =
        record.texts.script ? record.texts.script : records.all().front().texts.script;
  }
  return std::move(records.all());
}

}  // namespace jobfit::service
