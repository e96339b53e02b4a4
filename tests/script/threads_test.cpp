#include "script/threads.h"

#include "script/submit.h"
#include "support/expect.h"

namespace jobfit::script {
namespace {

TEST(Threads, ACountThatIsNotTheAllocationsIsFixed) {
  for (const char* script : {"export OMP_NUM_THREADS=8\n./a",
                             "MKL_NUM_THREADS=\"4\" ./a",
                             "make -j8",
                             "make -j 8 all",
                             "bwa mem \\\n  -t \\\n 16 ref",
                             "samtools sort -@ 8",
                             "samtools sort -@8",
                             "xz -T4 f",
                             "STAR --runThreadN 8",
                             "tool --threads=8",
                             "python train.py --num-workers 4",
                             "sort --parallel=8 f",
                             "mpirun -np 8 ./a",
                             "srun -c 8 ./a",
                             "srun --cpus-per-task=8 ./a",
                             "ls | xargs -P 8 gzip",
                             "echo $(pigz -p 8 f)",
                             "N=8; tool -t $N",
                             "N=$(nproc)\nN=8\ntool -t ${N}",
                             "tool --threads \"$1\"",
                             "tool -t ${T:-$(nproc)}",
                             "tool -t $(nproc --all)",
                             "a -t $SLURM_CPUS_PER_TASK && b -t 8",
                             "Rscript -e 'mclapply(x, f, mc.cores = 8)'",
                             "python -c 'Pool(8).map(f, x)'",
                             "spark-submit --master local[8]",
                             "tool --tag ' #1' -t 8",
                             "./a & ./b & wait",
                             "taskset 0xff ./a",
                             "eval \"$COMMAND\"",
                             "#!/usr/bin/env python3\nmain()"}) {
    EXPECT_TRUE(fixes_threads(script)) << script;
  }
}

TEST(Threads, OneThatFollowsTheAllocationIsNot) {
  for (const char* script : {"", "#!/bin/bash -l\n#SBATCH -c 16\n./a  # -t 8 was slow\n",
                             "export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OMP_PROC_BIND=true",
                             "export OMP_NUM_THREADS=\"${SLURM_CPUS_PER_TASK:-1}\"",
                             "make -j$(nproc) && make -j `nproc` check",
                             "N=$SLURM_CPUS_ON_NODE\nM=$((N - 1))\nsamtools sort -@ $M",
                             "mkdir -p $OUT; head -n 5 f | cut -c 3; ./a >log 2>&1",
                             "if [ -n \"$X\" ]; then python -c 'print(1)' &>log; fi",
                             "module load gcc/12\nsrun ./a --steps 100 -o $OUT"}) {
    EXPECT_FALSE(fixes_threads(script)) << script;
  }
}

TEST(Threads, ASubmissionLooksBeyondTheScript) {
  const auto fixed = [](const std::vector<std::string>& words, const char* threads = "1") {
    const auto environment = [&](std::string_view name) {
      return name == "OMP_NUM_THREADS" ? std::optional<std::string>(threads) : std::nullopt;
    };
    return must(resolve(must(parse_command_line(words)), "#!/bin/sh\n./a \"$@\"\n", environment))
        .front()
        .fixes_threads;
  };
  EXPECT_FALSE(fixed({"-c", "8", "job.sh", "in.txt"}));
  EXPECT_TRUE(fixed({"job.sh", "--threads", "8"}));
  EXPECT_TRUE(fixed({"--export=ALL,OMP_NUM_THREADS=8", "job.sh"}));
  EXPECT_TRUE(fixed({"job.sh"}, "8"));
  EXPECT_TRUE(fixed({"--wrap", "make -j 8"}));
  EXPECT_FALSE(fixed({"--wrap", "make -j $(nproc)"}));
}

}  // namespace
}  // namespace jobfit::script
