#include "service/profile_recorder.h"

#include <algorithm>
#include <random>

#include "job/clock.h"
#include "service/random_id.h"

namespace jobfit::service {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kMostRanks = 256;
constexpr size_t kMostTroubles = 10;
/// A stack that stood this long outlasts the moments in which a process is torn down.
constexpr Seconds kLongStand(3);
constexpr Seconds kTearDown(2);
constexpr Seconds kLongestStop(1);
/// Each suspect costs a read of /proc, so they are few, and not asked about trifles.
constexpr size_t kMostSuspects = 8;
constexpr int64_t kLeastChange = 128 * kKiB;

/// By pyprof::Activity.
constexpr std::array kDoingOf = {Doing::kRunning, Doing::kWaitingForGil, Doing::kWaitingForIo,
                                 Doing::kWaiting};

template <class T>
void append_bytes(std::span<const T> values, std::string& key) {
  key.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

}  // namespace

Recorder::Recorder(const host::SharedFolder& proc, const host::SharedFolder& cgroups,
                   host::Members members, int64_t rate)
    : rate_(rate), members_(std::move(members)), processes_(proc, cgroups) {}

void Recorder::start() {
  const auto run = [this] {
    try {
      work();
    } catch (const std::exception& error) {
      add_troubles({fmt::format("the profile stops short: {}", error.what())});
    }
    const std::scoped_lock lock(mutex_);
    is_running_ = false;
    changed_.notify_all();
  };
  const std::scoped_lock lock(mutex_);
  std::thread(run).detach();
  is_running_ = true;
}

bool Recorder::stop() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
  return changed_.wait_for(lock, kLongestStop, [&] { return !is_running_; });
}

void Recorder::look() {
  if (auto pids = members_.list(); pids.ok() || host::is_gone(pids.error())) {
    pids_ = pids.ok() ? *std::move(pids) : std::vector<int>();
  } else {
    add_troubles({pids.error().within("cannot list the processes").message});
  }
  process_count_ = pids_.size();
  processes_.meet(pids_);
  std::erase_if(pythons_, [&](int pid) { return std::ranges::count(pids_, pid) == 0; });
  weigh_other_memory();
  sampler_.follow(pids_);
  add_troubles(sampler_.take_troubles());
}

void Recorder::work() {
  std::minstd_rand random(std::random_device{}());
  const int64_t period = 1'000'000 / rate_;
  // A steady beat would fall in step with a program's own.
  std::uniform_int_distribution<int64_t> interval(period / 2, period + period / 2);
  // Beyond this, the sampler was suspended with the job.
  const Micros longest = std::max<Micros>(Micros(4 * period), Seconds(1));
  const auto began = Clock::now();
  auto last = began;
  auto due = began;
  auto next_look = began;
  Instant slice_began = wall_clock();
  for (std::unique_lock lock(mutex_); !changed_.wait_until(lock, due, [&] { return stopping_; });
       lock.lock()) {
    lock.unlock();
    const auto now = Clock::now();
    const Instant at = wall_clock();
    if (at.time_since_epoch() / kFinestSlice != slice_began.time_since_epoch() / kFinestSlice) {
      look();
      close_slice(std::exchange(slice_began, at));
    } else if (now >= next_look && now - began < Seconds(1)) {
      // A short command should not be over before its interpreter is found.
      next_look = now + Millis(30);
      look();
    }
    tick(std::min(std::chrono::round<Micros>(now - std::exchange(last, now)), longest), at);
    // Where reading takes longer than the period, the rate falls and the CPU is not hogged.
    const auto done = Clock::now();
    due = std::max(due + Micros(interval(random)), done + (done - now));
  }
  close_slice(slice_began);
  add_troubles(sampler_.take_troubles());
}

