#include <deque>
#include <mutex>
#include <thread>

#include "base/text.h"
#include "kube/attempts.h"
#include "kube/members.h"
#include "net/server.h"
#include "service/pod_sync.h"
#include "store/texts.h"
#include "support/eventually.h"
#include "support/test_store.h"
#include "support/tls.h"

// What a real API server cannot be made to do in a short test, from a scripted one on loopback.
namespace jobfit {
namespace {

using kube::Json;
using testing::ElementsAre;
using testing::HasSubstr;

/// In seconds after 2026-01-01, which is minute 29453760 since 1970.
std::string stamp(int seconds) {
  return fmt::format("2026-01-01T00:{:02}:{:02}Z", seconds / 60, seconds % 60);
}

Json running() {
  return {{"running", {{"startedAt", stamp(5)}}}};
}

Json ended(int code, const std::string& reason, int end = 60) {
  return {{"terminated",
           {{"exitCode", code},
            {"reason", reason},
            {"startedAt", stamp(5)},
            {"finishedAt", stamp(end)}}}};
}

/// `changes` is a merge patch.
Json pod(const std::string& name, const Json& state, const std::string& changes = "{}") {
  Json made = Json::parse(R"({"metadata": {"namespace": "ml", "resourceVersion": "5"},
      "spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i", "command": ["work"]}]},
      "status": {"phase": "Running", "containerStatuses": [{"name": "c", "restartCount": 0}]}})");
  made["metadata"]["name"] = name;
  made["metadata"]["creationTimestamp"] = stamp(0);
  made["status"]["containerStatuses"][0]["state"] = state;
  made.merge_patch(Json::parse(changes));
  return made;
}

Json restarted(Json made, int count, const Json& before) {
  made["status"]["containerStatuses"][0].update({{"restartCount", count}, {"lastState", before}});
  return made;
}

std::string owned_by(const std::string& kind, const std::string& name,
                     const std::string& version = "batch/v1") {
  const Json reference = {
      {"apiVersion", version}, {"kind", kind}, {"name", name}, {"uid", name}, {"controller", true}};
  return Json{{"metadata", {{"ownerReferences", Json::array({reference})}}}}.dump();
}

std::string line_of(const Job& job) {
  return std::string(trim(fmt::format("{} {} {}", job.id, name_of(job.state), job.reason)));
}

