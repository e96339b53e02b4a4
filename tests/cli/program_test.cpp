// What all commands share: usage, exit codes, settings and the terminal.
#include "support/program.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "cli/six_jobs.h"

namespace jobfit {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Commands : public testing::Test, public Program {
 protected:
  void configure(std::string_view toml, const std::string& folder = ".config") const {
    std::filesystem::create_directories(path(folder + "/jobfit"));
    write(folder + "/jobfit/config.toml", toml);
  }

  [[nodiscard]] bool exists(std::string_view name) const {
    return std::filesystem::exists(path(name));
  }

  void expect_refusal(const Words& words, int code, const std::string& message) const {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.code, code) << message;
    EXPECT_EQ(outcome.out, "") << message;
    EXPECT_THAT(outcome.err, AllOf(StartsWith("jobfit: "), HasSubstr(message)));
  }
};

TEST_F(Commands, HelpIsAResult) {
  EXPECT_THAT(output({"--help"}), HasSubstr("Usage: jobfit COMMAND"));
  EXPECT_THAT(output({"--version"}), testing::MatchesRegex("jobfit [0-9.]+\n"));
  const std::string help = output({"--help"});
  const size_t table = help.find("Commands:\n");
  const auto lines =
      split(std::string_view(help).substr(table, help.find("\n\n", table) - table), '\n');
  EXPECT_GE(lines.size(), 27U);
  for (size_t line = 1; line < lines.size(); ++line) {
    const std::string command(split_words(lines[line]).front());
    EXPECT_THAT(output({command, "--help"}), AllOf(HasSubstr("Usage: jobfit " + command),
                                                   HasSubstr("--db"), HasSubstr("Examples:")));
    EXPECT_EQ(output({"help", command}), output({command, "-h"}));
  }
}

TEST_F(Commands, WrongUsageExitsTwo) {
  expect_refusal({}, 2, "no command was given");
  expect_refusal({"repotr"}, 2, "'repotr' is not a command");
  expect_refusal({"--user", "ann", "report"}, 2, "put the command before '--user'");
  expect_refusal({"import"}, 2, "FILE is required");
  expect_refusal({"report", "--colour"}, 2, "see jobfit report --help");
  expect_refusal({"report", "--by", "colour"}, 2, "not one of user, account");
  expect_refusal({"report", "--json", "--csv"}, 2, "not both");
  expect_refusal({"report", "--cpu-price", "-1"}, 2, "not a price");
  expect_refusal({"report", "--risk", "2"}, 2, "for 2%, write 0.02");
  expect_refusal({"jobs", "--limit", "few"}, 2, "not a whole number");
  expect_refusal({"jobs", "--state", "SAD"}, 2, "not a Slurm state");
  expect_refusal({"jobs", "--since", "03/02/2026"}, 2, "not a date");
  expect_refusal({"jobs", "--since", "1d", "--until", "2w"}, 2, "not before");
  expect_refusal({"jobs", "--timezone", "Mars"}, 2, "unknown time zone");
  expect_refusal({"export", "--json"}, 2, "jobs --json");
}

TEST_F(Commands, FailedWorkExitsOne) {
  write("notes.txt", "This is no database, and it must stay as it is.\n");
  expect_refusal({"import", "absent.txt"}, 1, "absent.txt: No such file");
  expect_refusal({"show", "12"}, 1, "no job '12'");
  expect_refusal({"advise", "absent.sh"}, 1, "absent.sh: No such file");
  expect_refusal({"backtest"}, 1, "no jobs to replay");
  expect_refusal({"sync", "-f", "--server", "http://never-asked.invalid"}, 1, "a server is set");
  expect_refusal({"import", "--db", "notes.txt", "-"}, 1, "notes.txt");
  EXPECT_EQ(read("notes.txt"), "This is no database, and it must stay as it is.\n");
}

TEST_F(Commands, AnEmptyStoreSaysWhatToDoAndIsNotCreated) {
  const Outcome outcome = run({"report"});
  EXPECT_EQ(outcome.code, 0);
  EXPECT_THAT(outcome.err, HasSubstr("jobfit import"));
  EXPECT_EQ(json({"report"})["total"]["cpu"]["allocated_s"], nullptr);
  EXPECT_EQ(json({"jobs"}).dump(), R"({"jobs":[],"total":0,"version":1})");
  EXPECT_FALSE(exists(".local"));
}

