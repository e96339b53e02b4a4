#include "slurm/background.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class Events : public LabTest {
 public:
  static constexpr const char* kUrl = "http://127.0.0.1:18642";
  std::optional<Background> server;

  void serve() {
    server.emplace(
        root, "server",
        "env JOBFIT_QUEUE_INTERVAL=1 jobfit serve --listen 127.0.0.1:18642 --interval 3");
    eventually("a snapshot", [&] {
      return !server->out().empty() && root.run({"jobfit", "events", "--snapshot"}).code == 0;
    });
  }

  void give_feed(LabUser& user) const {
    const std::string token =
        root.output({"jobfit", "token", "create", "--role", "feed", "placer"});
    user.environment = {{"JOBFIT_SERVER", kUrl},
                        {"JOBFIT_TOKEN", token.substr(0, token.find('\n'))}};
  }

  static std::string submit(const LabUser& user, Words options,
                            const std::string& command = "sleep 300") {
    options.insert(options.end(), {"--output=/dev/null", "--wrap=" + command});
    return user.submit(options);
  }

  /// The job's events, once there are that many.
  [[nodiscard]] json await_events(const std::string& job, size_t count) const {
    json found;
    eventually(fmt::format("{} events of job {}", count, job), [&] {
      found = json::array();
      const json all = root.json({"events"});
      for (const json& event : all["events"]) {
        if (event["job"]["id"] == job) {
          found.push_back(event);
        }
      }
      return found.size() >= count;
    });
    return found;
  }

  static Words kinds(const json& events) {
    Words names;
    for (const json& event : events) {
      names.push_back(event["event"]);
    }
    return names;
  }

  [[nodiscard]] json await_snapshot(const std::function<bool(const json&)>& holds) const {
    json snapshot;
    eventually("the snapshot", [&] {
      return holds(snapshot = root.json({"events", "--snapshot"}));
    });
    return snapshot;
  }

 protected:
  void TearDown() override {
    server.reset();
    LabTest::TearDown();
  }
};

TEST_F(Events, EveryKindComesFromRealJobs) {
  configure({"PreemptType=preempt/partition_prio", "PreemptMode=REQUEUE",
             "PartitionName=urgent Nodes=n[1-2] PriorityTier=10 DefaultTime=10 PreemptMode=OFF",
             "PartitionName=spare Nodes=n2 DefaultTime=10 PreemptMode=CANCEL"});
  serve();
  const std::string job = submit(alice, {"--nodelist=n1", "--exclusive", "--job-name=a|b\nc"});
  const std::string spare = submit(bob, {"--partition=spare", "--exclusive"});
  std::ignore = await_events(job, 2);
  root.output({"scontrol", "suspend", job});
  std::ignore = await_events(job, 3);
  root.output({"scontrol", "resume", job});
  std::ignore = await_events(job, 4);
  std::ignore = await_snapshot([](const json& now) { return now["preemptable_count"] == 2; });

  const std::string urgent = submit(carol, {"--partition=urgent", "--nodes=2"}, "exit 3");
  const json short_lived = await_events(urgent, 3);
  EXPECT_THAT(kinds(short_lived), ElementsAre("submitted", "started", "ended"));
  EXPECT_EQ(short_lived[2]["job"]["exit_code"], 3);
  EXPECT_EQ(short_lived[2]["job"]["node_list"], "n[1-2]");
  EXPECT_THAT(kinds(await_events(spare, 4)),
              ElementsAre("submitted", "started", "preempted", "ended"));

  std::ignore = await_events(job, 6);
  root.output({"scontrol", "update", "JobId=" + job, "StartTime=now"});
  std::ignore = await_events(job, 7);
  root.output({"scontrol", "requeuehold", job});
  std::ignore = await_events(job, 8);
  root.output({"scancel", job});
  const json events = await_events(job, 9);
  Words told = kinds(events);
  // Accounting may be a moment behind the queue.
  std::sort(told.begin() + 4, told.begin() + 6);
  EXPECT_THAT(told, ElementsAre("submitted", "started", "suspended", "resumed", "preempted",
                                "requeued", "started", "requeued", "ended"));
  EXPECT_EQ(events[0]["job"]["name"], "a|b\nc");
  EXPECT_EQ(events[8]["job"]["state"], "CANCELLED");
  EXPECT_THAT(root.output({"jobfit", "events"}), HasSubstr("a|b\\nc  CANCELLED\n"));
}

