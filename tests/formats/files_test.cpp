// Files as they arrive: saved, joined, damaged or hostile.

#include <zlib.h>

#include <array>

#include "formats/jobs_csv.h"
#include "formats/limits.h"
#include "formats/read.h"

namespace jobfit::formats {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using Cases = std::initializer_list<std::pair<std::string, std::string>>;

const std::string kHeader = "JobID|User|JobName|State|Submit|Elapsed|MaxRSS\n";
const std::string kFirst =
    "1|ann|caf\xc3\xa9|COMPLETED|2026-03-02T14:05:00|01:30:00|\n"
    "1.0||sort|COMPLETED|2026-03-02T14:05:00|01:30:00|1536000\n";
const std::string kSecond = "2|bob|x|CANCELLED by 7|2026-03-14T09:00:00|00:00:00|\n";
const std::string kClean = kHeader + kFirst + kSecond;

std::string gzipped(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string zipped(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(zipped.data());
  stream.avail_out = static_cast<uInt>(zipped.size());
  deflate(&stream, Z_FINISH);
  zipped.resize(stream.total_out);
  deflateEnd(&stream);
  return zipped;
}

std::string utf16(std::string_view latin1, bool big_endian) {
  std::string wide;
  for (const char c : latin1) {
    wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  }
  return wide;
}

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (; times > 0; --times) {
    all += text;
  }
  return all;
}

std::string with_dates(std::string_view first, std::string_view second) {
  return replaced(replaced(kClean, "2026-03-02T14:05:00", first), "2026-03-14T09:00:00", second);
}

TEST(SavedFiles, GiveTheSameJobsAsACleanOne) {
  const auto clean = jobs_in(kClean);
  ASSERT_EQ(clean.size(), 2U);
  EXPECT_EQ(clean[0].submit, at(1772460300));
  EXPECT_EQ(clean[0].usage.peak_memory, Bytes(1536000));
  const std::string latin1 = replaced(kClean, "\xc3\xa9", "\xe9");
  const auto edited = [](const auto& from, const auto& to) { return replaced(kClean, from, to); };
  for (const auto& [change, text] :
       Cases{{"sacct -p", edited("\n", "|\n")},
             {"tabs", edited("|", "\t")},
             {"commas", edited("|", ",")},
             {"semicolons", edited("|", ";")},
             {"long delimiter", edited("|", "<SEP>")},
             {"control delimiter", edited("|", "\x1f")},
             {"padded", edited("|", " | ")},
             {"CRLF", edited("\n", "\r\n")},
             {"CR", edited("\n", "\r")},
             {"no last line end", kClean.substr(0, kClean.size() - 1)},
             {"byte-order mark", "\xef\xbb\xbf" + kClean},
             {"Windows-1252", latin1},
             {"decomposed", edited("\xc3\xa9", "e\xcc\x81")},
             {"UTF-16LE", "\xff\xfe" + utf16(latin1, false)},
             {"UTF-16BE, unmarked", utf16(latin1, true)},
             {"gzip", gzipped(kClean)},
             {"joined gzip", gzipped(kHeader + kFirst) + gzipped(kSecond)},
             {"header case", edited("JobID|User|JobName", "JOBID|user|Job Name")},
             {"state case", edited("COMPLETED", "Completed")},
             {"blank rows", edited("\n", "\n\n||||||\n")},
             {"title", "Jobs of March, by user\n$ sacct -P -o JobID,State,Elapsed\n\n" + kClean},
             {"header again", edited(kSecond, kHeader + kSecond)},
             {"other columns", kHeader + kFirst +
                                   "Elapsed|Novel|State|JobName|Submit|User|JobID\n"
                                   "00:00:00|?|CANCELLED+|x|1773478800|bob|2\n"},
             {"step 0 as a number", edited("1.0|", "1|")},
             {"thousands", edited("1536000", "1,536,000")},
             {"thousands, German", edited("1536000", "1.536.000")},
             {"exponent", edited("1536000", "1.536E+06")},
             {"suffix", edited("1536000", "1500K")},
             {"duration as a time", edited("01:30:00", "1:30:00 AM")},
             {"US dates", with_dates("3/2/2026 2:05 PM", "3/14/2026 9:00 AM")},
             {"British dates", with_dates("02/03/2026 14:05", "14/03/2026 09:00")},
             {"German dates", with_dates("02.03.26 14:05:00", "14.03.26 09:00:00")},
             {"named months", with_dates("2-Mar-26 14:05", "March 14, 2026 9:00")},
             {"offsets", with_dates("2026-03-02T15:05:00+01:00", "2026-03-14 09:00:00Z")},
             {"serial dates", with_dates("46083.5868055556", "46095.375")}}) {
    SCOPED_TRACE(change);
    const auto history = read_text(text, in_utc({.strict = true}));
    EXPECT_EQ(history.ok() ? history->jobs : std::vector<Job>(), clean) << error_of(history);
  }
}

TEST(SavedFiles, ATableMayBePastedFromATerminalOrAPage) {
  const std::string table = fixture("slurm-24.11-table.txt");
  for (const std::string& text : {replaced(table, " ", "\xc2\xa0"), replaced(table, " \n", "\n"),
                                  "\x1b[1;32m" + replaced(table, "alice", "\x1b[31malice\x1b[m"),
                                  "```text\n" + table + "```\n"}) {
    EXPECT_EQ(jobs_in(text), jobs_in(table));
  }
}

TEST(SavedFiles, APipeCanBeReadTwice) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  must(File(ends[1]).write(gzipped(with_dates("02/03/2026 14:05", "14/03/2026 09:00"))));
  EXPECT_EQ(must(read_input(Input(File(ends[0])))).jobs, jobs_in(kClean));
}

