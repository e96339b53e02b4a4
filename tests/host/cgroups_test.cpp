#include "host/fake_node.h"
#include "host/parse.h"
#include "host/pods.h"

namespace jobfit::host {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

std::vector<std::string> described(const std::vector<JobCgroup>& jobs) {
  std::vector<std::string> lines;
  lines.reserve(jobs.size());
  for (const JobCgroup& job : jobs) {
    lines.push_back(fmt::format("{}|{}|{}", job.node, job.job_id, job.uid.value_or(-1)));
  }
  return lines;
}

TEST(Discovery, FindsVersion1WithAndWithoutANode) {
  const FakeNode node;
  for (const char* folder :
       {"memory/slurm/uid_1000/job_7/step_0", "memory/slurm_gpu_01/uid_0/job_8",
        "freezer/slurm/uid_1000/job_7", "memory/slurm/system", "memory/slurm/uid_1000/job_x",
        "memory/slurm/uid_/job_9", "memory/slurmish/uid_1/job_10"}) {
    node.put(std::string("cgroup/") + folder);
  }
  EXPECT_THAT(described(node.jobs()), UnorderedElementsAre("|7|1000", "gpu_01|8|0"));
}

TEST(Discovery, FindsVersion2InEveryLayout) {
  const FakeNode node;
  node.put_job("job_1");
  node.put_job("job_2", "n_2_slurmstepd.scope");
  node.put_job("sEKNKTV3WPV500");
  node.put("cgroup/system.slice/slurmstepd.scope/system");
  node.put("cgroup/kubepods.slice/pod1/box/system.slice/slurmstepd.scope/job_3");
  node.put("cgroup/user.slice/user-1000.slice/slurmstepd.scope/job_4");
  node.put("cgroup/system.slice/slurmstepd.scope/job_1/step_0/user/slurmstepd.scope/job_5");
  EXPECT_THAT(described(node.jobs()),
              UnorderedElementsAre("|1|-1", "n_2|2|-1", "|sEKNKTV3WPV500|-1", "|3|-1"));
}

TEST(Discovery, FallsBackOnTheFreezer) {
  const FakeNode node;
  node.put("cgroup/memory/system.slice");
  node.put("cgroup/freezer/slurm/uid_5/job_6");
  EXPECT_EQ(node.jobs().at(0).place.full(), "freezer/slurm/uid_5/job_6");
}

TEST(Discovery, ARequeuedJobIsAnotherStream) {
  const FakeNode node;
  const std::string job = node.put_job("job_1");
  const int64_t first = node.sampler().stream().id;
  EXPECT_EQ(node.sampler().stream().id, first);
  Sampler late = node.sampler();
  std::filesystem::rename(node.path(job), node.path("old"));
  node.put_job("job_1");
  EXPECT_NE(node.sampler().stream().id, first);
  EXPECT_EQ(late.sample()[Metric::kCpu], std::nullopt);
}

TEST(Discovery, AProcessFindsItsOwnJob) {
  const FakeNode node;
  node.put("cgroup/cpuacct/slurm_n1/uid_9/job_12/step_0");
  node.put("proc/self",
           {{"cgroup", "4:memory:/\n2:cpu,cpuacct:/slurm_n1/uid_9/job_12/step_0\n0::/\n"}});
  const Stream stream = must(Sampler::of_own_job(node.roots())).stream();
  EXPECT_EQ(std::tie(stream.node, stream.job_id, *stream.uid), std::tuple("n1", "12", 9));

  node.put_job("job_13");
  node.put("proc/self", {{"cgroup", "0::/system.slice/slurmstepd.scope/job_13/step_batch/user\n"}});
  EXPECT_EQ(must(Sampler::of_own_job(node.roots())).stream().id, node.sampler().stream().id);

  node.put("proc/self", {{"cgroup", "0::/user.slice\n"}});
  EXPECT_EQ(Sampler::of_own_job(node.roots()).error().cause, Cause::kNotFound);
}

/// "{}" is the id, made of one digit.
std::string with_id(std::string_view path, char digit) {
  return fmt::format(fmt::runtime(path), std::string(64, digit));
}

TEST(Pods, AreFoundUnderEachDriverVersionRuntimeAndClass) {
  const std::vector<std::string_view> by_cgroupfs = {"kubepods/pod1f-2e/{}",
                                                     "kubepods/burstable/pod3d-4c/crio-{}",
                                                     "kubepods/besteffort/pod5b/{}"};
  const std::vector<std::string_view> by_systemd = {
      "kubepods.slice/kubepods-pod1f_2e.slice/cri-containerd-{}.scope",
      "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod3d_4c.slice/crio-{}.scope",
      "kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/"
      "kubelet-kubepods-besteffort-pod5b.slice/docker-{}.scope"};
  for (const auto& paths : {by_cgroupfs, by_systemd}) {
    for (const std::string top : {"cgroup/memory/", "cgroup/"}) {
      const FakeNode node;
      if (top == "cgroup/") {
        node.put(top, {{"cgroup.controllers", "cpu memory\n"}});
      }
      std::vector<std::string> ids;
      for (char digit = '1'; const std::string_view path : paths) {
        ids.push_back(with_id("|{}|-1", digit));
        const std::string folder = top + with_id(path, digit);
        node.put(folder + with_id("/{}", 'a'));
        node.put(folder + with_id("/../crio-conmon-{}.scope", digit));
        node.put(folder + with_id("/../crio-conmon-{}", digit));
        EXPECT_EQ(container_of_process(with_id(fmt::format("0::/{}/container\n", path), digit)),
                  with_id("{}", digit));
        ++digit;
      }
      node.put(top + with_id("system.slice/docker-{}.scope", 'b'));
      node.put(top + with_id("user.slice/kubepods/pod1/{}", 'c'));
      const auto cgroups = must(Folder::open(node.path("cgroup")));
      EXPECT_THAT(described(find_containers(cgroups, find_pod_roots(cgroups).roots).jobs),
                  testing::UnorderedElementsAreArray(ids));
    }
  }
}

TEST(Pods, AProcessIsPlacedFromAnotherCgroupNamespace) {
  EXPECT_EQ(container_of_process(
                with_id("0::/../../kubepods-burstable-pod3d.slice/crio-{}.scope\n", 'a')),
            with_id("{}", 'a'));
  EXPECT_EQ(container_of_process(with_id("0::/system.slice/docker-{}.scope\n", 'a')), "");
}

TEST(Pods, ABurstThatEndsAContainerIsItsPeak) {
  const FakeNode node;
  const std::string box = node.put_job("job_1");
  JobCgroup container = node.jobs().at(0);
  container.job_id = with_id("{}", 'a');
  node.put(box, {{"memory.peak", "104857600\n"}});
  Sampler sampler = Sampler::of_job(must(Machine::open(node.roots(), Millis(60'000))), container);
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 100 * kMiB);
  node.end(FakeNode::kPid);
  node.put(box, {{"memory.peak", "524288000\n"}, {"step_batch/user/task_0/cgroup.procs", ""}});
  EXPECT_EQ(sampler.sample()[Metric::kMemory], 500 * kMiB);
}

TEST(Pods, ASandboxIsToldFromAContainer) {
  const FakeNode node;
  const auto tenant = [&](const char* program, const char* mount, const char* pids = "5000000\n") {
    node.put("cgroup/box", {{"cgroup.procs", pids}});
    node.run({.name = program});
    node.put("proc/5000000", {{"mountinfo", fmt::format("9 8 8:1 /x {} rw - ext4 a rw\n", mount)}});
    return tenant_of(must(Folder::open(node.path("proc"))), must(Folder::open(node.path("cgroup"))),
                     {".", "box"});
  };
  EXPECT_EQ(tenant("sleep", "/etc/hosts"), Tenant::kContainer);
  EXPECT_EQ(tenant("sleep", "/etc/resolv.conf"), Tenant::kSandbox);
  EXPECT_EQ(tenant("pause", "/etc/hosts"), Tenant::kSandbox);
  EXPECT_EQ(tenant("runc:[2:INIT]", "/"), Tenant::kUnknown);
  EXPECT_EQ(tenant("sleep", "/", ""), Tenant::kUnknown);
}

TEST(Parse, AKeyMatchesOnlyAWholeName) {
  EXPECT_EQ(keyed("inactive_anon 5\nanon_thp 6\nanon 7\n", "anon"), 7);
  EXPECT_EQ(keyed("oom_kill_disable 1\noom_kill 0\n", "oom_kill"), 0);
  EXPECT_EQ(keyed("RssAnon:\t   96 kB\n", "RssAnon"), 96 * kKiB);
  for (const char* bad :
       {"", "a", "a \n", "a -1", "a x", "a 9223372036854771712", "a: 9007199254740992 kB"}) {
    EXPECT_EQ(keyed(bad, "a"), std::nullopt) << bad;
  }
}

TEST(Parse, AProgramMayHaveAnyName) {
  const ProcessStat stat = must(parse_process_stat(
      "9 (a) R 1 (\nb) S 314 3 3 0 -1 64 1 2 3 4 10 20 30 40 20 0 5 0 777 1 330 9\n"));
  EXPECT_EQ(stat.name, "a) R 1 (\nb");
  EXPECT_EQ(std::tie(stat.state, stat.parent, stat.only_forked), std::tuple('S', 314, true));
  EXPECT_THAT(
      (std::array{stat.cpu, stat.children_cpu, stat.threads, stat.started, stat.resident_pages}),
      ElementsAre(30, 70, 5, 777, 330));
  for (const char* bad : {"", "9 (a", "9 (a) S 1 2", ") ("}) {
    EXPECT_THAT(error_of(parse_process_stat(bad)), HasSubstr("is not a process's stat")) << bad;
  }
}

}  // namespace
}  // namespace jobfit::host
