#include <nlohmann/json.hpp>

#include "service/event_poll.h"
#include "service/events.h"
#include "service/finding_round.h"
#include "service/series.h"
#include "store/events.h"
#include "store/gpus.h"
#include "support/jobs.h"
#include "support/series.h"
#include "support/test_store.h"
#include "support/workload.h"

// Slurm's part is played by what tests/slurm/events_test.cpp shows that it says.
namespace jobfit::service {
namespace {

using nlohmann::json;
using slurm::WatchedJob;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr int64_t kBegin = 1'750'000'000;

/// Times are seconds after the feed's beginning.
Job attempt(const std::string& id, State state, int64_t submit) {
  Job job = {.cluster = "lab",
             .id = id,
             .request = completed_job("ann", "align", 0, 1, 1).request,
             .submit = at(kBegin + submit),
             .state = state};
  if (state != State::kPending) {
    job.start = *job.submit + Seconds(1);
    job.node_list = "n1";
  }
  if (!is_active(state)) {
    job.end = *job.submit + Seconds(2);
  }
  return job;
}

WatchedJob queued(const std::string& id, State state, int64_t submit, int64_t restarts = 0) {
  return {.job = attempt(id, state, submit), .restarts = restarts};
}

WatchedJob completing(WatchedJob seen) {
  seen.completing = true;
  return seen;
}

class EventFeed : public testing::Test {
 public:
  TestStore place;
  store::Store store = must(store::Store::open(place.location(), store::Store::IfAbsent::kCreate));
  Settings settings;
  std::vector<Job> accounted;
  int asked = 0;
  int64_t clock = 0;
  int64_t cursor = 0;
  json last;

  Look look_at(std::vector<WatchedJob> jobs) {
    return {"lab",
            at(kBegin + std::exchange(clock, clock + 100)),
            must(store.job_count()),
            std::move(jobs),
            {},
            [this](const auto&, Time) {
              ++asked;
              return accounted;
            }};
  }

  /// Polls, and returns the new events as "started 7".
  Words poll(std::vector<WatchedJob> jobs = {}) {
    const auto feed = must(store::read_feed(store.database()));
    must(record_look(store, settings, look_at(std::move(jobs)), feed ? feed->polls : 0));
    last = json::parse(get(events_route, {{"after", std::to_string(cursor)}}).body)["events"];
    Words told;
    for (const json& event : last) {
      EXPECT_EQ(event["cursor"], ++cursor);
      told.push_back(event["event"].get<std::string>() + " " +
                     event["job"]["id"].get<std::string>());
    }
    return told;
  }

  void sync(std::vector<Job> jobs) { store_jobs(store, std::move(jobs)); }

