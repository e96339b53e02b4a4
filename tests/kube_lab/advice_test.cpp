#include <gmock/gmock.h>

#include <random>

#include "kube/quantity.h"
#include "support/expect.h"
#include "support/kube_lab.h"

namespace jobfit {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;

/// It holds 40 MiB for as long as the pipe's reader sleeps.
constexpr std::string_view kOversized = R"(apiVersion: batch/v1
kind: Job
metadata:
  generateName: hold-
spec:
  template:
    spec:
      hostNetwork: true
      restartPolicy: Never
      containers:
      - name: main
        image: localhost/busybox:lab
        command: [sh, -c, "dd if=/dev/zero bs=40M count=1 | sleep 8"]
        resources:
          requests: {memory: 1Gi, cpu: 200m}  # to be safe
          limits: {memory: 1Gi}
)";

constexpr std::string_view kUndersized = R"(apiVersion: batch/v1
kind: Job
metadata:
  generateName: fill-
spec:
  backoffLimit: 0
  template:
    spec:
      hostNetwork: true
      restartPolicy: Never
      containers:
      - name: main
        image: localhost/busybox:lab
        command: [sh, -c, "sleep 2; exec dd if=/dev/zero of=/dev/null bs=48M count=1"]
        resources:
          limits: {memory: 32Mi}
)";

class KubeAdvice : public KubeTest {
 protected:
  /// A server that syncs this namespace, and the node's agent.
  void start_jobfit() {
    const std::string node(
        trim(kubectl({"get", "nodes", "-o", "jsonpath={.items[0].metadata.name}"})));
    home.write("token", output({"jobfit", "token", "create", "--role", "agent", node}));
    launch("server",
           "jobfit serve --kubernetes --interval 1 --listen 127.0.0.1:0 --namespace " + name_space);
    const std::string url = url_of("server");
    launch("agent",
           fmt::format("jobfit-agent --kubernetes --server {} --node {} --token-file token --spool "
                       "spool --interval 1 --push-interval 1 --listen 127.0.0.1:0",
                       url, node));
    url_of("agent");
  }
  std::string url_of(const std::string& name) const {
    std::string line;
    eventually(name + " has started", [&] {
      line = run({"head", "-1", name + ".out"}).out;
      return line.ends_with('\n');
    });
    return std::string(split_words(line).back());
  }
  void await_jobs(const char* state, ptrdiff_t count, bool measured = false) const {
    eventually(fmt::format("{} jobs are {}", count, state), [&] {
      return std::ranges::count_if(json({"jobs"})["jobs"], [&](const Json& job) {
               return job["state"] == state && (!measured || job["mem_peak_bytes"] > 40 * kMiB);
             }) >= count;
    });
  }
  /// Runs the Job to its end, and returns the memory that it requested.
  Bytes complete(const std::string& file) const {
    const std::string job(trim(kubectl({"create", "-f", file, "-o", "name"})));
    kubectl({"wait", job, "--for=condition=Complete", "--timeout=180s"});
    const Json pod = Json::parse(kubectl(
        {"get", "pods", "-o", "json", "-l", "job-name=" + job.substr(job.find('/') + 1)}))["items"];
    EXPECT_EQ(pod.size(), 1) << "it took a retry";
    return must(kube::parse_bytes(
        pod[0]["spec"]["containers"][0]["resources"]["requests"]["memory"].get<std::string>()));
  }
};

TEST_F(KubeAdvice, AnOversizedJobCompletesInMuchLessAndAKilledOneInMore) {
  start_jobfit();
  home.write("hold.yaml", kOversized);
  home.write("fill.yaml", kUndersized);
  for (const char* file : {"hold.yaml", "hold.yaml", "hold.yaml", "fill.yaml"}) {
    kubectl({"create", "-f", file});
  }
  await_jobs("OUT_OF_MEMORY", 1);
  const Outcome said = run({"jobfit", "advise", "--namespace", name_space, "--write", "fill.yaml"});
  EXPECT_THAT(said.err, HasSubstr("ran out of memory with 32Mi"));
  EXPECT_GT(complete("fill.yaml"), Bytes(48 * kMiB));

  eventually("three runs are measured", [&] {
    return json({"advise", "--namespace", name_space, "hold.yaml"})["memory"]["method"] != "none";
  });
  await_jobs("COMPLETED", 3, true);
  output({"jobfit", "advise", "--namespace", name_space, "--write", "hold.yaml"});
  const std::string advised = contents_of(home.path("hold.yaml"));
  EXPECT_THAT(advised, HasSubstr("}  # to be safe\n"));
  EXPECT_THAT(advised, HasSubstr("activeDeadlineSeconds: "));
  EXPECT_LT(complete("hold.yaml"), Bytes(200 * kMiB)) << advised;
}

