#include "base/text.h"
#include "support/lab.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;

class Serve : public LabTest {
 protected:
  void start_server() {
    const File log = must(File::scratch());
    server_ = start_command(
        root.command(
            {"sh", "-c",
             "echo $$ >pid; exec jobfit serve --listen 127.0.0.1:0 --interval 1 --json >url"}),
        "", log.descriptor(), log.descriptor());
    eventually("the server is up", [&] { return root.read("url").ends_with('\n'); });
    url = json::parse(root.read("url"))["url"];
    for (LabUser* user : {&alice, &bob, &carol}) {
      user->environment["JOBFIT_SERVER"] = url;
    }
  }
  void TearDown() override {
    if (server_ != 0) {
      root.shell("kill $(cat pid)");
      wait_for(server_);
    }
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
  pid_t server_ = 0;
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
  const char* fetch =
      "import sys, urllib.request as u; print(u.urlopen(u.Request(sys.argv[1], "
      "headers={'Authorization': 'Bearer ' + sys.argv[2]})).read().decode())";
  const json nodes = json::parse(root.output(
      {"/usr/bin/python3", "-c", fetch, url + "/api/v1/nodes",
       std::string(trim(root.output({"jobfit", "token", "create", "--role", "feed", "map"})))}));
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
