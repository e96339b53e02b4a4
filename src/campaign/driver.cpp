#include "campaign/driver.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/process.h"
#include "base/text.h"
#include "campaign/agenda.h"
#include "campaign/batch_files.h"

namespace jobfit::campaign {
namespace {

constexpr Millis kShortestPause = Seconds(1);
constexpr Seconds kPauseAfterRefusal(20);

class Driver {
 public:
  Driver(Campaign& campaign, Journal& journal, Backend& backend, const Drive& how)
      : campaign_(campaign),
        progress_(campaign.progress),
        journal_(journal),
        backend_(backend),
        how_(how) {}

  Status run() {
    Millis pause = kShortestPause;
    for (bool first = true; *how_.stopped == 0; first = false) {
      is_lively_ = false;
      const auto sight = backend_.look();
      if (!sight.ok() && first) {
        return sight.error();
      }
      if (sight.ok()) {
        TRY_ASSIGN(const bool goes_on, take_turn(*sight));
        if (!goes_on) {
          return {};
        }
      } else {
        wait_out(sight.error().within("to be tried again"));
      }
      // Short jobs are followed closely, and long ones leave the controller alone.
      pause = std::clamp(is_lively_ ? pause / 2 : pause * 5 / 4, kShortestPause,
                         std::max(how_.longest_pause, kShortestPause));
      TRY(*how_.stopped == 0 ? backend_.tend(pause) : Status());
    }
    if (!backend_.stop()) {
      return {};
    }
    TRY_ASSIGN(const Sight last, backend_.look());
    campaign_.running = last.running;
    return record(events_in(last, progress_));
  }

 private:
  Status record(const Events& events) {
    TRY(journal_.record(events, progress_));
    is_lively_ = is_lively_ || !events.empty();
    std::ranges::for_each(events, how_.tell);
    return {};
  }

  void wait_out(const Error& error) {
    if (std::exchange(last_fault_, error.message) != error.message) {
      how_.warn(error);
    }
  }

  /// False if nothing is left to wait for.
  Result<bool> take_turn(const Sight& sight) {
    TRY(record(events_in(sight, progress_)));
    cancelled_ += std::ranges::count(sight.ended, Outcome::kCancelled, &Ended::outcome);
    if (std::ranges::any_of(sight.held,
                            [&](int64_t batch) { return progress_.batches[batch].is_released; })) {
      wait_out(fail("some jobs have been held, and wait for scontrol release"));
    }
    for (const Batch& batch : progress_.batches) {
      if (batch.is_open() && batch.id.empty()) {
        TRY(record({Withdrawn{batch.number}}));
        remove_files(campaign_, batch.number);
      } else if (batch.is_open() && !batch.is_released) {
        TRY(sight.held.contains(batch.number) ? release(batch) : record({Released{batch.number}}));
      }
    }
    campaign_.running = sight.running;
    campaign_.review();
    const std::vector<Changed> changes = class_changes(campaign_, current_time());
    TRY(record({changes.begin(), changes.end()}));
    if (cancelled_ > 1) {
      wait_out(fail("jobs have been cancelled, so this run submits no more"));
      return !progress_.open_attempts().empty();
    }
    const Agenda agenda =
        next_agenda(campaign_, {how_.pilots_only, sight.queued, most_}, current_time());
    for (const Planned& plan : agenda.batches) {
      TRY_ASSIGN(const bool went, *how_.stopped == 0 && Deadline::clock::now() >= next_submission_
                                      ? submit(plan)
                                      : Result<bool>(false));
      if (!went) {
        return true;
      }
    }
    most_ = std::min(agenda.batches.empty() ? most_ : 2 * most_, kMaxCount);
    return agenda.is_cramped || !progress_.open_attempts().empty();
  }

  /// False if it is to be tried again.
  Result<bool> submit(const Planned& plan) {
    TRY(record({plan}));
    const Batch& batch = progress_.batches.back();
    TRY(write_script(campaign_, batch, how_.program));
    journal_.lend_lock(true);
    const auto id = backend_.submit(batch);
    journal_.lend_lock(false);
    if (!id.ok() && id.error().cause != Cause::kBusy && *how_.stopped == 0) {
      return fail("the jobs of the class {} were refused: {}. Mend that, and run this again",
                  quote(plan.kind), id.error().message);
    }
    if (!id.ok()) {
      // It may be a limit that the site does not show.
      most_ = std::max<int64_t>(std::ssize(plan.elements) / 2, 1);
      next_submission_ = deadline_in(kPauseAfterRefusal);
      wait_out(id.error().within("to be tried again"));
      return false;
    }
    TRY(record({Submitted{batch.number, *id}}));
    TRY(release(batch));
    return true;
  }

  Status release(const Batch& batch) {
    if (const Status status = backend_.release(batch); !status.ok()) {
      wait_out(status.error().within("to be tried again"));
      return {};
    }
    return record({Released{batch.number}});
  }

  Campaign& campaign_;
  Progress& progress_;
  Journal& journal_;
  Backend& backend_;
  const Drive& how_;
  /// Something has happened in this turn.
  bool is_lively_ = false;
  int64_t most_ = kMaxCount;
  int64_t cancelled_ = 0;
  Deadline next_submission_;
  std::string last_fault_;
};

}  // namespace

Events events_in(const Sight& sight, const Progress& progress) {
  Events events;
  for (const auto& [number, id] : sight.ids) {
    if (const Batch& batch = progress.batches[number]; batch.is_open() && batch.id.empty()) {
      events.emplace_back(Submitted{number, id});
    }
  }
  events.insert(events.end(), sight.ended.begin(), sight.ended.end());
  return events;
}

Status drive(Campaign& campaign, Journal& journal, Backend& backend, const Drive& how) {
  return Driver(campaign, journal, backend, how).run();
}

}  // namespace jobfit::campaign
