#include "script/read.h"

namespace jobfit::script {
namespace {

class Checks : public ReadingTest {
 protected:
  Checks() {
    file("a.txt", 1);
    program("own", "\177ELF");
    write("plain.py", "import sys, json\n");
    write("array.py", "import numpy\n");
    write("spawn.py", "import subprocess\n");
    write("train.py", fixture("train.py"));
    file("data/train.bin", 1);
  }
};

TEST_F(Checks, MissingInput) {
  write("reads.py", "import numpy as np\nnp.load('gone.npy')\n");
  write("tries.py", "try:\n  open('gone.txt')\nexcept OSError:\n  pass\n");
  expect_faults({
      {"xz gone.txt", "missing-input job.sh:2"},
      {"sort a.txt > b.txt\nsim < gone", "missing-input job.sh:3"},
      {"sim --input gone.csv", "missing-input job.sh:2"},
      {"python3 gone.py", "missing-input job.sh:2"},
      {"./gone", "missing-input job.sh:2"},
      {"cd gone\nxz a.txt", "missing-input job.sh:2"},
      {"cp gone.txt $TMPDIR", "missing-input job.sh:2"},
      {"python3 reads.py", "missing-input reads.py:2"},
      {"python3 tries.py", ""},
      {"sim new.dat", ""},
      {"x=`echo \\`cat a.txt\\``", ""},
      {"[ -f gone.txt ] && xz gone.txt", ""},
      {"test -e gone.txt || exit\nxz gone.txt", ""},
      {"echo 1 > gone.txt\nxz gone.txt", ""},
      {"sim\nxz gone.txt", ""},
      {"wget example.invalid/gone.txt\nxz gone.txt", ""},
      {"cp a.txt gone.txt\nxz gone.txt", ""},
      {"gzip a.txt\nzcat a.txt.gz", ""},
      {"mkdir -p x/y\ncd x", ""},
      {"xz /tmp/gone.txt /local/gone.txt /unmounted/gone.txt $DATA/gone.txt", ""},
      {"cd $WORK\nxz gone.txt", ""},
      {"apptainer exec x.sif xz gone.txt", ""},
  });
  EXPECT_EQ(faults(read_text("", {"--wrap", "true\nxz gone.txt"})), "missing-input --wrap:0");
  file("1.txt", 1);
  EXPECT_EQ(faults(read("xz $SLURM_ARRAY_TASK_ID.txt", "-a 1-3 job.sh")), "missing-input job.sh:2");
}

TEST_F(Checks, MissingInterpreter) {
  EXPECT_EQ(faults(read_text("#!/bin/bsah\nsim\n", {"job.sh"})), "missing-interpreter job.sh:1");
  EXPECT_EQ(faults(read_text("#!/usr/bin/env python\npass\n", {"job.sh"})),
            "missing-interpreter job.sh:1");
  EXPECT_EQ(faults(read_text("#!/usr/bin/env python3\npass\n", {"job.sh"})), "");
  EXPECT_EQ(faults(read_text("#!/bin/bash -l\npython plain.py\n", {"job.sh"})), "");
  expect_faults({
      {"python plain.py", "missing-interpreter job.sh:2"},
      {"venv/bin/python plain.py", "missing-interpreter job.sh:2"},
      {"python3 plain.py", ""},
      {"module load python\npython plain.py", ""},
      {"source ~/.bashrc\npython plain.py", ""},
      {"PATH=$TOOLS:$PATH\npython plain.py", ""},
      {"singularity exec x.sif python plain.py", ""},
      {"command -v python || exit\npython plain.py", ""},
      {"#SBATCH --export=NONE\npython plain.py", ""},
  });
}

TEST_F(Checks, Directives) {
  expect_faults({
      {"set -e\n#SBATCH --mem=1G", "late-directive job.sh:3"},
      {"# a comment\n\n#SBATCH --mem=1G\nsim", ""},
      {"cat > next.sh <<EOF\n#SBATCH --mem=$M\nEOF", ""},
      {"echo '\n#SBATCH --mem=1G\n'", ""},
      {"sim\n##SBATCH --mem=1G\n#SBATCH lines go first", ""},
      {"#SBATCH --mem=${M}G\nsim", "variable-in-directive job.sh:2"},
      {"#SBATCH -o $HOME/logs/x.out\nsim", "variable-in-directive job.sh:2"},
      {"#SBATCH --mem=1G # or $M\n#SBATCH --comment=$5\nsim", ""},
      {"sim\r\nsim\r", "windows-line-ends job.sh:2"},
      {"printf 'a\\r\\n'", ""},
  });
  EXPECT_THAT(read("#SBATCH -o $SLURM_JOB_ID.out").checks.at(0).fix, testing::HasSubstr("%j"));
}

TEST_F(Checks, MissingOutputFolder) {
  expect_faults({
      {"#SBATCH -o logs/%j.out\nmkdir -p logs", "missing-output-folder job.sh:2"},
      {"sim > gone/x.txt", "missing-output-folder job.sh:2"},
      {"sort -o gone/x.txt a.txt", "missing-output-folder job.sh:2"},
      {"#SBATCH -o data/%j.out -e %x/err\nsim", ""},
      {"mkdir -p gone\nsim > gone/x.txt", ""},
      {"mkdir -p $OUT\nsim > gone/x.txt", ""},
      {"sim --output gone/x.txt", ""},
      {"sim\nsim > gone/x.txt", ""},
  });
}

TEST_F(Checks, TooManyThreads) {
  expect_faults({
      {"#SBATCH -c 4\nxz -T 8 a.txt", "too-many-threads job.sh:3"},
      {"export OMP_NUM_THREADS=8\nsim", "too-many-threads job.sh:3"},
      {"sim --threads=8", "too-many-threads job.sh:2"},
      {"#SBATCH -c 2\npython3 train.py --workers 8", "too-many-threads train.py:36"},
      {"#SBATCH -c 8\npython3 train.py --workers 8", ""},
      {"#SBATCH -n 8\nxz -T 8 a.txt", ""},
      {"xz -T 2 a.txt", ""},
      {"#SBATCH --exclusive\nxz -T 8 a.txt", ""},
      {"#SBATCH --gpus=1\nsim --threads 8", ""},
      {"sim -t 8", ""},
      {"snakemake --cores 100", ""},
  });
}

TEST_F(Checks, OnlyAHeterogeneousJobIsNotHeldToItsRequest) {
  expect_faults({
      {"#SBATCH -J hetjob_test\nxz -T 8 a.txt", "too-many-threads job.sh:3"},
      {"#SBATCH -c 1\n#SBATCH hetjob\n#SBATCH -c 8\nxz -T 8 a.txt", ""},
  });
}

TEST_F(Checks, SerialProgram) {
  expect_faults({
      {"#SBATCH -c 8\ngzip a.txt", "serial-program job.sh:2"},
      {"#SBATCH -c 8\npython3 plain.py", "serial-program job.sh:2"},
      {"#SBATCH -c 8\nsamtools sort a.txt", "serial-program job.sh:2"},
      {"#SBATCH -c 8\nsamtools sort -@ 8 a.txt", ""},
      {"#SBATCH -c 8\npython3 array.py", ""},
      {"#SBATCH -c 8\npython3 spawn.py", ""},
      {"#SBATCH -c 8\ngzip a.txt; ./own", ""},
      {"#SBATCH -c 8\nfor f in *.txt; do gzip $f & done; wait", ""},
      {"#SBATCH -c 8\nls *.txt | xargs -P 8 -n 1 gzip", ""},
      {"#SBATCH -c 4\nzcat a.txt | cut -f 1 | gzip", ""},
      {"#SBATCH -c 2\ngzip a.txt", ""},
  });
}

TEST_F(Checks, NoLauncher) {
  expect_faults({
      {"#SBATCH -N 2\n./own", "no-launcher job.sh:2"},
      {"#SBATCH -N 2\npython3 train.py", "no-launcher job.sh:2"},
      {"#SBATCH -N 2\nsrun ./own", ""},
      {"#SBATCH -N 2\n$MPIRUN ./own", ""},
      {"#SBATCH -N 2\nabaqus job=x", ""},
      {"#SBATCH -N 2\npython3 spawn.py", ""},
      {"#SBATCH -N 2\n./own --hosts $SLURM_JOB_NODELIST", ""},
      {"#SBATCH -N 1-2\n./own", ""},
  });
}

TEST_F(Checks, Gpus) {
  write("cuda.py", "import torch\nx = torch.ones(3).cuda()\n");
  expect_faults({
      {"#SBATCH --gres=gpu:1\npython3 array.py", "unused-gpu job.sh:2"},
      {"#SBATCH --gpus=1\nnvidia-smi\nxz a.txt", "unused-gpu job.sh:2"},
      {"#SBATCH --gpus=1\npython3 train.py", ""},
      {"#SBATCH --gpus=1\npython3 spawn.py", ""},
      {"#SBATCH --gpus=1\n./own", ""},
      {"python3 cuda.py", "missing-gpu cuda.py:2"},
      {"sim --device cuda:0", "missing-gpu job.sh:2"},
      {"#SBATCH --gpus=1\npython3 cuda.py", ""},
      {"#SBATCH -p gpu\npython3 cuda.py", ""},
      {"python3 train.py", ""},
      {"if nvidia-smi; then python3 cuda.py; fi", ""},
  });
}

TEST_F(Checks, BufferAboveMemory) {
  expect_faults({
      {"#SBATCH --mem=4G\ngatk --java-options '-Xmx8g -Xms1g' Call",
       "buffer-above-memory job.sh:3"},
      {"#SBATCH --mem=4G\nsort -S 5G a.txt", "buffer-above-memory job.sh:3"},
      {"#SBATCH --mem-per-cpu=1G -c 4\nsamtools sort -@ 4 -m 2G a.txt",
       "buffer-above-memory job.sh:3"},
      {"#SBATCH --mem=4G\nsort -S 3G a.txt; sort -S 90% a.txt", ""},
      {"#SBATCH --mem=0\nsort -S 5G a.txt", ""},
      {"sort -S 500G a.txt", ""},
  });
  const Check check = read("#SBATCH --mem=5G\nsort -S 8G a.txt").checks.at(0);
  EXPECT_EQ(check.message, "the buffer of sort (-S 8G) may grow to 8G, but the job has 5G");
  EXPECT_EQ(check.fix, "lower it to 4G, or ask for --mem=10G");
}

}  // namespace
}  // namespace jobfit::script
