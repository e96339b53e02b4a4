#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <thread>

#include "base/calendar.h"
#include "base/claim.h"
#include "base/process.h"
#include "base/text.h"
#include "campaign/backend.h"
#include "campaign/batch_files.h"
#include "campaign/local_site.h"
#include "host/sampler.h"

// A job runs in a session of its own, and outlives the run that started it. It holds a lock on
// ELEMENT.run, which has its process's id and its GPUs. ELEMENT.killed names the limit that ended
// it, or is empty if the campaign was stopped.
namespace jobfit::campaign {
namespace {

using enum Resource;

constexpr Millis kWatchInterval(200);
/// For a job to end once it is told to.
constexpr Seconds kGrace(10);

struct Process {
  pid_t pid = 0;
  std::string gpus;
  /// By the steady clock, so that a step of the machine's kills no job.
  Deadline began;
  std::optional<host::Sampler> sampler;
  std::optional<int> exit_code;
};

std::optional<Time> written_at(const std::string& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 ? std::optional(Time(Seconds(facts.st_mtime)))
                                         : std::nullopt;
}

bool is_locked(const std::string& path) {
  const auto file = File::open(path);
  return file.ok() && flock(file->descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

class LocalBackend : public Backend {
 public:
  explicit LocalBackend(const Campaign& campaign) : campaign_(campaign) {}

  Result<Sight> look() override {
    reap();
    Sight sight;
    for (const Attempt attempt : campaign_.progress.open_attempts()) {
      const std::string marker = path_of(campaign_, attempt, ".run");
      const auto began = written_at(marker);
      if (!began) {
        continue;
      }
      // In this order, since a job writes its summary before it lets go.
      // What has left the job's session may hold the lock for ever.
      const auto killed = written_at(path_of(campaign_, attempt, ".killed"));
      const bool is_alive = is_locked(marker) && !(killed && current_time() - *killed > kGrace);
      const auto summary = read_summary(campaign_, attempt);
      if (is_alive && !summary) {
        sight.running.insert(attempt);
        adopt(attempt, *began);
      } else {
        sight.ended.push_back(settle(attempt, summary, *began));
        processes_.erase(attempt);
      }
    }
    return sight;
  }

  Result<std::string> submit(const Batch& /*batch*/) override { return host_name(); }
  Status release(const Batch& /*batch*/) override { return {}; }

  Status tend(Millis longest) override {
    TRY(start_what_fits());
    for (const Deadline last = deadline_in(longest); Deadline::clock::now() < last;) {
      if (usleep(static_cast<useconds_t>(kWatchInterval.count() * 1000)) != 0 || reap()) {
        break;
      }
      for (auto& [attempt, process] : processes_) {
        TRY(hold_to_limits(attempt, process));
      }
    }
    return {};
  }

  bool stop() override {
    for (const auto& [attempt, process] : processes_) {
      // A program may answer the signal by saving its state and exiting with 0.
      if (!read_summary(campaign_, attempt)) {
        std::ignore = end(attempt, process, "", SIGTERM);
      }
    }
    const auto is_alive = [&](const auto& each) {
      return is_locked(path_of(campaign_, each.first, ".run"));
    };
    for (const Deadline last = deadline_in(kGrace); std::ranges::any_of(processes_, is_alive);) {
      if (Deadline::clock::now() > last) {
        std::ranges::for_each(processes_, [&](const auto& each) {
          signal_session(each.first, each.second, SIGKILL);
        });
        break;
      }
      std::this_thread::sleep_for(kWatchInterval);
    }
    return true;
  }

 private:
  /// True if a child had ended.
  bool reap() {
    bool any = false;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0; any = true) {
      for (auto& [attempt, process] : processes_) {
        process.exit_code =
            process.pid == pid && WIFEXITED(status) ? WEXITSTATUS(status) : process.exit_code;
      }
    }
    return any;
  }

  /// The lock shows that the id has not passed to another process. A session, unlike a group, has
  /// what `timeout` starts too.
  void signal_session(Attempt attempt, const Process& process, int signal) const {
    if (process.pid <= 1 || !is_locked(path_of(campaign_, attempt, ".run"))) {
      return;
    }
    kill(-process.pid, signal);
    std::error_code error;
    for (std::filesystem::directory_iterator at("/proc", error), last; !error && at != last;
         at.increment(error)) {
      const auto pid =
          static_cast<pid_t>(parse_integer(at->path().filename().string()).value_or(0));
      if (pid > 1 && getsid(pid) == process.pid && getpgid(pid) != process.pid) {
        kill(pid, signal);
      }
    }
  }

  Status end(Attempt attempt, const Process& process, std::string_view limit, int signal) const {
    const std::string path = path_of(campaign_, attempt, ".killed");
    const Status noted = written_at(path) ? Status() : replace_file(path, limit);
    signal_session(attempt, process, signal);
    return noted;
  }

  void adopt(Attempt attempt, Time began) {
    if (!processes_.contains(attempt)) {
      const auto text = read_file(path_of(campaign_, attempt, ".run"), kMiB);
      std::string_view rest = text.ok() ? trim(*text) : "";
      const auto pid = static_cast<pid_t>(parse_integer(take_until(rest, ' ')).value_or(0));
      processes_.emplace(attempt, Process{pid, std::string(rest),
                                          Deadline::clock::now() - (current_time() - began)});
    }
  }

  [[nodiscard]] Ended settle(Attempt attempt, const std::optional<Ended>& summary,
                             Time began) const {
    Ended ending = summary.value_or(Ended{.batch = static_cast<int64_t>(attempt.batch),
                                          .element = static_cast<int64_t>(attempt.element),
                                          .outcome = Outcome::kCancelled});
    const std::string path = path_of(campaign_, attempt, ".killed");
    // A full disk may have kept the summary from being written.
    if (const auto own = processes_.find(attempt);
        !summary && own != processes_.end() && own->second.exit_code) {
      ending.exit_code = own->second.exit_code;
      ending.outcome = ending.exit_code == 0 ? Outcome::kCompleted : Outcome::kFailed;
    }
    if (const auto limit = read_file(path, kKiB);
        limit.ok() && (limit->empty() || ending.outcome != Outcome::kCompleted)) {
      ending.outcome = limit->empty()               ? Outcome::kInterrupted
                       : *limit == name_of(kMemory) ? Outcome::kOutOfMemory
                                                    : Outcome::kTimeout;
      ending.elapsed_s = std::max(amount(written_at(path).value_or(began) - began), 0.0);
    }
    // Nobody cancels one job here: the campaign was stopped, or the machine went down.
    ending.outcome = ending.outcome == Outcome::kCancelled ? Outcome::kInterrupted : ending.outcome;
    return ending;
  }

  Status hold_to_limits(Attempt attempt, Process& process) {
    if (!process.sampler && process.pid > 1 && machine_.ok()) {
      process.sampler = host::Sampler::of_descendants(*machine_, process.pid);
    }
    const Size& size = campaign_.progress.plan_of(attempt).size;
    const bool is_too_large =
        process.sampler && process.sampler->sample()[Metric::kMemory] > size[kMemory];
    if (is_too_large ||
        floor<Seconds>(Deadline::clock::now() - process.began) > Seconds(size[kTime])) {
      return end(attempt, process, name_of(is_too_large ? kMemory : kTime), SIGKILL);
    }
    return {};
  }

  /// In order, with no overtaking, so that a large job is not kept waiting by small ones.
  Status start_what_fits() {
    const NodeShape& node = campaign_.site->partitions.front().nodes.front();
    int64_t cpus = node.cpus;
    int64_t memory = node.memory.count();
    Texts gpus = local_gpus();
    const auto take = [&](Attempt attempt) {
      cpus -= campaign_.progress.plan_of(attempt).size[kCpus];
      memory -= campaign_.progress.plan_of(attempt).size[kMemory];
      for (const std::string_view gpu : split(processes_.at(attempt).gpus, ',')) {
        std::erase(gpus, gpu);
      }
    };
    for (const auto& [attempt, process] : processes_) {
      take(attempt);
    }
    for (const Attempt attempt : campaign_.progress.open_attempts()) {
      const Size& size = campaign_.progress.plan_of(attempt).size;
      if (processes_.contains(attempt) || !campaign_.progress.batches[attempt.batch].is_released) {
        continue;
      }
      // One that was sized when the machine had more must still get its turn.
      if (!processes_.empty() &&
          (size[kCpus] > cpus || size[kMemory] > memory || size[kGpus] > std::ssize(gpus))) {
        break;
      }
      TRY(start(attempt,
                join(std::span(gpus).first(std::min<size_t>(size[kGpus], gpus.size())), ",")));
      take(attempt);
    }
    return {};
  }

  Status start(Attempt attempt, const std::string& gpus) {
    const std::string path = path_of(campaign_, attempt, ".run");
    TRY_ASSIGN(const File log, File::create(path_of(campaign_, attempt, ".log")));
    TRY_ASSIGN(const File marker, File::create(path));
    if (flock(marker.descriptor(), LOCK_EX) != 0) {
      return fail("cannot lock {}: {}; give --state a folder on a local disk", printable(path),
                  system_error_text());
    }
    Launch launch{.words = {"setsid", "bash", script_path(campaign_, attempt.batch),
                            std::to_string(attempt.element)},
                  .input = marker.descriptor(),
                  .output = log.descriptor(),
                  .errors = log.descriptor()};
    if (!gpus.empty()) {
      launch.environment.emplace("CUDA_VISIBLE_DEVICES", gpus);
    }
    TRY_ASSIGN(const pid_t pid, start_process(launch));
    processes_.emplace(attempt, Process{pid, gpus, Deadline::clock::now()});
    return marker.write(fmt::format("{} {}\n", pid, gpus));
  }

  const Campaign& campaign_;
  Result<std::shared_ptr<host::Machine>> machine_ = host::Machine::open({});
  std::map<Attempt, Process> processes_;
};

}  // namespace

std::unique_ptr<Backend> local_backend(const Campaign& campaign) {
  return std::make_unique<LocalBackend>(campaign);
}

}  // namespace jobfit::campaign
