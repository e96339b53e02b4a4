#include "service/causes.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "formats/hostlist.h"
#include "service/body.h"
#include "service/job_logs.h"
#include "service/job_series.h"
#include "store/gpus.h"

namespace jobfit::service {
namespace {

/// An agent may see a fault only after it has ended the job.
constexpr Seconds kFlagDelay(120);

constexpr int64_t kMostEnded = 20'000;
constexpr size_t kMostLogs = 200;
constexpr Bytes kCauseLogTail(kMiB);
constexpr Seconds kCauseLogPatience(10);

Status save(store::Store& store, std::vector<Job> jobs) {
  TRY_ASSIGN(store::JobWriter writer, store.write_jobs());
  for (Job& job : jobs) {
    TRY(writer.add(std::move(job)));
  }
  TRY(writer.commit());
  return {};
}

/// Without a series, or with MIG instances, which of a node's cards were the job's is not known.
Result<bool> may_have_held(store::Store& store, const NodeStreams& nodes,
                           const store::StoredCard& card) {
  const auto node = nodes.find(card.node);
  if (node == nodes.end() || !card.card.uuid.starts_with("GPU-")) {
    return true;
  }
  TRY_ASSIGN(const auto streams, read_node(store, node->second));
  bool any = false;
  for (const Chunk& stream : streams) {
    for (const Sample& sample : stream.samples) {
      for (const GpuUse& gpu : sample.gpus) {
        if (gpu.uuid == card.card.uuid || gpu.uuid.starts_with("MIG-")) {
          return true;
        }
        any = true;
      }
    }
  }
  return !any;
}

}  // namespace

Result<net::Response> put_cause_route(const Call& call) {
  TRY_ASSIGN(BodyReader body, BodyReader::of(call.request.body));
  std::string cause;
  body.read("cause", cause);
  TRY(body.status());
  if (!insight::parse_cause(cause)) {
    return misuse("cause: {} is not one; /api/v1/openapi.yaml lists them", quote(cause));
  }
  TRY_ASSIGN(store::StoredJob attempt, find_attempt(call));
  if (call.caller.role != Role::kAdmin && attempt.job.request.user != call.caller.name) {
    return fail("only a job's owner or an admin may say why it failed").because(Cause::kForbidden);
  }
  attempt.job.failure_cause = cause;
  TRY(save(call.store, {attempt.job}));
  return json_response(finish(Json::object()));
}

Result<net::Response> gpu_flags_route(const Call& call) {
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  TRY_ASSIGN(const store::StoredJob attempt, find_attempt(call));
  const Job& job = attempt.job;
  const auto hosts = formats::expand_hosts(job.node_list);
  Json list = Json::array();
  if (hosts && job.start && job.request.gpus > 0) {
    TRY_ASSIGN(const auto cards, store::read_cards(call.store.database(), "", *job.start, true));
    TRY_ASSIGN(const NodeStreams nodes, streams_of(call.store, attempt));
    for (const store::StoredCard& each : cards) {
      if (std::ranges::count(*hosts, each.node) == 0 ||
          (!each.cluster.empty() && !job.cluster.empty() && each.cluster != job.cluster)) {
        continue;
      }
      TRY_ASSIGN(const bool held, may_have_held(call.store, nodes, each));
      for (const GpuFlag& flag : each.card.flags) {
        if (held && flag.first <= job.end.value_or(current_time()) + kFlagDelay) {
          list.push_back({{"node", each.node},
                          {"uuid", each.card.uuid},
                          {"kind", flag.kind},
                          {"evidence", flag.evidence}});
        }
      }
    }
  }
  return json_response(finish({{"id", job.id}, {"flags", std::move(list)}}));
}

Status record_causes(store::Store& store, const slurm::Client& client, const Synced& synced) {
  const std::string user = clean_text(current_user());
  std::vector<store::StoredJob> failed;
  TRY(store.ended_after(synced.from, kMostEnded, [&](store::StoredJob&& each) {
    const Job& job = each.job;
    if (job.request.user == user && job.cluster == synced.cluster && is_failure(job.state) &&
        job.failure_cause.empty()) {
      failed.push_back(std::move(each));
    }
    return Status();
  }));
  std::ranges::reverse(failed);
  failed.resize(std::min(failed.size(), kMostLogs));
  if (failed.empty()) {
    return {};
  }
  std::vector<std::string> ids;
  std::ranges::transform(failed, std::back_inserter(ids), [](auto& each) { return each.job.id; });
  TRY_ASSIGN(const auto endings, slurm::read_accounted_endings(client, ids));
  const Deadline deadline = deadline_in(kCauseLogPatience);
  std::vector<Job> explained;
  for (auto& [row, job] : failed) {
    // An earlier attempt's log has been written over.
    const auto ending = std::ranges::find_if(endings, [&, &last = job](const slurm::Ending& each) {
      return each.job.id == last.id && each.job.submit == last.submit;
    });
    if (ending == endings.end() || std::chrono::steady_clock::now() > deadline) {
      continue;
    }
    TRY_ASSIGN(store::JobTexts texts, store::texts_of(store.database(), row));
    const LogsRead logs =
        read_job_logs({job, std::move(texts), {*ending}}, kCauseLogTail, deadline);
    if (const auto failure = insight::failure_of({job, ending->steps, logs.verdict});
        failure && failure->certain) {
      job.failure_cause = insight::words_of(failure->cause).name;
      explained.push_back(std::move(job));
    }
  }
  return explained.empty() ? Status() : save(store, std::move(explained));
}

}  // namespace jobfit::service
