#include "service/run_collect.h"

#include <algorithm>
#include <filesystem>

#include "base/claim.h"
#include "base/text.h"
#include "service/profile_spool.h"
#include "service/series.h"
#include "service/series_match.h"
#include "store/texts.h"

namespace jobfit::service {
namespace {

namespace fs = std::filesystem;

std::optional<int64_t> most_of(const Batch& chunks, Metric metric) {
  std::optional<int64_t> most;
  for (const Chunk& chunk : chunks) {
    for (const Sample& sample : chunk.samples) {
      most = std::max(most, sample[metric]);
    }
  }
  return most;
}

/// jobfit was killed, so the figures are those up to its last sample, and lower bounds.
void cut_short(const Batch& chunks, Job& job) {
  job.state = State::kCancelled;
  job.end =
      chunks.empty() ? job.start : std::chrono::ceil<Seconds>(chunks.back().samples.back().at);
  job.usage = {.memory_source = Source::kAgent, .cpu_source = Source::kAgent};
  if (const auto memory = most_of(chunks, Metric::kMemory)) {
    job.usage.peak_memory = Bytes(*memory);
  }
  if (const auto cpu = most_of(chunks, Metric::kCpu)) {
    job.usage.cpu_time = Millis(*cpu);
  }
}

/// A job's other commands run before, between and after those of `jobfit run`. The kernel's peak
/// shows if one of the former took more than was seen, and accounting if one of the latter did.
bool missed_a_peak(const Spooled& spooled, const Job& job) {
  const auto exceeds = [](int64_t figure, int64_t seen) {
    return figure > seen + seen / 20 + 8 * kMiB;
  };
  const int64_t need = most_of(spooled.chunks, Metric::kMemory).value_or(0);
  const bool before = std::ranges::any_of(spooled.openings, [&](const Sample& first) {
    return exceeds(first[Metric::kKernelPeak].value_or(0),
                   need + first[Metric::kCache].value_or(0));
  });
  const Usage& usage = job.usage;
  const auto accounted = job.request.nodes > 1 ? std::nullopt : usage.peak_memory;
  const int64_t charged = most_of(spooled.chunks, Metric::kKernelPeak).value_or(need);
  // Accounting may count shared pages twice, so it is heeded only if the job went on unwatched.
  const bool went_on = !spooled.finished || spooled.chunks.back().samples.back().at < job.end;
  return before || (went_on && exceeds(accounted.value_or(Bytes()).count(), charged));
}

Status ingest_all(store::Store& store, const Batch& chunks) {
  for (const Chunk& chunk : chunks) {
    TRY(ingest(store, {chunk}));
  }
  return {};
}

/// True if the file has had its day.
Result<bool> store_slurm_series(store::Store& store, Spooled spooled, Scope scope, Seconds idle) {
  if (spooled.chunks.empty()) {
    return idle > kSpoolAbandoned;
  }
  TRY_ASSIGN(const auto attempt, attempt_of(store, spooled.chunks.back().stream));
  const bool ended = attempt && !is_active(attempt->job.state);
  // It is rather of the next attempt, which accounting has yet to hear of. Or the clocks differ.
  if (ended && idle <= kSpoolQuiet && attempt->job.end &&
      spooled.chunks.back().stream.began > *attempt->job.end + Seconds(1)) {
    return false;
  }
  // Only a stream with its end can count as the whole of a job.
  spooled.chunks.back().last =
      ended && scope == Scope::kJob && !missed_a_peak(spooled, attempt->job);
  TRY_ASSIGN(auto transaction, store::Transaction::begin(store.database(), store::Access::kWrite));
  TRY(ingest_all(store, spooled.chunks));
  TRY(transaction.commit());
  return ended ? spooled.finished || idle > kSpoolQuiet : !attempt && idle > kSpoolAbandoned;
}

Status collect(store::Store& store, const fs::path& path, Scope scope,
               std::vector<std::string>& troubles) {
  const auto claim = scope == Scope::kRun ? Claim::take(path.filename().string()) : std::nullopt;
  std::error_code error;
  const auto written = fs::last_write_time(path, error);
  if (error || (scope == Scope::kRun && !claim)) {
    return {};
  }
  const auto idle = std::chrono::floor<Seconds>(fs::file_time_type::clock::now() - written);
  TRY_ASSIGN(Spooled spooled, read_spooled(path));
  const int64_t lost = spooled.lost;
  bool done = idle > kSpoolAbandoned;
  if (scope != Scope::kRun) {
    TRY_ASSIGN(done, store_slurm_series(store, std::move(spooled), scope, idle));
  } else if (spooled.run) {
    done = done || spooled.finished || spooled.run->job.node_list == host_name();
    TRY(done ? store_run(store, std::move(spooled)) : Status());
  }
  if (done && !fs::remove(path, error) && error) {
    return fail("cannot remove it: {}", error.message());
  }
  if (done && lost > 0) {
    troubles.push_back(fmt::format("{} was damaged in {}; the rest of it is stored",
                                   printable(path.string()), count_of(lost, "place")));
  }
  return {};
}

}  // namespace

Status store_run(store::Store& store, Spooled spooled) {
  if (!spooled.run) {
    return fail("the run's own record is lost");
  }
  auto& [job, command, work_dir] = *spooled.run;
  if (is_active(job.state)) {
    cut_short(spooled.chunks, job);
  }
  normalise(job);
  if (!spooled.chunks.empty()) {
    spooled.chunks.back().last = true;
  }
  TRY_ASSIGN(store::JobWriter writer, store.write_jobs());
  TRY_ASSIGN(const int64_t row, writer.add(std::move(job)));
  TRY(store::add_texts(store.database(), row, command, work_dir, false));
  TRY(ingest_all(store, spooled.chunks));
  TRY(writer.commit());
  return {};
}

std::vector<std::string> collect_spools(store::Store& store, bool of_slurm) {
  std::vector<std::string> troubles;
  const auto is_due = [&](std::string_view name) {
    const auto scope = scope_of(name);
    return scope == Scope::kRun || (scope && of_slurm);
  };
  const auto take = [&](const fs::path& path) {
    return collect(store, path, scope_of(path.filename().string()).value_or(Scope::kRun), troubles);
  };
  if (!collect_files(is_due, take, troubles)) {
    return troubles;
  }
  const auto wanted = [&](const Stream& stream) { return of_slurm || !is_of_slurm(stream); };
  std::ranges::move(collect_profiles(store, wanted).troubles, std::back_inserter(troubles));
  return troubles;
}

}  // namespace jobfit::service
