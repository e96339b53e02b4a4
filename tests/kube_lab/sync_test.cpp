#include <regex>

#include "support/kube_lab.h"
#include "support/tls.h"

namespace jobfit {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

/// With packaging/kubernetes/server.yaml applied to the test's namespace, but no server running.
class PodSyncTest : public KubeTest {
 protected:
  void prepare() override {
    std::string text = contents_of(JOBFIT_SOURCE_DIR "/packaging/kubernetes/server.yaml");
    text = std::regex_replace(text, std::regex(": jobfit(-reader)?\n"), ": " + name_space + "\n");
    text = std::regex_replace(text, std::regex("replicas: 1"), "replicas: 0");
    kubectl({"apply", "--validate=strict", "-f", "-"}, text);
    home.write("token", kubectl({"create", "token", "jobfit-server"}));
    Json config = Json::parse(kubectl({"config", "view", "--flatten", "-o", "json"}));
    config["users"][0]["user"] = {{"tokenFile", "token"}};
    home.write("reader", config.dump());
    applied_ = true;
    eventually("the role is in force", [&] { return may({"list", "pods"}); });
  }
  void TearDown() override {
    if (applied_) {
      run({"kubectl", "delete", "clusterrole,clusterrolebinding", name_space});
    }
    KubeTest::TearDown();
  }

  [[nodiscard]] bool may(Words words) const {
    words.insert(words.begin(),
                 {"kubectl", "--kubeconfig=reader", "-n", name_space, "auth", "can-i"});
    return run(words).out == "yes\n";
  }
  void follow() const {
    launch("sync",
           "jobfit sync --kubernetes --follow --kubeconfig reader --namespace " + name_space);
  }