void Recorder::tick(Micros weight, Instant now) {
  watched_ += weight;
  std::string key;
  std::map<int, std::vector<Suspect>> threads;
  const int64_t torn = sampler_.counts().torn;
  sampler_.sample([&](const pyprof::ThreadSample& thread) {
    const Doing doing = kDoingOf[static_cast<size_t>(thread.activity)];
    key.clear();
    append_bytes<int>(std::array{thread.pid, static_cast<int>(doing), thread.is_main ? 1 : 0}, key);
    append_bytes(thread.stack, key);
    const auto [entry, is_new] = seen_.try_emplace(key);
    Seen& seen = entry->second;
    if (is_new) {
      seen = {thread.pid, {0, doing, thread.is_main}, {thread.stack.begin(), thread.stack.end()}};
    }
    seen.spent.time += weight;
    ++seen.count;
    const int likelihood = (doing == Doing::kWaiting ? 0 : 2) + (doing == Doing::kRunning ? 2 : 0) +
                           (thread.holds_gil ? 4 : 0) + (thread.is_main ? 1 : 0);
    threads[thread.pid].push_back({likelihood, thread.thread, &seen});
    if (thread.is_main && !thread.stack.empty()) {
      auto& [standing, long_stand] = standings_[thread.pid];
      if (standing.stack != seen.stack) {
        long_stand = standing.until - standing.since >= kLongStand ? standing : long_stand;
        standing = {seen.stack, now};
      }
      standing.until = now;
    }
  });
  // A process whose stack was torn is still there.
  if (sampler_.counts().torn == torn) {
    pythons_.clear();
  }
  for (const auto& [pid, suspects] : threads) {
    if (const auto place = std::ranges::lower_bound(pythons_, pid);
        place == pythons_.end() || *place != pid) {
      pythons_.insert(place, pid);
    }
  }
  time_of_pythons_[pythons_] += weight;
  weigh_memory(threads, now);
}

/// A change goes to the thread that touched the most new pages, or else to the likeliest.
void Recorder::weigh_memory(std::map<int, std::vector<Suspect>>& threads, Instant now) {
  for (auto& [pid, suspects] : threads) {
    insight::Growth& growth = growth_[rank_of(pid).value_or(MaybeRank())];
    const auto level = processes_.memory_of(pid);
    if (!level || std::abs(*level - growth.level_of(pid)) < kLeastChange) {
      continue;
    }
    std::ranges::stable_sort(suspects, std::greater(), &Suspect::likelihood);
    const Seen* cause = suspects.front().seen;
    int64_t most = 0;
    for (const Suspect& each :
         std::span(suspects).first(std::min(suspects.size(), kMostSuspects))) {
      if (const int64_t touched = processes_.touched_by(pid, each.thread); touched > most) {
        most = touched;
        cause = each.seen;
      }
    }
    growth.note(pid, *level, most, cause->stack);
  }
  for (auto& [rank, growth] : growth_) {
    growth.settle(now);
  }
}

/// Processes without stacks count towards the peak too.
void Recorder::weigh_other_memory() {
  std::map<MaybeRank, std::vector<int>> members;
  for (const int pid : pids_) {
    const MaybeRank rank = rank_of(pid).value_or(MaybeRank());
    members[rank].push_back(pid);
    if (!std::ranges::binary_search(pythons_, pid)) {
      growth_[rank].note(pid, processes_.memory_of(pid).value_or(0), 0, {});
    }
  }
  std::erase_if(growth_, [&](const auto& each) {
    return !members.contains(each.first) && !had_python_.contains(each.first) &&
           time_with_python(each.first) == Micros(0);
  });
  for (auto& [rank, growth] : growth_) {
    growth.forget_all_but(members[rank]);
  }
}

void Recorder::add_peak(const MaybeRank& rank, ProfileBuilder& piece) {
  if (const auto peak = growth_[rank].take_peak(HighWater::kMostStacks)) {
    HighWater kept{peak->bytes, peak->at};
    for (const auto& [frames, bytes] : peak->held) {
      kept.held[stack_in(piece, frames)] += bytes;
    }
    piece.profile.peak = std::move(kept);
  }
}

Micros Recorder::time_with_python(const MaybeRank& rank) const {
  Micros sum{0};
  for (const auto& [pids, time] : time_of_pythons_) {
    if (std::ranges::any_of(pids,
                            [&](int pid) { return rank_of(pid).value_or(MaybeRank()) == rank; })) {
      sum += time;
    }
  }
  return sum;
}

StackId Recorder::stack_in(ProfileBuilder& piece, std::span<const pyprof::FrameId> frames) const {
  StackId stack = 0;
  const auto add_frames = [&](std::span<const pyprof::FrameId> some) {
    for (const pyprof::FrameId id : some) {
      const pyprof::Frame& frame = sampler_.frame(id);
      stack = piece.call(stack, {frame.function, frame.file, std::max(frame.line, 0)});
    }
  };
  if (frames.size() > kDeepestStack) {
    add_frames(frames.first(kDeepestStack / 2 - 1));
    stack = piece.call(stack, {"(more frames)"});
    frames = frames.last(kDeepestStack / 2);
  }
  add_frames(frames);
  return stack;
}