TEST(PodAttempts, EachEndHasItsState) {
  const Json lost = {{"terminated", {{"exitCode", 137}, {"reason", "ContainerStatusUnknown"}}}};
  const Json waiting = {{"waiting", {{"reason", "CrashLoopBackOff"}}}};
  const std::string evicted = R"({"status": {"phase": "Failed", "reason": "Evicted"}})";
  const auto deleted_at = [](int second, int grace) {
    return Json{
        {"metadata",
         {{"deletionTimestamp", stamp(second + grace)}, {"deletionGracePeriodSeconds", grace}}}}
        .dump();
  };
  const std::string late = R"({"spec": {"activeDeadlineSeconds": 50}, "status": {"phase": "Failed",
      "reason": "DeadlineExceeded", "startTime": "2026-01-01T00:00:01Z"}})";
  const std::vector<std::pair<Json, Words>> cases = {
      {pod("p", ended(137, "Error")), {"p:ml:c FAILED Error"}},
      {pod("p", ended(137, "OOMKilled"), evicted), {"p:ml:c OUT_OF_MEMORY OOMKilled"}},
      {pod("p", ended(137, "Error"), evicted), {"p:ml:c PREEMPTED Evicted"}},
      {restarted(pod("p", lost, evicted), 1, lost), {"p:ml:c PREEMPTED Evicted"}},
      {pod("p", {},
           R"({"status": {"reason": "Evicted", "containerStatuses": [{"name": "other"}, {"name": "c",
           "state": {"terminated": {"exitCode": 0, "finishedAt": "2026-01-01T00:00:09Z"}}}]}})"),
       {"p:ml:c COMPLETED"}},
      {pod("p", ended(137, "Error"), late), {"p:ml:c TIMEOUT DeadlineExceeded"}},
      {pod("p", ended(1, "Error", 20), late), {"p:ml:c FAILED Error"}},
      {pod("p", waiting, late), {"p:ml:c DEADLINE DeadlineExceeded"}},
      {pod("p", ended(0, "Completed"), deleted_at(60, 30)), {"p:ml:c CANCELLED Deleted"}},
      {pod("p", ended(1, "Error"), deleted_at(60, 30)), {"p:ml:c FAILED Error"}},
      {pod("p", lost, late), {"p:ml:c DEADLINE DeadlineExceeded"}},
      {pod("p", ended(0, "Completed"), deleted_at(60, 0)), {"p:ml:c COMPLETED Completed"}},
      {pod("p", ended(143, "Error", 601), deleted_at(600, 30)),
       {"p:ml:c TIMEOUT DeadlineExceeded"}},
      {pod("p", ended(0, "Completed"), deleted_at(900, 0)), {"p:ml:c COMPLETED Completed"}},
      {restarted(pod("p", waiting), 2, ended(1, "Error")), {"p:ml:c:2 FAILED Error"}},
      {restarted(pod("p", running()), 2, ended(137, "OOMKilled")),
       {"p:ml:c:1 OUT_OF_MEMORY OOMKilled", "p:ml:c:2 RUNNING"}},
      {pod("p", {}, R"({"status": {"phase": "Failed", "reason": "OutOfcpu"}})"),
       {"p:ml:c FAILED OutOfcpu"}},
      {pod("p", ended(0, "Completed"),
           R"({"spec": {"initContainers": [{"name": "proxy", "restartPolicy": "Always"}]},
           "status": {"initContainerStatuses": [{"name": "proxy", "state": {"terminated":
               {"exitCode": 143, "reason": "Error", "finishedAt": "2026-01-01T00:01:02Z"}}}]}})"),
       {"p:ml:proxy COMPLETED Error", "p:ml:c COMPLETED Completed"}},
  };
  const kube::Lineage lineage{.top = {"Job", "j"}, .expires = at(1767225600 + 600)};
  for (const auto& [object, wanted] : cases) {
    Words found;
    const kube::PodView view = must(kube::view_of(object, lineage, false));
    for (const kube::Attempt& attempt : view.attempts) {
      found.push_back(line_of(attempt.job));
    }
    EXPECT_EQ(found, wanted) << object.dump();
  }
}

net::Response page(const std::vector<Json>& items, const std::string& version,
                   const std::string& next = "") {
  return {.body = Json{
              {"metadata", {{"resourceVersion", version}, {"continue", next}}},
              {"items",
               items}}.dump()};
}

std::string event(const std::string& type, const Json& object) {
  return Json{{"type", type}, {"object", object}}.dump() + '\n';
}

net::Response silence() {
  return {.feed = [] { return std::optional<std::string>(""); }};
}

class ScriptedApi : public testing::Test {
 protected:
  ScriptedApi() { write_config("", "tokenFile: token"); }