  /// In its script, `wait_for NAME` returns once the test has made that file.
  [[nodiscard]] Json pod_spec(const std::string& script, const char* policy = "Never") const {
    Json container = Json::parse(R"({"name": "main", "image": "localhost/busybox:lab",
        "env": [{"name": "PLAIN", "value": "never-stored"}],
        "volumeMounts": [{"name": "home", "mountPath": "/test"}],
        "resources": {"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"memory": "32Mi"}}})");
    container["command"] = {"sh", "-c",
                            "wait_for() { until [ -e /test/$1 ]; do sleep 0.3; done; }; " + script};
    return {{"hostNetwork", true},
            {"restartPolicy", policy},
            {"terminationGracePeriodSeconds", 1},
            {"volumes", Json::array({{{"name", "home"}, {"hostPath", {{"path", home.path("")}}}}})},
            {"containers", Json::array({container})}};
  }
  static Json job_spec(const Json& pod) {
    return {{"backoffLimit", 0}, {"template", {{"spec", pod}}}};
  }
  void create(const std::string& kind, const std::string& name, const Json& spec) const {
    kubectl({"create", "-f", "-"}, Json{{"apiVersion", kind == "Pod" ? "v1" : "batch/v1"},
                                        {"kind", kind},
                                        {"metadata", {{"name", name}}},
                                        {"spec", spec}}
                                       .dump());
  }

  /// The attempts of a jobs CSV, as "OWNER:RESTARTS STATE REASON", in order.
  static Words attempts_in(const std::string& csv) {
    // Each field that is read here is plain, but the name and traits between them may be quoted.
    const std::regex row(R"(^[^:]+:[^:]+:main(:\d+)?,.*,([A-Z_]{6,}),.*,(\w+/[-\w]+),(\w*)\r?$)");
    Words attempts;
    for (const std::string_view line : split(csv, '\n')) {
      if (std::cmatch found; std::regex_match(line.begin(), line.end(), found, row)) {
        attempts.emplace_back(trim(found.format("$3$1 $2 $4")));
      }
    }
    std::ranges::sort(attempts);
    return attempts;
  }
  void await_attempts(const Words& wanted, const Words& exporter = {"jobfit", "export"}) const {
    Words found;
    try {
      eventually("the attempts are stored",
                 [&] { return (found = attempts_in(run(exporter).out)) == wanted; });
    } catch (const std::runtime_error&) {
      EXPECT_EQ(found, wanted) << contents_of(home.path("sync.log"));
      throw;
    }
  }

 private:
  bool applied_ = false;
};

TEST_F(PodSyncTest, RecordsEachKindOfEndThoughThePodsAreDeleted) {
  for (const char* verb : {"create", "update", "patch", "delete"}) {
    EXPECT_FALSE(may({verb, "pods"}) || may({verb, "jobs"})) << verb;
  }
  EXPECT_FALSE(may({"get", "secrets"}) || may({"list", "secrets"}) || may({"watch", "secrets"}));

  follow();
  create("Job", "hungry",
         job_spec(pod_spec("wait_for go; exec dd if=/dev/zero of=/dev/null bs=200M count=1")));
  create("Job", "late", job_spec(pod_spec("wait_for ever")));
  create("Pod", "evicted", pod_spec("wait_for ever"));
  create("Pod", "dropped", pod_spec("wait_for ever"));
  create("Pod", "twice",
         pod_spec("wait_for go; [ -e /test/once ] || { touch /test/once; exit 3; }", "OnFailure"));
  Json huge = pod_spec("true");
  huge["containers"][0]["resources"] = {{"limits", {{"nvidia.com/gpu", 2}}}};
  create("Pod", "huge", huge);
  Json brief = job_spec(pod_spec("wait_for go"));
  brief["ttlSecondsAfterFinished"] = 0;
  create("CronJob", "nightly",
         {{"schedule", "0 0 * * *"}, {"suspend", true}, {"jobTemplate", {{"spec", brief}}}});
  kubectl({"create", "job", "tonight", "--from=cronjob/nightly"});
  await_attempts({"CronJob/nightly RUNNING", "Job/hungry RUNNING", "Job/late RUNNING",
                  "Pod/dropped RUNNING", "Pod/evicted RUNNING", "Pod/huge PENDING Unschedulable",
                  "Pod/twice RUNNING"});
  EXPECT_THAT(output({"jobfit", "show", "huge:" + name_space + ":main", "--script"}),
              HasSubstr("Insufficient nvidia.com/gpu"));

  home.write("go", "");
  // Only now, since on a busy machine any short deadline may pass before the container starts.
  kubectl({"patch", "job", "late", "-p", R"({"spec": {"activeDeadlineSeconds": 1}})"});
  kubectl(
      {"create", "--raw", "/api/v1/namespaces/" + name_space + "/pods/evicted/eviction", "-f", "-"},
      R"({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evicted"}})");
  kubectl({"delete", "pod", "dropped", "huge", "--wait=false"});
  const Words ends = {"CronJob/nightly COMPLETED Completed",
                      "Job/hungry OUT_OF_MEMORY OOMKilled",
                      "Job/late TIMEOUT DeadlineExceeded",
                      "Pod/dropped CANCELLED Deleted",
                      "Pod/evicted PREEMPTED EvictionByEvictionAPI",
                      "Pod/huge CANCELLED Deleted",
                      "Pod/twice FAILED Error",
                      "Pod/twice:1 COMPLETED Completed"};
  await_attempts(ends);

  // The watch keeps its order, so once a later pod is stored, so are the deletions.
  kubectl({"delete", "jobs,pods", "--all", "--cascade=foreground"});
  create("Pod", "zero", huge);
  Words all = ends;
  all.emplace_back("Pod/zero PENDING Unschedulable");
  await_attempts(all);
  EXPECT_EQ(run({"grep", "-r", "never-stored", ".local"}).code, 1);
}

