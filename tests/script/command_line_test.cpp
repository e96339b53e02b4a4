#include "script/option_table.h"
#include "script/submit.h"

namespace jobfit::script {
namespace {

using testing::ElementsAre;

CommandLine parse(std::string_view text) {
  return *parse_command_line(words_of(text));
}

TEST(CommandLine, TakesEverySpellingOfAnOption) {
  for (const auto* spelling :
       {"--job-name=x", "--job-name x", "--job x", "-J x", "-Jx", "-HJx", "-HQJ x", "-J y -J x"}) {
    EXPECT_EQ(summary(submit(spelling)), "name=x") << spelling;
  }
  EXPECT_EQ(summary(submit("-J=x")), "name==x");
  EXPECT_EQ(summary(submit("-J --hold")), "name=--hold");
}

TEST(CommandLine, GivesSecondSpellingsTheFirstName) {
  EXPECT_EQ(parse("--tasks-per-node=2").components[0][0].name, "ntasks-per-node");
  EXPECT_EQ(parse("--cluster=lab").components[0][0].name, "clusters");
}

TEST(CommandLine, KeepsAbbreviationsThatLaterReleasesMadeAmbiguous) {
  EXPECT_EQ(parse("--ext=2:2").components[0][0].name, "extra-node-info");
  EXPECT_EQ(parse("--cons=x").components[0][0].name, "constraint");
  EXPECT_EQ(parse("--extra=x").components[0][0].name, "extra");
}

TEST(CommandLine, RefusesWhatGetoptRefuses) {
  for (const auto& [arguments, message] : Cases{
           {"--bogus job.sh", "unknown option '--bogus'"},
           {"--=x", "unknown option '--'"},
           {"-Hz", "unknown option '-z'"},
           {"--tim=5", "'--tim' could mean any of --time, --time-min"},
           {"--hold=1", "--hold takes no value"},
           {"--mem", "'--mem' needs a value"},
           {"-t", "'-t' needs a value"},
           {"--wrap=true job.sh", "--wrap takes the place of a script"},
           {"-t x -t 5", "--time: 'x' is not a time limit"},
       }) {
    const auto parsed = parse_command_line(words_of(arguments));
    ASSERT_FALSE(parsed.ok()) << arguments;
    EXPECT_THAT(parsed.error().message, testing::HasSubstr(message));
    EXPECT_TRUE(parsed.error().wrong_usage);
  }
}

TEST(CommandLine, EndsTheOptionsAtTheScript) {
  const CommandLine parsed = parse("-t 5 job.sh --mem=1G : x");
  EXPECT_EQ(parsed.components.size(), 1);
  EXPECT_THAT(parsed.option_ends, ElementsAre(2));
  EXPECT_EQ(parsed.script_path, "job.sh");
  EXPECT_THAT(parsed.script_arguments, ElementsAre("--mem=1G", ":", "x"));
  EXPECT_EQ(parse("-H -- -odd.sh").script_path, "-odd.sh");
}

TEST(CommandLine, TakesAnOptionalValueOnlyFromTheSameWord) {
  EXPECT_EQ(parse("--nice 5").script_path, "5");
  EXPECT_EQ(parse("--nice=5").components[0][0].value, "5");
  EXPECT_EQ(parse("-koff").components[0][0].value, "off");
  EXPECT_EQ(parse("-k off").script_path, "off");
}

TEST(CommandLine, PartsComponentsAtAColon) {
  const CommandLine parsed = parse("-n 2 : : -c3 -- job.sh");
  EXPECT_EQ(parsed.components.size(), 3);
  EXPECT_THAT(parsed.option_ends, ElementsAre(2, 3, 5));
}

TEST(CommandLine, NamesTheJobAfterItsSource) {
  const auto name = [](std::string_view arguments, std::string_view text) {
    return summary(resolve(parse(arguments), text, [](const char*) { return std::nullopt; }));
  };
  EXPECT_EQ(name("../runs/fit.sh", "#!/bin/sh"), "name=fit.sh");
  EXPECT_EQ(name("", "#!/bin/sh"), "name=sbatch");
  EXPECT_EQ(name("--wrap=true", "#SBATCH -t 5"), "name=wrap");
}

TEST(OptionLength, CountsTheWordsOfOneOption) {
  const std::map<std::string, size_t> lengths = {
      {"", 0},         {"job.sh", 0}, {"--", 0},        {"-", 0},     {"--mem=1G x", 1},
      {"--mem 1G", 2}, {"-Ht 5", 2},  {"--bogus x", 1}, {"-t5 x", 1}, {"--nice 5", 1}};
  for (const auto& [arguments, length] : lengths) {
    EXPECT_EQ(option_length(words_of(arguments)), length) << arguments;
  }
}

TEST(OptionTable, HasTheLettersOfSbatch) {
  std::string with_value;
  std::string without;
  for (const OptionSpec& spec : sbatch_options()) {
    if (spec.letter != 0) {
      (needs_value(spec.takes) ? with_value : without) += spec.letter;
    }
  }
  std::ranges::sort(with_value);
  std::ranges::sort(without);
  EXPECT_EQ(with_value, "ABCDFGJLMNSabcdeimnopqtwx");
  EXPECT_EQ(without, "HOQVWhksv");
}

}  // namespace
}  // namespace jobfit::script
