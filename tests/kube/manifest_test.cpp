#include <nlohmann/json.hpp>

#include "job/kind.h"
#include "job/program_key.h"
#include "kube/patch.h"
#include "kube/quantity.h"
#include "support/expect.h"
#include "support/program.h"

namespace jobfit::kube {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* kSample = JOBFIT_SOURCE_DIR "/tests/fixtures/manifests.yaml";
constexpr std::string_view kPod = "kind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n";

TEST(Quantity, FollowsTheGrammar) {
  for (const auto& [text, millis] : std::map<std::string, int64_t>{{"0.07", 70},
                                                                   {"+.5", 500},
                                                                   {"2.", 2000},
                                                                   {"1n", 1},
                                                                   {"12e-2", 120},
                                                                   {"1E+1", 10'000},
                                                                   {"1.5Ki", 1'536'000},
                                                                   {"1k", 1'000'000}}) {
    EXPECT_EQ(must(parse_millis(text)), millis) << text;
  }
  for (const char* text : {"", "1K", "1mi", "1GB", "1 Gi", "-1", "1e", "1e+-3", "1.2.3", "1e1.5"}) {
    EXPECT_THAT(error_of(parse_bytes(text)), HasSubstr("is not a quantity")) << text;
  }
  EXPECT_THAT(error_of(parse_bytes("8Ei")), HasSubstr("too large"));
  EXPECT_EQ(format_bytes(must(parse_bytes("1.5Gi"))), "1536Mi");
}

TEST(Manifest, HasEachContainerOfEachWorkload) {
  const Manifest manifest = must(read_manifest(contents_of(kSample), "ml"));
  ASSERT_EQ(manifest.objects.size(), 2);
  EXPECT_EQ(manifest.others, 1);
  const Workload& nightly = manifest.objects[0].workload;
  EXPECT_EQ(nightly.rounds, 3);
  ASSERT_EQ(nightly.containers.size(), 3);
  EXPECT_EQ(nightly.containers[1].role, Workload::Role::kInit);
  EXPECT_EQ(nightly.containers[2].role, Workload::Role::kSidecar);
  const Request& main = nightly.containers[0].request;
  EXPECT_EQ(main.user, "ml:default");
  EXPECT_EQ(main.name, "nightly torch python train.py");
  EXPECT_EQ(main.memory, Bytes(4 * kGiB));
  EXPECT_EQ(main.container, (Container{500, std::nullopt, Bytes(8 * kGiB),
                                       "registry:5000/ml/torch:2.3", "CronJob/nightly"}));
  EXPECT_EQ(manifest.objects[1].workload.containers[0].request.container.cpu_request, 2000);

  Request in_slurm = main;
  in_slurm.scheduler.clear();
  for (size_t circle = 0; circle < kCircles; ++circle) {
    EXPECT_NE(circle_keys(main)[circle], circle_keys(in_slurm)[circle]);
  }
  const Traits traits = parse_traits(main.traits);
  EXPECT_NE(program_key_of(main, traits), program_key_of(in_slurm, traits));
}

TEST(Manifest, IsToldFromAScript) {
  EXPECT_TRUE(is_manifest(contents_of(kSample)));
  EXPECT_TRUE(is_manifest(R"({"metadata":{},"kind":"Job"})"));
  EXPECT_FALSE(is_manifest("#!/bin/sh\nkubectl apply -f - <<E\nkind: Job\nE\n"));
  EXPECT_FALSE(is_manifest("echo kind: Job\n"));
}

TEST(Manifest, ErrorsNameTheirLine) {
  for (const auto& [rest, error] : std::map<std::string, std::string>{
           {"  - name: a\n    resources:\n      limits: {memory: 1GB}\n",
            "line 7: limits.memory: '1GB' is not"},
           {"  - name: a\n    resources: {requests: {cpu: 2}, limits: {cpu: 1}}\n",
            "line 6: 'a' requests more"},
           {"  - name: a\n    name: b\n", "line 6: 'name' is given twice"},
           {"  - name: a\n  - name: a\n", "line 6: a container needs a name"},
           {"  - name: a\n  activeDeadlineSeconds: 1h\n", "line 6: activeDeadlineSeconds must be"},
           {"  - name: a\n    image: {{ .Values.image }}\n", "line 6: this is a template"},
           {"  - &a [*a]\n", "line 5: an alias"},
           {"  - name: a\n---\n,", "line 7: "},
           {"", "line 4: containers must be"}}) {
    EXPECT_THAT(error_of(read_manifest(std::string(kPod) + rest, std::nullopt)), HasSubstr(error));
  }
  EXPECT_THAT(error_of(read_manifest("kind: Job\napiVersion: batch.volcano.sh/v1alpha1", "a")),
              HasSubstr("no Pod, Job or CronJob"));
}

/// The text with the settings in each container, or the reason why not.
std::string edited(const std::string& text,
                   const Words& settings = {"limits.memory=2Mi", "limits.cpu=250m"}) {
  const Manifest manifest = must(read_manifest(text, std::nullopt));
  std::vector<Patch> patches;
  patches.reserve(manifest.objects.size());
  for (const Object& object : manifest.objects) {
    patches.push_back(
        must(patch_of(object, std::vector(object.workload.containers.size(), settings))));
  }
  const auto result = edit_manifest(text, "job.yaml", manifest, patches);
  return result.ok() ? result->text : result.error().message;
}

TEST(ManifestEdit, KeepsEveryOtherByte) {
  const std::string added = "    resources:\n      limits:\n        memory: 2Mi\n        cpu: 250m";
  for (const auto& [before, after] : std::map<std::string, std::string>{
           {"  - name: é\n    resources:\n      limits:\n        cpu:  '1' # why\n        memory: "
            "\"1Gi\"\n",
            "  - name: é\n    resources:\n      limits:\n        cpu:  '250m' # why\n        "
            "memory: \"2Mi\"\n"},
           {"  - name: a\n    args:\n    - |\n      ls\n\n      # all\n\n  # next\n  hostNetwork: "
            "true\n",
            "  - name: a\n    args:\n    - |\n      ls\n\n      # all\n" + added +
                "\n\n  # next\n  hostNetwork: true\n"},
           {"  - name: a", "  - name: a\n" + added},
           {"  - name: a\n    resources:\n", "  - name: a\n" + added + '\n'},
           {"  - resources: {}\n    name: a\n",
            "  - resources: {limits: {memory: 2Mi, cpu: 250m}}\n    name: a\n"},
           {"  - resources: ~\n    name: a\n",
            "  - resources: {limits: {memory: 2Mi, cpu: 250m}}\n    name: a\n"},
           {"  - {name: a, resources: {limits: {cpu: 1}}}\n",
            "  - {name: a, resources: {limits: {memory: 2Mi, cpu: 250m}}}\n"},
           {R"(  - {"name":"a","resources":{"limits":{"cpu":1}}})",
            R"(  - {"name":"a","resources":{"limits":{"memory": "2Mi", "cpu":"250m"}}})"},
           {"  - name: a\n    env: &e []\n    args: *e\n",
            "  - name: a\n    env: &e []\n    args: *e\n" + added + '\n'}}) {
    for (const std::string mark : {"", "\xEF\xBB\xBF"}) {
      const std::string head = mark + std::string(kPod);
      EXPECT_EQ(edited(head + before), head + after);
    }
  }
  EXPECT_EQ(
      edited("kind: Pod\r\nmetadata: {name: a}\r\nspec: # all\r\n  containers: [{name: a}]\r\n",
             {"activeDeadlineSeconds=60"}),
      "kind: Pod\r\nmetadata: {name: a}\r\nspec: # all\r\n  activeDeadlineSeconds: 60\r\n  "
      "containers: [{name: a}]\r\n");
  const Manifest all = must(
      read_manifest(edited(contents_of(kSample), {"limits.memory=9Gi", "activeDeadlineSeconds=60"}),
                    std::nullopt));
  EXPECT_EQ(all.objects[0].workload.job_deadline, Seconds(60));
  EXPECT_EQ(all.objects[1].workload.pod_deadline, Seconds(60));
  EXPECT_EQ(all.objects[1].workload.containers[0].request.container.memory_limit, Bytes(9 * kGiB));
}

TEST(ManifestEdit, CountsAnEmojiAsJsonEscapesIt) {
  const std::string head =
      std::string(kPod) + R"(  - {"name":"\ud83d\ude00","resources":{"limits":{"cpu":)";
  EXPECT_EQ(must(read_manifest(head + "1}}}", "a")).objects[0].workload.containers[0].name,
            "\xF0\x9F\x98\x80");
  EXPECT_EQ(edited(head + "1}}}", {"limits.cpu=2"}), head + R"("2"}}})");
}

TEST(ManifestEdit, DeclinesWhatIsNotSafe) {
  for (const auto& [rest, reason] : std::map<std::string, std::string>{
           {"  - name: a\n    resources: &r {}\n  - name: b\n    resources: *r\n",
            "line 6: an anchor"},
           {"  - name: a\n    <<: {resources: {}}\n", "line 6: an anchor"},
           {"  - name: a\n    resources: {limits: {cpu: !!str 1}}\n",
            "line 6: the value has a tag"},
           {"  - name: a\n    image: |+\n      x\n\n", "would change more than the advice"}}) {
    EXPECT_THAT(edited(std::string(kPod) + rest), HasSubstr(reason));
  }
}

/// Runs of the Job "sort", and the advice for it.
class PodAdvice : public testing::Test {
 protected:
  struct Past {
    std::string state = "COMPLETED";
    int64_t request = 4096;
    int64_t limit = 4096;
    int64_t peak = 200;
    int64_t cpu_limit = 4000;
    double cpus = 0.2;
    int64_t elapsed = 600;
    int64_t deadline = 0;
  };

  void ran(int times, const Past& past) {
    const auto cell = [](int64_t value) { return value > 0 ? std::to_string(value) : ""; };
    std::string csv =
        "id,user,account,name,scheduler,owner,submit,start,end,state,cpus,nodes,gpus,cpu_request_"
        "millis,cpu_limit_millis,mem_request_bytes,mem_limit_bytes,mem_peak_bytes,cpu_time_s,cpu_"
        "peak_percent,time_limit_s\n";
    for (; times > 0; --times) {
      clock_ += 10'000;
      csv += fmt::format(
          "sort-{0}:ml:main,ml:default,ml,sort "
          "tools,kubernetes,Job/sort,{0},{1},{2},{3},4,1,0,{4},{4},{5},{6},{7},{8},{9},{10}\n",
          clock_, clock_ + 20, clock_ + 20 + past.elapsed, past.state, cell(past.cpu_limit),
          cell(past.request * kMiB), cell(past.limit * kMiB), cell(past.peak * kMiB),
          past.cpus * amount(past.elapsed), std::llround(100 * past.cpus), cell(past.deadline));
    }
    program.import(csv);
  }
  static std::string job(std::string_view resources, std::string_view spec = "") {
    return fmt::format(
        "kind: Job\nmetadata: {{name: sort, namespace: ml}}\nspec:\n{}  template:\n    spec:\n     "
        " restartPolicy: Never\n      containers:\n      - name: main\n        image: tools:2\n    "
        "    resources: {{{}}}\n",
        spec, resources);
  }
  json advice(std::string_view resources, std::string_view spec = "") const {
    return program.json({"advise"}, job(resources, spec))["containers"][0];
  }

  Program program;

 private:
  int64_t clock_ = 1'700'000'000;
};

TEST_F(PodAdvice, AGuaranteedPodShrinksAndStaysGuaranteed) {
  const char* resources = "limits: {memory: 4Gi, cpu: 4}";
  ran(2, {});
  EXPECT_THAT(advice(resources)["settings"], IsEmpty());
  ran(8, {});
  const json said = advice(resources);
  EXPECT_GT(said["memory"]["recommended_bytes"], 200 * kMiB);
  EXPECT_LT(said["memory"]["recommended_bytes"].get<double>(), 300 * kMiB);
  EXPECT_EQ(said["memory"]["recommended_bytes"], said["memory_limit"]["recommended_bytes"]);
  EXPECT_LE(said["risk"].get<double>(), 0.04);
  EXPECT_THAT(said["settings"], testing::IsSupersetOf({"requests.cpu=250m", "limits.cpu=250m"}));
  EXPECT_THAT(said["sbatch_flags"], IsEmpty());
  EXPECT_THAT(program.output({"report"}), HasSubstr("requests.cpu=250m"));

  program.write("job.yaml", job(resources));
  EXPECT_THAT(program.output({"advise", "job.yaml"}),
              HasSubstr("kubectl patch --local -f job.yaml"));
  EXPECT_EQ(json::parse(
                program.output({"advise", "job.yaml", "--patch"}))["spec"]["activeDeadlineSeconds"],
            said["time"]["recommended_s"]);
  EXPECT_THAT(program.output({"advise", "--diff", "job.yaml"}),
              HasSubstr("+  activeDeadlineSeconds: "));
  EXPECT_EQ(program.read("job.yaml"), job(resources));
  program.output({"advise", "--write", "job.yaml"});
  EXPECT_THAT(program.read("job.yaml"), HasSubstr("cpu: 250m"));
  EXPECT_EQ(program.output({"advise", "--patch", "job.yaml"}), "{}\n");
}

TEST_F(PodAdvice, ItIsKilledAtItsLimitAndNotAtItsRequest) {
  ran(10, {.request = 64, .limit = 0, .cpu_limit = 0});
  const json said = advice("requests: {memory: 64Mi}");
  EXPECT_EQ(said["memory"]["request_risk"], 0);
  EXPECT_GE(said["memory"]["recommended_bytes"], 200 * kMiB);
  EXPECT_GE(said["memory_limit"]["recommended_bytes"], said["memory"]["recommended_bytes"]);
  EXPECT_EQ(said["cpus"]["recommended"], 0.25);
  EXPECT_TRUE(said["cpu_limit"]["recommended"].is_null());
  EXPECT_LT(advice("requests: {memory: 64Mi}, limits: {memory: 1Gi}")["memory"]["request_risk"]
                .get<double>(),
            0.01);
  EXPECT_GT(advice("limits: {memory: 128Mi}")["memory"]["request_risk"], 0.9);
}

TEST_F(PodAdvice, OneKillIsEnoughToAdviseUpward) {
  ran(1, {.state = "OUT_OF_MEMORY", .request = 32, .limit = 128, .peak = 0});
  const json said = advice("requests: {memory: 32Mi}, limits: {memory: 128Mi}");
  EXPECT_GT(said["memory_limit"]["recommended_bytes"], 256 * kMiB);
  EXPECT_GT(said["memory"]["recommended_bytes"], 128 * kMiB);
  EXPECT_THAT(said["warnings"], Contains(HasSubstr("ran out of memory with 128Mi")));
  EXPECT_TRUE(advice("")["memory_limit"]["recommended_bytes"].is_null());
}

TEST_F(PodAdvice, AThrottledRunIsALowerBound) {
  ran(3, {.cpu_limit = 500, .cpus = 0.49});
  EXPECT_THAT(advice("limits: {cpu: 500m}")["settings"], Contains("limits.cpu=1"));
  EXPECT_EQ(advice("limits: {cpu: 4}")["cpu_limit"]["recommended"], 4);
  ran(1, {.cpu_limit = 1000, .cpus = 0.7});
  EXPECT_THAT(advice("limits: {cpu: 1}")["settings"], Not(Contains(HasSubstr("cpu"))));
}

TEST_F(PodAdvice, AJobsDeadlineCoversItsCompletionsAndRetries) {
  ran(5, {});
  const auto deadline = [&](std::string_view spec) {
    return advice("", spec)["time"]["recommended_s"].get<int>();
  };
  const int once = deadline("  backoffLimit: 0\n");
  EXPECT_GT(once, 900);
  EXPECT_LT(once, 1500);
  EXPECT_GT(deadline(""), 1.8 * once);
  EXPECT_GT(deadline("  backoffLimit: 0\n  completions: 20\n  parallelism: 2\n"), 9 * once);
  EXPECT_EQ(deadline("  activeDeadlineSeconds: 1800\n"), 1800);
  EXPECT_GT(deadline("  activeDeadlineSeconds: 1800\n  completions: 4\n"), 4 * once);
  EXPECT_LT(deadline("  activeDeadlineSeconds: 86400\n"), 3 * once);
}

TEST_F(PodAdvice, ADeadlineThatKilledIsRaised) {
  ran(1, {.state = "TIMEOUT", .elapsed = 580, .deadline = 600});
  EXPECT_GE(advice("", "  activeDeadlineSeconds: 600\n")["time"]["recommended_s"], 1200);
  EXPECT_TRUE(advice("")["time"]["recommended_s"].is_null());
}

TEST_F(PodAdvice, WrongUseIsNamed) {
  for (const auto& [words, error] : std::map<Words, std::string>{
           {{"advise", "--mem=1G"}, "'--mem=1G' has no meaning for a manifest"},
           {{"advise", "--write"}, "needs the manifest in a file"},
           {{"advise", "--namespace", "other"}, "line 2: the namespace is 'ml'"}}) {
    EXPECT_THAT(program.run(words, job("")).err, HasSubstr(error));
  }
  EXPECT_THAT(program.run({"advise", "--patch"}, "#!/bin/sh\n").err, HasSubstr("this is not one"));
}

}  // namespace
}  // namespace jobfit::kube
