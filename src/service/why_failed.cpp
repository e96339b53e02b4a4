#include "service/why_failed.h"

#include <algorithm>

#include "base/text.h"
#include "formats/hostlist.h"
#include "formats/site_file.h"
#include "insight/pod_failure.h"
#include "job/pod_facts.h"
#include "service/advise.h"
#include "service/failure_flags.h"
#include "service/fetch.h"
#include "service/findings.h"
#include "service/job_logs.h"
#include "service/parameters.h"
#include "service/submit.h"
#include "service/submit_line.h"
#include "slurm/queue.h"
#include "slurm/site.h"

namespace jobfit::service {
namespace {

using insight::Failure;
using insight::FailureCause;

constexpr Bytes kLogTail(256 * kMiB);
constexpr Bytes kElementLogTail(4 * kMiB);
constexpr Seconds kLogPatience(20);
/// Each costs requests to the store.
constexpr int64_t kMostLookedInto = 200;
constexpr size_t kMostLogWarnings = 3;

/// "1-3,7".
std::string indexes_of(std::span<const std::string> ids) {
  std::vector<int64_t> all;
  for (const std::string& id : ids) {
    all.push_back(parse_integer(id.substr(id.find('_') + 1)).value_or(0));
  }
  std::ranges::sort(all);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < all.size(); first = ++last) {
    while (last + 1 < all.size() && all[last + 1] == all[last] + 1) {
      ++last;
    }
    ranges.push_back(first == last ? std::to_string(all[first])
                                   : fmt::format("{}-{}", all[first], all[last]));
  }
  return join(ranges, ",");
}

std::string log_command(const Job& job, std::span<const JobRecord> records) {
  const std::string_view container = pod_name_in(job.id).container;
  const bool was_restarted = std::ranges::any_of(records, [&](const JobRecord& each) {
    return pod_name_in(each.job.id).container == container && each.job.start > job.start;
  });
  return fmt::format("{} -c {}{} | jobfit why {} --log -", kubectl_line(job, "logs"),
                     shell_word(container), was_restarted ? " --previous" : "", shell_word(job.id));
}

class Inquest {
 public:
  Inquest(const slurm::Client* client, Api* history, const Settings& settings, Why& why)
      : client_(client), history_(history), settings_(settings), why_(why) {}

  /// `closely` takes in the health of its nodes, and records the cause.
  std::optional<Failure> examine(const JobRecord& record, insight::LogVerdict log, bool closely) {
    insight::Aftermath aftermath{.job = record.job, .log = std::move(log)};
    for (const slurm::Ending& ending : record.endings) {
      aftermath.steps.insert(aftermath.steps.end(), ending.steps.begin(), ending.steps.end());
      if (!ending.failed_node.empty()) {
        aftermath.failed_nodes = {ending.failed_node};
      }
    }
    auto failure = insight::failure_of(aftermath);
    if (!failure || !closely) {
      return failure;
    }
    if (aftermath.failed_nodes.empty() && (failure->cause == FailureCause::kNodeFailure ||
                                           failure->cause == FailureCause::kCommunication)) {
      aftermath.failed_nodes = nodes_out_of_service(record.job);
    }
    aftermath.gpu_troubles = gpu_troubles(record);
    failure = insight::failure_of(aftermath);
    // The history has a pod's reason, and takes a cause for what a log said.
    if (failure && failure->certain && failure->summary.empty()) {
      record_cause(record, failure->cause);
    }
    return failure;
  }

  void prescribe(const JobRecord& record, FailedParts& parts) {
    const bool sized = is_about_size(parts.failure.cause);
    const auto advice = sized ? advice_for(record.job) : std::nullopt;
    const auto site = sized ? site_for(record.job.request.user) : std::nullopt;
    Mending mending =
        mend(record, parts.failure, advice ? &*advice : nullptr, site ? &*site : nullptr);
    if (sized && !site && !mending.flags.empty()) {
      mending.notes.emplace_back("The site's limits are not known.");
    }
    for (const std::string& note : mending.notes) {
      parts.failure.fix += ' ' + note;
    }
    if (!mending.flags.empty()) {
      if (!array_of(record.job.id).empty()) {
        const auto written = written_options(record, record.texts.script.value_or(""));
        const script::Option* array = written ? written->find("array") : nullptr;
        const std::string given = array != nullptr ? array->value.value_or("") : "";
        mending.flags.push_back("--array=" + indexes_of(parts.ids) +
                                given.substr(std::min(given.find('%'), given.size())));
      }
      parts.command = submit_again(record, mending.flags);
      parts.sbatch_flags = std::move(mending.flags);
    }
  }

