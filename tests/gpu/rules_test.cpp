// The parts with no I/O: who is charged, what is sick, and dcgm-exporter's text.

#include <gmock/gmock.h>

#include "gpu/dcgm.h"
#include "gpu/health.h"
#include "gpu/ledger.h"

namespace jobfit::gpu {
namespace {

using enum GpuMetric;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using namespace std::string_literals;

Reading card(int index, std::vector<Process> processes = {}, int64_t busy = 80) {
  Reading reading{.index = index, .state = Reading::State::kRead, .span = Seconds(1)};
  reading.card = {{"GPU-" + std::to_string(index), "A100"}, {}, std::move(processes)};
  reading.minor = index;
  reading.default_power_limit = 400'000;
  GpuUse& use = reading.card.use;
  use[kBusy] = busy;
  use[kPower] = 390'000;
  use[kPowerLimit] = 400'000;
  use[kClock] = 700;
  use[kTopClock] = 1410;
  use[kTemperature] = 91;
  return reading;
}

/// A process's owner is its pid's hundreds: 0 is no job, and 9 cannot be seen.
class Charging : public testing::Test {
 protected:
  explicit Charging() { start(Order::kAuto); }
  void start(Order order) {
    ledger = Ledger(
        [](int pid) { return pid / 100 == 9 ? std::nullopt : std::optional<Owner>(pid / 100); },
        order);
    ledger.open(1);
    ledger.open(2);
  }
  void see(const std::vector<Reading>& cards) { ledger.add(cards, cards, now); }
  std::vector<std::string> held(Owner owner) {
    std::vector<std::string> uuids;
    for (const GpuUse& use : ledger.take(owner, now)) {
      uuids.push_back(use.uuid);
    }
    return uuids;
  }
  GpuUse only(Owner owner) { return ledger.take(owner, now).at(0); }

