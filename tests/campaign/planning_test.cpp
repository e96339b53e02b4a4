// Campaigns played through with made-up endings, and no scheduler.
#include <random>

#include "campaign/agenda.h"
#include "campaign/forecast.h"
#include "campaign/journal.h"
#include "campaign/savings.h"
#include "support/command.h"
#include "support/scratch.h"

namespace jobfit::campaign {
namespace {

using enum Resource;
using testing::AllOf;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;

struct Need {
  double memory = kGiB;
  double seconds = 600;
  double cpus = 1;
  bool fails = false;
};

class Played : public testing::Test {
 protected:
  /// Job N has an input of N bytes, in the file N.
  void open(const std::string& yaml, int inputs = 0) {
    for (int size = 1; size <= inputs; ++size) {
      scratch.write(std::to_string(size), std::string(size, 'x'));
    }
    campaign = {};
    campaign.spec = must(parse_spec("a.yaml", yaml, nullptr));
    campaign.work_folder = scratch.path("");
    campaign.risk = 0.02;
  }

  void apply(const Event& event) {
    must(campaign.progress.apply(event));
    journal += line_of(event);
  }

  /// Submits what is due, and returns it.
  std::vector<Planned> submit(Room room = {}) {
    campaign.review();
    std::ranges::for_each(class_changes(campaign, at(1)),
                          [&](const Changed& each) { apply(each); });
    const Agenda agenda = next_agenda(campaign, room, at(1));
    for (const Planned& plan : agenda.batches) {
      apply(plan);
      apply(Submitted{campaign.progress.batches.back().number, "7"});
    }
    return agenda.batches;
  }

  void end_all(const std::function<Need(const Element&)>& need_of) {
    for (const Attempt attempt : campaign.progress.open_attempts()) {
      const Need need = need_of(campaign.progress.element_of(attempt));
      const Size& size = campaign.progress.plan_of(attempt).size;
      apply(Ended{.batch = static_cast<int64_t>(attempt.batch),
                  .element = static_cast<int64_t>(attempt.element),
                  .outcome = need.fails                            ? Outcome::kFailed
                             : need.memory > amount(size[kMemory]) ? Outcome::kOutOfMemory
                             : need.seconds > amount(size[kTime])  ? Outcome::kTimeout
                                                                   : Outcome::kCompleted,
                  .elapsed_s = std::min(need.seconds, amount(size[kTime])),
                  .peak_bytes = std::llround(need.memory),
                  .cpu_s = need.cpus * need.seconds});
    }
    campaign.review();
  }

  void play(const std::function<Need(const Element&)>& need_of) {
    while (!submit().empty()) {
      end_all(need_of);
    }
  }

  [[nodiscard]] int64_t count(Standing standing) const {
    return std::ranges::count(campaign.standings, standing);
  }
  [[nodiscard]] std::vector<int64_t> tries(const std::string& job, Resource resource) const {
    std::vector<int64_t> sizes;
    for (const Attempt attempt : campaign.progress.record_of(job).attempts) {
      sizes.push_back(campaign.progress.plan_of(attempt).size[resource]);
    }
    return sizes;
  }

  static std::string sweep(int jobs, const std::string& more = "") {
    return fmt::format(
        "classes: {{c: {{cpus: 8, memory: 64G, time: 600{}}}}}\n"
        "jobs: [{{name: j, command: x, params: {{n: {{to: {}}}}}, inputs: '{{n}}'}}]",
        more, jobs);
  }