  std::vector<insight::Finding> findings_of(const JobRecord& record) {
    if (history_ != nullptr && record.stored_state == record.job.state) {
      net::Query query = place_of(record.job);
      add_overrides(settings_, kPriceParameters, query);
      add_overrides(settings_, "risk", query);
      if (const auto document =
              look_up(job_path(record.job.id, "findings"), query, "the job's findings")) {
        std::vector<insight::Finding> findings;
        std::ranges::transform(member(*document, "findings"), std::back_inserter(findings),
                               finding_in);
        return findings;
      }
    }
    return findings_of_record(record.job, settings_);
  }

  void warn(std::string warning) {
    if (std::ranges::count(why_.warnings, warning) == 0 && ++warnings_ <= kMostLogWarnings) {
      why_.warnings.push_back(std::move(warning));
    }
  }

 private:
  std::optional<Json> look_up(const std::string& path, const net::Query& query,
                              std::string_view what) {
    auto document = fetch(*history_, path, query);
    if (!document.ok()) {
      warn(fmt::format("cannot read {}: {}", what, document.error().message));
      return std::nullopt;
    }
    return *std::move(document);
  }

  std::vector<insight::GpuTrouble> gpu_troubles(const JobRecord& record) {
    std::vector<insight::GpuTrouble> troubles;
    if (history_ != nullptr && record.stored_state && record.job.request.gpus > 0) {
      const Json document = look_up(job_path(record.job.id, "gpu_flags"), place_of(record.job),
                                    "the health of the job's GPUs")
                                .value_or(Json());
      for (const Json& flag : member(document, "flags")) {
        troubles.push_back(
            {text_at(flag, "node"), text_at(flag, "kind"), text_at(flag, "evidence")});
      }
    }
    return troubles;
  }

  std::vector<std::string> nodes_out_of_service(const Job& job) {
    if (!loads_ && client_ != nullptr) {
      auto read = slurm::read_node_loads(*client_);
      loads_ = read.ok() ? *std::move(read) : std::vector<NodeLoad>();
    }
    auto nodes = formats::expand_hosts(job.node_list).value_or(Names());
    std::erase_if(nodes, [&](const std::string& name) {
      return !loads_ || std::ranges::none_of(*loads_, [&](const NodeLoad& node) {
        return node.name == name && !node.usable;
      });
    });
    return nodes;
  }

  void record_cause(const JobRecord& record, FailureCause cause) {
    const std::string_view name = insight::words_of(cause).name;
    if (history_ == nullptr || !record.stored_state || record.job.failure_cause == name) {
      return;
    }
    const auto sent = history_->send({.method = "PUT",
                                      .path = job_path(record.job.id, "cause"),
                                      .query = place_of(record.job),
                                      .body = compact({{"cause", name}})});
    if (!sent.ok() && sent.error().cause != Cause::kForbidden) {
      warn(sent.error().within("cannot record the cause").message);
    }
  }

  std::optional<JobAdvice> advice_for(const Job& job) {
    if (history_ == nullptr) {
      return std::nullopt;
    }
    const script::Submission submission = submission_of(job);
    const auto answer = ask_advice(*history_, settings_, {&submission, 1}, job.request.user);
    return answer.ok() ? std::optional(answer->components.front()) : std::nullopt;
  }

  std::optional<Site> site_for(const std::string& user) {
    const auto toml = history_ != nullptr
                          ? history_->get("/api/v1/site", {{"format", "toml"}, {"user", user}})
                          : fail("");
    auto site = toml.ok() ? formats::parse_site(*toml) : toml.error();
    if (!site.ok() && client_ != nullptr) {
      std::vector<std::string> gaps;
      const auto config = slurm::read_config(*client_);
      site = config.ok() ? slurm::read_site(*client_, *config, user, gaps) : config.error();
    }
    return site.ok() ? std::optional(*std::move(site)) : std::nullopt;
  }

