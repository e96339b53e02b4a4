#include <thread>

#include "script/read.h"

namespace jobfit::script {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

using ShellReading = ReadingTest;

TEST_F(ShellReading, FindsProgramsBehindLaunchersAndAmongChores) {
  expect_traits({
      {"date; echo hi; mkdir -p a; cd a; sim --version; rm -f x", ""},
      {"time nice -n 5 timeout -s KILL 2h env A=1 /usr/bin/time -v sim", "sim"},
      {"srun --mpi pmix --mem 4G -c2 -n 16 sim", "sim | ranks=16"},
      {"mpirun --mca btl self -x A --bind-to core -np 4 sim", "sim | ranks=4"},
      {"apptainer exec --nv -B /a:/b /images/md_2.sif sim", "sim |  | image md_2.sif"},
      {"singularity run md.sif --steps 5", "md.sif | md.sif --steps=5 | image md.sif"},
      {"srun --jobid $SLURM_JOB_ID sim", "sim"},
      {"conda run -n bio sim", "sim |  | environment bio"},
      {"jobfit run -- bash -c 'sim -n $1' x 3", "sim | sim -n=3"},
      {"python3.11 -u -m pkg.mod --size 3", "python -m pkg.mod | pkg.mod size=3"},
      {"module load gcc/12 fftw\nsource /a/venvs/t/bin/activate\nsim",
       "sim |  | environment t, module fftw, module gcc/12"},
      {"eval \"$(conda shell.bash hook)\"\nconda activate x\nsim", "sim |  | environment x"},
      {"samtools view -b -@ 2 - | samtools sort -",
       "samtools sort, samtools view | samtools view -@=2 | samtools view -b"},
      {"sim | grep -v x | tail -n 3", "sim"},
      {"java -Xmx4g -jar /opt/p/picard.jar Mark N=3",
       "java -jar picard.jar | java -Xmx=4294967296, picard.jar N=3 | picard.jar arg1=Mark"},
  });
  write("t.py", "pass");
  write("x.R", "1");
  expect_traits({
      {"torchrun --standalone --nproc_per_node=4 t.py", "python t.py | ranks=4"},
      {"python -m torch.distributed.run --nproc_per_node 2 t.py", "python t.py | ranks=2"},
      {"accelerate launch --config_file a.yaml --num_processes 2 t.py", "python t.py | ranks=2"},
      {"uv run t.py", "python t.py"},
      {"Rscript --vanilla x.R 50", "Rscript x.R | x.R arg1=50 | x.R --vanilla"},
  });
}

TEST_F(ShellReading, TakesNumbersAsFiguresAndWordsAsMarks) {
  expect_traits({
      {"xz -9e -T4", "xz | xz -T=4, xz level=9 | xz -e"},
      {"xz --threads=4", "xz | xz -T=4, xz level=6"},
      {"sort -S 2G -k2,2n -n", "sort | sort -S=2147483648 | sort -n"},
      {"sort --buffer-size=100", "sort | sort -S=102400"},
      {"sim 1e6 steps=20 --mode fast -j8",
       "sim | sim -j=8, sim arg1=1000000, sim steps=20 | sim --mode=fast"},
      {"sim --seed 4 --port=8080 --lr 0.1 --job-id 7 20240131 --name alice", "sim"},
      {"OMP_NUM_THREADS=2 sim", "sim | OMP_NUM_THREADS=2"},
      {"sim --size $(wc -l < /etc/none)", "sim | sim --size=?"},
      {"minimap2 -ax sr", "minimap2 |  | minimap2 -a, minimap2 -x=sr"},
  });
}

TEST_F(ShellReading, KeepsNoSecret) {
  expect_traits({
      {"sim --password hunter --token=1234 api_key=abc -p swordfish", "sim"},
      {"mysql -psesame", "mysql"},
  });
  const Reading reading = read("xz ghp_abcdefghijklmnopqrstuvwxyz0123456789.txt");
  ASSERT_EQ(reading.checks.size(), 1);
  EXPECT_THAT(reading.checks[0].message, testing::Not(HasSubstr("abcdef")));
}

TEST_F(ShellReading, ExpandsVariables) {
  variables["N"] = "7";
  write("sizes.tsv", "1\t10\n2\t20\n");
  expect_traits(
      {
          {"sim $1 ${2:-3} ${3:-4} $N", "sim | sim arg1=5, sim arg2=6, sim arg3=4, sim arg4=7"},
          {"shift; sim \"$@\" $#", "sim | sim arg1=6, sim arg2=1"},
          {"a=(2 4 8); sim -n ${a[1]} -m ${#a[@]}", "sim | sim -m=3, sim -n=4"},
          {"declare -A m=([big]=9); k=big; sim -n ${m[$k]}", "sim | sim -n=9"},
          {"f=a/n12.txt; f=${f##*/}; f=${f%.*}; sim -n ${f/n/} -m ${f:1:1}",
           "sim | sim -m=1, sim -n=12"},
          {"o='-n 2'; o+=' -m 3'; sim $o", "sim | sim -m=3, sim -n=2"},
          {"sim -n $(( (N + 1) * 2**3 % 60 ))", "sim | sim -n=4"},
          {"sim -n `basename a/3.x .x`", "sim | sim -n=3"},
          {"sim -n $(awk -v i=2 '$1==i {print $2}' sizes.tsv)", "sim | sim -n=20"},
          {"sim -n \"$(head -2 sizes.tsv | tail -1 | cut -f2)\"", "sim | sim -n=20"},
          {"sim -t $SLURM_CPUS_PER_TASK -m $SLURM_MEM_PER_NODE", "sim | sim -m=2048, sim -t=4"},
      },
      "-c4 --mem=2G job.sh 5 6");
  expect_traits({{"sim -n ${N:-1} -m $M", "sim | sim -m=2, sim -n=1"}}, "--export=M=2 job.sh");
  expect_traits({{"sim -n $N -m $M", "sim | sim -m=2, sim -n=7"}}, "--export=ALL,M=2 job.sh");
}

TEST_F(ShellReading, FollowsBranchesLoopsAndFunctions) {
  write("list", "3 x\n9 y\n");
  write("lib.sh", "N=4\ngo() { sim -n $1; }\n");
  expect_traits(
      {
          {"if [ $1 = -n ]; then a; elif [[ $2 -gt 3 ]]; then b; else c; fi", "a"},
          {"if [ $1 = x ]; then a; elif [[ $2 -gt 3 && $1 == -* ]]; then b; else c; fi", "b"},
          {"if (( $2 < 3 )); then a; else c; fi", "c"},
          {"if [ -f x ]; then n=1; a; else n=2; b; fi; c --size $n", "a, b, c | c --size=?"},
          {"n=1; [ -f x ] || { n=2; exit; }; c -n $n", "c | c -n=1"},
          {"case $2 in 1|2) a;; [3-9]) b;; *) c;; esac", "b"},
          {"a || exit 1; b; exit; c", "a, b"},
          {"for n in 1 5 2; do sim -n $n; done", "sim | sim -n=5, sim runs=3"},
          {"for i in {1..4}; do for j in $(seq 3); do sim; done; done", "sim | sim runs=12"},
          {"for ((i = 0; i < 6; i += 2)); do sim; done", "sim | sim runs=3"},
          {"for i in $(seq 5000); do sim; done", "sim | sim runs=5000"},
          {"i=0; while [ $i -lt 4 ]; do sim; ((i++)); done", "sim | sim runs=4"},
          {"while true; do sim; [ -f stop ] && break; done", "sim | sim runs=?"},
          {"while read -r n w; do sim -n $n; done < list", "sim | sim -n=9, sim runs=2"},
          {"while getopts n: o; do case $o in n) n=$OPTARG;; esac; done; sim -n $n",
           "sim | sim -n=6"},
          {". ./lib.sh; unused() { other; }; go $N", "sim | sim -n=4"},
          {"seq 3 | xargs -P 2 -I{} sim -n {}", "sim | ranks=2, sim -n=3, sim runs=3"},
          {"parallel -j 2 sim -n {1} ::: 1 8 ::: a b", "sim | ranks=2, sim -n=8, sim runs=4"},
          {"bash <<EOF\nsim -n $2\nEOF", "sim | sim -n=6"},
      },
      "job.sh -n 6");
}

TEST_F(ShellReading, GivesACommandAndItsSubmissionTheSameTraits) {
  file("f", 100);
  const std::string lines = "#SBATCH -c 2\ncd $(dirname $0)\nxz -$2 -k $1\nsim --tag $SLURM_JOB_ID";
  program("job.sh", "#!/bin/bash\n" + lines + '\n');
  const Traits submitted = read(lines, "job.sh f 9").traits;
  EXPECT_EQ(shown(submitted), "sim, xz | input=100, xz level=9 | xz -k");
  EXPECT_EQ(run("bash job.sh f 9"), submitted);
  EXPECT_EQ(run("./job.sh f 9"), submitted);
  EXPECT_EQ(run("xz -9 f"), read("xz -9 f").traits);
  EXPECT_EQ(run("xz -9 f"), read_text("", {"--wrap", "xz -9 f"}).traits);

  const std::string python = "#!/usr/bin/env python3\n#SBATCH -c 2\nSIZE = 3\n";
  program("job.py", python);
  EXPECT_EQ(shown(run("./job.py")), "python job.py | job.py size=3");
  EXPECT_EQ(run("./job.py"), read_text(python, {"job.py"}).traits);
}

TEST_F(ShellReading, TellsOwnProgramsAndBuildsApart) {
  program("sim", "\177ELF one");
  const Traits first = run("./sim 5");
  EXPECT_TRUE(first.own_code);
  EXPECT_EQ(first.key("alice"), run("./sim 6").key("bob"));
  program("sim", "\177ELF two");
  EXPECT_NE(first.key("alice"), run("./sim 5").key("alice"));
  EXPECT_EQ(read("cc a.c -o sim && ./sim").traits.code, 0);

  std::filesystem::copy_file("/proc/self/exe", "tools/sim");
  EXPECT_FALSE(run("sim").own_code);
  const auto marks = run("sim").marks;
  EXPECT_THAT(marks, ElementsAre(StartsWith("sim build=")));
  std::filesystem::resize_file("tools/sim", 8192);
  EXPECT_EQ(run("sim").marks, marks) << "the build id alone decides";
  EXPECT_THAT(read("module load x\nsim").traits.marks, ElementsAre("module x"));
}

TEST_F(ShellReading, ReadsEachElementOfAnArray) {
  write("samples.txt", "a\t1\nb\t2\nc\t3\n");
  for (const auto& [name, size] : {std::pair("a", 10), {"b", 300}, {"c", 20}}) {
    file(fmt::format("reads/{}_1.fq", name), size);
    file(fmt::format("reads/{}_2.fq", name), size + 1);
  }
  file("ref/genome.fa", 7);
  file("ref/genome.fa.bwt", 1000);
  file("ref/genome.fa.sa", 500);
  const Reading reading = read_text(fixture("align.sh"), {"align.sh"});
  EXPECT_EQ(shown(reading.traits),
            "bwa mem, samtools index, samtools sort | bwa mem -t=8, bwa mem input1=1500, bwa mem "
            "input2=300, bwa mem input3=301, input=2101, samtools sort -@=4, samtools sort "
            "-m=1073741824 | bwa mem -M, module bwa/0.7.17, module samtools/1.17");
  ASSERT_EQ(reading.elements.size(), 3);
  EXPECT_EQ(reading.elements[2].index, 3);
  EXPECT_EQ(reading.elements[2].traits.input_size(), Bytes(1541));
  EXPECT_EQ(faults(reading), "");
  EXPECT_EQ(read_stored(fixture("align.sh"), "sbatch align.sh", 2).programs,
            reading.traits.programs);
}

TEST_F(ShellReading, LeavesOutTheIndexAndSpreadsOverALargeArray) {
  const Reading same = read("sim --part $SLURM_ARRAY_TASK_ID", "-a 1-5 job.sh");
  EXPECT_EQ(shown(same.traits), "sim");
  EXPECT_TRUE(same.elements.empty());
  variables["SLURM_ARRAY_TASK_ID"] = "3";
  program("job.sh", "sim --part $SLURM_ARRAY_TASK_ID -n $((SLURM_ARRAY_TASK_ID * 10))");
  EXPECT_EQ(shown(run("bash job.sh")), "sim | sim -n=30");

  const Reading large = read("sim -n $((SLURM_ARRAY_TASK_ID * 10))", "-a 1-5000 job.sh");
  ASSERT_EQ(large.elements.size(), 1000);
  EXPECT_EQ(large.elements.front().index, 1);
  EXPECT_EQ(large.elements.back().index, 5000);
  EXPECT_THAT(large.gaps, ElementsAre(HasSubstr("1,000 of")));
}

TEST_F(ShellReading, ReadsStoredScriptsWithoutFiles) {
  file("f.txt", 5);
  const auto stored = [](const char* lines, const char* line) {
    return shown(read_stored(*lines == 0 ? "" : std::string("#!/bin/sh\n") + lines, line, 4));
  };
  EXPECT_EQ(stored("xz -T $SLURM_CPUS_PER_TASK -$1 f.txt", "sbatch -c 4 job.sh 9"),
            "xz | input=?, xz -T=4, xz level=9");
  EXPECT_EQ(stored("sim --size ${1:-5} --steps ${N:-3}", ""), "sim | sim --size=?, sim --steps=?");
  EXPECT_EQ(stored("sim $SLURM_ARRAY_TASK_ID 100", "sbatch job.sh"), "sim | sim arg2=100");
  EXPECT_EQ(stored("", "sbatch --mem=1G --wrap sim -n 3"), "sim | sim -n=3");
  EXPECT_EQ(stored("${PYTHON:-python} t.py --batch-size 8 --token [removed]", ""),
            "python t.py | input=?, t.py batch_size=8");
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_EQ(stored("sim -n 3", ""), "sim | sim -n=3"); });
  }
}

