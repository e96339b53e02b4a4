#include "campaign/spec.h"

#include "campaign/placeholders.h"
#include "support/command.h"

namespace jobfit::campaign {
namespace {

using enum Resource;
using testing::ElementsAre;
using testing::HasSubstr;

Result<Spec> parse(const std::string& name, const std::string& text) {
  return parse_spec(name, text, [](const std::string& pattern) {
    return pattern == "in/*" ? Texts{"in/a.fq.gz", "in/it's.fq"} : Texts();
  });
}

TEST(Spec, TheThreeFormsSayTheSame) {
  for (const std::string name : {"campaign.toml", "campaign.yaml", "campaign.json5"}) {
    SCOPED_TRACE(name);
    std::string windows = "\xEF\xBB\xBF";
    for (const char c : contents_of(JOBFIT_SOURCE_DIR "/tests/fixtures/" + name)) {
      windows += c == '\n' ? "\r\n" : std::string{c};
    }
    const Spec spec = must(parse(name, windows));
    EXPECT_EQ(spec.name, "campaign");
    ASSERT_EQ(spec.classes.size(), 2);
    EXPECT_THAT(spec.classes[0].guess.amounts, ElementsAre(1536 * kMiB, 1800, 2, 0));
    EXPECT_THAT(spec.classes[1].guess.amounts, ElementsAre(8 * kGiB, 86400, 1, 1));
    EXPECT_EQ(spec.classes[1].account, "physics");
    ASSERT_EQ(spec.tasks.size(), 5);
    EXPECT_EQ(spec.tasks[1].name, "fit-0.10-2");
    EXPECT_EQ(spec.tasks[2].command, "./fit --rate 'a b' --seed 1");
    EXPECT_EQ(spec.tasks[4].command, "./report\n");
    EXPECT_THAT(spec.tasks[4].inputs, ElementsAre("fits"));
    EXPECT_THAT(spec.gates[spec.tasks[4].after.at(0)], ElementsAre(0, 1, 2, 3));
  }
}

TEST(Spec, AGlobGivesAJobForEachFile) {
  const Spec spec =
      must(parse("a.yaml",
                 "classes: {c: {memory: 1G, time: 5}}\njobs:\n"
                 "- {name: 'cut-{stem}', glob: 'in/*', command: 'cut {file} >{dir}/{stem}.out'}\n"
                 "- {name: sum, glob: 'in/*', after: 'cut-{stem}', command: sum}\n"));
  ASSERT_EQ(spec.tasks.size(), 4);
  EXPECT_EQ(spec.tasks[0].command, "cut in/a.fq.gz >in/a.out");
  EXPECT_THAT(spec.tasks[1].inputs, ElementsAre("in/it's.fq"));
  EXPECT_EQ(spec.tasks[3].name, "sum-in/it's.fq");
  EXPECT_THAT(spec.gates[spec.tasks[3].after.at(0)], ElementsAre(1));
}

TEST(Spec, TakesTheFormsThatPeopleGuess) {
  const Spec spec =
      must(parse("a.yaml",
                 "classes: {c: &c {memory: 4Gi, time: 2h}, d: {<<: *c, time: 5}}\njobs:\n"
                 "- {name: a, class: d, params: {n: 08..10}, command: 'x {n}'}\n- {name: a-sum, "
                 "class: c, after: 'a-*', command: x}\n"));
  EXPECT_THAT(spec.classes[1].guess.amounts, ElementsAre(4 * kGiB, 300, 1, 0));
  EXPECT_EQ(spec.tasks[1].command, "x 09");
  EXPECT_THAT(spec.gates.at(0), ElementsAre(0, 1, 2));
}

TEST(Spec, AFaultIsRefusedWithItsLine) {
  const std::string yaml = "classes:\n  c: {memory: 1G, time: 5}\njobs:\n";
  const std::string toml = "[[classes]]\nname = 'c'\nmemory = '1G'\ntime = 5\n";
  const std::vector<std::array<std::string, 3>> cases = {
      {"a.toml", toml + toml, "line 6: the class 'c' is given twice; the first is on line 2"},
      {"a.toml", "[classes.c]\ntime = 1\n[classes.c]\n", "line 3: "},
      {"a.yaml", "classes:\n  c: {}\n  c: {}\n",
       "line 3: 'c' is given twice; the first is on line 2"},
      {"a.json", "{classes: {\nc: {},\nc: {}}}", "line 3: 'c' is given twice"},
      {"a.toml", toml + "memroy = 1\n",
       "line 5: 'memroy' is not a key of a class; did you mean 'memory'?"},
      {"a.json", "{\n/*\n*/ jbos: []}",
       "line 3: 'jbos' is not a key of a spec; did you mean 'jobs'?"},
      {"a.json", "{a: 1\nb: 2}", "line 2: expected a comma or }"},
      {"a.json", "{a: 8G}", "line 1: expected a number, or text in quotes"},
      {"a.json", std::string(100, '['), "nested too deep"},
      {"a.yaml", yaml + "- command: x\n  class: d\n", "line 5: there is no class 'd'"},
      {"a.yaml", yaml + "- command: x\n  afetr: y\n",
       "line 5: 'afetr' is not a key of a job; did you mean 'after'?"},
      {"a.yaml", yaml + "- {name: a, command: x}\n- {name: b, command: x, after: aa}\n",
       "line 5: there is no job 'aa' to come after; did you mean 'a'?"},
      {"a.yaml",
       yaml + "- {name: z, command: x, after: a}\n- {name: a, command: x, after: b}\n- {name: b, "
              "command: x, after: a}\n",
       "line 5: the jobs wait for each other in a cycle: 'a' after 'b' after 'a'"},
      {"a.yaml", yaml + "- {name: a, command: x}\n- {name: a, command: y}\n",
       "line 5: two jobs are named 'a'; the first is from line 4"},
      {"a.yaml", yaml + "- params: {n: [1]}\n  command: echo {m}\n",
       "line 5: {m} is not a parameter here ({n})"},
      {"a.yaml", yaml + "- command: x\n  glob: none/*\n", "line 5: no file matches 'none/*'"},
      {"a.yaml", yaml + "- command: x\n  params: {a: {to: 1000}, b: {to: 1000}}\n",
       "line 5: this makes over 200,000 jobs"},
      {"a.yaml", yaml + "- {params: {n: 1}, command: 'x {n:03d}'}\n",
       "'{n:03d}' is not a placeholder"},
      {"a.yaml", yaml + "- {params: {n: 1}, command: 'x {{ n }}'}\n",
       "'{ n }' is not a placeholder"},
      {"a.yaml", yaml + "- name: a\n", "line 4: this job needs a command"},
      {"a.yaml", yaml + "- command: x\n---\njobs: []\n", "line 5: a spec is one YAML document"},
      {"a.yaml", "classes:\n  c:\n    time: 5\n", "line 2: this class needs a memory"},
      {"a.yaml", "classes:\n  c:\n    time: P1M\n", "line 3: time: 'P1M' is not a length of time"},
      {"a.yaml", "classes:\n  c:\n    sbatch_options: [--mem=1G]\n",
       "line 3: sbatch_options cannot have --mem"},
      {"a.yaml", "version: 2\n", "line 1: this jobfit reads specs of version 1"},
      {"a.yaml", "\n# caf\xE9\n", "line 2: it is not UTF-8"},
      {"a.yaml", "", "line 1: a spec must be a table"},
      {"a.txt", "", "must end in .toml"}};
  for (const auto& [name, text, error] : cases) {
    EXPECT_THAT(error_of(parse(name, text)), HasSubstr(error)) << text;
  }
}

TEST(Spec, TimesAreSlurmsOrThoseOfIso8601) {
  for (const auto& [text, seconds] : {std::pair("P0DT30M", 1800),
                                      {"PT1.5H", 5400},
                                      {"P1W", 604800},
                                      {"P1DT1H1M1S", 90120},
                                      {"pt90s", 120},
                                      {"30:00", 1800},
                                      {"2-12", 216000},
                                      {"45", 2700},
                                      {"2h", 7200},
                                      {"1d12h", 129600},
                                      {"1d", 86400}}) {
    EXPECT_EQ(must(parse_amount(kTime, text)), seconds) << text;
  }
  for (const char* text : {"P", "PT", "P30M", "P1Y", "PT1M1H", "P1H", "PT-5M", "P1T5M", "0",
                           "UNLIMITED", "1y", "d", ""}) {
    EXPECT_FALSE(parse_amount(kTime, text).ok()) << text;
  }
  for (const char* text : {"0", "-1G", "G", "1e3", "8GG", "8 gigs", "9999P"}) {
    EXPECT_FALSE(parse_amount(kMemory, text).ok()) << text;
  }
}

TEST(Spec, AValueStaysTextInWhateverQuotesItStands) {
  const std::string value = "a b'\"$(echo no)`echo no`\\ *\n;";
  for (const char* pattern :
       {"printf %s {v}", "printf %s \"{v}\"", "printf %s '{v}'", "printf %s \"$(printf %s {v})\"",
        ": \"it's\" \\' # don't\nprintf %s \"$(printf %s \"{v}\")\"", "(printf %s ''{v}\"\")"}) {
    EXPECT_EQ(output_of(run_command({"bash", "-c", must(fill_command(pattern, {{"v", value}}))})),
              value)
        << pattern;
  }
  for (const char* pattern : {"cat <<E\n{v}\nE", "echo `echo {v}`", "true # {v}"}) {
    EXPECT_THAT(error_of(fill_command(pattern, {{"v", value}})),
                HasSubstr("cannot be quoted safely"));
  }
  EXPECT_EQ(must(fill_command("awk '{print $1} {{print}}' ${v} {a,b} {} {v}", {{"v", "x"}})),
            "awk '{print $1} {print}' ${v} {a,b} {} x");
}

}  // namespace
}  // namespace jobfit::campaign
