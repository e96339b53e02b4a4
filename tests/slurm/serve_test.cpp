#include "base/text.h"
#include "slurm/background.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Serve : public LabTest {
 protected:
  void start_server() {
    url = server_.emplace(root, "server", "jobfit serve --listen 127.0.0.1:0 --interval 1").url();
    for (LabUser* user : {&alice, &bob, &carol}) {
      user->environment["JOBFIT_SERVER"] = url;
    }
  }
  void TearDown() override {
    server_.reset();
    LabTest::TearDown();
  }
  [[nodiscard]] Words owners(const LabUser& user) const {
    const json listed = user.json({"jobs", "--name", unique("fold"), "--state", "COMPLETED"});
    Words names;
    for (const json& job : listed["jobs"]) {
      names.push_back(job["user"]);
    }
    std::ranges::sort(names);
    return names;
  }
  static void expect_as_documented(const json& document, const std::string& schema) {
    output_of(run_command(
        {"/usr/bin/python3", "-B", JOBFIT_SOURCE_DIR "/tests/server/contract.py", schema},
        document.dump()));
  }

  std::string url;

 private:
  std::optional<Background> server_;
};

TEST_F(Serve, SyncsByItselfAndKnowsSlurmsUsersByMunge) {
  root.output({"sacctmgr", "-i", "add", "coordinator", "account=physics", "names=carol"});
  afterwards({"sacctmgr", "-i", "remove", "coordinator", "account=physics", "names=carol"});
  start_server();
  const Words job = {"-J", unique("fold"), "--wrap", "echo mine"};
  const std::string alices = alice.submit(job);
  bob.submit(job);
  eventually("both jobs have arrived",
             [&] { return owners(alice).size() + owners(bob).size() == 2; });
  EXPECT_THAT(owners(bob), ElementsAre("bob"));
  EXPECT_THAT(owners(carol), ElementsAre("alice"));
  eventually("the script has arrived", [&] {
    return carol.run({"jobfit", "show", "--script", alices}).code == 0;
  });
  EXPECT_THAT(bob.run({"jobfit", "show", "--script", alices}).err, HasSubstr("no job"));
  EXPECT_EQ(alice.run({"jobfit", "audit"}).code, 1);
  EXPECT_EQ(alice.run({"jobfit", "token", "create", "bob"}).code, 1);
  EXPECT_THAT(alice.output({"jobfit", "doctor"}), HasSubstr("knows you as alice"));

  bob.environment["JOBFIT_TOKEN"] = trim(alice.output({"jobfit", "token", "create"}));
  EXPECT_THAT(owners(bob), ElementsAre("alice"));

  const std::string held = alice.submit({"--hold", "-J", unique("fold"), "--wrap", "true"});
  EXPECT_EQ(alice.json({"why", held})["warnings"], json::array());
  json snapshot;
  eventually("the snapshot has the held job", [&] {
    snapshot = root.json({"--server", url, "events", "--snapshot"});
    return snapshot["pending_count"] == 1 && snapshot["limits"].is_object();
  });
  expect_as_documented(snapshot, "Snapshot");
  const std::string feed(trim(root.output({"jobfit", "token", "create", "--role", "feed", "map"})));
  const json nodes = json::parse(fetch(root, url + "/api/v1/nodes", feed));
  expect_as_documented(nodes, "LiveNodes");
  ASSERT_EQ(nodes["nodes"].size(), snapshot["nodes"].size());
  for (const char* key : {"name", "partitions", "cpus", "mem_bytes"}) {
    EXPECT_EQ(nodes["nodes"].at(0)[key], snapshot["nodes"].at(0)[key]);
  }
  EXPECT_LE(nodes["nodes"][0]["allocated_cpus"].get<int64_t>(),
            nodes["nodes"][0]["cpus"].get<int64_t>());
  const json events = root.json({"--server", url, "events"});
  EXPECT_FALSE(events["events"].empty());
  expect_as_documented(events, "Events");
}

}  // namespace
}  // namespace jobfit
