// The expected values are from Slurm 22.05 and 24.11 with nodes of 64 CPUs and 16 GPUs: the held
// job's ReqTRES or, where the scheduler gives something else, `sbatch --test-only` or AllocTRES.

#include "script/submit.h"

namespace jobfit::script {
namespace {

void expect_summaries(Cases cases) {
  for (const auto& [arguments, expected] : cases) {
    EXPECT_EQ(summary(submit(arguments)), expected) << arguments;
  }
}

Submission job(std::string_view arguments) {
  return submit(arguments)->front();
}

TEST(Totals, OfTasksAndNodes) {
  expect_summaries({
      {"", ""},
      {"-n 4 -c 3", "cpus=12"},
      {"-n +2", "cpus=2"},
      {"-N 2 -c 4", "nodes=2 cpus=8"},
      {"-N 1k", "nodes=1024 cpus=1024"},
      {"-N 2-4 --ntasks-per-node=3", "nodes=2 cpus=6"},
      {"-N 4,2 --ntasks-per-node=3", "nodes=2 cpus=6"},
      {"-N 4 -n 2", "nodes=2 cpus=2"},
      {"--ntasks-per-node=4", "cpus=4"},
      {"--ntasks-per-node=4 -n 10", "nodes=3 cpus=10"},
      {"--ntasks-per-node=4 -n 6 -N 2", "nodes=2 cpus=6"},
      {"--ntasks-per-socket=4 -N 2", "nodes=2 cpus=2"},
      {"--sockets-per-node=2 --cores-per-socket=4", ""},
      {"--sockets-per-node=2 --cores-per-socket=4 -N 2", "nodes=2 cpus=16"},
      {"-B 2-3:4", "cpus=8"},
      {"-B *:4", "cpus=4"},
      {"--mincpus=8 -N 2", "nodes=2 cpus=16"},
      {"--mincpus=2 -c 4", "cpus=4"},
      {"--mincpus=4 -O", ""},
      {"--mincpus=4 -n 2", "cpus=2"},
      {"-O -n 8 -N 2 -c 2", "nodes=2 cpus=4"},
      {"-w b[1-3] -c 2", "nodes=3 cpus=6"},
      {"-w b[1-2],b1,b[3,5]", "nodes=4 cpus=4"},
      {"-w b[1-3] -n 2", "nodes=2 cpus=2"},
      {"--tres-per-task=cpu=4 -n 2", "cpus=8"},
  });
}

TEST(Totals, OfGpus) {
  expect_summaries({
      {"--gres=gpu", "gpus=1"},
      {"--gres=gpu:2 -N 2", "nodes=2 cpus=2 gpus=4"},
      {"--gres=gpu:2 --mincpus=4", "cpus=4 gpus=2"},
      {"--gres=gpu:2 --mincpus=4 -n 6 --ntasks-per-node=2", "nodes=3 cpus=6 gpus=6"},
      {"-G 2 -n 6 --ntasks-per-node=2", "nodes=3 cpus=6 gpus=2"},
      {"--gres=gpu:a100", "gpus=1 model=a100"},
      {"--gres=gpu:a100:2,gpu:v100:1", "gpus=3"},
      {"--gres=gpu:1,gpu:2", "gpus=2"},
      {"--gres=gres/gpu:a100=2", "gpus=2 model=a100"},
      {"--gres=gpu:0", ""},
      {"--gres=none", ""},
      {"--gres=gpu:1 --gpus-per-node=2", "gpus=1"},
      {"--gpus-per-node=1 --gres=gpu:2", "gpus=2"},
      {"-N 4 --ntasks-per-gpu=2", "nodes=4 cpus=8 gpus=4"},
      {"-N 2 --gpus-per-task=2", "nodes=2 cpus=2 gpus=4"},
      {"--gres=gpu:a100:2 --gpus-per-node=v100:3", "gpus=5"},
      {"-G a100:4 -N 2", "nodes=2 cpus=2 gpus=4 model=a100"},
      {"-G 4 --gpus-per-node=2 -c 2", "nodes=2 cpus=4 gpus=4"},
      {"-G 4 --gpus-per-task=2", "cpus=2 gpus=4"},
      {"--gpus-per-task=2 -N 2 --ntasks-per-node=2", "nodes=2 cpus=4 gpus=8"},
      {"--gpus-per-task=1 --gres=gpu:4 -n 8", "nodes=2 cpus=8 gpus=8"},
      {"--gpus-per-socket=2 --sockets-per-node=2 -N 2", "nodes=2 cpus=4 gpus=8"},
      {"--gpus-per-socket=2 -B 2:4", "cpus=8 gpus=4"},
      {"--cpus-per-gpu=4 --gres=gpu:2 -N 2", "nodes=2 cpus=16 gpus=4"},
      {"--cpus-per-gpu=4 -G 2 -n 16", "cpus=16 gpus=2"},
      {"--ntasks-per-gpu=2 --gres=gpu:2 -N 2 -c 2", "nodes=2 cpus=16 gpus=4"},
      {"--ntasks-per-gpu=2 -n 6", "cpus=6 gpus=3"},
      {"--tres-per-task=cpu:4,gres/gpu:1 -n 2", "cpus=8 gpus=2"},
  });
}

TEST(Totals, OfMemoryAndTime) {
  expect_summaries({
      {"--mem=4G -N 2", "nodes=2 cpus=2 mem=8G"},
      {"--mem=1500K", "mem=2M"},
      {"--mem-per-cpu=2G -n 3 -c 2", "cpus=6 mem=12G"},
      {"--mem-per-cpu=1G --cpus-per-gpu=4 -G 2", "cpus=8 gpus=2 mem=8G"},
      {"--mem-per-gpu=2G -G 3", "gpus=3 mem=6G"},
      {"--mem=0", "whole_memory=true"},
      {"--mem-per-cpu=0", "whole_memory=true"},
      {"--exclusive", "exclusive=true"},
      {"--exclusive=user", ""},
      {"-t 30:01", "time=31"},
      {"-t 0", ""},
  });
}

TEST(Totals, OfArrayElements) {
  expect_summaries({
      {"-a 1-10", "array=10"},
      {"-a 1-10:3%2", "array=4"},
      {"-a 1,3,3,2-5", "array=5"},
      {"-a [1-3]", "array=3"},
      {"-a 0-3%2,7", "array=5"},
      {"-a 1,", "array=1"},
      {"--array=", ""},
  });
}

TEST(Totals, RefuseWhatSlurmRefuses) {
  for (const auto& [arguments, message] : Cases{
           {"-n 0", "--ntasks: '0' is not a whole number above 0"},
           {"-n 1k", "--ntasks"},
           {"-c=2", "--cpus-per-task"},
           {"-N 4-2", "not a number of nodes"},
           {"-N 2-", "not a number of nodes"},
           {"-B x", "not SOCKETS"},
           {"-w b[1-", "not a list of"},
           {"-a 5-1", "not a list of indices"},
           {"-a 3:2", "not a list of indices"},
           {"-a 1-3:0", "not a list of indices"},
           {"--gres=gpu:a100:x", "not a number of GPUs"},
           {"--gres=gpu:2,gpu:a100:1", "with and without a model"},
           {"-G 1 -N 2", "fewer GPUs than the job has nodes"},
           {"-G 3 --gpus-per-node=2", "GPUs per node times the nodes"},
           {"-G 4 --gpus-per-node=2 -N 1", "GPUs per node times the nodes"},
           {"-G 4 --gpus-per-task=2 -n 3", "GPUs per task times the tasks"},
           {"-G 2 --gpus-per-task=2 -N 2", "GPUs per task times the tasks"},
           {"--gpus-per-task=2", "needs --ntasks or --gpus"},
           {"--gpus-per-task=2 -N 2-4", "needs --ntasks or --gpus"},
           {"--ntasks-per-gpu=2 -n 2 -N 2", "fewer GPUs than the job has nodes"},
           {"--gpus-per-task=2 -N 1 -c 2", "needs --ntasks or --gpus"},
           {"--gpus-per-task=8 --gpus-per-node=4 -n 8", "more than the GPUs per node"},
           {"--tres-per-task=gres/gpu=1", "needs --ntasks or --gpus"},
           {"--tres-per-task=cpu=4 -c 2", "both give the CPUs"},
           {"--tres-per-task=gres/gpu=1 --gpus-per-task=2 -n 2", "both give the GPUs"},
           {"--gpus-per-socket=2", "needs --sockets-per-node"},
           {"--ntasks-per-gpu=2", "needs --ntasks or a number of GPUs"},
           {"--ntasks-per-gpu=2 -n 5", "whole number of GPUs"},
           {"--ntasks-per-gpu=2 -G 2 --ntasks-per-node=4", "cannot be combined"},
           {"--mem-per-gpu=2G", "asks for no GPU"},
       }) {
    EXPECT_THAT(summary(submit(arguments)), is_error(message)) << arguments;
  }
}

TEST(Totals, RefuseRatherThanOverflow) {
  EXPECT_THAT(summary(submit("-n 1000000000 -c 1000000000")), is_error("come to more than"));
  EXPECT_THAT(summary(submit("-n 1000000 --mem-per-cpu=1000T")), is_error("more memory"));
}

TEST(Nodes, AreFixedUnlessSlurmMaySpreadTheJob) {
  for (const auto* fixed : {"", "-c 8", "-n 1", "-N 2 -n 8", "-N 2-4 -n 2", "--gres=gpu:4",
                            "--ntasks-per-node=4 -n 10", "-w b[1-3]", "-G 1"}) {
    EXPECT_TRUE(job(fixed).nodes_fixed) << fixed;
  }
  for (const auto* loose : {"-n 4", "-N 2-4", "-G 4", "--gres=gpu:1 -n 4"}) {
    EXPECT_FALSE(job(loose).nodes_fixed) << loose;
  }
}

TEST(Tasks, AreKeptApartFromTheirCpus) {
  EXPECT_EQ(job("-N 2 --ntasks-per-node=3 -c 4").tasks, 6);
  EXPECT_EQ(job("-N 2 --ntasks-per-node=3 -c 4").cpus_per_task, 4);
  EXPECT_EQ(job("-n 2").cpus_per_task, std::nullopt);
}

TEST(MemoryFlag, KeepsTheJobsOwnForm) {
  const Bytes total(6 * kGiB);
  EXPECT_EQ(memory_flag(job(""), total, 4), "--mem=6G");
  EXPECT_EQ(memory_flag(job("--mem=1G -N 4"), total, 4), "--mem=1536M");
  EXPECT_EQ(memory_flag(job("--mem-per-cpu=1G -c 8"), total, 5), "--mem-per-cpu=1229M");
  EXPECT_EQ(memory_flag(job("--mem-per-gpu=1G -G 2"), total, 4), "--mem-per-gpu=3G");
}

TEST(MemoryFlag, NeverAsksForTheWholeNode) {
  EXPECT_EQ(memory_flag(job(""), Bytes(0), 1), "--mem=1M");
}

}  // namespace
}  // namespace jobfit::script
