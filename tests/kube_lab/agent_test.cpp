#include <gmock/gmock.h>

#include "support/kube_lab.h"

namespace jobfit {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kPackaging = JOBFIT_SOURCE_DIR "/packaging/kubernetes";
constexpr const char* kImage = "localhost/jobfit-agent:lab";

class KubeAgent : public KubeTest {
 protected:
  /// A server that syncs, and the DaemonSet as it is shipped but for the network, which the lab
  /// lacks.
  void deploy() const {
    const std::string token = output({"jobfit", "token", "create", "--role", "agent", "nodes"});
    launch("serve", "jobfit --json serve --kubernetes --listen 127.0.0.1:0");
    output({"sh", "-c", R"("$0"/make-image "$1" "$2"-agent | ctr -n k8s.io images import -)",
            kPackaging, kImage, JOBFIT_PROGRAM});
    kubectl({"create", "secret", "generic", "jobfit-agent", "--from-literal=token=" + token,
             "--from-file=ca.crt=/etc/ssl/certs/ca-certificates.crt"});
    eventually("the server listens", [&] { return output({"cat", "serve.out"}).ends_with('\n'); });
    const Json agent = {{"name", "agent"},
                        {"image", kImage},
                        {"env",
                         {{{"name", "JOBFIT_SERVER"},
                           {"value", Json::parse(output({"cat", "serve.out"}))["url"]}}}}};
    const Json patch = {
        {"metadata", {{"namespace", name_space}}},
        {"spec", {{"template", {{"spec", {{"hostNetwork", true}, {"containers", {agent}}}}}}}}};
    Json set = Json::parse(output({"kubectl", "patch", "--local", "-o", "json", "-p", patch.dump(),
                                   "-f", fmt::format("{}/agent.yaml", kPackaging)}));
    set["spec"]["template"]["spec"]["containers"][0]["args"].push_back("--push-interval=1");
    kubectl({"apply", "-f", "-"}, set.dump());
    eventually("the agent follows the jobs", [&] {
      return run({"kubectl", "-n", name_space, "logs", "daemonset/jobfit-agent"})
                 .out.find("following") != std::string::npos;
    });
  }

  void start(const std::string& name, const std::string& command, const char* resources) const {
    const Json container = {{"name", "main"},
                            {"image", "localhost/busybox:lab"},
                            {"command", {"sh", "-c", command}},
                            {"securityContext", {{"runAsUser", 1234}}},
                            {"resources", Json::parse(resources)}};
    const Json pod = {
        {"apiVersion", "v1"},
        {"kind", "Pod"},
        {"metadata", {{"name", name}}},
        {"spec", {{"hostNetwork", true}, {"restartPolicy", "Never"}, {"containers", {container}}}}};
    kubectl({"apply", "-f", "-"}, pod.dump());
  }

  [[nodiscard]] Json measured(const std::string& pod) const {
    Json job;
    eventually(pod + " has its peak", [&] {
      const Outcome shown = run({"jobfit", "--json", "show", name_space + '/' + pod});
      job = shown.code == 0 ? Json::parse(shown.out)["jobs"][0] : Json();
      return job["mem_source"] == "agent";
    });
    return job;
  }
};

TEST_F(KubeAgent, MeasuresAndExplainsPodsFromItsDaemonSet) {
  deploy();
  // dd holds its block, and waits for a reader that never reads.
  start("holds", "sleep 1; dd if=/dev/zero bs=100M count=1 | sleep 12",
        R"({"requests": {"cpu": "300m", "memory": "1Gi"}})");
  start("spins", "timeout 14 sh -c 'while :; do :; done'; true", R"({"limits": {"cpu": "20m"}})");
  // The shell stays a while, since a loaded agent can be too late for a cgroup that is removed.
  start("bursts", "sleep 3; dd if=/dev/zero of=/dev/null bs=200M count=1; sleep 3; exit 137",
        R"({"limits": {"cpu": "200m", "memory": "64Mi"}})");

  Json holds = measured("holds");
  EXPECT_GE(holds["mem_peak_bytes"], 99 * kMiB);
  EXPECT_LE(holds["mem_peak_bytes"].get<double>(), 110 * kMiB);
  EXPECT_EQ(holds["series"]["nodes"].size(), 1);
  EXPECT_GE(holds["series"]["nodes"][0]["read_bytes"], 50 * kMiB);
  EXPECT_THAT(holds["findings"].dump(), HasSubstr("requests.memory="));

  Json throttled = measured("spins")["findings"][0];
  EXPECT_EQ(throttled["id"], "cpu_throttled");
  EXPECT_THAT(throttled["settings"].dump(), HasSubstr("limits.cpu="));
  EXPECT_EQ(throttled["sbatch_flags"], Json::array());

  EXPECT_GE(measured("bursts")["mem_peak_bytes"], 48 * kMiB);
  const std::string why = output({"jobfit", "why", name_space + "/bursts"});
  EXPECT_THAT(why, testing::AllOf(HasSubstr("OOMKilled"), HasSubstr("limits.memory=128Mi"),
                                  Not(HasSubstr("sbatch"))));

  EXPECT_THAT(kubectl({"logs", "daemonset/jobfit-agent"}), Not(HasSubstr("fails")));
}

}  // namespace
}  // namespace jobfit