TEST_F(PodSyncTest, ListsMoreThanAPageWithAClientCertificate) {
  constexpr int kPods = 510;
  Json pod = {{"apiVersion", "v1"},
              {"kind", "Pod"},
              {"metadata", {{"generateName", "p-"}}},
              {"spec", pod_spec("true")}};
  pod["spec"]["schedulerName"] = "none";
  kubectl({"create", "--validate=false", "-f", "-"},
          Json{{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::vector<Json>(kPods, pod)}}
              .dump());
  // The first file's user outranks that of the second, which has the cluster and the context.
  const Json synced = Json::parse(output({"sh", "-c", R"sh(cp "${KUBECONFIG%/*}/client.crt" .
      echo "users: [{name: admin, user: {client-certificate: client.crt,
          client-key-data: $(base64 -w0 "${KUBECONFIG%/*}/client.key")}}]" >first
      KUBECONFIG=first:absent:$KUBECONFIG jobfit sync --kubernetes --json --no-train --namespace "$0")sh",
                                          name_space}));
  EXPECT_EQ(synced["added"], kPods);
}

TEST_F(PodSyncTest, TheServerRunsAsAPodWithItsServiceAccount) {
  const std::string maker = JOBFIT_SOURCE_DIR "/packaging/kubernetes/make-image";
  const std::string image = "localhost/jobfit:" + name_space;
  output({"bash", "-c", R"(set -o pipefail; "$0" "$1" "$2" | ctr -n k8s.io images import -)", maker,
          image, JOBFIT_PROGRAM});
  const Certificate tls = make_certificate(home);
  kubectl({"create", "secret", "tls", "jobfit-tls", "--cert", tls.certificate_file, "--key",
           tls.key_file});
  // The lab has no volumes to claim, no pod network and no Services' addresses.
  Json patch = Json::parse(R"({"spec": {"replicas": 1, "template": {"spec": {"hostNetwork": true,
      "volumes": [{"name": "store", "persistentVolumeClaim": null, "emptyDir": {}}],
      "containers": [{"name": "server", "env": [
          {"name": "KUBERNETES_SERVICE_HOST", "value": "127.0.0.1"},
          {"name": "KUBERNETES_SERVICE_PORT", "value": "6443"}]}]}}}})");
  patch["spec"]["template"]["spec"]["containers"][0]["image"] = image;
  kubectl({"patch", "deployment", "jobfit-server", "-p", patch.dump()});
  create("Job", "seen", job_spec(pod_spec("true")));
  kubectl({"rollout", "status", "deployment/jobfit-server", "--timeout=180s"});
  const Words exporter = {"kubectl", "-n",     name_space, "exec",      "deployment/jobfit-server",
                          "--",      "jobfit", "export",   "--account", name_space};
  await_attempts({"Job/seen COMPLETED Completed"}, exporter);
  EXPECT_THAT(output(exporter), testing::Not(HasSubstr("jobfit-server")));
  kubectl({"delete", "deployment", "jobfit-server", "--wait=false"});
}

// It comes last, since Kubernetes' own controllers may take a minute to catch up afterwards.
TEST_F(PodSyncTest, ARestartOfTheApiServerLosesNoAttempt) {
  follow();
  create("Job", "during", job_spec(pod_spec("wait_for down; touch /test/ended; exit 4")));
  create("Job", "across", job_spec(pod_spec("wait_for up")));
  await_attempts({"Job/across RUNNING", "Job/during RUNNING"});
  // The old token dies with its account, so the watch can come back only with the new one.
  kubectl({"delete", "serviceaccount", "jobfit-server"});
  kubectl({"create", "serviceaccount", "jobfit-server"});
  must(replace_file(home.path("token"), kubectl({"create", "token", "jobfit-server"})));
  output_of(run_command(
      {kLab, "restart-api", "timeout", "120", "sh", "-c",
       R"(cd "$0"; touch down; until [ -e ended ] && [ -s sync.log ]; do sleep 0.1; done)",
       home.path("")}));
  home.write("up", "");
  Json unplaced = pod_spec("true");
  unplaced["schedulerName"] = "none";
  create("Pod", "after", unplaced);
  await_attempts(
      {"Job/across COMPLETED Completed", "Job/during FAILED Error", "Pod/after PENDING"});
  EXPECT_THAT(contents_of(home.path("sync.log")), HasSubstr("works again"));
}

}  // namespace
}  // namespace jobfit