  Scratch scratch;
  Campaign campaign;
  std::string journal = "{\"event\":\"began\",\"version\":1}\n";
};

TEST(Law, FewerPilotsGiveAWiderMargin) {
  double last = INFINITY;
  for (const size_t count : {1, 2, 3, 10, 100}) {
    const Law law = fit_law(std::vector<Sighting>(count, {std::nullopt, 100}), 0.15, 0.02);
    EXPECT_THAT(law.safe(std::nullopt), AllOf(Lt(last), Gt(109.9)));
    last = law.safe(std::nullopt);
  }
  // t(0.98, 2) is 4.849.
  EXPECT_NEAR(fit_law({{std::nullopt, 100}}, 0.15, 0.02).margin,
              std::exp(4.849 * 0.15 * std::sqrt(2)), 0.01);
}

TEST(Law, AnInputBeyondAllThatRanGetsMore) {
  EXPECT_NEAR(fit_law({{10, 100}, {11, 100}}, 0.15, 0.02).expected(110), 1000, 1);
  const Law flat = fit_law({{10, 100}, {50, 101}, {100, 99}}, 0.15, 0.02);
  EXPECT_NEAR(flat.expected(400), 100, 1);
  EXPECT_NEAR(flat.safe(400), 2 * flat.safe(100), 1);
}

TEST_F(Played, PilotsSpanTheInputsAndTheRestFollowTheirOwn) {
  open(sweep(100), 100);
  const auto need = [](const Element& job) {
    return Need{.memory = kGiB + amount(job.input_bytes.value()) * 100 * kMiB};
  };
  const auto pilots = submit();
  ASSERT_EQ(pilots.size(), 1);
  EXPECT_EQ(pilots[0].size, campaign.spec.classes[0].guess);
  EXPECT_THAT(pilots[0].elements, ElementsAre(testing::Field(&Element::job, "j-100"),
                                              testing::Field(&Element::job, "j-51"),
                                              testing::Field(&Element::job, "j-1")));
  EXPECT_TRUE(submit().empty());
  end_all(need);
  EXPECT_TRUE(submit({.pilots_only = true}).empty());
  play(need);

  EXPECT_EQ(count(Standing::kCompleted), 100);
  EXPECT_EQ(savings_of(campaign).kills, 0);
  EXPECT_THAT(tries("j-100", kMemory), ElementsAre(64 * kGiB));
  // It needs 10.7G, and comes early; the other needs 1.2G, and has the margin of many results.
  EXPECT_THAT(tries("j-99", kMemory), ElementsAre(AllOf(Gt(15 * kGiB), Lt(22 * kGiB))));
  EXPECT_THAT(tries("j-2", kMemory), ElementsAre(Lt(1800 * kMiB)));
  EXPECT_THAT(tries("j-2", kCpus), ElementsAre(1));
  EXPECT_LT(campaign.progress.batches.size(), 25);

  // Each job's size follows from its class's at the time, through the events.
  std::map<std::string, int64_t> memory = {{"", 64 * kGiB}};
  for (const Changed& change : campaign.progress.changes) {
    if (change.resource == kMemory) {
      EXPECT_EQ(change.from, memory[""]);
      EXPECT_THAT(change.evidence, HasSubstr("rising with their input"));
      memory[change.job] = change.to;
    }
  }
  EXPECT_THAT(tries("j-2", kMemory), ElementsAre(memory["j-2"]));
}

TEST_F(Played, AboutTheStatedShareIsKilled) {
  std::mt19937 random(1);
  int64_t kills = 0;
  for (int round = 0; round < 10; ++round) {
    open(sweep(200));
    std::map<std::string, double> needs;
    play([&](const Element& job) {
      return Need{
          .memory =
              needs.try_emplace(job.job, kGiB * std::lognormal_distribution(0.0, 0.25)(random))
                  .first->second};
    });
    ASSERT_EQ(count(Standing::kCompleted), 200);
    kills += savings_of(campaign).kills;
  }
  EXPECT_THAT(amount(kills) / 2000, AllOf(Gt(0.003), Lt(0.03)));
}

TEST_F(Played, AnOutlierIsRetriedLargerAndLeavesTheOthersSmall) {
  open(sweep(60));
  play([](const Element& job) {
    return Need{.memory = job.job == "j-5" ? 20.0 * kGiB : kGiB,
                .seconds = job.job == "j-6" ? 5000.0 : 600};
  });
  EXPECT_EQ(count(Standing::kCompleted), 60);
  EXPECT_THAT(tries("j-5", kMemory),
              ElementsAre(Lt(2 * kGiB), AllOf(Gt(8 * kGiB), Lt(12 * kGiB)), 64 * kGiB));
  EXPECT_THAT(tries("j-6", kTime), ElementsAre(Lt(5000), Gt(5000)));
  EXPECT_THAT(tries("j-6", kCpus), ElementsAre(1, 8));
  EXPECT_THAT(tries("j-59", kMemory), ElementsAre(Lt(1500 * kMiB)));
  const Savings savings = savings_of(campaign);
  EXPECT_EQ(savings.kills, 3);
  EXPECT_DOUBLE_EQ(savings.guessed[0], 64.0 * kGiB * (59 * 600 + 5000));
}

TEST_F(Played, RetriesAreBoundedByTheSpecAndByTheSite) {
  const auto endless = [](const Element&) { return Need{.memory = kTiB}; };
  open(sweep(1, ", retries: 2"));
  play(endless);
  EXPECT_THAT(tries("j-1", kMemory), ElementsAre(64 * kGiB, 128 * kGiB, 256 * kGiB));
  EXPECT_EQ(count(Standing::kFailed), 1);

  open(sweep(1));
  campaign.site = {
      .enforces_associations = false,
      .partitions = {
          {.name = "p", .is_default = true, .nodes = {{.cpus = 8, .memory = Bytes(100 * kGiB)}}}}};
  play(endless);
  EXPECT_THAT(tries("j-1", kMemory), ElementsAre(64 * kGiB, 100 * kGiB));
  EXPECT_EQ(count(Standing::kFailed), 1);
}

TEST_F(Played, AFailureHoldsBackOnlyItsDependants) {
  open(
      "classes: {c: {memory: 4G, time: 60}}\njobs:\n- {name: a, command: x, params: {n: {to: 6}}}\n"
      "- {name: b, command: x, params: {n: {to: 6}}, after: 'a-{n}'}\n- {name: all, command: x, "
      "after: b}");
  play([](const Element& job) { return Need{.fails = job.job == "a-1"}; });
  EXPECT_EQ(count(Standing::kCompleted), 10);
  EXPECT_EQ(count(Standing::kHeldBack), 2);
  EXPECT_EQ(tries("a-1", kMemory).size(), 1);
  apply(Reopened{"a-1"});
  play([](const Element&) { return Need(); });
  EXPECT_EQ(count(Standing::kCompleted), 13);
}

TEST_F(Played, AClassInWhichNothingCompletesIsHalted) {
  open(sweep(1000));
  play([](const Element&) { return Need{.fails = true}; });
  EXPECT_EQ(count(Standing::kFailed), 12);
}

TEST_F(Played, TheUserOverrulesASize) {
  open(sweep(30));
  submit();
  end_all([](const Element&) { return Need(); });
  apply(Fixed{"c", kMemory, 5 * kGiB});
  EXPECT_EQ(submit().at(0).size[kMemory], 5 * kGiB);
  EXPECT_EQ(campaign.progress.changes.front().evidence, "set with --set");
  apply(Fixed{"c", kMemory, std::nullopt});
  end_all([](const Element&) { return Need(); });
  EXPECT_LT(submit().at(0).size[kMemory], 2 * kGiB);
}

Site site_with(Limits limits) {
  return {.enforces_associations = false,
          .max_array_size = 4,
          .partitions = {{.name = "p",
                          .is_default = true,
                          .nodes = {{.count = 50,
                                     .cpus = 64,
                                     .memory = Bytes(256 * kGiB),
                                     .gpus = {{"a100", 2}}}},
                          .qos = "q"}},
          .qos = {{.name = "q", .limits = std::move(limits)}}};
}

TEST_F(Played, SubmissionsKeepWithinTheLimits) {
  open(sweep(50));
  campaign.site = site_with({.max_submitted_jobs = 10});
  submit();
  end_all([](const Element&) { return Need(); });
  std::vector<size_t> lengths;
  std::ranges::transform(submit({.queued = 3}), std::back_inserter(lengths),
                         [](const Planned& plan) { return plan.elements.size(); });
  EXPECT_THAT(lengths, ElementsAre(4, 3));
}

TEST_F(Played, NodesFollowTheTightestResourceTheLimitsAndTheDeadline) {
  const auto forecast_of = [&](const std::string& more, Limits limits,
                               std::optional<Seconds> deadline) {
    open(sweep(100, more));
    campaign.site = site_with(std::move(limits));
    campaign.review();
    const Forecast all = forecast(campaign, deadline);
    const ClassForecast& own = all.classes[0];
    return fmt::format("{} jobs, {} nodes by {}, {} h, {}", own.concurrent_jobs, own.nodes.value(),
                       own.allowance.packed_by, all.seconds / 3600, own.limited_by);
  };
  // Each takes 10 h, and a node holds four by memory, or two by GPUs.
  EXPECT_EQ(forecast_of("", {}, std::nullopt), "100 jobs, 25 nodes by memory, 10 h, ");
  EXPECT_EQ(forecast_of(", gpus: 1", {}, std::nullopt), "100 jobs, 50 nodes by gpus, 10 h, ");
  EXPECT_EQ(forecast_of(", gpus: 2", {}, std::nullopt),
            "50 jobs, 50 nodes by gpus, 20 h, the nodes of p");
  EXPECT_EQ(forecast_of("", {}, std::chrono::hours(48)), "25 jobs, 7 nodes by memory, 40 h, ");
  EXPECT_EQ(forecast_of("", {.max_per_user = {{"cpu", 160}}}, std::chrono::hours(48)),
            "20 jobs, 5 nodes by memory, 50 h, CPUs of QoS q");

  open(
      "classes: {a: {memory: 1G, time: 60}, b: {memory: 1G, time: 60}}\njobs:\n"
      "- {class: a, command: x, params: {n: {to: 10}}}\n- {class: b, command: x, params: {n: {to: "
      "10}}, after: a}");
  campaign.review();
  const Forecast chained = forecast(campaign, std::chrono::hours(4));
  EXPECT_EQ(chained.seconds, 4 * 3600);
  EXPECT_EQ(chained.classes[1].concurrent_jobs, 5);
}

TEST_F(Played, AJournalCutAnywhereOpensAndTakesMore) {
  open(sweep(8), 8);
  play([](const Element& job) { return Need{.memory = job.job == "j-5" ? 20.0 * kGiB : kGiB}; });
  const Progress whole = must(parse_journal(journal));
  EXPECT_EQ(whole.changes.size(), campaign.progress.changes.size());
  EXPECT_EQ(whole.plan_of(whole.record_of("j-5").attempts.back()).size[kMemory],
            tries("j-5", kMemory).back());
  for (size_t length = 0; length < journal.size(); length += 211) {
    scratch.write("journal.jsonl", journal.substr(0, length));
    Journal again = must(Journal::open(scratch.path("")));
    Progress progress = must(read_progress(scratch.path("")));
    must(again.record({Globbed{"*", {"x"}}}, progress));
    EXPECT_EQ(must(read_progress(scratch.path(""))).globs.size(), 1);
  }
  EXPECT_THAT(error_of(parse_journal(journal + "{\"event\":\"withdrawn\",\"batch\":99}\n")),
              HasSubstr("does not fit"));
  EXPECT_THAT(error_of(parse_journal("{\"version\":1}\nrubbish\n")),
              HasSubstr("line 2: it is damaged"));
  EXPECT_THAT(error_of(parse_journal("{\"version\":2}\n")), HasSubstr("later jobfit"));
}

TEST(Patterns, GiveWholeNamesBelowTheWorkFolder) {
  const Scratch scratch;
  scratch.write("-a", "x");
  EXPECT_THAT(must(files_matching(scratch.path(""), "")), ElementsAre());
  EXPECT_THAT(must(files_matching(scratch.path(""), "{,*}")), ElementsAre("./-a"));
  EXPECT_THAT(must(files_matching("/", "pro[c]")), ElementsAre("proc"));
}

TEST(Released, AJournalOfVersionOneOpens) {
  const Progress progress = must(
      parse_journal(contents_of(JOBFIT_SOURCE_DIR "/tests/fixtures/campaign-journal-1.jsonl")));
  const auto& attempts = progress.record_of("b").attempts;
  ASSERT_EQ(attempts.size(), 2);
  EXPECT_EQ(progress.ending_of(attempts[0]).value().outcome, Outcome::kOutOfMemory);
  EXPECT_EQ(progress.plan_of(attempts[1]).size[kMemory], 2 * kGiB);
  EXPECT_EQ(progress.batches.back().id, "12");
  EXPECT_EQ(progress.changes.size(), 2);
  EXPECT_EQ(progress.fixed.at({"c", kTime}), 120);
  EXPECT_THAT(progress.globs.at("*.fq"), ElementsAre("b.fq"));
}

}  // namespace
}  // namespace jobfit::campaign