  void write_config(const std::string& cluster, const std::string& user) const {
    folder.write(
        "config",
        fmt::format(R"(current-context: x
contexts: [{{name: x, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{}", {}}}}}]
users: [{{name: u, user: {{{}}}}}]
)",
                    server_.url(),
                    cluster.empty() ? "certificate-authority: server.crt, tls-server-name: api.test"
                                    : cluster,
                    user));
  }
  /// The answers to the coming requests for pods.
  void script(std::deque<net::Response> answers) {
    const std::scoped_lock lock(mutex_);
    answers_ = std::move(answers);
  }
  /// Each request for pods, as its token and where it reads from.
  Words asked() {
    const std::scoped_lock lock(mutex_);
    return asked_;
  }
  std::vector<Job> jobs() {
    std::vector<Job> all;
    must(store.read({}, [&](store::StoredJob&& stored) {
      all.push_back(std::move(stored.job));
      return Status();
    }));
    std::ranges::sort(all, {}, &Job::id);
    return all;
  }
  Words lines() {
    Words all;
    std::ranges::transform(jobs(), std::back_inserter(all), line_of);
    return all;
  }
  void step_until(service::PodSync& sync, const std::function<bool()>& holds) {
    eventually([&] {
      must(sync.step(store));
      return holds();
    });
  }

  Scratch folder;
  service::KubeSettings settings{.kubeconfig = folder.path("config")};
  TestStore place;
  store::Store store = must(store::Store::open(place.location(), store::Store::IfAbsent::kCreate));

 private:
  net::Response answer(const net::Request& request) {
    if (request.path == "/apis/argoproj.io/v1alpha1/namespaces/ml/workflows/etl-x7k2p") {
      return {
          .body =
              R"({"metadata": {"name": "etl-x7k2p", "uid": "etl-x7k2p", "generateName": "etl-"}})"};
    }
    if (request.path != "/api/v1/pods") {
      return request.path == "/apis/batch/v1/jobs" ? page({}, "1") : net::Response{.status = 404};
    }
    const std::scoped_lock lock(mutex_);
    asked_.push_back(request.headers.at("authorization").substr(7));
    for (const auto& [key, value] : request.query) {
      asked_.back() +=
          key == "continue" || key == "resourceVersion" ? fmt::format(" {}={}", key, value) : "";
    }
    if (answers_.empty()) {
      return request.query.contains("watch") ? silence() : page({}, "3");
    }
    const net::Response next = answers_.front();
    answers_.pop_front();
    return next;
  }

  std::mutex mutex_;
  std::deque<net::Response> answers_;
  Words asked_;
  std::string token_file_ = folder.write("token", "old\n");
  Certificate tls_ = make_certificate(folder, "server", "DNS:api.test");
  net::Server server_ = must(net::Server::start(
      {.listen = "127.0.0.1:0",
       .certificate_file = tls_.certificate_file,
       .key_file = tls_.key_file},
      {.handle = [this](const net::Request& request) { return answer(request); }}));
};

TEST_F(ScriptedApi, PagesGoOnThroughThrottlingAndExpiredTokens) {
  script({page({pod("a", running())}, "7", "p2"),
          {.status = 410, .body = "{}"},
          page({pod("a", running())}, "8", "p2"),
          {.status = 429, .headers = {{"retry-after", "1"}}},
          {.status = 410, .body = R"({"metadata": {"continue": "later"}})"},
          page({pod("b", ended(0, "Completed"))}, "9")});
  EXPECT_EQ(must(service::sync_pods(store, settings)).written.added, 2);
  EXPECT_THAT(asked(), ElementsAre("old", "old continue=p2", "old", "old continue=p2",
                                   "old continue=p2", "old continue=later"));
}

TEST_F(ScriptedApi, OwnersAreFoundOrGuessedAndServicesLeftOut) {
  script({page(
      {pod("a", running(), owned_by("Job", "nightly-29453760")),
       pod("b", running(), owned_by("Job", "run-20260101")),
       pod("c", running(), owned_by("Workflow", "etl-x7k2p", "argoproj.io/v1alpha1")),
       pod("d", running(), owned_by("ReplicaSet", "web", "apps/v1")),
       pod("e", running(), owned_by("Node", "n1", "v1")),
       pod("f", running(),
           R"({"spec": {"containers": [{"name": "c", "resources": {"limits": {"cpu": "x"}}}]}})")},
      "7")});
  EXPECT_THAT(must(service::sync_pods(store, settings)).warnings,
              ElementsAre(HasSubstr("pod ml/f: cpu")));
  Words owners;
  std::ranges::transform(jobs(), std::back_inserter(owners),
                         [](const Job& job) { return job.request.container.owner; });
  EXPECT_THAT(owners, ElementsAre("CronJob/nightly", "Job/run-20260101", "Workflow/etl-"));
}

TEST_F(ScriptedApi, WhatEndedUnseenGetsNoEndAndAFailedListEndsNothing) {
  script({page({pod("gone", running()), pod("loops", running()), pod("stays", running())}, "7"),
          page({}, "8", "p2"),
          {.status = 500},
          page({restarted(pod("loops", running()), 2, ended(1, "Error")), pod("stays", running())},
               "9")});
  must(service::sync_pods(store, settings));
  EXPECT_THAT(error_of(service::sync_pods(store, settings)), HasSubstr("answered 500"));
  EXPECT_THAT(lines(), testing::Each(testing::EndsWith("RUNNING")));
  must(service::sync_pods(store, settings));
  EXPECT_THAT(lines(), ElementsAre("gone:ml:c  Vanished", "loops:ml:c  Vanished",
                                   "loops:ml:c:1 FAILED Error", "loops:ml:c:2 RUNNING",
                                   "stays:ml:c RUNNING"));
  const Job gone = jobs().front();
  EXPECT_TRUE(gone.start && !gone.end && !gone.elapsed) << gone;
}

TEST_F(ScriptedApi, AWaitsReasonGoesWithItAndMessagesLoseTheirSecrets) {
  Json failure = ended(1, "StartError");
  failure["terminated"]["message"] = "no login with PASSWORD=hunter2hunter2";
  const auto message_after = [&](const Json& state) {
    script({page({pod("a", state)}, "7")});
    must(service::sync_pods(store, settings));
    return must(store::texts_of(store.database(), 0)).script.value_or("");
  };
  EXPECT_EQ(message_after({{"waiting", {{"reason", "ErrImagePull"}, {"message", "no image"}}}}),
            "no image");
  EXPECT_THAT(lines(), ElementsAre("a:ml:c PENDING ErrImagePull"));
  EXPECT_EQ(message_after(running()), "");
  EXPECT_THAT(lines(), ElementsAre("a:ml:c RUNNING"));
  EXPECT_EQ(message_after(failure), "no login with PASSWORD=[removed]");
  failure["terminated"]["reason"] = "Error";
  EXPECT_EQ(must(kube::view_of(pod("a", failure), {}, false)).attempts.at(0).message, "");
  EXPECT_EQ(must(store::texts_of(store.database(), 0)).submit_line, "work");
}

TEST_F(ScriptedApi, AWatchResumesFromItsBookmarkAndListsAgainWhenGone) {
  script({page({pod("a", running()), pod("b", running())}, "3"),
          {.body = event("DELETED", pod("a", ended(137, "OOMKilled"))) +
                   event("BOOKMARK", {{"metadata", {{"resourceVersion", "20"}}}}) + "{\"cut"},
          {.body = event("ERROR", {{"code", 410}})},
          page({pod("b", running())}, "30"),
          {.status = 410, .body = "{}"},
          page({pod("b", ended(0, "Completed"))}, "40")});
  service::PodSync sync(settings);
  step_until(sync, [&] {
    return asked().size() == 7 && std::ranges::count(lines(), "b:ml:c COMPLETED Completed") > 0;
  });
  EXPECT_THAT(lines(), ElementsAre("a:ml:c OUT_OF_MEMORY OOMKilled", "b:ml:c COMPLETED Completed"));
  EXPECT_THAT(asked(), ElementsAre("old", "old resourceVersion=3", "old resourceVersion=20", "old",
                                   "old resourceVersion=30", "old", "old resourceVersion=40"));
}

TEST_F(ScriptedApi, ASilentWatchIsMadeAgainWithTheNewToken) {
  service::PodSync sync(settings, Seconds(3));
  const auto has_asked = [&](const std::string& what) {
    return std::ranges::count(asked(), what) > 0;
  };
  step_until(sync, [&] { return has_asked("old resourceVersion=3"); });
  must(replace_file(folder.path("token"), "new"));
  step_until(sync, [&] { return has_asked("new resourceVersion=3"); });
  EXPECT_THAT(error_of(sync.health()), HasSubstr("127.0.0.1"));
}

TEST_F(ScriptedApi, AnExecPluginRunsAgainWhenItsTokenIsRefused) {
  folder.write("plugin",
               R"(echo "{\"status\": {\"token\": \"$WORD$(ls "$0"* | wc -l)\"}}"; touch "$0.$$")");
  write_config("",
               fmt::format("exec: {{command: sh, args: ['{}'], env: [{{name: WORD, value: t}}]}}",
                           folder.path("plugin")));
  script({{.status = 401}, page({}, "3")});
  must(service::sync_pods(store, settings));
  EXPECT_THAT(asked(), ElementsAre("t1", "t2"));
}

TEST_F(ScriptedApi, TlsIsNeverWeakened) {
  make_certificate(folder, "other", "DNS:api.test");
  for (const auto& [cluster, error] : std::vector<std::pair<std::string, std::string>>{
           {"insecure-skip-tls-verify: true", "always checks the server"},
           {"certificate-authority: server.crt", "not trusted"},
           {"certificate-authority: other.crt, tls-server-name: api.test", "not trusted"},
           {"certificate-authority-data: aGVsbG8=", "no certificate"},
           {"certificate-authority-data: '='", "is empty"},
           {"proxy-url: 'http://127.0.0.1:1'", "uses no proxy"},
           {"[", "is not a kubeconfig"}}) {
    write_config(cluster, "token: t");
    EXPECT_THAT(error_of(service::sync_pods(store, settings)), HasSubstr(error));
  }
  EXPECT_THAT(asked(), testing::IsEmpty());
}

}  // namespace
}  // namespace jobfit