  Ledger ledger{nullptr};
  Deadline now;
};

TEST_F(Charging, MemoryIsThePeakAndUseIsTheMean) {
  see({card(0, {{101, 10}, {102, 20}}, 100)});
  see({card(0, {{101, 500}}, 50)});
  see({card(0, {}, 30)});
  const GpuUse use = only(1);
  EXPECT_EQ(use[kMemory], 500);
  EXPECT_EQ(use[kProcesses], 2);
  EXPECT_EQ(use[kBusy], 50);
  EXPECT_EQ(only(1)[kMemory], 0);
  EXPECT_THAT(held(2), IsEmpty());
  now += Seconds(60);
  EXPECT_EQ(only(1)[kBusy], std::nullopt);
}

TEST_F(Charging, ASharedCardGivesEachItsOwnMemoryAndNothingElse) {
  see({card(0, {{101, 10}, {201, 20}})});
  const GpuUse use = only(1);
  EXPECT_EQ(use[kMemory], 10);
  EXPECT_EQ(use[kBusy], std::nullopt);
  EXPECT_EQ(use[kPower], std::nullopt);
  EXPECT_EQ(only(2)[kMemory], 20);
  see({card(0, {{201, 20}, {7, 5, true}})});
  EXPECT_EQ(only(1)[kBusy], 0);
  EXPECT_EQ(only(2)[kBusy], 80);
}

TEST_F(Charging, AClaimHoldsAnIdleCardAndNeverAnothersBusyOne) {
  ledger.claim(1, {.places = {0, 1}});
  ledger.claim(2, {.uuids = {"GPU-1"}});
  see({card(0), card(1, {{201, 20}}), card(2)});
  const auto uses = ledger.take(1, now);
  ASSERT_EQ(uses.size(), 1);
  EXPECT_EQ(uses[0].uuid, "GPU-0");
  EXPECT_EQ(uses[0][kBusy], 0);
  EXPECT_EQ(uses[0][kPower], 390'000);
  EXPECT_EQ(only(2)[kPower], 390'000);
}

TEST_F(Charging, ProcessesThatCannotBePlacedAreNotIdleness) {
  ledger.claim(1, {.places = {0}});
  see({card(0, {{901, 20}}), card(1)});
  const GpuUse use = only(1);
  EXPECT_EQ(use[kBusy], 80);
  EXPECT_EQ(use[kMemory], std::nullopt);
}

TEST_F(Charging, WhereOrdersDifferNothingIsGuessed) {
  std::vector<Reading> cards = {card(0), card(1), card(2), card(3)};
  for (Reading& each : cards) {
    each.minor = 3 - each.index;
  }
  for (const auto& [order, expected] :
       {std::pair(Order::kPci, "GPU-0"), std::pair(Order::kMinor, "GPU-3")}) {
    start(order);
    ledger.claim(1, {.places = {0}});
    see(cards);
    EXPECT_THAT(held(1), ElementsAre(expected));
  }
  start(Order::kAuto);
  ledger.claim(1, {.places = {0, 1}});
  see(cards);
  EXPECT_THAT(held(1), IsEmpty());
  cards[3].card.processes = {{101, 10}};
  see(cards);
  see(cards);
  EXPECT_THAT(held(1), ElementsAre("GPU-2", "GPU-3"));
}

TEST(Claims, APodHoldsWhatTheDevicePluginNames) {
  Claim claim;
  EXPECT_TRUE(add_claim("KUBERNETES_SERVICE_HOST=a\0NVIDIA_VISIBLE_DEVICES=all\0"s, claim));
  add_claim("KUBERNETES_SERVICE_HOST=a\0NVIDIA_VISIBLE_DEVICES=GPU-a,MIG-b\0"s, claim);
  EXPECT_THAT(claim.uuids, ElementsAre("GPU-a", "MIG-b"));
}

TEST(Claims, AStepDoesNotTakeTheBatchHostsGpus) {
  Claim claim;
  EXPECT_FALSE(add_claim("SLURM_JOB_GPUS=5\0"s, claim));
  add_claim("SLURM_JOB_ID=1\0SLURM_JOB_GPUS=0\0SLURM_STEP_ID=0\0SLURM_STEP_GPUS=2,x,-1,3\0"s,
            claim);
  add_claim("SLURM_JOB_ID=1\0SLURM_JOB_GPUS=7\0CUDA_VISIBLE_DEVICES=0,MIG-a\0"s, claim);
  EXPECT_THAT(claim.places, ElementsAre(2, 3, 7));
  EXPECT_THAT(claim.uuids, ElementsAre("MIG-a"));
}

/// The flags after one reading a second for that long.
std::string flags_after(const Reading& reading, int seconds) {
  Health health;
  std::string text;
  for (int second = 0; second < seconds; ++second) {
    for (const GpuFlag& flag : health.add(reading, Instant(Seconds(second)))) {
      text += flag.kind + ": " + flag.evidence;
    }
  }
  return text;
}

TEST(CardHealth, ThrottlingMustLastAndAnOrdinaryCapIsNoFault) {
  Reading reading = card(0);
  GpuUse& use = reading.card.use;
  use[kThrottle] = throttle::kHardwareThermal | throttle::kHardwareSlowdown;
  EXPECT_EQ(flags_after(reading, 59), "");
  EXPECT_EQ(
      flags_after(reading, 300),
      "thermal_throttle: slowed by heat for 60 s of the last 60 s: 91 C, clock 700 of 1410 MHz");
  use[kThrottle] = throttle::kPowerBrake;
  EXPECT_THAT(flags_after(reading, 60), HasSubstr("power_throttle: slowed by a hardware brake"));
  use[kThrottle] = throttle::kPowerCap;
  EXPECT_EQ(flags_after(reading, 300), "");
  use[kPower] = use[kPowerLimit] = 150'000;
  EXPECT_THAT(flags_after(reading, 60), HasSubstr("150 W, limit 150 W, default limit 400 W"));
  use[kClock] = 1300;
  EXPECT_EQ(flags_after(reading, 300), "");
}

TEST(CardHealth, BriefThrottlingDoesNotAddUp) {
  Health health;
  Reading reading = card(0);
  for (int second = 0; second < 1000; ++second) {
    reading.card.use[kThrottle] = second % 10 == 0 ? throttle::kSoftwareThermal : 0;
    EXPECT_THAT(health.add(reading, Instant(Seconds(second))), IsEmpty());
  }
}

TEST(CardHealth, OnlyHardwareIsBlamedAndFlagsLapse) {
  Reading reading = card(0);
  reading.xids = {13, 31, 43, 45};
  reading.remapped_rows = 2;
  EXPECT_EQ(flags_after(reading, 3), "");
  reading.remapping_failed = 1;
  EXPECT_EQ(flags_after(reading, 3),
            "ecc: a bad row could not be remapped; 2 rows remapped so far");

  Health health;
  reading = card(0);
  reading.xids = {48, 31, 48};
  EXPECT_EQ(health.add(reading, Instant()).at(0).evidence,
            "Xid 48 (a double-bit memory error), 2 times");
  health.add(card(0), Instant(kFlagLife));
  EXPECT_EQ(health.cards(Instant(kFlagLife)).at(0).flags.at(0).last, Instant());
  EXPECT_THAT(health.cards(Instant(kFlagLife + Seconds(1))).at(0).flags, IsEmpty());
}

TEST(Dcgm, ABadFigureLosesOnlyItself) {
  const auto figures = parse_dcgm(
      "# TYPE DCGM_FI_PROF_SM_ACTIVE gauge\n"
      "DCGM_FI_PROF_SM_ACTIVE{pod=\"a\\\",UUID=\\\"x}\",UUID=\"GPU-0\"} 0.256 1700000000\r\n"
      "DCGM_FI_PROF_DRAM_ACTIVE{UUID=\"GPU-0\"} 140737488355328.000000\n"
      "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{UUID=\"GPU-0\"} NaN\n"
      "DCGM_FI_PROF_GR_ENGINE_ACTIVE{UUID=\"GPU-0\n"
      "DCGM_FI_PROF_PCIE_TX_BYTES{UUID=\"GPU-0\",pod=\"a\"} 3e9\n"
      "DCGM_FI_PROF_PCIE_TX_BYTES{UUID=\"GPU-0\",pod=\"b\"} 3e9\n"
      "DCGM_FI_PROF_PCIE_RX_BYTES{UUID=\"GPU-0\"} 5\n"
      "DCGM_FI_PROF_NVLINK_TX_BYTES{UUID=\"GPU-0\"} 9223372036854775794\n"
      "DCGM_FI_PROF_NVLINK_RX_BYTES{UUID=\"GPU-0\"} 5\n"
      "DCGM_FI_PROF_PCIE_TX_BYTES{UUID=\"GPU-1\"} 2147483634\n"
      "DCGM_FI_PROF_PCIE_RX_BYTES{UUID=\"GPU-1\"} 5\n");
  ASSERT_TRUE(figures.ok());
  GpuUse expected;
  EXPECT_EQ(figures->at({"GPU-1", std::nullopt}), expected);
  expected[kSmActive] = 26;
  expected[kPcie] = 3'000'000'005;
  EXPECT_EQ(figures->at({"GPU-0", std::nullopt}), expected);
  EXPECT_FALSE(parse_dcgm("<html>{\"").ok());
}

}  // namespace
}  // namespace jobfit::gpu