  net::Response get(Handler route, net::Query query = {}) {
    return must(route({store, settings, {}, {.query = std::move(query)}}));
  }
};

TEST_F(EventFeed, TellsEachStepOnceFromBothSources) {
  poll();
  EXPECT_THAT(poll({queued("1", State::kPending, 5)}), ElementsAre("submitted 1"));
  EXPECT_THAT(poll({queued("1", State::kRunning, 5)}), ElementsAre("started 1"));
  EXPECT_EQ(last[0]["time"], kBegin + 6);
  EXPECT_THAT(poll({queued("1", State::kSuspended, 5)}), ElementsAre("suspended 1"));
  sync({attempt("1", State::kRunning, 5)});
  EXPECT_THAT(poll({queued("1", State::kSuspended, 5)}), IsEmpty());
  EXPECT_THAT(poll({queued("1", State::kRunning, 5)}), ElementsAre("resumed 1"));
  EXPECT_THAT(poll({completing(queued("1", State::kRunning, 5))}), IsEmpty());
  EXPECT_THAT(poll({queued("1", State::kFailed, 5)}), ElementsAre("ended 1"));
  sync({attempt("1", State::kFailed, 5)});
  EXPECT_THAT(poll({queued("1", State::kFailed, 5)}), IsEmpty());
  EXPECT_THAT(poll(), IsEmpty());
  EXPECT_EQ(asked, 0);
}

TEST_F(EventFeed, OldHistoryIsNotNews) {
  EXPECT_THAT(poll({queued("1", State::kRunning, -50), queued("2", State::kFailed, -50)}),
              IsEmpty());
  Job foreign = attempt("5", State::kCompleted, 5);
  foreign.cluster = "other";
  sync({attempt("2", State::kFailed, -50), attempt("3", State::kCompleted, -900),
        attempt("4", State::kRunning, -900), foreign});
  EXPECT_THAT(poll({queued("1", State::kCompleted, -50)}), ElementsAre("ended 1"));
}

TEST_F(EventFeed, SyncFillsAnOutage) {
  poll();
  poll({queued("1", State::kPending, 5)});
  sync({attempt("1", State::kPreempted, 5), attempt("1", State::kCompleted, 30),
        attempt("2", State::kTimeout, 20)});
  EXPECT_THAT(poll(), ElementsAre("started 1", "preempted 1", "submitted 2", "started 2", "ended 2",
                                  "requeued 1", "started 1", "ended 1"));
  EXPECT_EQ(last[2]["job"]["state"], "PENDING");
  EXPECT_EQ(last[2]["job"]["start"], nullptr);
  EXPECT_EQ(last[4]["job"]["state"], "TIMEOUT");
  EXPECT_THAT(poll(), IsEmpty());
}

TEST_F(EventFeed, APreemptionComesBeforeItsRequeue) {
  poll({queued("1", State::kRunning, -5)});
  EXPECT_THAT(poll({completing(queued("1", State::kRunning, -5, 1))}), IsEmpty());
  accounted = {attempt("1", State::kPreempted, -5)};
  EXPECT_THAT(poll({queued("1", State::kPending, 50, 1)}),
              ElementsAre("preempted 1", "requeued 1"));
  sync(accounted);
  EXPECT_THAT(poll({queued("1", State::kRunning, 50, 1)}), ElementsAre("started 1"));
}

TEST_F(EventFeed, APreemptionThatAccountingTellsLateIsNotLost) {
  poll({queued("1", State::kRunning, -5)});
  EXPECT_THAT(poll({queued("1", State::kPending, 50, 1)}), ElementsAre("requeued 1"));
  sync({attempt("1", State::kPreempted, -5)});
  EXPECT_THAT(poll({queued("1", State::kPending, 50, 1)}), ElementsAre("preempted 1"));
  EXPECT_THAT(poll({queued("1", State::kPending, 50, 1)}), IsEmpty());
}

TEST_F(EventFeed, ARequeueMayKeepTheSubmitTime) {
  poll();
  accounted = {attempt("1", State::kRequeued, 5)};
  EXPECT_THAT(poll({queued("1", State::kPending, 5, 1)}),
              ElementsAre("submitted 1", "started 1", "requeued 1"));
  sync(accounted);
  EXPECT_THAT(poll({queued("1", State::kPending, 5, 1)}), IsEmpty());
}

TEST_F(EventFeed, AResizeIsNoNewAttempt) {
  poll({queued("1", State::kRunning, -5)});
  sync({attempt("1", State::kResizing, -5), attempt("1", State::kCompleted, 50)});
  EXPECT_THAT(poll(), ElementsAre("ended 1"));
}

TEST_F(EventFeed, AReusedIdIsANewJob) {
  poll({queued("1", State::kCompleted, -5)});
  EXPECT_THAT(poll({queued("1", State::kPending, 50)}), ElementsAre("submitted 1"));
}

TEST_F(EventFeed, AJobThatVanishesEndsInAnUnknownState) {
  poll({queued("1", State::kRunning, -5)});
  EXPECT_THAT(poll(), IsEmpty());
  EXPECT_THAT(poll(), IsEmpty());
  clock += 600;
  EXPECT_THAT(poll(), ElementsAre("ended 1"));
  EXPECT_EQ(last[0]["job"]["state"], nullptr);
  EXPECT_EQ(asked, 1);
}

TEST_F(EventFeed, AnArrayIsSubmittedOnce) {
  poll();
  WatchedJob rest = queued("1", State::kPending, 5);
  rest.array_tasks = "2-10000";
  EXPECT_THAT(poll({rest, queued("1_1", State::kRunning, 5)}),
              ElementsAre("submitted 1", "started 1_1"));
  EXPECT_EQ(last[0]["job"]["array_tasks"], "2-10000");
  EXPECT_THAT(poll({queued("1_1", State::kRunning, 5), queued("1_2", State::kRunning, 5),
                    queued("9_1", State::kRunning, 7), queued("9_2", State::kRunning, 7)}),
              ElementsAre("started 1_2", "submitted 9", "started 9_1", "started 9_2"));
}

TEST_F(EventFeed, EventsAndTheSnapshotCarryTheNeed) {
  std::vector<Job> history;
  history.reserve(60);
  for (int hour = 0; hour < 60; ++hour) {
    history.push_back(completed_job("ann", "align", hour, 2, 600));
  }
  sync(history);
  poll();
  WatchedJob urgent = queued("2", State::kPending, 6);
  urgent.priority = 9;
  urgent.job.request.user = "newcomer";
  poll({queued("1", State::kPending, 5), urgent});
  const json memory = last[0]["need"]["memory"];
  EXPECT_NEAR(memory["p50_bytes"].get<double>(), 2 * kGiB, 0.1 * kGiB);
  EXPECT_LT(memory["recommended_bytes"].get<double>(), 16 * kGiB);
  EXPECT_EQ(last[1]["need"]["memory"], nullptr);

  const json snapshot = json::parse(get(snapshot_route).body);
  EXPECT_EQ(snapshot["cursor"], 2);
  EXPECT_EQ(snapshot["pending"][0]["id"], "2");
  EXPECT_EQ(snapshot["pending"][1]["need"]["memory"], memory);
  EXPECT_EQ(snapshot["preemptable"], nullptr);
}

TEST_F(EventFeed, ALongQueueIsToldWholeAndListedInPart) {
  poll();
  std::vector<WatchedJob> jobs;
  for (int id = 1; id <= 10'000; ++id) {
    jobs.emplace_back(queued(std::to_string(id), State::kPending, 5)).priority = id;
  }
  EXPECT_EQ(poll(jobs).size(), 1000);
  EXPECT_EQ(must(store::read_feed(store.database()))->cursor, 10'000);
  const json snapshot = json::parse(get(snapshot_route).body);
  EXPECT_EQ(snapshot["pending_count"], 10'000);
  EXPECT_EQ(snapshot["pending"].size(), 5000);
  EXPECT_EQ(snapshot["pending"][0]["id"], "10000");
}

TEST_F(EventFeed, OfTwoPollsThatOverlapOneCounts) {
  poll();
  Look slow = look_at({queued("1", State::kPending, 5, 1)});
  slow.attempts = [&](const auto&, Time) {
    poll({queued("1", State::kPending, 5, 1)});
    return std::vector<Job>();
  };
  must(record_look(store, settings, slow, 1));
  EXPECT_EQ(cursor, 2);
  EXPECT_THAT(poll({queued("1", State::kPending, 5, 1)}), IsEmpty());
}

TEST_F(EventFeed, PagesAndTheStreamGoOnFromACursor) {
  poll();
  poll({queued("1", State::kCompleted, 5)});
  const json page = json::parse(get(events_route, {{"after", "1"}, {"limit", "1"}}).body);
  EXPECT_EQ(page["events"], json::array({last[1]}));
  EXPECT_EQ(page["next"], 2);
  EXPECT_EQ(page["more"], true);
  int64_t after = 2;
  EXPECT_THAT(must(event_stream_text(store, after)),
              testing::MatchesRegex("id: 3\nevent: ended\ndata: \\{[^\n]*\\}\n\n"));
  EXPECT_EQ(must(event_stream_text(store, after)), "");
  EXPECT_EQ(get(events_route, {{"after", "4"}}).status, 410);
}

TEST_F(EventFeed, ExpiryIsToldAndRepeatsNothing) {
  poll();
  poll({queued("1", State::kCompleted, 5), queued("2", State::kPending, 6)});
  must(expire_events(store, at(kBegin + clock)));
  const net::Response gone = get(events_route, {{"after", "1"}});
  EXPECT_EQ(gone.status, 410);
  EXPECT_THAT(gone.body, HasSubstr("events 2 to 4 have expired"));
  int64_t after = 0;
  EXPECT_EQ(event_stream_text(store, after).error().cause, Cause::kNotFound);
  EXPECT_EQ(json::parse(get(events_route).body)["next"], 4);

  sync({attempt("1", State::kCompleted, 5)});
  EXPECT_THAT(poll({queued("1", State::kCompleted, 5), queued("2", State::kRunning, 6)}),
              ElementsAre("started 2"));
}

class FindingFeed : public EventFeed {
 public:
  /// It has 8 CPUs and has used one for ten minutes. With `clocks`, it has busy GPUs too.
  void run_serial(const std::string& id, int64_t submit, const std::vector<int64_t>& clocks = {}) {
    Job job = with_gpus(accounted_job(id, 1, 600, at(kBegin + submit + 1)), std::ssize(clocks));
    job.cluster = "lab";
    Chunk stream = watched(job, steady(12), steady(1));
    stream.last = false;
    for (const int64_t speed : clocks) {
      add_gpu(stream, fmt::format("GPU-{}", speed), steady(100), steady(30), speed);
    }
    job.state = State::kRunning;
    job.end.reset();
    sync({job});
    auto transaction = must(store::Transaction::begin(store.database(), store::Access::kWrite));
    must(ingest(store, {stream}));
    must(transaction.commit());
  }

  /// As a server that has just taken over.
  void go_round() { must(FindingRound().step(store, settings, Seconds(500))); }
  int64_t marks() {
    return must(store.database().integer("SELECT count(*) FROM finding_marks")).value();
  }
};

TEST_F(FindingFeed, TellsOnceAnAttemptAndOnlyBetweenStartAndEnd) {
  poll();
  run_serial("1", 5);
  go_round();
  EXPECT_THAT(poll({queued("1", State::kRunning, 5)}), ElementsAre("submitted 1", "started 1"));
  go_round();
  must(expire_events(store, at(0)));
  go_round();
  EXPECT_THAT(poll({queued("1", State::kRunning, 5)}), ElementsAre("finding 1"));
  EXPECT_EQ(last[0]["finding"]["id"], "serial_program");
  EXPECT_EQ(last[0]["job"]["user"], "ada");

  sync({attempt("1", State::kRequeued, 5)});
  run_serial("1", 1000);
  run_serial("2", 1001);
  poll({queued("1", State::kRunning, 1000, 1), queued("2", State::kFailed, 1001)});
  go_round();
  EXPECT_THAT(poll({queued("1", State::kRunning, 1000, 1)}), ElementsAre("finding 1"));
  EXPECT_EQ(marks(), 2);
  must(expire_events(store, current_time() + Seconds(5)));
  EXPECT_EQ(marks(), 1);
}

TEST_F(FindingFeed, SharesItsCursorsWithAPollThatIsUnderWay) {
  run_serial("1", 5);
  go_round();
  EXPECT_THAT(poll({queued("1", State::kRunning, 5), queued("2", State::kRunning, 6),
                    queued("3", State::kRunning, 7)}),
              ElementsAre("finding 1"));
  run_serial("2", 6);
  // A poll asks accounting about the job that has vanished, after it has read the feed's cursor.
  Look look = look_at({queued("1", State::kFailed, 5), queued("2", State::kRunning, 6)});
  look.attempts = [&](const auto&, Time) {
    go_round();
    return std::vector<Job>();
  };
  must(record_look(store, settings, look, 1));
  EXPECT_EQ(json::parse(get(snapshot_route).body)["cursor"], 3);
  EXPECT_THAT(poll({queued("2", State::kRunning, 6)}), ElementsAre("finding 2", "ended 1"));
}

TEST_F(FindingFeed, GoesOnWhereItsTimeRanOutAndFlagsAStraggler) {
  run_serial("1", 5);
  run_serial("2", 6, {1410, 1400, 1390, 705});
  const auto flagged = [&] { return must(store::read_cards(store.database(), "", at(0), true)); };
  FindingRound round;
  must(round.step(store, settings, Millis(0)));
  EXPECT_EQ(marks(), 1);
  EXPECT_THAT(flagged(), IsEmpty());
  must(round.step(store, settings, Millis(0)));
  ASSERT_EQ(flagged().size(), 1);
  EXPECT_EQ(flagged()[0].card.uuid, "GPU-705");
  EXPECT_EQ(flagged()[0].card.flags.at(0).kind, "straggler");
}

}  // namespace
}  // namespace jobfit::service
