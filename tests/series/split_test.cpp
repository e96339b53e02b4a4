#include <random>

#include "cli/phases_text.h"
#include "insight/chain.h"
#include "insight/phases.h"
#include "insight/pipes.h"
#include "script/chain.h"
#include "script/measure.h"
#include "script/secrets.h"
#include "series/fixture.h"
#include "service/original.h"
#include "service/site.h"
#include "service/split.h"
#include "service/split_question.h"
#include "support/command.h"
#include "support/scratch.h"

namespace jobfit {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Texts = std::vector<std::string>;

struct Stint {
  int64_t seconds = 0;
  /// With the CPUs that each keeps busy.
  std::vector<std::pair<std::string, double>> programs;
  double gigabytes = 1;
  bool gpu = false;
};

/// A job of 8 CPUs and 16G that does these in turn.
struct Played {
  explicit Played(const std::vector<Stint>& stints, double noise = 0) {
    std::vector<const Stint*> at;
    for (const Stint& stint : stints) {
      at.insert(at.end(), stint.seconds, &stint);
    }
    job = accounted_job("7", 1, std::ssize(at));
    const auto stint_at = [&](int64_t second) { return at[std::max<int64_t>(second - 1, 0)]; };
    stream = watched(job, [&](int64_t second) { return stint_at(second)->gigabytes; });
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the same on each run
    int64_t cpu = 0;
    for (int64_t second = 0; Sample & sample : stream.samples) {
      sample.programs.clear();
      const double factor = 1 + noise * (amount(static_cast<int64_t>(random() % 201)) / 100 - 1);
      for (const auto& [name, cpus] : stint_at(second)->programs) {
        sample.programs.push_back(
            {name, Millis(std::llround(cpus * factor * 10'000)), Bytes(kGiB)});
        cpu += sample.programs.back().cpu.count();
      }
      sample[Metric::kCpu] = cpu;
      second += 10;
    }
    if (std::ranges::any_of(stints, &Stint::gpu)) {
      job = with_gpus(job, 1);
      add_gpu(
          stream, "GPU-a", [&](int64_t second) { return stint_at(second)->gpu ? 90 : 0; },
          steady(0));
    }
  }

  [[nodiscard]] insight::Timeline timeline() const {
    insight::Timeline whole(*job.start, *job.elapsed, job.request.cpus);
    whole.add({&stream, 1});
    return whole;
  }
  [[nodiscard]] Texts phases() const {
    const insight::Timeline whole = timeline();
    Texts names;
    for (const insight::Span span : find_phases(whole)) {
      names.push_back(name_of(needs_of(whole, span)));
    }
    return names;
  }
  [[nodiscard]] insight::Chain chain(const std::string& commands) const {
    return plan_chain(job, timeline(),
                      must(script::take_apart("#!/bin/bash\n" + commands)).outline.statements, {});
  }

  Job job;
  Chunk stream;
};

const Stint kAlign{1000, {{"bwa", 7}, {"samtools", 0.9}}, 12};
const Stint kTail{2000, {{"xz", 1}}, 0.5};

TEST(Phases, AreFoundThroughNoiseAndNamedByTheirPrograms) {
  const Played run({kAlign, kTail, {600, {{"python3", 4}}}}, 0.25);
  EXPECT_THAT(run.phases(), ElementsAre("bwa + samtools", "xz", "python3"));
  const insight::Timeline timeline = run.timeline();
  const insight::Span tail = find_phases(timeline).at(1);
  EXPECT_NEAR(timeline.seconds(tail.from), 1000, 15);
  EXPECT_NEAR(timeline.seconds(tail.size()), 2000, 25);
  EXPECT_NEAR(needs_of(timeline, tail).mean_cpus, 1, 0.1);
  EXPECT_EQ(needs_of(timeline, tail).memory, kGiB / 2);
  EXPECT_TRUE(std::isnan(needs_of(timeline, tail).gpus_used));
}

TEST(Phases, ASteadyJobIsOne) {
  EXPECT_EQ(Played({{3000, {{"fold", 6}}}}, 0.3).phases().size(), 1);
  EXPECT_EQ(
      Played({{1500, {{"fold", 8}}}, {40, {{"cp", 0.2}}}, {1500, {{"fold", 8}}}}).phases().size(),
      1);
  EXPECT_EQ(Played({{1000, {{"fold", 2}}, 1}, {1000, {{"fold", 2}}, 12}}).phases().size(), 1);
  EXPECT_THAT(Played({{1000, {{"a", 2}}, 1}, {1000, {{"b", 2}}, 12}}).phases(),
              ElementsAre("a", "b"));
}

TEST(Phases, IterationsAreOne) {
  for (const int64_t half : {10, 30, 70, 150, 400}) {
    std::vector<Stint> stints;
    for (int64_t time = 0; time < 3000; time += 2 * half) {
      stints.insert(stints.end(), {{half, {{"solve", 8}}}, {half, {{"solve", 1}}}});
    }
    EXPECT_THAT(Played(stints, 0.1).phases(), ElementsAre("solve")) << half;
    stints.push_back({3000, {{"xz", 1}}});
    EXPECT_THAT(Played(stints, 0.1).phases(), ElementsAre("solve", HasSubstr("xz"))) << half;
  }
}

TEST(Phases, GoByTheCpusThatWereWantedAndKeepABurstAtTheirEdge) {
  Played run({{1000, {{"bwa", 1}}, 2}, {10, {{"xz", 1}}, 9}, {990, {{"xz", 1}}, 2}});
  for (int64_t place = 0; Sample & sample : run.stream.samples) {
    sample[Metric::kRunQueue] = std::min<int64_t>(place++, 100) * 60'000;
  }
  EXPECT_THAT(run.phases(), ElementsAre("bwa", "xz"));
  const auto parts = run.chain("bwa\nxz").parts;
  EXPECT_EQ(parts.at(0).cpus, 8);
  EXPECT_GE(parts.at(1).memory, Bytes(9 * kGiB));
}

std::vector<insight::PipeUse> pipes_of(const Stint& stint, const std::string& pipe) {
  return measure_pipes(Played({stint, kTail}).timeline(),
                       must(script::take_apart("#!/bin/sh\n" + pipe)).outline.pipes);
}

TEST(Pipes, NameTheStageThatLimitsThemAndTheTrade) {
  const std::string pipe =
      "cat a | wc\ntime bwa mem -t $SLURM_CPUS_PER_TASK r q 2>log | samtools view -b | tee x >y";
  auto use = pipes_of({1000, {{"bwa", 3}, {"samtools", 1}}}, pipe).at(0);
  EXPECT_EQ(use.line, 3);
  EXPECT_EQ(use.limiting_stage, "samtools");
  ASSERT_EQ(use.stages.size(), 3);
  EXPECT_NEAR(use.stages[0].load.value().cpus, 3, 0.05);
  EXPECT_FALSE(use.stages[2].load);
  ASSERT_EQ(use.trade.size(), 4);
  for (size_t row = 0;
       const auto& [cpus, seconds] : {std::pair(2, 2000), {4, 1000}, {8, 1000}, {16, 1000}}) {
    EXPECT_EQ(use.trade[row].cpus, cpus);
    EXPECT_NEAR(use.trade[row++].seconds, seconds, 20);
  }
  use = pipes_of({1000, {{"bwa", 7.7}, {"samtools", 0.3}}}, pipe).at(0);
  EXPECT_EQ(use.limiting_stage, "bwa");
  EXPECT_NEAR(use.trade.back().seconds, 500, 10);
  use = pipes_of({1000, {{"bwa", 7.9}}}, pipe).at(0);
  EXPECT_EQ(use.limiting_stage, "bwa");
  EXPECT_THAT(pipes_of({1000, {{"bwa", 7.9}}}, "bwa index\nbwa | head"), ElementsAre());
  use = pipes_of({1000, {{"bwa", 0.5}, {"samtools", 0.1}}}, pipe).at(0);
  EXPECT_EQ(use.limit, insight::PipeUse::Limit::kOther);
  EXPECT_NEAR(use.trade.back().seconds, 1000, 10);
}

TEST(Chains, CutBetweenCommandsWhereThePipeHasEnded) {
  // The sort goes on alone for a while, with one CPU.
  const auto parts =
      Played({kAlign, {200, {{"samtools", 1}}, 12}, kTail})
          .chain("cd x\nbwa mem -t 8 r q | samtools sort -o b\ntabix b\nxz b\necho done")
          .parts;
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(parts[1].first, 3);
  EXPECT_EQ(std::pair(parts[0].cpus, parts[1].cpus), std::pair(8L, 1L));
  EXPECT_NEAR(parts[0].seconds, 1200, 10);
  EXPECT_NEAR(parts[1].seconds, 2000, 10);
  EXPECT_GT(parts[0].memory, Bytes(12 * kGiB));
  EXPECT_LT(parts[1].memory, Bytes(kGiB));
}

TEST(Chains, FollowWrappersFunctionsAndCommandsOfOneName) {
  const Played run({kAlign, kTail});
  for (const char* commands : {"./align.sh\nxz b", "bwa mem\nbash pack.sh",
                               "Z=/opt/xz\nf() { srun -u bwa mem; }\nf\n\"$Z\" b"}) {
    EXPECT_EQ(run.chain(commands).parts.size(), 2) << commands;
  }
  const Played snakes({{1000, {{"python3.11", 8}}}, {2000, {{"python3.11", 1}}}});
  const insight::Chain chain = snakes.chain("python3 a.py\npython3 b.py");
  EXPECT_EQ(chain.parts.size(), 2);
  EXPECT_THAT(chain.notes, ElementsAre(HasSubstr("paired in their order")));
  EXPECT_THAT(snakes.chain("python a.py\npython b.py\npython c.py").declined,
              HasSubstr("do not tell"));
}

TEST(Chains, KeepCpusForThreadsThatTheScriptFixes) {
  const Played run({kAlign, kTail});
  const insight::Chain chain = run.chain("T=3\nbwa mem\nxz -T$T b");
  EXPECT_EQ(chain.parts.at(1).cpus, 3);
  EXPECT_THAT(chain.notes, ElementsAre(HasSubstr("line 4 fixes its threads")));
  EXPECT_EQ(run.chain("bwa mem\nxz -T $SLURM_CPUS_PER_TASK b").parts.at(1).cpus, 1);
  EXPECT_EQ(run.chain("T=$((SLURM_CPUS_PER_TASK - 2))\nbwa mem\nxz -T $T b").parts.at(1).cpus, 8);
  EXPECT_EQ(run.chain("bwa mem\nsrun -c 8 xz b").parts.at(1).cpus, 8);
}

TEST(Chains, AreDeclinedWithTheReason) {
  Played run({kAlign, kTail});
  for (const auto& [commands, reason] : std::vector<std::pair<std::string, std::string>>{
           {"bwa mem | xz", "never cut"},
           {"for f in a b; do bwa mem; xz $f; done", "never cut"},
           {"bwa mem && xz", "never cut"},
           {"d=$(date +%s)\nbwa mem >$d\nxz $d", "line 4 uses $d, which line 2 computes"},
           {"d=out.$$\ne=$d/x\nbwa mem >$e\nf() { xz $e; }\nf", "uses $e"},
           {"d=$RANDOM\nbwa mem\nxz <<E\n$d\nE\n", "uses $d"},
           {"read -r d <list\nbwa mem\nxz $((d + 1))", "uses $d"},
           {"d=(*.fq)\nbwa mem\nxz \"${d[@]}\"", "uses $d"},
           {"d=1\nif bwa mem; then d=2; fi\nxz $d", "uses $d"},
           {"export D=`mkname`\nbwa mem\nxz", "later programs inherit"},
           {"bwa mem >$SLURM_JOB_ID.sam\nxz ${SLURM_JOB_ID}.sam", "differs from job to job"},
           {"bwa mem\nif [ $? = 0 ]; then xz; fi", "$? of the command before"},
           {"watcher &\nbwa mem\nxz\nwait", "background"},
           {"trap 'rm x' EXIT\nbwa mem\nxz", "line 2 sets a trap"},
           {"exec 3>log\nbwa mem\nxz", "file descriptor"},
           {"[ -e done ] && exit 0\nbwa mem\nxz", "may end the script"},
           {"bwa mem && cd out\nxz", "could not repeat"},
           {"bwa mem >$TMPDIR/a\nxz $TMPDIR/a", "node's own files ($TMPDIR)"},
           {"w=/dev/shm/$USER\nbwa mem >$w\nxz \"$w\"", "node's own files"},
           {"bwa mem -o /tmp/a\nxz </tmp/a", "node's own files (/tmp)"},
           {"w=$(mktemp)\nbwa mem >$w\nxz $w", "uses $w"},
           {"cd \"$SLURM_TMPDIR\"\nbwa mem\nxz", "folder of the node's own"}}) {
    EXPECT_THAT(run.chain(commands).declined, HasSubstr(reason)) << commands;
  }
  for (const char* commands :
       {"echo $SLURM_JOB_ID on $(hostname)\nbwa mem\nxz\necho $SLURM_JOB_ID $(date)",
        "bwa mem -o data/tmp/a &\nwait\nxz data/tmp/a", "bwa mem | sort -T $TMPDIR\nxz",
        "n=$(basename \"$1\")\ncd x || exit\nbwa mem $n || exit 1\nxz $n",
        "eval \"$(conda shell.bash hook)\"\nconda activate x\nbwa mem\nxz",
        "for f in *; do b=$(cut $f); bwa $b; done\nfor f in *; do b=$(cut $f); xz $b; done",
        "bwa mem\nn=$(wc -l <a)\nxz $n"}) {
    EXPECT_EQ(run.chain(commands).declined, "") << commands;
  }
  EXPECT_THAT(Played({{3000, {{"bwa", 8}}, 12}, {200, {{"xz", 1}}, 12}}).chain("bwa\nxz").declined,
              HasSubstr("saving is small"));
  EXPECT_THAT(Played({{900, {{"bwa", 1}}}, {900, {{"xz", 1}}}}).chain("bwa\nxz").declined,
              HasSubstr("one phase"));
  run.stream.samples.resize(100);
  EXPECT_THAT(run.chain("bwa\nxz").declined, HasSubstr("was measured"));
  run.job.state = State::kTimeout;
  EXPECT_THAT(run.chain("bwa\nxz").declined, HasSubstr("TIMEOUT"));
  EXPECT_THAT(error_of(script::take_apart("#!/usr/bin/python3\n")), HasSubstr("not a script of"));
  EXPECT_THAT(error_of(script::take_apart("#!/bin/sh\nif a; then\n")),
              HasSubstr("could not be read"));
}

std::vector<script::ChainFile> written(const std::string& text, const Texts& arguments,
                                       size_t cut) {
  script::Original original =
      must(script::read_original(text, must(script::parse_command_line(arguments))));
  original.work_dir = "/a b/$(c)";
  const size_t all = original.pieces.pieces.size();
  return must(script::write_chain(
      original, std::vector<script::ChainLink>{
                    {0, cut, "a/b + c", 8, true, true, true, Bytes(kGiB), Seconds(600), "gpu", ""},
                    {cut, all, "xz", 1, false, false, false, Bytes(100 * kMiB), Seconds(1200),
                     "cpu", "long"}}));
}

TEST(Parts, TogetherDoWhatTheScriptDid) {
  const std::string script = R"sh(#!/bin/bash
#SBATCH -J "it's"
set -u; name=${1:?}; shift
export GREETING="héllo $name"  # Set-up.
mkdir -p out && cd out
say() { local to=$1; printenv GREETING >>"$to"; }
list=(a "b c")
say one; cat >>one <<E
$SLURM_JOB_NAME $*
E
false
#SBATCH --hold
for each in "${list[@]}"; do say "$each"; done
cat one "b c"; echo "$SLURM_JOB_NAME $#"
exit 3)sh";
  const auto files = written(script, {}, 10);
  const auto run = [](const Scratch& folder, const std::string& part) {
    return run_command({"/usr/bin/env", "-C", folder.path(""), "SLURM_JOB_NAME=it's", "bash",
                        folder.write("part", part), "a b", "c"});
  };
  const Outcome whole = run(Scratch(), script);
  const Scratch folder;
  const Outcome first = run(folder, files.at(0).text);
  const Outcome second = run(folder, files.at(1).text);
  EXPECT_EQ(whole.out, "héllo a b\nit's c\nhéllo a b\nit's 1\n");
  EXPECT_EQ(first.out + second.out, whole.out) << files[0].text << files[1].text;
  EXPECT_EQ(std::tuple(first.code, second.code, first.err + second.err), std::tuple(0, 3, ""));
  EXPECT_THAT(files[1].text, Not(HasSubstr("--hold")));
}

TEST(Parts, KeepTheOptionsThatStillHold) {
  const auto files =
      written(R"(#!/bin/bash -e
#SBATCH -c 8 --mem-per-cpu=2G --gres=gpu:1,disk:5 -C a100 -o run.log --image=x
#SBATCH --comment='say "a\\b" # $c' -t 600
a
b
)",
              {"-A", "bio", "--array=1-9%2", "-d", "afterok:1", "job.sh", "x y", "$(z)"}, 1);
  const auto read = [&](size_t place) {
    return must(script::read_original(files.at(place).text, {})).submission;
  };
  EXPECT_EQ(files[0].name, "1-a_b.sh");
  EXPECT_EQ(read(0).request.gpus, 1);
  EXPECT_EQ(read(0).request.cpus, 8);
  EXPECT_FALSE(read(0).find("open-mode"));
  EXPECT_FALSE(read(0).find("dependency"));
  const script::Submission tail = read(1);
  EXPECT_EQ(tail.request, (Request{.account = "bio",
                                   .name = "job.sh-2-xz",
                                   .partition = "cpu",
                                   .qos = "long",
                                   .cpus = 1,
                                   .nodes = 1,
                                   .gpus = 0,
                                   .memory = Bytes(100 * kMiB),
                                   .time_limit = Seconds(1200)}));
  EXPECT_EQ(tail.array_elements, 9);
  for (const auto& [name, value] : {std::pair("gres", "disk:5"),
                                    {"open-mode", "append"},
                                    {"image", "x"},
                                    {"comment", R"(say "a\b" # $c)"}}) {
    ASSERT_NE(tail.find(name), nullptr) << name;
    EXPECT_EQ(tail.find(name)->value, value);
  }
  EXPECT_TRUE(files[1].text.starts_with("#!/bin/bash -e\n"));
  EXPECT_THAT(files.at(2).text,
              AllOf(HasSubstr("cd -- '/a b/$(c)'\n"), HasSubstr("set -- 'x y' '$(z)'\n"),
                    HasSubstr("aftercorr:"), HasSubstr(" SBATCH_GRES ")));
}

TEST(Parts, NeverLackASecret) {
  const Scratch folder;
  const std::string text = "#!/bin/sh\nexport API_TOKEN=hunter2hunter2\nbwa\n";
  store::JobTexts texts{"sbatch /tmp/jobfit-gone/job.sh", folder.path(""),
                        script::without_secrets(must(script::measured_script(text, {"jobfit"})))};
  Texts warnings;
  const auto find = [&](const service::OriginalGiven& given = {}) {
    return service::find_original(accounted_job(), texts, given, warnings);
  };
  EXPECT_THAT(error_of(find()), HasSubstr("--script FILE"));
  folder.write("job.sh", text + "xz\n");
  EXPECT_THAT(error_of(find()), HasSubstr("has changed"));
  EXPECT_THAT(error_of(find({folder.write("shown.sh", texts.script.value())})),
              HasSubstr("the real script"));
  folder.write("job.sh", text);
  EXPECT_THAT(must(find()).pieces.pieces.at(0).text, HasSubstr("hunter2"));
  texts.submit_line += " --password [removed]";
  EXPECT_THAT(error_of(find()), HasSubstr("--submit-line"));
  EXPECT_THAT(must(find({.submit_line = "sbatch job.sh 'a b'"})).arguments, ElementsAre("a b"));
  texts.submit_line = "sbatch --comment two words job.sh";
  EXPECT_THAT(error_of(find({folder.path("job.sh")})), HasSubstr("'words' may not be its script"));
}

TEST_F(Series, APartWithNoGpuGoesWhereItIsTaken) {
  Played run({{2000, {{"bwa", 8}}}, {1000, {{"python", 1}}, 4, true}});
  run.job.request.partition = "gpu";
  run.job.request.qos = "gpus";
  run.job.request.features = "a100";
  sync(run.job);
  push({run.stream});
  const Site site{
      .partitions =
          {{.name = "gpu",
            .nodes =
                {{.cpus = 32, .memory = Bytes(kTiB), .gpus = {{"a100", 4}}, .features = {"a100"}}}},
           {.name = "cpu", .nodes = {{.cpus = 32, .memory = Bytes(kTiB)}}, .deny_qos = {"gpus"}}},
      .qos = {{.name = "gpus", .limits = {.min_per_job = {{"gres/gpu", 1}}}}, {.name = "normal"}}};
  must(service::save_site(store(), site));
  const std::string body =
      service::split_request({must(script::take_apart("#!/bin/sh\nbwa\n./train.py")).outline});
  const auto ask_as = [&](const std::string& user) {
    return service::split_route({store(), {}, {user}, {.body = body}, "7"});
  };
  const json plan = json::parse(must(ask_as("ada")).body);
  ASSERT_EQ(plan["parts"].size(), 2) << plan;
  const auto facts = [](const json& part) {
    return json({part["partition"], part["qos"], part["gpus"], part["cpus"],
                 part["keeps_constraint"]})
        .dump();
  };
  EXPECT_EQ(facts(plan["parts"][0]), R"(["cpu","normal",0,8,false])");
  EXPECT_EQ(facts(plan["parts"][1]), R"(["gpu","gpus",1,1,true])");
  EXPECT_NEAR(plan["saving"]["gpu_s"].get<double>(), 2000, 10);
  EXPECT_NEAR(plan["saving"]["cpu_s"].get<double>(), 7000, 70);
  EXPECT_TRUE(plan["added_wait_s"].is_null());
  EXPECT_THAT(cli::phases_text(service::Json::parse(plan.dump()), {}),
              AllOf(HasSubstr("MEAN GPUS"), HasSubstr("python")));
  EXPECT_EQ(ask_as("bob").error().cause, Cause::kNotFound);
}

}  // namespace
}  // namespace jobfit
