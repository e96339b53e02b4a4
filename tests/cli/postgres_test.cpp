#include "support/program.h"

namespace jobfit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kOneJob = "JobID|User|State|Elapsed\n1|ann|COMPLETED|00:10:00\n";

/// Both streams of some commands that name the store.
std::string all_said(const Program& program, const std::string& url) {
  std::string said;
  for (Words words : std::vector<Words>{{"report"}, {"doctor"}, {"doctor", "--json"}}) {
    words.insert(words.end(), {"--db", url});
    const Outcome outcome = program.run(words);
    said += outcome.out + outcome.err;
  }
  return said;
}

TEST(StoreUrl, NoFaultShowsThePassword) {
  const Program program;
  const std::string nowhere = "/jobs?host=" + program.path("");
  for (const auto& [url, reason] : std::vector<std::pair<std::string, const char*>>{
           {"postgresql://ann:sesame@" + nowhere, "cannot connect to the store postgresql://ann@/"},
           {"postgres://" + nowhere + "&%70assword=sesame", "cannot connect"},
           {"postgresql://ann:sesame%zz@" + nowhere, "not valid"},
           {"postgresql://" + nowhere + "&password=open&sesame", "not valid"},
           {"postgresql://ann:open@sesame@" + nowhere, "write @ as %40"},
           {"postgresql://ann:sesame/open@" + nowhere, "write @ as %40"},
           {"mysql://ann:sesame@" + nowhere, "cannot be a 'mysql' URL"}}) {
    EXPECT_THAT(all_said(program, url), AllOf(HasSubstr(reason), Not(HasSubstr("sesame")))) << url;
  }
}

TEST(StoreUrl, OnlyItNeedsLibpq) {
  Program program;
  program.write("libpq.so.5", "not a library");
  program.environment["LD_LIBRARY_PATH"] = program.path("");
  program.import(kOneJob);
  const Outcome outcome = program.run({"jobs", "--db", "postgresql:///j?host=" + program.path("")});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("needs libpq"));
}

TEST(Postgres, APasswordIsUsedAndNeverShown) {
  Program program;
  std::string& url = program.environment["JOBFIT_DB"];
  if (!url.starts_with("postgresql://jobfit@")) {
    GTEST_SKIP() << "this run has no PostgreSQL";
  }
  const std::string place = url.substr(url.find('@'));
  EXPECT_THAT(all_said(program, "postgresql://guarded:shut-sesame" + place),
              AllOf(HasSubstr("password authentication failed"), Not(HasSubstr("sesame"))));
  url = "postgresql://guarded:open%20sesame" + place;
  // Twice, since reading must make no tables.
  for (int time = 0; time < 2; ++time) {
    EXPECT_THAT(all_said(program, url), AllOf(HasSubstr("no history in postgresql://guarded@"),
                                              HasSubstr("no store yet"), Not(HasSubstr("sesame"))));
  }
  program.import(kOneJob);
  EXPECT_THAT(all_said(program, url),
              AllOf(HasSubstr("schema version"), HasSubstr("1 job"), Not(HasSubstr("sesame"))));
}

}  // namespace
}  // namespace jobfit