/// A rank's eldest interpreter speaks for it, not its workers.
void Recorder::add_last_stacks(std::map<MaybeRank, ProfileBuilder>& pieces) {
  std::map<MaybeRank, int> eldest;
  for (const auto& [pid, standing] : standings_) {
    int& best = eldest.try_emplace(rank_of(pid).value_or(MaybeRank()), pid).first->second;
    best = processes_.seniority(pid) < processes_.seniority(best) ? pid : best;
  }
  for (auto& [rank, piece] : pieces) {
    if (eldest.contains(rank)) {
      const auto& [standing, long_stand] = standings_[eldest[rank]];
      const Standing& last = standing.until - long_stand.until < kTearDown ? long_stand : standing;
      piece.profile.last = {stack_in(piece, last.stack), last.since, last.until};
    }
  }
  std::erase_if(standings_,
                [&](const auto& each) { return std::ranges::count(pids_, each.first) == 0; });
}

void Recorder::close_slice(Instant at) {
  std::map<MaybeRank, Slice> levels = processes_.update();
  std::map<MaybeRank, ProfileBuilder> pieces;
  for (auto& [key, seen] : seen_) {
    ProfileBuilder& piece = pieces[rank_of(seen.pid).value_or(MaybeRank())];
    seen.where.stack = stack_in(piece, seen.stack);
    piece.slice_at(at).spent[seen.where] += seen.spent;
    piece.profile.stacks += seen.count;
  }
  add_last_stacks(pieces);
  std::set<MaybeRank> ranks = had_python_;
  for (const auto& [rank, piece] : pieces) {
    ranks.insert(rank);
  }
  for (const auto& [rank, level] : levels) {
    ranks.insert(rank);
  }
  for (const MaybeRank& rank : ranks) {
    const bool has_python = pieces.contains(rank);
    const bool goes_on = has_python || (had_python_.contains(rank) && levels.contains(rank));
    ProfileBuilder& piece = pieces[rank];
    Slice& slice = piece.slice_at(at);
    slice.add(levels[rank]);
    slice.watched = watched_;
    if (const Micros without = watched_ - time_with_python(rank); without > Micros(0)) {
      slice.spent[kNoPython].time = without;
    }
    if (!goes_on) {
      if (lulls_.contains(rank) || lulls_.size() < kMostRanks) {
        lulls_[rank].add(piece.profile);
      }
      continue;
    }
    if (const auto lull = lulls_.extract(rank)) {
      add(rank, lull.mapped().profile);
    }
    if (had_python_.size() < kMostRanks) {
      had_python_.insert(rank);
    }
    add_peak(rank, piece);
    const int64_t torn = sampler_.counts().torn;
    piece.profile.torn = torn - std::exchange(torn_, torn);
    add(rank, piece.profile);
  }
  seen_.clear();
  time_of_pythons_.clear();
  watched_ = {};
}

void Recorder::add(const MaybeRank& rank, const Profile& piece) {
  const std::scoped_lock lock(mutex_);
  const MaybeRank key = kept_.contains(rank) || kept_.size() < kMostRanks ? rank : std::nullopt;
  const auto [kept, is_new] = kept_.try_emplace(key);
  if (Profile& whole = kept->second.whole.profile; is_new) {
    whole.stream.id = random_id();
    whole.stream.began = piece.slices.empty() ? wall_clock() : piece.slices.begin()->first;
    whole.rank = key;
    whole.rate = rate_;
  }
  kept->second.whole.add(piece);
  kept->second.fresh.add(piece);
}

std::vector<MaybeRank> Recorder::ranks() const {
  const std::scoped_lock lock(mutex_);
  std::vector<MaybeRank> all;
  all.reserve(kept_.size());
  for (const auto& [rank, kept] : kept_) {
    all.push_back(rank);
  }
  return all;
}

Profile Recorder::take(const MaybeRank& rank, bool whole) {
  const std::scoped_lock lock(mutex_);
  Kept& kept = kept_.at(rank);
  Profile fresh = std::exchange(kept.fresh, ProfileBuilder()).profile;
  return whole ? kept.whole.profile : std::move(fresh);
}

std::vector<Profile> Recorder::profiles() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Profile> all;
  all.reserve(kept_.size());
  for (const auto& [rank, kept] : kept_) {
    all.push_back(kept.whole.profile);
  }
  std::ranges::stable_partition(all, [](const Profile& each) { return each.rank.has_value(); });
  return all;
}

void Recorder::add_troubles(std::vector<std::string> more) {
  const std::scoped_lock lock(mutex_);
  for (std::string& trouble : more) {
    if (troubles_.size() < kMostTroubles && std::ranges::count(troubles_, trouble) == 0) {
      troubles_.push_back(std::move(trouble));
    }
  }
}

std::vector<std::string> Recorder::troubles() const {
  const std::scoped_lock lock(mutex_);
  return troubles_;
}

}  // namespace jobfit::service