TEST(SavedFiles, AmbiguityIsNamedAndAnOptionSettlesIt) {
  const std::string dates = with_dates("02/03/2026 14:05", "04/03/2026 09:00");
  EXPECT_THAT(error_of(read_text(dates)),
              AllOf(HasSubstr("02/03/2026"), HasSubstr("--date-order")));
  EXPECT_EQ(jobs_in(dates, in_utc({.date_order = DateOrder::kDayFirst}))[0].submit, at(1772460300));
  const std::string number = "id;submit;start;end;state;cpu_time_s\n1;5;6;7;FAILED;1,250\n";
  EXPECT_THAT(error_of(read_text(number)), AllOf(HasSubstr("1,250"), HasSubstr("--decimal-mark")));
  EXPECT_EQ(jobs_in(number, {.decimal_mark = ','})[0].usage.cpu_time, Millis(1250));
  EXPECT_EQ(jobs_in(number, {.decimal_mark = '.'})[0].usage.cpu_time, Seconds(1250));
  EXPECT_EQ(jobs_in(number + "2;5;6;7;FAILED;0,5\n")[0].usage.cpu_time, Millis(1250));
}

TEST(Columns, MayBeNamedForAFileWithNoHeader) {
  EXPECT_THAT(error_of(read_text(kFirst)), HasSubstr("--columns"));
  const auto options =
      in_utc({.columns = {"JobID", "User", "JobName", "State", "Submit", "Elapsed", "MaxRSS"}});
  for (const std::string& text :
       {kFirst + kSecond, replaced(kFirst + kSecond, "\n", "|\n"), kClean}) {
    EXPECT_EQ(jobs_in(text, options), jobs_in(kClean));
  }
  EXPECT_THAT(error_of(read_text("1|2\n", options)), HasSubstr("7 fields"));
}

TEST(Columns, ThatAreMissingBringTheSacctCommand) {
  EXPECT_THAT(error_of(read_text("JobID|User|Elapsed\n1|ann|10:00\n")),
              AllOf(HasSubstr("lacks State"), HasSubstr(sacct_command())));
  EXPECT_THAT(must(read_text(kClean)).summary.warnings,
              Contains(AllOf(HasSubstr("Timelimit"), HasSubstr(sacct_command()))));
}

TEST(Columns, DefaultsFillOnlyWhatIsAbsent) {
  const Job job = jobs_in(kClean, {.user = "me", .cluster = "tern"})[0];
  EXPECT_EQ(job.request.user, "ann");
  EXPECT_EQ(job.cluster, "tern");
}

TEST(FreeText, MayHoldTheDelimiterOrALineEnd) {
  for (const char* name : {"a|b", "||", "a|COMPLETED|b", "two\nlines", "a|\n\nb", "\"quoted"}) {
    const auto jobs = jobs_in(replaced(kClean, "caf\xc3\xa9", name));
    ASSERT_EQ(jobs.size(), 2U);
    EXPECT_EQ(jobs[0].request.name, name);
  }
  const std::string header = "JobID|State|Elapsed|JobName|SubmitLine\n";
  EXPECT_EQ(
      jobs_in(header + "1|FAILED|10:00|a|sbatch --wrap '\nsleep 1'\n2|FAILED|10:00|b|\n").size(),
      2U);
  EXPECT_THAT(error_of(read_text(header + "1|FAILED|10:00|a|b|c\n")),
              HasSubstr("line 2: a value holds the delimiter"));
}

TEST(FreeText, ListsSurviveACommaForADelimiter) {
  const std::string text = replaced(fixture("slurm-24.11.txt"), "a|b", "ab");
  EXPECT_EQ(jobs_in(replaced(text, "|", ",")), jobs_in(text));
  const Job job =
      job_in("JobID,State,Elapsed,NNodes,NodeList,JobName\n1,FAILED,10:00,3,n[1,3],g1,a,b\n");
  EXPECT_EQ(job.node_list, "n[1,3],g1");
  EXPECT_EQ(job.request.name, "a,b");
}

