#include "service/job_series.h"

#include "job/gaps.h"
#include "service/jobs.h"

namespace jobfit::service {
namespace {

Millis time_watched(const std::vector<Chunk>& streams) {
  Millis watched{0};
  for (const Chunk& stream : streams) {
    const std::vector<Instant> times = times_of(stream.samples);
    for (size_t place = 1; place < times.size(); ++place) {
      watched += follows_gap(times, place) ? Millis() : times[place] - times[place - 1];
    }
  }
  return watched;
}

}  // namespace

Result<store::StoredJob> find_attempt(const Call& call) {
  const JobFilter filter{.audience = call.caller.audience(), .clusters = call.list("cluster")};
  TRY_ASSIGN(const auto attempts, call.store.find(call.id));
  TRY_ASSIGN(const int64_t submit, call.number("submit", -1));
  const auto rank = [&](const Job& job) { return std::pair(job.id == call.id, job.start); };
  const store::StoredJob* best = nullptr;
  for (const store::StoredJob& each : attempts) {
    const Job& job = each.job;
    if ((job.id == call.id || job.raw_id == call.id) && filter.admits(summarise(job, "")) &&
        (submit < 0 || job.submit == Time(Seconds(submit))) &&
        (best == nullptr || rank(job) >= rank(best->job))) {
      best = &each;
    }
  }
  if (best == nullptr) {
    return no_such_job(call.id);
  }
  return *best;
}

Result<std::vector<Chunk>> read_node(store::Store& store, const NodeStreams::mapped_type& streams,
                                     Instant from, Instant until) {
  std::vector<Chunk> by_agent;
  std::vector<Chunk> by_run;
  for (const store::StoredStream& each : streams) {
    TRY_ASSIGN(Chunk stream, store::read_stream(store.database(), each, from, until));
    if (!stream.samples.empty()) {
      stream.stream = each.stream;
      (each.stream.observer == Stream::Observer::kAgent ? by_agent : by_run)
          .push_back(std::move(stream));
    }
  }
  const bool run = by_agent.empty() || time_watched(by_run) > time_watched(by_agent) * 2;
  return std::move(run ? by_run : by_agent);
}

}  // namespace jobfit::service
