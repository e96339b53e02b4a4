// Made-up profiles: their labels, their bounds, their formats, and the rank that stands out.

#include <gmock/gmock.h>

#include "formats/profile_codec.h"
#include "formats/profile_export.h"
#include "insight/growth.h"
#include "insight/odd_rank.h"
#include "insight/stretches.h"
#include "service/profile_spool.h"
#include "support/expect.h"
#include "support/scratch.h"

namespace jobfit::insight {
namespace {

using enum Doing;
using testing::ElementsAre;
using testing::HasSubstr;

const Instant kStart{Seconds(1'700'000'000)};
const CodeLine kMain{"<module>", "/home/a/train.py", 9};
const CodeLine kLoad{"load_batch", "/home/a/data.py", 88};
const CodeLine kStep{"step", "/home/a/train.py", 4};
const CodeLine kDecode{"open", "/env/lib/python3.12/site-packages/PIL/Image.py", 3000};
const CodeLine kBarrier{"barrier", "/env/site-packages/torch/distributed/distributed_c10d.py", 7};

CodeLine in_python(std::string function, const std::string& file) {
  return {std::move(function), "/usr/lib/python3.12/" + file, 1};
}

struct Thread {
  CallStack stack;
  Doing doing = kRunning;
  double count = 1;
  bool main = true;
};
using Levels = std::map<Gauge, double>;

StackId stack_in(ProfileBuilder& builder, const CallStack& lines) {
  StackId stack = 0;
  for (const CodeLine& line : lines) {
    stack = builder.call(stack, line);
  }
  return stack;
}

struct Made {
  explicit Made(ProfileBounds bounds = {}) : whole(bounds) {}

  /// One slice for each `every`.
  Made& then(Millis length, const std::vector<Thread>& threads, const Levels& levels = {},
             Millis every = kFinestSlice) {
    ProfileBuilder piece;
    piece.profile.rate = 100;
    piece.profile.stream.began = kStart;
    piece.profile.width = every;
    for (const Instant end = now + length; now < end; now += every) {
      Slice& slice = piece.slice_at(now);
      slice.watched += every;
      for (const auto& [stack, doing, count, main] : threads) {
        slice.spent[{stack_in(piece, stack), doing, main}] +=
            {std::chrono::round<Micros>(every * count)};
      }
      for (const auto& [gauge, value] : levels) {
        slice.note(gauge, value, amount(every));
      }
    }
    whole.add(piece.profile);
    return *this;
  }
  [[nodiscard]] Account account() const { return account_of(whole.profile); }

  ProfileBuilder whole;
  Instant now = kStart;
};

Stretch only_stretch(const std::vector<Thread>& threads, const Levels& levels = {}) {
  const auto stretches = Made().then(Seconds(5), threads, levels).account().stretches;
  EXPECT_EQ(stretches.size(), 1U);
  return stretches.at(0);
}

TEST(Stretches, EachLabelHasItsSigns) {
  using enum Gauge;
  const Thread runs{{kMain, kStep}};
  const Thread sleeps{{kMain, kStep}, kWaiting};
  const std::tuple<std::string_view, std::vector<Thread>, Levels> cases[] = {
      {"compute", {runs}, {}},
      {"compute", {sleeps}, {{kCpus, 8}}},
      {"gil", {runs, {{kLoad}, kWaitingForGil, 3}}, {}},
      {"compute", {{{kStep}, kRunning, 8}, {{kLoad}, kWaitingForGil, 0.5}}, {}},
      {"io", {{{kLoad}, kWaitingForIo, 0.8}, {{kStep}, kRunning, 0.2}}, {}},
      {"io", {{{kLoad}, kWaitingForIo, 0.15}, {{kLoad}, kRunning, 0.85}}, {{kCpus, 0.04}}},
      {"compute", {{{kLoad}, kWaitingForIo, 0.15}, {{kLoad}, kRunning, 0.85}}, {{kCpus, 0.4}}},
      {"memory_pressure", {{{kLoad}, kWaitingForIo}}, {{kMemoryStall, 0.5}}},
      {"gpu", {runs}, {{kGpuBusy, 0.95}}},
      {"gpu", {sleeps, {{{"gemm"}}, kKernel, 0.9}}, {}},
      {"gpu_compute", {runs}, {{kGpuBusy, 1}, {kGpuSmActive, 0.9}, {kGpuMemoryActive, 0.3}}},
      {"gpu_compute", {runs}, {{kGpuBusy, 1}, {kGpuTensorActive, 0.8}, {kGpuMemoryActive, 0.6}}},
      {"gpu_memory", {runs}, {{kGpuBusy, 1}, {kGpuSmActive, 0.9}, {kGpuMemoryActive, 0.8}}},
      {"waiting", {sleeps}, {{kGpuBusy, 1}, {kGpuSmActive, 0.02}}},
      {"waiting", {sleeps, {{kLoad}, kRunning, 0.05, false}}, {}}};
  for (const auto& [label, threads, levels] : cases) {
    EXPECT_EQ(name_of(only_stretch(threads, levels).bound), label);
  }
  EXPECT_EQ(only_stretch({runs}).gpu_idle, std::nullopt);
}

TEST(Stretches, ALongWaitIsFoundWithItsOwnLineAndTheLeaf) {
  using std::chrono::minutes;
  const Levels busy = {{Gauge::kGpuBusy, 0.9}};
  const Levels idle = {{Gauge::kGpuBusy, 0}};
  const Account account = Made()
                              .then(minutes(12), {{{kMain, kStep}}}, busy)
                              .then(minutes(28), {{{kMain, kLoad, kDecode}, kWaitingForIo}}, idle)
                              .then(minutes(10), {{{kMain, kStep}}}, busy)
                              .then(Seconds(2), {{{kMain}, kWaiting}}, idle)
                              .then(minutes(10), {{{kMain, kStep}}}, busy)
                              .account();
  ASSERT_EQ(account.stretches.size(), 3U);
  const Stretch& wait = account.stretches[1];
  EXPECT_NEAR(amount(wait.from - kStart), 12 * 60, 32);
  EXPECT_NEAR(amount(wait.until - kStart), 40 * 60, 32);
  EXPECT_EQ(wait.bound, Bound::kIo);
  EXPECT_EQ(wait.gpu_idle, true);
  EXPECT_EQ(wait.lines.at(0).line, kLoad);
  EXPECT_EQ(wait.lines.at(0).leaf, kDecode);
  EXPECT_NEAR(amount(account.gpu.value().idle), 28 * 60, 8);
  EXPECT_EQ(account.gpu.value().functions.at(0).line, kLoad);
}

TEST(Stretches, IdleWorkersAndWaitingParentsDrownNothing) {
  const CodeLine boot = in_python("Thread._bootstrap_inner", "threading.py");
  const Thread pool{
      {boot, in_python("_worker", "concurrent/futures/thread.py")}, kWaiting, 99, false};
  const Thread forked{{kMain, in_python("worker", "multiprocessing/pool.py")}, kWaiting, 16};
  const Thread parent{{kMain, in_python("Pool.map", "multiprocessing/pool.py")}, kWaiting};
  for (const Doing doing : {kRunning, kWaitingForIo, kWaiting}) {
    const Stretch stretch = only_stretch({pool, forked, parent, {{boot, kLoad}, doing, 1, false}});
    ASSERT_EQ(stretch.lines.size(), 1U);
    EXPECT_EQ(stretch.lines[0].line, kLoad);
  }
  EXPECT_EQ(only_stretch({pool, forked, parent}).lines.at(0).leaf, parent.stack.back());
}

const Thread kInChild{{kMain, kStep, in_python("Popen.wait", "subprocess.py")}, kWaiting};
const Thread kNone{{}, kWaiting, 1, false};

TEST(Stretches, WaitsThatFollowOneAnotherKeepTheirShares) {
  const Thread sleeps{{kMain}, kWaiting};
  Made apart;
  apart.then(Millis(1500), {sleeps}).then(Seconds(3), {kInChild});
  const Stretch in_one_slice =
      only_stretch({{sleeps.stack, kWaiting, 1.0 / 3}, {kInChild.stack, kWaiting, 2.0 / 3}});
  for (const Stretch& stretch : {apart.account().stretches.at(0), in_one_slice}) {
    ASSERT_EQ(stretch.lines.size(), 2U);
    EXPECT_EQ(stretch.lines[0].line, kStep);
    EXPECT_NEAR(stretch.lines[0].share, 2.0 / 3, 0.001);
  }
}

TEST(Stretches, AWaitForAChildComesBeforeAnotherThreadsTimer) {
  for (const double cpus : {0, 1}) {
    const Stretch stretch =
        only_stretch({kInChild, {{kLoad}, kWaiting, 1, false}}, {{Gauge::kCpus, cpus}});
    ASSERT_EQ(stretch.lines.size(), 1U);
    EXPECT_EQ(stretch.lines[0].line, kStep);
  }
}

TEST(Stretches, TimeWithoutPythonIsChargedToNoLine) {
  const auto stretches = Made()
                             .then(Seconds(2), {{{kStep}}})
                             .then(Millis(500), {kNone})
                             .then(Millis(2500), {{{kStep}}})
                             .then(Seconds(3), {kNone}, {{Gauge::kCpus, 1}})
                             .account()
                             .stretches;
  ASSERT_EQ(stretches.size(), 2U);
  EXPECT_NEAR(stretches[0].lines.at(0).share, 0.9, 0.001);
  EXPECT_EQ(name_of(stretches[1].bound), "no_python");
  EXPECT_EQ(stretches[1].from, kStart + Seconds(5));
  EXPECT_TRUE(stretches[1].lines.empty());
}

/// One process's changes, each with the bytes touched and its only frame. Returns what each frame
/// held at the peak.
std::map<uint32_t, int64_t> held_after(
    const std::vector<std::tuple<int64_t, int64_t, uint32_t>>& changes, int rounds = 1) {
  Growth growth;
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [change, touched, frame] : changes) {
      growth.note(7, growth.level_of(7) + change, touched, {frame});
      growth.settle(kStart);
    }
  }
  const Growth::Peak peak = growth.take_peak(9).value();
  std::map<uint32_t, int64_t> held;
  for (const auto& [frames, bytes] : peak.held) {
    held[frames.at(0)] = bytes;
  }
  EXPECT_FALSE(growth.take_peak(9));
  return held;
}

TEST(Growth, WhatIsFreedIsTakenFromWhatGainedIt) {
  constexpr uint32_t kTemporary = 1;
  constexpr uint32_t kLeak = 2;
  using Held = std::map<uint32_t, int64_t>;
  const std::tuple rise(60, 60, kTemporary);
  const std::tuple leak(10, 10, kLeak);
  // Freed in parts before the leak, in the same interval as it, and after it.
  EXPECT_EQ(held_after({rise, {-25, 0, kTemporary}, {-35, 0, kLeak}, leak}, 30),
            (Held{{kTemporary, 60}, {kLeak, 290}}));
  EXPECT_EQ(held_after({rise, {-50, 10, kLeak}}, 30), (Held{{kTemporary, 60}, {kLeak, 290}}));
  EXPECT_EQ(held_after({rise, leak, {-60, 0, 3}}, 30), (Held{{kTemporary, 60}, {kLeak, 300}}));
  // Pages that come and go within an interval displace nothing.
  EXPECT_EQ(held_after({rise, {-1, 59, 3}, leak}), (Held{{kTemporary, 59}, {kLeak, 10}}));
  // More rises than are kept apart.
  EXPECT_EQ(held_after({rise, leak}, 1000), (Held{{kTemporary, 60000}, {kLeak, 10000}}));
}

TEST(Growth, TheHighestPeakOutlastsWideningAndTheFormat) {
  Made made({.slices = 2});
  for (const auto& [line, bytes] : {std::pair(kStep, 800), {kLoad, 1000}, {kMain, 900}}) {
    ProfileBuilder piece;
    piece.profile.peak = HighWater{bytes, made.now, {{piece.call(0, line), bytes / 2}}};
    made.then(Seconds(1), {{{kDecode}}}).whole.add(piece.profile);
  }
  const MemoryPeak peak =
      account_of(must(formats::decode_profile(formats::encode_profile(made.whole.profile))))
          .memory.value();
  EXPECT_EQ(std::pair(peak.bytes, peak.at), std::pair(Bytes(1000), kStart + Seconds(1)));
  ASSERT_EQ(peak.functions.size(), 1U);
  EXPECT_EQ(std::pair(peak.functions[0].line, peak.functions[0].amount), std::pair(kLoad, 500.0));
}

TEST(ProfileBounds, DaysOfNewStacksLoseNoTimeAndKeepWhatIsCommon) {
  const ProfileBounds bounds{.slices = 200, .entries = 1000, .calls = 300, .text_bytes = 4000};
  const Millis step = kFinestSlice * 1024;
  Made made(bounds);
  constexpr int kSteps = 1000;
  for (int number = 0; number < kSteps; ++number) {
    std::vector<Thread> threads = {{{kMain, number < 950 ? kStep : kLoad}, kRunning, 0.9}};
    for (int rare = 0; rare < 10; ++rare) {
      threads.push_back({{kMain, {fmt::format("f{}_{}", number, rare), "<x>", 1}}, kRunning, 0.01});
    }
    const Profile& profile = made.then(step, threads, {}, step).whole.profile;
    ASSERT_LE(profile.slices.size(), bounds.slices);
    ASSERT_LE(profile.calls.size(), bounds.calls);
  }
  const Profile& profile = made.whole.profile;
  std::map<std::string, Micros> by_leaf;
  Micros total{0};
  size_t entries = 0;
  for (const auto& [from, slice] : profile.slices) {
    entries += slice.spent.size();
    for (const auto& [where, spent] : slice.spent) {
      EXPECT_EQ(profile.stack_of(where.stack).front(), kMain);
      by_leaf[profile.stack_of(where.stack).back().function] += spent.time;
      total += spent.time;
    }
  }
  EXPECT_LE(entries, bounds.entries);
  EXPECT_EQ(total, step * kSteps);
  EXPECT_EQ(by_leaf["load_batch"], step * 45);
  EXPECT_GT(by_leaf[std::string(kRareStacks)], step * 90);
  EXPECT_TRUE(must(formats::decode_profile(formats::encode_profile(profile))) == profile);
}

TEST(ProfileFormat, WhatIsDamagedOrLaterIsRefused) {
  Profile profile = Made().then(Seconds(1), {{{kMain}}}).whole.profile;
  std::string bytes = formats::encode_profile(profile);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(formats::decode_profile(bytes.substr(0, size)).ok());
  }
  bytes[4] = 2;
  EXPECT_THAT(formats::decode_profile(bytes).error().message, HasSubstr("later jobfit"));
  profile.calls.back().caller = 1;
  EXPECT_FALSE(formats::decode_profile(formats::encode_profile(profile)).ok());
}

TEST(ProfileFormat, ANameCannotBreakAFoldedLine) {
  const formats::Exhibit exhibit{
      Made().then(Seconds(2), {{{kMain, {"a;b\n\x1b", "é 1.py", 2}}}}).whole.profile};
  std::string text;
  formats::write_folded({&exhibit, 1}, [&](std::string_view piece) { text += piece; });
  EXPECT_THAT(text, testing::MatchesRegex(
                        "<module> \\(/home/a/train.py:9\\);a[^;\n\x1b]+ 1.py:2\\) 200\n"));
}

TEST(ProfileSpool, AFileThatAnotherRunCollectedIsNoTrouble) {
  const Scratch scratch;
  setenv("XDG_DATA_HOME", scratch.path("data").c_str(), 1);
  Profile profile = Made().then(Seconds(1), {{{kMain}}}).whole.profile;
  for (profile.stream.id = 1; profile.stream.id < 4; ++profile.stream.id) {
    ASSERT_TRUE(service::ProfileSpool().replace(profile, true).ok());
  }
  auto store = must(store::Store::open(scratch.path("jobs.db"), store::Store::IfAbsent::kCreate));
  uintmax_t removed = 0;
  const auto collected = service::collect_profiles(store, [&](const Stream&) {
    removed += std::filesystem::remove_all(scratch.path("data/jobfit/spool"));
    return false;
  });
  unsetenv("XDG_DATA_HOME");
  EXPECT_EQ(removed, 4U);
  EXPECT_THAT(collected.troubles, ElementsAre());
}

/// Each has stood still for its number of seconds, up to second 1000.
std::vector<Profile> ranks_in(const std::vector<std::pair<CallStack, int>>& places) {
  std::vector<Profile> profiles;
  for (const auto& [stack, still] : places) {
    ProfileBuilder builder;
    builder.profile.stream.began = kStart;
    builder.profile.rank = {0, std::ssize(profiles)};
    builder.profile.last = {stack_in(builder, stack), kStart + Seconds(1000 - still),
                            kStart + Seconds(1000)};
    profiles.push_back(builder.profile);
  }
  return profiles;
}

TEST(OddRank, IsTheOneApartOrOutsideTheCollective) {
  const CallStack stuck = {kMain, kLoad};
  const CallStack waits = {kMain, kStep};
  const Seconds still(600);
  auto four = ranks_in({{waits, 900}, {waits, 900}, {stuck, 700}, {waits, 900}});
  // Neither their launcher nor a rank of an earlier step counts.
  four.push_back(four[2]);
  four.back().rank = {5, 0};
  four.push_back(four[2]);
  four.back().rank = {0, 9};
  four.back().last->until = kStart - Seconds(1);
  const OddRank odd = odd_rank_of(four, still).value();
  EXPECT_EQ(std::tuple(odd.rank, odd.certain, odd.stack, odd.usual_stack),
            std::tuple(2, true, stuck, waits));
  EXPECT_THAT(odd.usual_ranks, ElementsAre(0, 1, 3));
  EXPECT_THAT(odd.other_ranks, ElementsAre());

  const OddRank of_two = odd_rank_of(ranks_in({{{kBarrier}, 900}, {stuck, 700}}), still).value();
  EXPECT_EQ(std::pair(of_two.rank, of_two.certain), std::pair(int64_t{1}, true));
  const OddRank guess = odd_rank_of(ranks_in({{waits, 700}, {stuck, 900}}), still).value();
  EXPECT_EQ(std::pair(guess.rank, guess.certain), std::pair(int64_t{1}, false));

  EXPECT_FALSE(odd_rank_of(ranks_in({{waits, 900}, {waits, 900}}), still));
  const auto moving = ranks_in({{waits, 900}, {waits, 900}, {stuck, 1}});
  EXPECT_FALSE(odd_rank_of(moving, still));
  EXPECT_TRUE(odd_rank_of(moving, Millis(0)));
}

}  // namespace
}  // namespace jobfit::insight
