#include "agent/tracker.h"

#include <algorithm>

#include "agent/log.h"
#include "job/clock.h"
#include "job/container_id.h"

namespace jobfit::agent {
namespace {

constexpr Millis kYoungInterval{1000};
constexpr Millis kSettlingTime{1000};
constexpr Millis kRootSearchInterval{60'000};
/// A container that is still being set up may look like a sandbox.
constexpr Millis kJudgingTime{10'000};
constexpr int kMostExtraReadings = 50;

/// The next multiple of the period, so that all jobs are read in one waking and spooled as one.
Deadline next_tick(Deadline now, Millis period) {
  return now + period - now.time_since_epoch() % period;
}

/// Periods that divide a second coincide often.
Millis round_period(Millis wanted) {
  for (const int period : {1000, 500, 250, 100, 50}) {
    if (wanted >= Millis(period)) {
      return Millis(period);
    }
  }
  return Millis(25);
}

}  // namespace

Tracker::Tracker(Settings settings, std::shared_ptr<host::Machine> machine, Watcher& watcher,
                 Gpus& gpus, std::map<int64_t, Chunk> earlier)
    : settings_(std::move(settings)),
      node_name_(node_name(settings_)),
      machine_(std::move(machine)),
      watcher_(watcher),
      gpus_(gpus),
      earlier_(std::move(earlier)) {}

Batch Tracker::advance(const Watcher::News& news, Deadline now) {
  Batch batch;
  // The end of a task leaves moments to read its cgroup, so that comes before any search.
  read_due(news, now, batch);
  const bool new_roots = news.roots || now >= next_root_search_;
  if (new_roots) {
    find_roots(now);
  }
  if (new_roots || news.jobs || now >= next_job_search_) {
    find_jobs(now, batch);
    read_due({}, now, batch);
  }
  if (std::vector<Card> cards = gpus_.advance(now); !cards.empty()) {
    const Instant at = std::ranges::max(cards, {}, &Card::at).at;
    batch.push_back({.stream = {.cluster = settings_.cluster, .node = node_name_, .began = at},
                     .last = true,
                     .cards = std::move(cards)});
  }
  // These ended while the agent was away.
  for (auto& [id, chunk] : std::exchange(earlier_, {})) {
    batch.push_back({.stream = std::move(chunk.stream), .last = true});
  }
  starting_ = false;
  return batch;
}

void Tracker::find_roots(Deadline now) {
  const auto search = [&](host::JobRoots (*find)(const host::Folder&)) {
    // Twice, since one may appear between the look and the watch.
    for (const std::string& folder : find(*machine_->cgroups).nurseries) {
      watcher_.watch_for_roots(machine_->cgroups->path_of(folder));
    }
    return find(*machine_->cgroups).roots;
  };
  roots_ = search(host::find_slurm_roots);
  if (settings_.kubernetes) {
    pod_roots_ = search(host::find_pod_roots);
  }
  next_root_search_ = next_tick(
      now, roots_.empty() && pod_roots_.empty() ? settings_.interval : kRootSearchInterval);
}

void Tracker::find_jobs(Deadline now, Batch& batch) {
  next_job_search_ = next_tick(now, settings_.interval);
  host::FoundJobs found;
  std::set<std::string> watched;
  for (size_t before = SIZE_MAX; before != watched.size();) {
    before = watched.size();
    found = host::find_jobs(*machine_->cgroups, roots_);
    host::FoundJobs containers = host::find_containers(*machine_->cgroups, pod_roots_);
    std::ranges::move(containers.jobs, std::back_inserter(found.jobs));
    std::ranges::move(containers.nurseries, std::back_inserter(found.nurseries));
    for (const std::string& folder : found.nurseries) {
      if (watched.insert(folder).second) {
        watcher_.watch_for_jobs(machine_->cgroups->path_of(folder));
      }
    }
  }
  // A listing can fail for other reasons, so only the cgroup itself can say that it has gone.
  std::set<std::string> followed;
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    auto& [key, job] = *entry;
    const auto facts = machine_->cgroups->facts(job.cgroup.place.full());
    if (!sandboxes_.contains(job.cgroup.job_id) &&
        (facts.ok() ? facts->inode == key : !host::is_gone(facts.error()))) {
      followed.insert(job.cgroup.place.path);
      ++entry;
      continue;
    }
    keep(job, true, batch);
    watcher_.forget(key);
    gpus_.forget(key);
    entry = jobs_.erase(entry);
  }
  const std::set<std::string> sandboxes = std::exchange(sandboxes_, {});
  for (const host::JobCgroup& cgroup : found.jobs) {
    if (sandboxes.contains(cgroup.job_id)) {
      sandboxes_.insert(cgroup.job_id);
      continue;
    }
    const bool is_ours =
        settings_.node.empty() || cgroup.node.empty() || cgroup.node == settings_.node;
    if (is_ours && !followed.contains(cgroup.place.path) && !jobs_.contains(cgroup.inode)) {
      adopt(cgroup, now);
    }
  }
}

void Tracker::adopt(const host::JobCgroup& cgroup, Deadline now) {
  watcher_.watch_job(cgroup.inode, machine_->cgroups->path_of(cgroup.place.full()));
  Job job{.cgroup = cgroup,
          .sampler = host::Sampler::of_job(machine_, cgroup),
          .may_be_stale = starting_,
          .unsettled_until = starting_ ? now : now + kSettlingTime};
  if (is_container_id(cgroup.job_id)) {
    job.tenant = host::Tenant::kUnknown;
    job.judge_by = now + kJudgingTime;
  }
  if (const auto earlier = earlier_.extract(job.sampler.stream().id)) {
    job.sampler.resume(earlier.mapped());
    job.may_be_stale = false;
  }
  gpus_.adopt(cgroup);
  jobs_.emplace(cgroup.inode, std::move(job));
}

void Tracker::read_due(const Watcher::News& news, Deadline now, Batch& batch) {
  std::vector<host::Sampler*> full;
  std::vector<host::Sampler*> polled;
  std::vector<std::pair<Job*, bool>> read;
  for (auto& [key, job] : jobs_) {
    const bool stirred = news.stirred.contains(key);
    const bool sample_due = now >= job.next_sample || news.stop;
    if (!stirred && !sample_due && now < job.next_poll) {
      continue;
    }
    job.unsettled_until = stirred ? now + kSettlingTime : job.unsettled_until;
    // Half of them are kept for the ends of tasks.
    const bool extra =
        now < job.unsettled_until && job.extra_readings > (stirred ? 0 : kMostExtraReadings / 2);
    job.extra_readings -= extra ? 1 : 0;
    auto& among = sample_due || extra ? full : polled;
    among.insert(stirred ? among.begin() : among.end(), &job.sampler);
    read.emplace_back(&job, sample_due || extra);
  }
  host::Sampler::read(full, host::Pass::kFull);
  host::Sampler::read(polled, host::Pass::kPoll);

  for (const auto& [job, in_full] : read) {
    for (const std::string& trouble : job->sampler.take_troubles()) {
      log("job {}: {}", job->sampler.stream().job_id, trouble);
    }
    if (in_full) {
      judge(*job, now);
      watcher_.watch_tasks(job->cgroup.inode, job->sampler.tasks());
      gpus_.note_tasks(job->cgroup.inode, job->sampler.tasks());
    }
    const Millis wanted = job->sampler.poll_interval();
    job->next_poll = next_tick(
        now, round_period(now < job->unsettled_until ? std::min(wanted, Millis(100)) : wanted));
    if (now < job->next_sample && !news.stop) {
      continue;
    }
    if (job->next_sample == Deadline()) {
      const Millis age = std::max(wall_clock() - job->sampler.stream().began, Millis(0));
      job->young_until = now + settings_.youth - age;
    }
    keep(*job, false, batch);
    job->extra_readings = kMostExtraReadings;
    job->next_sample =
        next_tick(now, now < job->young_until ? std::min(kYoungInterval, settings_.interval)
                                              : settings_.interval);
  }
}

void Tracker::judge(Job& job, Deadline now) {
  using enum host::Tenant;
  if (!job.tenant) {
    return;
  }
  const host::Tenant seen = host::tenant_of(*machine_->proc, *machine_->cgroups, job.cgroup.place);
  job.tenant = seen == kUnknown ? *job.tenant : seen;
  if (job.tenant == kContainer || (job.tenant == kUnknown && now >= job.judge_by)) {
    job.tenant.reset();
  } else if (now >= job.judge_by) {
    sandboxes_.insert(job.cgroup.job_id);
  }
}

void Tracker::keep(Job& job, bool last, Batch& batch) const {
  // What has been read stays with the sampler, so that a peak is not lost.
  if (job.tenant == host::Tenant::kSandbox || (job.tenant && !last)) {
    return;
  }
  std::optional<Sample> sample = job.sampler.take();
  job.may_be_stale = job.may_be_stale && (last || !sample || (*sample)[Metric::kThreads] == 0);
  if (job.may_be_stale || (!sample && !last)) {
    return;
  }
  Chunk chunk{.stream = stream_of(job), .steps = job.sampler.take_steps(), .last = last};
  if (sample) {
    sample->gpus = gpus_.take(job.cgroup.inode);
    chunk.samples.push_back(*sample);
    job.latest = std::move(sample);
  }
  batch.push_back(std::move(chunk));
}

Stream Tracker::stream_of(const Job& job) const {
  Stream stream = job.sampler.stream();
  stream.cluster = settings_.cluster;
  if (stream.node.empty()) {
    stream.node = node_name_;
  }
  return stream;
}

Deadline Tracker::next_due() const {
  Deadline due = std::min({next_root_search_, next_job_search_, gpus_.next_due()});
  for (const auto& [key, job] : jobs_) {
    due = std::min({due, job.next_sample, job.next_poll});
  }
  return due;
}

Snapshot Tracker::snapshot() const {
  Snapshot snapshot{.health = machine_->health,
                    .node_name = node_name_,
                    .readings = gpus_.readings(),
                    .cards = gpus_.cards()};
  for (const auto& [key, job] : jobs_) {
    if (job.latest) {
      snapshot.jobs.emplace_back(stream_of(job), *job.latest);
    }
  }
  if (!snapshot.jobs.empty() && !machine_->node->busy) {
    snapshot.node = machine_->node->findings.sample;
  }
  return snapshot;
}

}  // namespace jobfit::agent