TEST_F(Commands, GlobalFlagsStandBeforeOrAfterTheCommand) {
  output({"--db", "a.db", "import", "-"}, kSixJobs);
  const std::string before = output({"--json", "--db=a.db", "jobs"});
  EXPECT_THAT(before, HasSubstr("fold_1"));
  EXPECT_EQ(output({"jobs", "--db", "a.db", "--json"}), before);
}

TEST_F(Commands, AFlagOutranksTheEnvironmentWhichOutranksTheFile) {
  const auto prices = [&](const Words& words) { return json(words)["prices"].dump(); };
  EXPECT_EQ(prices({"report"}),
            R"({"cpu_hour":0.02,"currency":"USD","gpu_hour":1.0,"memory_gb_hour":0.003})");
  configure("[prices]\ncurrency = 'EUR'\ncpu_hour = 1\nmemory_gb_hour = 1.5\ngpu_hour = 1.5\n");
  environment.insert({{"JOBFIT_MEMORY_PRICE", "2"}, {"JOBFIT_GPU_PRICE", "2"}});
  EXPECT_EQ(prices({"report", "--gpu-price", "3"}),
            R"({"cpu_hour":1.0,"currency":"EUR","gpu_hour":3.0,"memory_gb_hour":2.0})");

  configure("prices.currency = 'NOK'", "elsewhere");
  environment["XDG_CONFIG_HOME"] = path("elsewhere");
  EXPECT_THAT(prices({"report"}), HasSubstr(R"("cpu_hour":0.02,"currency":"NOK")"));
}

TEST_F(Commands, EachSettingMovesTheStore) {
  const auto lands_in = [&](std::string_view name) {
    import(kSixJobs);
    return exists(name);
  };
  EXPECT_TRUE(lands_in(".local/share/jobfit/jobfit.db"));
  environment["XDG_DATA_HOME"] = path("data");
  EXPECT_TRUE(lands_in("data/jobfit/jobfit.db"));
  configure("db = '~/configured.db'");
  EXPECT_TRUE(lands_in("configured.db"));
  environment["JOBFIT_DB"] = "variable.db";
  EXPECT_TRUE(lands_in("variable.db"));
  environment.clear();
  expect_refusal({"report"}, 2, "name a file with --db");
}

TEST_F(Commands, ABadSettingIsNamedWithItsPlace) {
  configure("risk = 0.05\nrsik = 0.1\n");
  expect_refusal({"report"}, 1, "config.toml: line 2: rsik is not a setting");
  configure("\nrisk = \n");
  expect_refusal({"report"}, 1, "config.toml: line 2: ");
  configure("risk = 5");
  expect_refusal({"report"}, 2, "config.toml: line 1: risk: '5' is not a risk");
  configure("");
  environment["JOBFIT_CPU_PRICE"] = "free";
  expect_refusal({"report"}, 2, "JOBFIT_CPU_PRICE: 'free' is not a price");
}

TEST_F(Commands, OnlyATerminalGetsColourAndBars) {
  import(kSixJobs);
  environment["LANG"] = "C.UTF-8";
  const Words show = {"show", "1"};
  const auto bold = HasSubstr("\x1b[1m");
  const auto quarter = HasSubstr("25%  █████░");
  const std::string piped = output(show);
  EXPECT_THAT(piped, AllOf(HasSubstr("25%\n"), Not(bold)));
  EXPECT_THAT(run_on_terminal(show).out, AllOf(bold, quarter));
  EXPECT_EQ(run_on_terminal({"jobs", "--csv"}).out, output({"jobs", "--csv"}));

  environment["NO_COLOR"] = "1";
  EXPECT_THAT(run_on_terminal(show).out, AllOf(Not(bold), quarter));
  environment["LC_ALL"] = "C";
  EXPECT_THAT(run_on_terminal(show).out, HasSubstr("25%  #####...............\n"));
  environment["TERM"] = "dumb";
  EXPECT_EQ(run_on_terminal(show).out, piped);
}

}  // namespace
}  // namespace jobfit