TEST_F(ShellReading, EndsWhateverTheScriptDoes) {
  mkfifo("pipe", 0600);
  write("self.sh", ". self.sh; . self.sh");
  for (const std::string& lines : std::vector<std::string>{
           "source pipe", "python3 pipe", "sim < pipe", "f() { f; f; }; f", ". self.sh",
           "while :; do a=$a$a.; done", "for i in {1..999}{1..999}; do sim $i; done",
           "if then fi (", std::string(5000, '(')}) {
    const Reading reading = read("first\n" + lines);
    EXPECT_EQ(reading.traits.input_size(), std::nullopt) << lines;
    EXPECT_THAT(reading.gaps,
                testing::Each(testing::Not(testing::ContainsRegex("stopped|crashed"))))
        << lines;
  }
}

TEST_F(ShellReading, KeepsTheTextsReadingWhenFilesHangOrTheReaderCrashes) {
  file("f", 5);
  const auto words = words_of("xz -9 f");
  // PATH is asked for in each reading, of which the second is the one with files.
  const auto failing = [&](const std::function<void()>& fault) {
    return [fault, asked = 0](std::string_view name) mutable -> std::optional<std::string> {
      if (name == "PATH" && ++asked == 2) {
        fault();
      }
      return std::nullopt;
    };
  };
  const Reading hung = read_command(words, failing([] { pause(); }), Millis(1500));
  EXPECT_EQ(shown(hung.traits), "xz | input=?, xz level=9");
  EXPECT_THAT(hung.gaps, ElementsAre("reading stopped after 1.5 s"));
  const Reading crashed = read_command(words, failing([] { _exit(1); }), kPatience);
  EXPECT_EQ(crashed.traits, hung.traits);
  EXPECT_THAT(crashed.gaps, Contains("the reader crashed"));
}

}  // namespace
}  // namespace jobfit::script