TEST_F(Events, AFollowerLosesAndRepeatsNothingWhenTheServerIsKilled) {
  configure({"MinJobAge=2"});
  serve();
  give_feed(dave);
  const Background follower(dave, "follower", "jobfit events --follow --json");
  const std::string held = submit(alice, {"--hold"});
  eventually("the first event", [&] { return !follower.out().empty(); });

  server.reset();
  const std::string unseen = submit(alice, {}, "true");
  root.output({"scancel", held});
  await_end(unseen);
  eventually("the controller to forget them", [&] {
    return root.output({"squeue", "--noheader", "--states=all"}).empty();
  });
  serve();
  EXPECT_THAT(kinds(await_events(unseen, 3)), ElementsAre("submitted", "started", "ended"));
  EXPECT_EQ(await_events(held, 2)[1]["job"]["state"], "CANCELLED");

  const json all = root.json({"events"});
  EXPECT_EQ(all["events"].size(), 5);
  EXPECT_EQ(dave.json({"events"}), all);
  eventually("the follower", [&] { return std::ranges::count(follower.out(), '\n') >= 5; });
  std::istringstream lines(follower.out());
  json followed;
  for (std::string line; std::getline(lines, line);) {
    followed.push_back(json::parse(line));
  }
  EXPECT_EQ(followed, all["events"]);
  EXPECT_THAT(dave.run({"jobfit", "events", "--follow", "--after", "99"}).err,
              HasSubstr("take a snapshot"));
}

TEST_F(Events, AnOutsideProgramChoosesHostsFromTheFeed) {
  configure({"NodeName=n1 NodeHostname=localhost Port=6821 Features=fast,big"});
  serve();
  const std::string blocker = submit(bob, {"--nodelist=n2", "--mem=4000M", "--gres=gpu:a100:1"});
  const std::string array = submit(
      bob, {"--hold", "--array=1-50%5", "--nodelist=n1", "--exclude=n2", "--constraint=fast"});
  const std::string later = submit(carol, {"--begin=now+1hour"});
  const json snapshot = await_snapshot([](const json& now) {
    return now["pending_count"] == 2 && now["nodes"][1]["free_gpus"] == 3 &&
           !now["limits"].is_null();
  });
  EXPECT_EQ(snapshot["nodes"][0]["features"], json({"fast", "big"}));
  EXPECT_EQ(snapshot["nodes"][1]["mem_bytes"], 4096 * kMiB);
  EXPECT_EQ(snapshot["nodes"][1]["free_mem_bytes"], 96 * kMiB);
  EXPECT_EQ(snapshot["nodes"][1]["free_gpus_by_model"]["a100"], 1);
  EXPECT_THAT(snapshot["nodes"][1]["partitions"], Contains("gpu"));
  EXPECT_EQ(snapshot["limits"]["partitions"][1]["max_time_s"], 12 * 3600);
  EXPECT_EQ(snapshot["pending"][0]["id"], later);
  const json& waiting = snapshot["pending"][1];
  EXPECT_EQ(waiting["id"], array);
  EXPECT_EQ(waiting["array_tasks"], "1-50%5");
  EXPECT_EQ(waiting["required_nodes"], "n1");
  EXPECT_EQ(waiting["excluded_nodes"], "n2");
  EXPECT_EQ(waiting["features"], "fast");
  EXPECT_THAT(root.output({"jobfit", "events", "--snapshot"}), HasSubstr(array + "_[1-50%5]"));

  // n1 is spoken for, and n2 is full. Slurm itself would take n1.
  give_feed(alice);
  alice.write("choose-hosts.py", contents_of(JOBFIT_SOURCE_DIR "/examples/choose-hosts.py"));
  const Background chooser(alice, "chooser",
                           "./choose-hosts.py --partition cpu -- --output=/dev/null --wrap=true");
  eventually("it to wait", [&] { return !chooser.err().empty(); });
  ASSERT_THAT(chooser.err(), HasSubstr("No node has room"));
  root.output({"scancel", blocker});
  eventually("it to submit", [&] { return !chooser.out().empty(); });
  EXPECT_EQ(await_events(job_id_in(chooser.out()), 3)[1]["job"]["node_list"], "n2");
}

}  // namespace
}  // namespace jobfit
