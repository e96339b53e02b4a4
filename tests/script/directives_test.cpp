// The expected values are what sbatch 22.05 and 24.11 gave.

#include "script/submit.h"

namespace jobfit::script {
namespace {

void expect_summaries_of_lines(Cases cases) {
  for (const auto& [lines, expected] : cases) {
    EXPECT_EQ(summary(submit("", lines)), expected) << lines;
  }
}

std::string repeat(std::string_view text, int times) {
  std::string repeated;
  for (int count = 0; count < times; ++count) {
    repeated += text;
  }
  return repeated;
}

TEST(Directives, FollowSbatchInQuotesEscapesAndComments) {
  expect_summaries_of_lines({
      {R"(#SBATCH -J "a b" # c)", "name=a b"},
      {R"(#SBATCH -J 'a"b'c)", "name=a\"bc"},
      {R"(#SBATCH -J a\ b)", "name=a b"},
      {R"(#SBATCH -J a\#b)", "name=a#b"},
      {R"(#SBATCH -J a#b -n 2)", "name=a"},
      {R"(#SBATCH -J "a#b")", "name=a#b"},
      {R"(#SBATCH -J "a\"b")", "name=a\"b"},
      {R"(#SBATCH -J 'a\\b')", "name=a\\b"},
      {R"(#SBATCH -J ":")", "name=:"},
      {R"(#SBATCH -J $USER)", "name=$USER"},
      {R"(#SBATCH -t 5 # it's)", "time=5"},
      {R"(#SBATCH -t 5 "" -n 2)", "time=5"},
      {R"(#SBATCH --comment="" -t 5)", "time=5"},
      {"#SBATCH -J a\\\n#SBATCH -t 5", "time=5 name=a"},
      {"#SBATCH -J\n#SBATCH name", "name=name"},
      {"#SBATCH -t 5 --", "time=5"},
  });
}

TEST(Directives, StartTheLineAndEndAtTheFirstCommand) {
  expect_summaries_of_lines({
      {"#SBATCH-t 5", "time=5"},
      {"#SBATCH\t-t\t5", "time=5"},
      {"#SLURM -t 5", "time=5"},
      {"  #SBATCH -t 5\n#SBATCH -n 2", "cpus=2"},
      {"\n \t\n# c\n  # d\n#SBATCH -n 2", "cpus=2"},
      {"# SBATCH -t 5\n##SBATCH -t 5\n#sbatch -t 5", ""},
      {"set -e\n#SBATCH -t 5", ""},
  });
}

TEST(Directives, AreRefusedByLine) {
  for (const auto& [lines, message] : Cases{
           {"#SBATCH -J \"ab", "line 2: the quote \" is not closed"},
           {"\n#SBATCH -t 5 stray", "line 3: 'stray' is not an option"},
           {"#SBATCHX", "line 2: 'X' is not an option"},
           {"#SBATCH -t 5 -- -n 2", "line 2: '-n' is not an option"},
           {"#SBATCH -J \"\" -t 5", "line 2: '-J' needs a value"},
           {"#SBATCH -n 2 : -n 3", "line 2: a word cannot start with ':'"},
           {"#SBATCH -n 2\n#SBATCH --mem=4.5G", "line 3: --mem: '4.5G' is not a memory size"},
           {"#SBATCH --mme=4G", "line 2: unknown option '--mme'"},
           {"#SBATCH -t 5\r", "line 2: sbatch refuses DOS line ends"},
           {"#PBS -X", "line 2: unknown option '-X'"},
           {"#PBS -l select=1:mem=4gb:ncpus=8", "line 2: --mem: '4gb:ncpus=8' is not"},
           {"#BSUB -R rusage", "line 2: unknown option '-R'"},
       }) {
    EXPECT_THAT(summary(submit("", lines)), is_error(message)) << lines;
  }
}

TEST(Directives, SayWhichBytesHoldThem) {
  const std::string text =
      "#!/bin/sh\n#SBATCH -n 2  --mem '4G' # big\n#SBATCH -Ht5\n#SBATCH -c\n#SBATCH 2\n#PBS -N p";
  const Submission job = submit_text("", text)->front();
  const Option& memory = *job.find("mem");
  EXPECT_EQ(memory.origin, Origin::kScript);
  EXPECT_EQ(memory.line, 2);
  EXPECT_EQ(text.substr(memory.offset, memory.length), "--mem '4G'");
  for (const auto* name : {"time", "cpus-per-task", "job-name"}) {
    EXPECT_EQ(job.find(name)->length, 0) << name;
  }
}

TEST(Script, IsRefusedAsSbatchRefusesIt) {
  using namespace std::string_view_literals;
  EXPECT_THAT(summary(submit_text("", "\n \n")), is_error("empty"));
  EXPECT_THAT(summary(submit_text("", "#SBATCH -t 5\n")), is_error("must start with #!"));
  EXPECT_THAT(summary(submit_text("", "\n#!/bin/sh\n")), is_error("must start with #!"));
  EXPECT_THAT(summary(submit_text("", "\xEF\xBB\xBF#!/bin/sh\n")), is_error("byte order mark"));
  EXPECT_THAT(summary(submit_text("", "#!/bin/sh\ntrue\n\0"sv)), is_error("line 3: sbatch"));
  EXPECT_EQ(summary(submit_text("", "#!/bin/sh\necho a\rb")), "");
}

TEST(Script, HasLimits) {
  EXPECT_THAT(summary(submit("", std::string(kMaxScriptBytes, '#'))), is_error("larger than"));
  EXPECT_THAT(summary(submit("", repeat("#SBATCH -H\n", 10'001))), is_error("10000 words"));
  EXPECT_THAT(summary(submit("", repeat("#SBATCH hetjob\n", 128))), is_error("128 components"));
  EXPECT_THAT(summary(submit("-a " + repeat("0-4000000,", 9))), is_error("more indices"));
  EXPECT_THAT(summary(submit("-w n[1-9999][1-9999]")), is_error("up to 65536 nodes"));
}

TEST(Pbs, IsTranslatedAsSbatchDoes) {
  expect_summaries_of_lines({
      {"#PBS -l nodes=2:ppn=4,walltime=1:30:00,mem=4gb -N p -q big -A physics -t 1-3",
       "nodes=2 cpus=8 mem=8G time=90 name=p account=physics partition=big array=3"},
      {"#PBS -l nodes=2:ppn=4:gpus=2", "nodes=2 cpus=8 gpus=4"},
      {"#PBS -l nodes=b1+b2:ppn=2", "nodes=2 cpus=2"},
      {"#PBS -l nodes=1:ppn=2+2:ppn=3", "nodes=3 cpus=15"},
      {"#PBS -l select=2:ncpus=8:mpiprocs=2:mem=4gb", "nodes=2 cpus=16 mem=8G"},
      {"#PBS -l select=2:ncpus=8:mem=4gb", "nodes=2 cpus=16 mem=8G"},
      {"#PBS -l pmem=4gb,vmem=3gb,naccelerators=2", "gpus=2"},
      {"#PBS -l accelerator=true", "gpus=1"},
      {"#PBS -l mem=4000b", "mem=4000M"},
      {"#PBS -l walltime=3600", "time=3600"},
      {"#PBS -l cput=20,proc=x", "time=20 features=x"},
      {"#PBS -j oe -V -m abe", ""},
      {"#PBS -l walltime=10\n#SBATCH -t 5", "time=10"},
      {"true\n#PBS -N late", "name=late"},
  });
}

TEST(Bsub, IsTranslatedAsSbatchDoes) {
  expect_summaries_of_lines({
      {"#BSUB -J b -n 2,4 -W 1:30 -M 500 -q big -x",
       "cpus=4 mem=4M time=2 name=b partition=big exclusive=true"},
      {"#BSUB -W 90 -cwd /tmp -m \"b1 b2\"", "nodes=2 cpus=2 time=90"},
      {"#BSUB -M 4G -n 2", "cpus=2 mem=8G"},
      {"#BSUB -J b\n#PBS -N p -l walltime=9", "name=b"},
  });
}

TEST(Pbs, CanBeIgnored) {
  EXPECT_EQ(summary(submit("--ignore", "#PBS -X")), "");
  EXPECT_EQ(summary(submit("", "#SBATCH --ignore-pbs\n#BSUB -J b")), "");
  EXPECT_EQ(summary(submit("", "#PBS -N p", {{"SBATCH_IGNORE_PBS", "1"}})), "");
  EXPECT_EQ(summary(submit("", "#PBS -N p", {{"SBATCH_IGNORE_PBS", "0"}})), "name=p");
}

TEST(Pbs, IsLookedForThroughAHundredCommands) {
  EXPECT_EQ(summary(submit("", repeat("true\n", 100) + "#PBS -N p")), "name=p");
  EXPECT_EQ(summary(submit("", repeat("true\n", 101) + "#PBS -N p")), "");
}

}  // namespace
}  // namespace jobfit::script
