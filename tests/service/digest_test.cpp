#include "insight/digest.h"

#include "support/expect.h"

namespace jobfit::service {
namespace {

insight::DigestSampler sample_of(std::vector<JobSummary> jobs, size_t most_kinds) {
  insight::DigestSampler sampler({}, 10);
  for (int64_t row = 0; JobSummary & job : jobs) {
    job.row = row++;
    sampler.count(job);
  }
  sampler.choose(most_kinds);
  for (const JobSummary& job : jobs) {
    sampler.draw(job);
  }
  return sampler;
}

JobSummary ran(std::string_view user, std::string_view stem, int64_t seconds) {
  return {.user = user, .stem = stem, .elapsed = Seconds(seconds), .cpus = 1};
}

TEST(DigestSample, ServesEveryUserBeforeAnyTwice) {
  const auto sampler = sample_of({ran("ada", "a", 800), ran("ada", "b", 900), ran("ada", "c", 700),
                                  ran("bo", "a", 20), ran("cy", "brief", 9), ran("", "a", 5000)},
                                 3);
  std::string kinds;
  for (const insight::KindSample& kind : sampler.chosen) {
    kinds += fmt::format("{}/{} ", kind.user, kind.stem);
  }
  EXPECT_EQ(kinds, "ada/b bo/a ada/a ");
}

TEST(DigestSample, DoesNotMissTheOneLargeJob) {
  std::vector<JobSummary> jobs(1000, ran("ada", "a", 10));
  jobs[617].elapsed = Seconds(10'000);
  const auto sample = sample_of(jobs, 1).chosen.at(0).sample;
  ASSERT_EQ(sample.size(), 3);
  EXPECT_EQ(std::pair(sample[1].row, sample[1].draws), std::pair(617L, 2L));
}

TEST(DigestSample, CountsOverlapOnceAndNoMoreThanWasHeld) {
  const auto kind = sample_of(std::vector(40, ran("ada", "a", 100)), 1).chosen.at(0);
  const auto fold = [&](double first, double second) {
    std::vector<insight::ExaminedJob> examined;
    examined.reserve(kind.sample.size());
    for (const insight::SampledJob& job : kind.sample) {
      examined.push_back({job, "7"});
    }
    examined[0].findings = examined[3].findings = {{.id = "one", .loss = {.cpu = first}},
                                                   {.id = "two", .loss = {.cpu = second}}};
    insight::Note note;
    insight::fold_kind(kind, examined, {}, note);
    return note;
  };
  EXPECT_NEAR(fold(60, 80).findings.at(0).finding.loss.cpu, 20 * 60, 1e-6);
  EXPECT_NEAR(fold(60, 80).loss.cpu, 20 * 80, 1e-6);
  EXPECT_EQ(fold(60, 900).findings.at(1).finding.loss.cpu, 4000);
  EXPECT_EQ(fold(60, 900).loss.cpu, 4000);
}

}  // namespace
}  // namespace jobfit::service