TEST(BadRows, AreReportedByLineAndTheRestKept) {
  for (const auto& [row, reason] :
       Cases{{"3|ann|x|COMPLETED||soon|", "Elapsed is 'soon', not a duration"},
             {"3|ann|x|DONE||10:00|", "State is 'DONE'"},
             {"3|ann|x|FAILED|2026-02-30T00:00:00|10:00|", "Submit is '2026-02-30"},
             {"3|ann|x|FAILED||10:00|99999999999T", "MaxRSS is"},
             {"x|ann|x|FAILED||10:00|", "JobID is 'x'"},
             {"3|ann|x|FAIL", "4 fields where the header has 7"}}) {
    const std::string text = fmt::format("{}{}{}\n{}", kHeader, kFirst, row, kSecond);
    const auto history = must(read_text(text));
    EXPECT_EQ(history.jobs, jobs_in(kClean));
    ASSERT_EQ(history.summary.bad_row_count, 1);
    EXPECT_EQ(history.summary.bad_rows[0].line, 4);
    EXPECT_THAT(history.summary.bad_rows[0].reason, HasSubstr(reason));
    EXPECT_THAT(error_of(read_text(text, {.strict = true})),
                AllOf(HasSubstr("line 4"), HasSubstr(reason)));
  }
}

TEST(BadRows, ABadStepLeavesItsJobsUsageUnknown) {
  const auto history = must(read_text(kHeader + kFirst + "1.1||sort|COMPLETED||01:30:00|lots\n"));
  EXPECT_EQ(history.jobs.at(0).usage, Usage());
}

TEST(Refusals, NameTheCause) {
  const std::string zipped = gzipped(kClean);
  const std::string endless(kMaxLineBytes + 1, 'x');
  for (const auto& [text, reason] :
       Cases{{"", "empty"},
             {kHeader, "--starttime"},
             {"PK\x03\x04", "save the sheet as CSV"},
             {zipped.substr(0, zipped.size() - 9), "cut short"},
             {zipped + "junk", "damaged"},
             {kClean + endless, "line 5 is longer than the limit of 4M"},
             {"{\"jobs\": \"" + endless, "longer than the limit of 4M"},
             {std::string(100'000, '['), "limit of 64 levels"},
             {"{\"meta\": [" + repeated("1,", kMaxJsonValues), "limit of 1000000 values"},
             {std::string(2000, '\n') + kClean, "more than 1000 blank lines"},
             {repeated("title\n", 2000) + kClean, "found no sacct header"},
             {kClean + std::string(kMaxBlankRowsInARun + 1, '\n'), "2,000,000 blank rows"},
             {fixture("workload.swf") + std::string(kMaxBlankRowsInARun + 1, '\n'),
              "2,000,000 blank rows"},
             {kClean + repeated("junk\n", 20'000), "line 10005"},
             {kHeader + kFirst + repeated("1.0||||||\n", kMaxSteps), "job 1 has more steps"},
             {repeated(gzipped(kClean + repeated(std::string(kMiB, ' ') + "\n", 4)), 100),
              "expands more than 500 times"}}) {
    EXPECT_THAT(error_of(read_text(text)), HasSubstr(reason));
  }
}

TEST(JobsCsv, ReadsTheTraceColumns) {
  const auto jobs = jobs_in(fixture("jobs.csv"));
  ASSERT_EQ(jobs.size(), 3U);
  EXPECT_EQ(jobs[0].request.name, "fold, then sort");
  EXPECT_EQ(jobs[0].request.input_size, Bytes(50 * kMiB));
  EXPECT_EQ(jobs[0].elapsed, Seconds(3600));
  EXPECT_EQ(jobs[0].usage, (Usage{.peak_memory = Bytes(1234567168),
                                  .memory_source = Source::kTrace,
                                  .cpu_time = Millis(14000250),
                                  .cpu_source = Source::kTrace}));
  EXPECT_EQ(jobs[2].request.name, "=sum");
  EXPECT_EQ(jobs[2].request.memory, std::nullopt);
}

TEST(JobsCsv, ARowOfTotalsIsNoJob) {
  const auto history =
      must(read_text(fixture("jobs.csv") + "Total,,,,,5320500300,,,,7,3,1,,,,,\n"));
  EXPECT_EQ(history.jobs.size(), 3U);
  EXPECT_THAT(history.summary.bad_rows.at(0).reason, HasSubstr("a row of totals"));
}

TEST(JobsCsv, ARowThatStartsLikeARuleOrAFenceIsKept) {
  for (const char* id : {"|\n1", "```1"}) {
    const Job job{.id = id, .state = State::kFailed};
    EXPECT_EQ(job_in(jobs_csv_header() + jobs_csv_row(job)), job);
  }
}

TEST(JobsCsv, StartsWithTheTraceColumnsAndKeepsFormulasAsText) {
  const std::string sample = fixture("jobs.csv");
  EXPECT_TRUE(jobs_csv_header().starts_with(sample.substr(0, sample.find('\n')) + ","));
  for (const auto& [name, cell] : Cases{{"=cmd()", "'=cmd()"},
                                        {"+1", "'+1"},
                                        {"-1", "'-1"},
                                        {"@a", "'@a"},
                                        {" =a", "\"' =a\""},
                                        {"\t=a", "\"'\t=a\""},
                                        {"a;=b", "\"a;=b\""}}) {
    EXPECT_THAT(jobs_csv_row({.id = "1", .request = {.name = name}}),
                testing::StartsWith("1,,," + cell + ","));
  }
}

}  // namespace
}  // namespace jobfit::formats
