#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/calendar.h"
#include "base/process.h"
#include "campaign/backend.h"
#include "campaign/batch_files.h"
#include "slurm/accounting.h"
#include "slurm/queue_cells.h"
#include "slurm/sbatch.h"

namespace jobfit::campaign {
namespace {

/// How long a shared file system, or accounting, may lag behind the controller.
constexpr Seconds kLongestLag(90);
/// sbatch's words where the same submission may work later.
constexpr auto kPassing =
    std::to_array<std::string_view>({"MaxSubmit", "GrpSubmit", "temporarily", "timed out",
                                     "Unable to contact", "Zero Bytes", "connection", "try again"});
/// Variables that would make sbatch wait, or clash with the options of a batch.
constexpr auto kClashing = std::to_array<const char*>(
    {"SBATCH_WAIT", "SBATCH_CLUSTERS", "SLURM_CLUSTERS", "SBATCH_ERROR", "SBATCH_MEM_PER_CPU",
     "SBATCH_MEM_PER_GPU", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU"});

/// What Slurm says of an attempt that has ended.
struct Verdict {
  State state = State::kUnknown;
  std::optional<Seconds> elapsed;
  /// From accounting, if it was asked.
  std::optional<Usage> usage;
};

Outcome outcome_of(State state) {
  switch (state) {
    case State::kCompleted:
      return Outcome::kCompleted;
    case State::kOutOfMemory:
      return Outcome::kOutOfMemory;
    case State::kTimeout:
      return Outcome::kTimeout;
    case State::kCancelled:
      return Outcome::kCancelled;
    case State::kNodeFail:
    case State::kPreempted:
    case State::kBootFail:
      return Outcome::kInterrupted;
    default:
      return Outcome::kFailed;
  }
}

bool is_final(std::optional<State> state) {
  return state &&
         ((*state >= State::kCompleted && *state <= State::kDeadline) || *state == State::kRevoked);
}

class SlurmBackend : public Backend {
 public:
  SlurmBackend(const Campaign& campaign, Seconds timeout)
      : campaign_(campaign), client_(timeout), timeout_(timeout) {}

  Result<Sight> look() override {
    Sight sight;
    std::set<Attempt> active;
    std::map<Attempt, Verdict> verdicts;
    TRY(read_queue(sight, active, verdicts));
    std::vector<Attempt> over = campaign_.progress.open_attempts();
    std::erase_if(over,
                  [&](Attempt each) { return active.contains(each) || batch_of(each).id.empty(); });
    std::set<std::string> ids;
    for (const Attempt attempt : over) {
      if (!verdicts.contains(attempt) || batch_of(attempt).plan.nodes > 1) {
        ids.insert(batch_of(attempt).id);
      }
    }
    const Status accounted =
        ids.empty() ? Status() : read_accounts({ids.begin(), ids.end()}, over, verdicts);
    for (const Attempt attempt : over) {
      const auto verdict = verdicts.find(attempt);
      // While accounting is away, it is not known how a job that the controller forgot has ended.
      if (verdict == verdicts.end() && !accounted.ok() &&
          accounted.error().message.find("disabled") == std::string::npos) {
        return accounted.error();
      }
      if (const auto ending =
              settle(attempt, verdict == verdicts.end() ? Verdict() : verdict->second)) {
        sight.ended.push_back(*ending);
      }
    }
    return sight;
  }

  Result<std::string> submit(const Batch& batch) override {
    const auto sbatch = slurm::find_sbatch();
    if (!sbatch) {
      return fail("sbatch is not in PATH; --local runs the jobs on this machine");
    }
    Launch launch{.words = {"sbatch", "--parsable", "--hold", "--chdir=" + campaign_.work_folder},
                  .path = *sbatch};
    std::ranges::move(sbatch_options(campaign_, batch.plan, batch.number),
                      std::back_inserter(launch.words));
    launch.words.push_back(script_path(campaign_, batch.number));
    for (const char* variable : kClashing) {
      launch.environment.emplace(variable, std::nullopt);
    }
    std::string output;
    TRY_ASSIGN(const Captured captured,
               capture(launch, deadline_in(timeout_), [&](std::string_view piece) {
                 output += piece;
                 return Status();
               }));
    if (std::string id = slurm::submitted_id(output); !id.empty()) {
      return id;
    }
    const bool may_pass = captured.timed_out || std::ranges::any_of(kPassing, [&](auto words) {
                            return captured.errors.find(words) != std::string::npos;
                          });
    std::string said(trim(captured.errors));
    std::ranges::replace(said, '\n', ' ');
    return fail("{}", said.empty() ? "sbatch gave no job's id" : shorten(said, 400))
        .because(may_pass ? Cause::kBusy : Cause::kOther);
  }

  Status release(const Batch& batch) override {
    TRY(client_.run({"scontrol", "release", batch.id}));
    return {};
  }

  Status tend(Millis longest) override {
    // They reached the queue after they were given up, and being held have never run.
    for (const std::string& id : std::exchange(strays_, {})) {
      std::ignore = client_.run({"scancel", "--state=PENDING", id});
    }
    // Unlike the library's sleep, this ends at a signal.
    usleep(static_cast<useconds_t>(longest.count() * 1000));
    return {};
  }

  bool stop() override { return false; }

 private:
  [[nodiscard]] const Batch& batch_of(Attempt attempt) const {
    return campaign_.progress.batches[attempt.batch];
  }

  /// A batch is known by the path of its script, which no site's plugin rewrites.
  Status read_queue(Sight& sight, std::set<Attempt>& active, std::map<Attempt, Verdict>& verdicts) {
    std::map<std::string, const Batch*, std::less<>> scripts;
    for (const Batch& batch : campaign_.progress.batches) {
      scripts.emplace(script_path(campaign_, batch.number), &batch);
    }
    const std::string separator = slurm::fresh_separator();
    slurm::RowSplitter rows(separator, 7, [&](slurm::Row row) {
      const auto state = parse_state(row[2]);
      sight.queued += is_final(state) ? 0 : 1;
      const auto found = scripts.find(trim(row[6]));
      const auto element = parse_integer(row[1]);
      if (found == scripts.end() || element < 0) {
        return Status();
      }
      const Batch& batch = *found->second;
      const Attempt attempt{static_cast<size_t>(batch.number),
                            static_cast<size_t>(element.value_or(0))};
      const bool is_held = state == State::kPending && row[5] == "JobHeldUser";
      if (batch.is_withdrawn && is_held) {
        strays_.emplace(row[0]);
      }
      // An earlier campaign in the same folder had the same paths.
      if (batch.id.empty() ? !is_held : batch.id != row[0]) {
        return Status();
      }
      sight.ids[batch.number] = row[0];
      const auto start = slurm::time_of(row[3]);
      const auto end = slurm::time_of(row[4]);
      if (is_final(state)) {
        verdicts[attempt] = {
            state.value_or(State::kUnknown),
            start && end >= start ? std::optional(end.value_or(*start) - *start) : std::nullopt};
        return Status();
      }
      active.insert(attempt);
      if (is_held) {
        sight.held.insert(batch.number);
      }
      if (state == State::kPending) {
        ++sight.reasons[clean_text(row[5])];
      } else {
        sight.running.insert(attempt);
      }
      return Status();
    });
    TRY(client_.stream({"squeue", "--noheader", "--all", "--array", "--states=all",
                        fmt::format("--user={}", getuid()),
                        fmt::format("--format=%F{0}%K{0}%T{0}%S{0}%e{0}%r{0}%o{0}", separator)},
                       [&](std::string_view piece) { return rows.take(piece); }));
    return rows.finish();
  }

  Status read_accounts(const Texts& ids, const std::vector<Attempt>& wanted,
                       std::map<Attempt, Verdict>& verdicts) const {
    std::map<std::string, Attempt> attempts;
    Time from = current_time();
    for (const Attempt attempt : wanted) {
      attempts.emplace(fmt::format("{}_{}", batch_of(attempt).id, attempt.element), attempt);
      from = std::min(from, batch_of(attempt).plan.at);
    }
    TRY_ASSIGN(const slurm::Accounting accounting,
               slurm::Accounting::open(client_, current_user()));
    TRY(accounting.jobs(from - std::chrono::hours(1), current_time() + Seconds(60), ids,
                        [&](slurm::Accounted&& accounted) {
                          const Job& job = accounted.job;
                          if (const auto found = attempts.find(job.id);
                              found != attempts.end() && is_final(job.state)) {
                            verdicts[found->second] = {job.state, job.elapsed, job.usage};
                          }
                          return Status();
                        }));
    return {};
  }

  /// Nullopt while more may yet be learned.
  std::optional<Ended> settle(Attempt attempt, const Verdict& verdict) {
    const Planned& plan = batch_of(attempt).plan;
    const auto summary = read_summary(campaign_, attempt);
    std::error_code ignored;
    const bool has_run = summary || verdict.elapsed > Seconds(0) ||
                         std::filesystem::exists(path_of(campaign_, attempt, ".log"), ignored);
    const bool lacks_figures =
        verdict.state == State::kCompleted && (!summary || (plan.nodes > 1 && !verdict.usage));
    const bool is_in_doubt = verdict.state == State::kUnknown && has_run &&
                             (!summary || summary->outcome != Outcome::kCompleted);
    if ((lacks_figures || is_in_doubt) &&
        Deadline::clock::now() <
            patience_.try_emplace(attempt, deadline_in(kLongestLag)).first->second) {
      return std::nullopt;
    }
    Ended ending =
        summary.value_or(Ended{.batch = static_cast<int64_t>(attempt.batch),
                               .element = static_cast<int64_t>(attempt.element),
                               .outcome = has_run ? Outcome::kFailed : Outcome::kCancelled});
    ending.elapsed_s = ending.elapsed_s ? ending.elapsed_s : amount(verdict.elapsed);
    if (verdict.state != State::kUnknown &&
        (ending.outcome != Outcome::kOutOfMemory || verdict.state == State::kCancelled)) {
      ending.outcome = verdict.usage && verdict.usage->oom_steps > 0 ? Outcome::kOutOfMemory
                                                                     : outcome_of(verdict.state);
    } else if (ending.outcome == Outcome::kCancelled &&
               ending.elapsed_s > 0.95 * amount(plan.size[Resource::kTime])) {
      ending.outcome = Outcome::kTimeout;
    }
    if (!summary && (ending.outcome == Outcome::kCompleted || ending.outcome == Outcome::kFailed)) {
      ending.note =
          "jobfit left no figures: see that the nodes can run it, and write to the campaign's "
          "folder";
    }
    // The summary is of the first node alone.
    if (plan.nodes > 1) {
      const auto peak = verdict.usage ? verdict.usage->peak_node_memory : std::nullopt;
      ending.peak_bytes =
          peak ? std::max(std::optional(peak->count()), ending.peak_bytes) : std::nullopt;
      ending.cpu_s = std::nullopt;
    }
    return ending;
  }

  const Campaign& campaign_;
  slurm::Client client_;
  Seconds timeout_;
  std::set<std::string> strays_;
  std::map<Attempt, Deadline> patience_;
};

}  // namespace

std::unique_ptr<Backend> slurm_backend(const Campaign& campaign, Seconds timeout) {
  return std::make_unique<SlurmBackend>(campaign, timeout);
}

}  // namespace jobfit::campaign