  const slurm::Client* client_;
  Api* history_;
  const Settings& settings_;
  Why& why_;
  std::optional<std::vector<NodeLoad>> loads_;
  size_t warnings_ = 0;
};

}  // namespace

Status explain_run(std::span<const JobRecord> records, const std::optional<std::string>& log,
                   const slurm::Client* client, Api* history, const Settings& settings, Why& why) {
  const bool single = records.size() == 1;
  if (log && !single) {
    return misuse(
        "a log is of one job: name one, as {}",
        printable((is_pod(records.back().job.request) ? records.back() : records.front()).job.id));
  }
  Inquest inquest(client, history, settings, why);
  const Deadline deadline = deadline_in(kLogPatience);
  // The record of each failure's first part.
  std::vector<const JobRecord*> firsts;
  int64_t looked_into = 0;
  for (const JobRecord& record : records) {
    const Job& job = record.job;
    if (!log && (is_active(job.state) || (!single && job.reason == "PodFailed") ||
                 (!single && job.state == State::kCompleted && !ran_out_of_memory(job)))) {
      continue;
    }
    const bool closely =
        ++looked_into <= kMostLookedInto && std::chrono::steady_clock::now() < deadline;
    LogsRead logs;
    if (log) {
      TRY_ASSIGN(logs, read_named_log(*log));
    } else if (!closely) {
      inquest.warn(
          "not all logs were read: the other elements are judged by their states and exit codes");
    } else if (job.start && job.cluster != "local" && !is_pod(job.request)) {
      logs = read_job_logs(record, single ? kLogTail : kElementLogTail, deadline);
    }
    // A job that runs has no cause yet, unless its owner points at one.
    auto failure = is_active(job.state) ? insight::failure_in(logs.verdict)
                                        : inquest.examine(record, logs.verdict, closely);
    for (std::string& warning :
         failure || log ? std::span(logs.warnings) : std::span<std::string>()) {
      inquest.warn(std::move(warning));
    }
    if (!failure) {
      continue;
    }
    const auto alike = std::ranges::find(
        why.failures, failure->cause, [](const FailedParts& each) { return each.failure.cause; });
    if (alike == why.failures.end()) {
      why.failures.push_back({*std::move(failure), {job.id}, std::move(logs.files)});
      firsts.push_back(&record);
      continue;
    }
    alike->ids.push_back(job.id);
    // kubelet keeps the logs of a container's last two attempts only.
    if (is_pod(job.request)) {
      firsts[alike - why.failures.begin()] = &record;
    }
    std::ranges::copy_if(failure->nodes, std::back_inserter(alike->failure.nodes),
                         [&](const std::string& node) {
                           return std::ranges::count(alike->failure.nodes, node) == 0;
                         });
  }
  for (size_t place = 0; place < firsts.size(); ++place) {
    if (const Job& job = firsts[place]->job; is_pod(job.request)) {
      FailedParts& parts = why.failures[place];
      parts.sbatch_flags = insight::mend_pod(job, parts.failure);
      parts.log_command = job.start ? log_command(job, records) : "";
      // Only the last record has its own message.
      if (const auto& message = firsts[place]->texts.script;
          message && firsts[place] == &records.back()) {
        parts.failure.evidence.push_back("Kubernetes said: " + shorten(*message, 400));
      }
    } else if (job.cluster != "local") {
      // A run of `jobfit run` outside Slurm has no options to change.
      inquest.prescribe(*firsts[place], why.failures[place]);
    }
  }
  std::ranges::stable_sort(why.failures, std::greater(),
                           [](const FailedParts& each) { return each.ids.size(); });
  if (single && records.front().job.start && records.front().job.state != State::kPending) {
    why.findings = inquest.findings_of(records.front());
  } else if (!single && !why.pending) {
    // The longest run stands for the others.
    const JobRecord& longest = *std::ranges::max_element(
        records, {}, [](const JobRecord& each) { return each.job.elapsed; });
    why.findings = inquest.findings_of(longest);
    why.findings_of = longest.job.id;
  }
  return {};
}

}  // namespace jobfit::service
