#include "gpu/monitor.h"

#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "base/worker.h"

namespace jobfit::gpu {
namespace {

using State = Reading::State;

constexpr int kMostMessagesAtOnce = 1024;
constexpr size_t kMostTroubles = 100;
constexpr Millis kLongestScrape(5000);
/// A longer gap means that this process was suspended, and the probe perhaps with it.
constexpr Millis kLongestGap(2000);

}  // namespace

Status Monitor::scrape(const std::string& url, Millis period) {
  if (!url.empty()) {
    TRY_ASSIGN(scraper_, Scraper::open(url, period, std::min(options_.patience, kLongestScrape)));
  }
  return {};
}

void Monitor::complain(std::string trouble) {
  if (said_.size() < kMostTroubles && said_.insert(trouble).second) {
    troubles_.push_back(std::move(trouble));
  }
}

void Monitor::start(Deadline now) {
  auto probe = start_probe(options_.period);
  if (!probe.ok()) {
    ++faults_["nvml"].failures;
    complain(probe.error().within("GPUs are not measured").message);
    stop(now);
    return;
  }
  probe_ = *std::move(probe);
  answered_ = false;
  driver_.state = State::kAwaited;
  first_silence_ = Millis(0);
}

void Monitor::stop(Deadline now) {
  probe_.socket.close();
  if (probe_.pid != 0) {
    kill(probe_.pid, SIGKILL);
  }
  if (next_start_) {
    // A driver may be loaded, or mended, later.
    starts_in_vain_ = std::min(starts_in_vain_ + 1, 5);
    next_start_ = now + options_.patience * (1 << starts_in_vain_);
  }
  for (Reading& card : cards_) {
    card = blank_of(card, card.state);
  }
}

void Monitor::take(Reading reading, std::vector<Reading>& readings) {
  Reading& card = cards_[reading.index];
  silences_[reading.index] = Millis(0);
  faults_["nvml"].failures += reading.failures;
  if (reading.state == State::kLost && !card.card.use.uuid.empty()) {
    Reading lost = blank_of(card, State::kLost);
    lost.xids = std::move(reading.xids);
    reading = std::move(lost);
  }
  if (reading.state == State::kRead) {
    starts_in_vain_ = 0;
    if (scraped_) {
      add_dcgm(scraped_->figures, reading);
    }
  }
  if (reading.state == State::kLost) {
    complain(fmt::format("GPU {} is lost", reading.index));
  }
  std::erase_if(missing_,
                [&](const Reading& each) { return each.card.use.uuid == reading.card.use.uuid; });
  card = reading;
  if (reading.state != State::kAwaited && reading.state != State::kDenied) {
    readings.push_back(std::move(reading));
  }
}

void Monitor::listen(Deadline now, std::vector<Reading>& readings) {
  // Not zeroed, so that only the pages that are written count as memory.
  std::array<char, kLongestMessage> buffer;
  for (int turn = 0; turn < kMostMessagesAtOnce; ++turn) {
    const ssize_t size =
        recv(probe_.socket.descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
      return;
    }
    if (size <= 0) {
      ++faults_["nvml"].failures;
      complain("the process that reads the GPUs has died");
      return stop(now);
    }
    const auto kind = static_cast<Message>(buffer.front());
    const std::string_view text(buffer.data() + 1, size - 1);
    answered_ = true;
    if (kind == Message::kReading) {
      if (auto reading = unpack(text); reading && reading->index < std::ssize(cards_)) {
        take(*std::move(reading), readings);
      }
      continue;
    }
    if (kind == Message::kCount) {
      std::ranges::copy_if(cards_, std::back_inserter(missing_),
                           [](const Reading& card) { return !card.card.use.uuid.empty(); });
      cards_.assign(parse_integer(text).value_or(0), {});
      silences_.assign(cards_.size(), Millis(0));
      for (size_t index = 0; index < cards_.size(); ++index) {
        cards_[index].index = static_cast<int64_t>(index);
      }
    } else if (kind == Message::kNoDriver) {
      complain(fmt::format("GPUs are not measured: {}", text));
    } else if (cards_.empty()) {
      next_start_.reset();
    }
    if (kind != Message::kCount || cards_.empty()) {
      return stop(now);
    }
  }
}

void Monitor::find_hangs(Deadline now, std::vector<Reading>& readings) {
  const Millis gap =
      std::min(std::chrono::round<Millis>(now - last_tended_.value_or(now)), kLongestGap);
  const auto hangs = [&](Reading& card, Millis& silence) {
    // The silence before this gap, since a message may have come at its very end.
    if (std::exchange(silence, silence + gap) < options_.patience + options_.period) {
      return false;
    }
    faults_["nvml"].hangs += card.state == State::kHung ? 0 : 1;
    card = blank_of(card, State::kHung);
    card.span = silence;
    readings.push_back(card);
    return true;
  };
  if (!answered_ && hangs(driver_, first_silence_)) {
    complain("NVIDIA's driver hangs");
  }
  bool all_hang = answered_ || driver_.state == State::kHung;
  for (size_t index = 0; answered_ && index < cards_.size(); ++index) {
    if (hangs(cards_[index], silences_[index])) {
      complain(fmt::format("GPU {} hangs", index));
    } else {
      all_hang = false;
    }
  }
  // With no other to come, it is better to hope.
  if (all_hang && next_start_) {
    stop(now);
  }
}

std::vector<Reading> Monitor::tend(Deadline now) {
  std::vector<Reading> readings;
  if (scraper_ && !cards_.empty()) {
    scraped_ = scraper_->latest();
    faults_["dcgm"] = {scraped_->failures, scraped_->hangs};
    if (!scraped_->trouble.empty()) {
      complain("DCGM's figures are missing: " + scraped_->trouble);
    }
  }
  if (!probe_.socket.is_open() && probe_.pid != 0 && wait_for(probe_.pid, now)) {
    probe_.pid = 0;
  }
  if (probe_.socket.is_open()) {
    listen(now, readings);
  } else if (next_start_ && now >= *next_start_ && probe_.pid == 0) {
    start(now);
    last_tended_ = now;
  }
  if (probe_.socket.is_open()) {
    find_hangs(now, readings);
  } else if (probe_.pid != 0) {
    // One that cannot be killed is still in the driver.
    const std::vector<Reading> stuck = answered_ ? cards_ : std::vector{driver_};
    for (const Reading& card : stuck) {
      if (card.state == State::kHung) {
        readings.emplace_back(card).span = options_.patience;
      }
    }
  }
  if (answered_ && is_complete()) {
    for (const Reading& card : std::exchange(missing_, {})) {
      readings.push_back(blank_of(card, State::kLost));
    }
  }
  last_tended_ = now;
  return readings;
}

std::optional<Deadline> Monitor::next_due() const {
  const bool has_probe = probe_.socket.is_open() || probe_.pid != 0;
  return has_probe ? last_tended_.value_or(Deadline()) + options_.period : next_start_;
}

bool Monitor::is_complete() const {
  return std::ranges::count(cards_, State::kAwaited, &Reading::state) == 0;
}

}  // namespace jobfit::gpu