TEST_F(KubeAdvice, KubectlTakesThePatchOfEachKind) {
  const auto container = [](const char* name) { return Json{{"name", name}, {"image", "tools"}}; };
  const Json pod = {{"spec",
                     {{"restartPolicy", "Never"},
                      {"initContainers", {container("first"), container("second")}},
                      {"containers", {container("main")}}}}};
  const Json job = {{"spec", {{"template", pod}}}};
  const Json cron = {
      {"spec", {{"schedule", "0 0 31 2 *"}, {"suspend", true}, {"jobTemplate", job}}}};
  std::string history =
      "id,user,account,name,scheduler,submit,start,end,state,mem_peak_bytes,cpu_time_s\n";
  for (int64_t at = 1'700'000'000; at < 1'700'003'000; at += 1000) {
    for (const char* name : {"main", "second"}) {
      history += fmt::format(
          "a{0}:{1}:{2},{1}:default,{1},a{3} tools,kubernetes,{0},{0},{4},COMPLETED,100000000,30\n",
          at, name_space, name, name[0] == 'm' ? "" : "/second", at + 100);
    }
  }
  output({"jobfit", "import", "--strict", "-"}, history);
  for (auto [kind, object, way] : {std::tuple<std::string, Json, std::string>{"Pod", pod, "/spec"},
                                   {"Job", job, "/spec/template/spec"},
                                   {"CronJob", cron, "/spec/jobTemplate/spec/template/spec"}}) {
    object.update({{"apiVersion", kind == "Pod" ? "v1" : "batch/v1"},
                   {"kind", kind},
                   {"metadata", {{"name", "a"}, {"namespace", name_space}}}});
    home.write("a.json", object.dump(2));
    const std::string patch = output({"jobfit", "advise", "--patch", "a.json"});
    const std::string patched =
        kubectl({"patch", "--local", "-f", "a.json", "-o", "json", "-p", patch});
    const Json taken =
        Json::parse(kubectl({"create", "--dry-run=server", "-o", "json", "-f", "-"}, patched));
    const Json& spec = taken[Json::json_pointer(way)];
    EXPECT_EQ(spec["containers"][0]["resources"]["requests"]["cpu"], "350m") << kind;
    EXPECT_EQ(spec["initContainers"][1]["name"], "second");
    EXPECT_TRUE(spec["initContainers"][1]["resources"].contains("limits"));
    EXPECT_THAT(patched, HasSubstr("activeDeadlineSeconds"));
    if (kind == "CronJob") {
      kubectl({"create", "-f", "a.json"});
      EXPECT_THAT(kubectl({"patch", "cronjob", "a", "-p", patch}), HasSubstr("a patched\n"));
    }
    output({"jobfit", "advise", "--write", "a.json"});
    EXPECT_EQ(Json::parse(contents_of(home.path("a.json"))), Json::parse(patched));
  }
}

/// The server gives each quantity back in its canonical form, rounded up to a thousandth.
TEST_F(KubeAdvice, QuantitiesAreReadAsTheApiServerReadsThem) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases each time
  const auto one_of = [&](const Words& words) { return words[random() % words.size()]; };
  const auto pod_with = [&](const Json& limits) {
    const Json container = {{"name", "a"}, {"image", "a"}, {"resources", {{"limits", limits}}}};
    const Json pod = {{"apiVersion", "v1"},
                      {"kind", "Pod"},
                      {"metadata", {{"name", "a"}}},
                      {"spec", {{"containers", {container}}}}};
    return run({"kubectl", "-n", name_space, "create", "--dry-run=server", "-o", "json", "-f", "-"},
               pod.dump());
  };
  // Resources of Kubernetes' own domain may have any name, and fractions.
  Json limits;
  for (int count = 0; count < 1000; ++count) {
    const std::string whole = std::to_string(random() % 1000);
    const std::string fraction = std::to_string(random());
    const std::string number =
        one_of({whole, "00" + whole, whole + '.', '.' + fraction,
                whole + '.' + fraction.substr(0, 2), fmt::format("{}.0{}", whole, fraction)});
    limits[fmt::format("kubernetes.io/q{}", count)] =
        one_of({"", "+"}) + number +
        one_of({"", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e3", "E+2", "e-2",
                "e0"});
  }
  const Json canonical =
      Json::parse(output_of(pod_with(limits)))["spec"]["containers"][0]["resources"]["limits"];
  for (const auto& [name, text] : limits.items()) {
    const std::string ours = text.get<std::string>();
    const std::string theirs = canonical.at(name).get<std::string>();
    EXPECT_EQ(must(kube::parse_millis(ours)), must(kube::parse_millis(theirs)))
        << ours << " is " << theirs;
    EXPECT_EQ(must(kube::parse_bytes(ours)), must(kube::parse_bytes(theirs)))
        << ours << " is " << theirs;
  }
  for (const char* text :
       {"1K", "1mi", "1GB", "1 Gi", "-1", "1e", "1e+-3", "1.2.3", "1e1.5", "0x10"}) {
    EXPECT_NE(pod_with({{"memory", text}}).code, 0) << text;
    EXPECT_FALSE(kube::parse_bytes(text).ok()) << text;
  }
}

}  // namespace
}  // namespace jobfit
