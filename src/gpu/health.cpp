#include "gpu/health.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::gpu {
namespace {

using History = Health::History;
using Moment = History::Moment;
using State = Reading::State;
/// Empty if the rule does not hold.
using Evidence = std::string;

constexpr Millis kWindow = Seconds(120);
constexpr Millis kSustained = Seconds(60);
/// One late reading is not to stand for a whole minute.
constexpr Millis kLongestMoment = Seconds(5);

struct Xid {
  int64_t number;
  std::string_view meaning;
};

/// Those for which NVIDIA's catalogue blames the card or its links, or asks for a reset. Faults of
/// programs (13, 31, 43) and the clean-up after them (45) are not here.
constexpr auto kHardwareXids = std::to_array<Xid>({
    {48, "a double-bit memory error"},
    {62, "the card's microcontroller halted"},
    {63, "bad memory was marked to be retired or remapped"},
    {64, "bad memory could not be retired or remapped"},
    {74, "an NVLink error"},
    {79, "the card fell off the bus"},
    {92, "single-bit memory errors at a high rate"},
    {94, "a memory error, contained to one program"},
    {95, "a memory error that could not be contained"},
    {119, "the card's system processor did not answer"},
    {120, "an error in the card's system processor"},
    {140, "a memory error from which the driver could not recover"},
    {143, "the card failed to initialise"},
    {149, "an NVLink error"},
});

const Xid* hardware_xid(int64_t number) {
  const auto* xid = std::ranges::find(kHardwareXids, number, &Xid::number);
  return xid == kHardwareXids.end() ? nullptr : xid;
}

bool has_reason(const Reading& reading, int64_t bits) {
  return (reading.card.use[GpuMetric::kThrottle].value_or(0) & bits) != 0;
}

bool is_hot(const Reading& reading) {
  return has_reason(reading, throttle::kSoftwareThermal | throttle::kHardwareThermal);
}

bool is_below(std::optional<int64_t> part, double share, std::optional<int64_t> whole) {
  return part && whole && amount(*part) < share * amount(*whole);
}

/// Any card meets its software cap under full load. That is a fault only if it costs much of the
/// clock while the cap has been lowered, or while the card draws far less than it.
bool is_starved(const Reading& reading) {
  const GpuUse& use = reading.card.use;
  if (has_reason(reading, throttle::kPowerBrake) ||
      (has_reason(reading, throttle::kHardwareSlowdown) && !is_hot(reading))) {
    return true;
  }
  return has_reason(reading, throttle::kPowerCap) && use[GpuMetric::kBusy] >= 50 &&
         is_below(use[GpuMetric::kClock], 0.7, use[GpuMetric::kTopClock]) &&
         (is_below(use[GpuMetric::kPowerLimit], 0.9, reading.default_power_limit) ||
          is_below(use[GpuMetric::kPower], 0.6, use[GpuMetric::kPowerLimit]));
}

std::string figure(std::optional<int64_t> value, int64_t unit = 1) {
  return value ? std::to_string(*value / unit) : "?";
}

Evidence throttling(const History& history, bool Moment::*cause, std::string_view words,
                    std::string_view figures) {
  Millis all(0);
  Millis held(0);
  for (const Moment& moment : history.moments) {
    all += moment.span;
    held += moment.*cause ? moment.span : Millis(0);
  }
  if (held < kSustained || history.latest.state != State::kRead ||
      !(history.moments.back().*cause)) {
    return "";
  }
  const GpuUse& use = history.latest.card.use;
  return fmt::format("slowed by {} for {:.0f} s of the last {:.0f} s: {}, clock {} of {} MHz",
                     words, amount(held), amount(all), figures, figure(use[GpuMetric::kClock]),
                     figure(use[GpuMetric::kTopClock]));
}

Evidence xid_rule(const History& history) {
  std::vector<std::string> parts;
  if (std::ranges::any_of(history.latest.xids, hardware_xid)) {
    for (const auto& [number, times] : history.xids) {
      parts.push_back(fmt::format("Xid {} ({}), {}", number, hardware_xid(number)->meaning,
                                  count_of(times, "time")));
    }
  }
  return join(parts, "; ");
}

Evidence ecc_rule(const History& history) {
  const Reading& now = history.latest;
  std::vector<std::string> parts;
  const auto add = [&](std::optional<int64_t> count, std::string text) {
    if (count > 0) {
      parts.push_back(std::move(text));
    }
  };
  add(now.uncorrected_errors,
      count_of(now.uncorrected_errors.value_or(0), "uncorrectable memory error") +
          " since the driver was loaded");
  add(now.remapping_failed, "a bad row could not be remapped");
  add(now.remapping_pending, "a bad row waits for a reset to be remapped");
  add(now.retirement_pending, "a bad page waits for a reset to be retired");
  // Memory that has been put out of use is no fault by itself.
  if (!parts.empty()) {
    add(now.remapped_rows, count_of(now.remapped_rows.value_or(0), "row") + " remapped so far");
    add(now.retired_pages, count_of(now.retired_pages.value_or(0), "page") + " retired so far");
  }
  return join(parts, "; ");
}

Evidence thermal_rule(const History& history) {
  return throttling(history, &Moment::hot, "heat",
                    figure(history.latest.card.use[GpuMetric::kTemperature]) + " C");
}

Evidence power_rule(const History& history) {
  const Reading& now = history.latest;
  const bool braked = has_reason(now, throttle::kPowerBrake | throttle::kHardwareSlowdown);
  return throttling(history, &Moment::starved, braked ? "a hardware brake" : "its power cap",
                    fmt::format("{} W, limit {} W, default limit {} W",
                                figure(now.card.use[GpuMetric::kPower], 1000),
                                figure(now.card.use[GpuMetric::kPowerLimit], 1000),
                                figure(now.default_power_limit, 1000)));
}

Evidence lost_rule(const History& history) {
  const Reading& now = history.latest;
  return now.state == State::kLost || std::ranges::count(now.xids, 79) > 0
             ? fmt::format("the driver cannot reach GPU {}, as when one falls off the bus",
                           now.index)
             : "";
}

Evidence hung_rule(const History& history) {
  const Reading& now = history.latest;
  return now.state == State::kHung
             ? fmt::format("the driver has not answered {}for {:.0f} s or more",
                           now.index < 0 ? "" : fmt::format("about GPU {} ", now.index),
                           amount(now.span))
             : "";
}

struct Rule {
  std::string_view kind;
  Evidence (*holds)(const History& history);
};

constexpr auto kRules = std::to_array<Rule>({
    {"xid", xid_rule},
    {"ecc", ecc_rule},
    {"thermal_throttle", thermal_rule},
    {"power_throttle", power_rule},
    {"lost", lost_rule},
    {"hung", hung_rule},
});

void drop_old_flags(Card& card, Instant now) {
  std::erase_if(card.flags, [&](const GpuFlag& flag) { return now - flag.last > kFlagLife; });
}

void remember(const Reading& reading, Instant now, History& history) {
  Card& card = history.card;
  drop_old_flags(card, now);
  if (std::ranges::count(card.flags, "xid", &GpuFlag::kind) == 0) {
    history.xids.clear();
  }
  for (const int64_t xid : reading.xids) {
    if (hardware_xid(xid) != nullptr) {
      ++history.xids[xid];
    }
  }
  if (reading.state == State::kRead) {
    history.moments.push_back(
        {std::min(reading.span, kLongestMoment), is_hot(reading), is_starved(reading)});
    Millis all(0);
    const auto oldest =
        std::find_if(history.moments.rbegin(), history.moments.rend(),
                     [&](const Moment& each) { return (all += each.span) > kWindow; });
    history.moments.erase(history.moments.begin(), oldest.base());
  }
  history.latest = reading;
  card.uuid = name_of(reading);
  card.model = reading.card.use.model;
  card.index = reading.index < 0 ? std::nullopt : std::optional(reading.index);
  if (const auto size = reading.card.use[GpuMetric::kMemorySize]) {
    card.memory = Bytes(*size);
  }
  card.at = now;
}

}  // namespace

std::string name_of(const Reading& reading) {
  return reading.card.use.uuid.empty() ? "unknown" : reading.card.use.uuid;
}

std::vector<GpuFlag> Health::add(const Reading& reading, Instant now) {
  History& history = histories_[name_of(reading)];
  remember(reading, now, history);
  std::vector<GpuFlag>& flags = history.card.flags;
  std::vector<GpuFlag> raised;
  for (const Rule& rule : kRules) {
    const Evidence evidence = rule.holds(history).substr(0, kLongestEvidence);
    if (evidence.empty()) {
      continue;
    }
    if (const auto flag = std::ranges::find(flags, rule.kind, &GpuFlag::kind);
        flag != flags.end()) {
      flag->evidence = evidence;
      flag->last = std::max(flag->last, now);
    } else {
      flags.push_back({std::string(rule.kind), evidence, now, now});
      raised.push_back(flags.back());
    }
  }
  return raised;
}

std::vector<Card> Health::cards(Instant now) const {
  std::vector<Card> cards;
  for (const auto& [uuid, history] : histories_) {
    if (now - history.card.at <= kFlagLife) {
      drop_old_flags(cards.emplace_back(history.card), now);
    }
  }
  return cards;
}

}  // namespace jobfit::gpu
