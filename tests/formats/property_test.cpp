#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <random>

#include "formats/csv.h"
#include "formats/hostlist.h"
#include "formats/jobs_csv.h"
#include "formats/read.h"
#include "formats/split.h"
#include "support/generate.h"

namespace jobfit::formats {
namespace {

/// From `least` to `most`, with each order of magnitude about as likely as another.
int64_t pick(int64_t least, int64_t most) {
  return least + below(((most - least) >> below(std::bit_width<uint64_t>(most - least) + 1)) + 1);
}

std::string awkward_text() {
  const std::vector<std::string_view> pieces = {
      "a",  "7",    " ", ",",   ";",   "|",        "\"",           "'", "=", "-", "\n", "\r",
      "\t", "\r\n", ".", "N/A", "```", "\xc3\xa9", "\xe2\x82\xac", "+", "@"};
  std::string text;
  for (int64_t left = pick(0, 12); left > 0; --left) {
    text += *rc::gen::elementOf(pieces);
  }
  return text;
}

template <class T>
void fill(std::optional<T>& field) {
  if (pick(0, 7) == 1) {
    return;
  }
  if constexpr (std::is_same_v<T, Time>) {
    field = at(pick(0, kMaxSeconds));
  } else {
    field = T(pick(0, std::is_same_v<T, Bytes>     ? kMaxBytes
                      : std::is_same_v<T, int64_t> ? kMaxCount
                                                   : kMaxSeconds));
  }
}
void fill(std::string& text) {
  text = awkward_text();
}
void fill(State& state) {
  state = static_cast<State>(pick(1, static_cast<int64_t>(State::kRevoked)));
}
void fill(Source& source) {
  source = *rc::gen::element(Source::kLargestTask, Source::kAccounting, Source::kTrace);
}

RC_GTEST_PROP(Export, ImportsToTheSameJobs, ()) {
  std::vector<Job> jobs(pick(1, 4));
  std::string text = jobs_csv_header();
  for (Job& job : jobs) {
    for_each_field([](std::string_view, auto& field) { fill(field); }, job);
    job.id += "1";
    normalise(job);
    RC_PRE(job.elapsed || !job.end || job.end >= job.start);
    text += jobs_csv_row(job);
  }
  RC_ASSERT(jobs_in(text) == jobs);
}

RC_GTEST_PROP(Quoting, IsUndoneBySplitting, ()) {
  const std::string first = awkward_text();
  const std::string second = awkward_text();
  std::string storage;
  std::vector<std::string_view> cells;
  RC_ASSERT(split_quoted(csv_text(first) + "," + csv_text(second), ",", storage, cells) ==
            Quoted::kWhole);
  RC_ASSERT(cells.size() == 2U);
  RC_ASSERT(std::string(unguard(cells[0])) == first);
  RC_ASSERT(std::string(unguard(cells[1])) == second);
}

RC_GTEST_PROP(Cells, ReadSizesAndDurationsAsSlurmWritesThem, ()) {
  Cells cells;
  const int64_t quarters = pick(0, 400'000);
  const int64_t place = pick(0, 3);
  std::optional<Bytes> size;
  must(cells.size(fmt::format("{:.2f}{}", amount(quarters) / 4, "KMGT"[place]), 1, size));
  RC_ASSERT(size == Bytes(quarters << (10 * place + 8)));
  const Seconds span(pick(0, kMaxSeconds));
  std::optional<Millis> read;
  must(cells.duration(format_duration(span), read));
  RC_ASSERT(read == span);
  const int64_t millis = pick(0, 3'599'999);
  must(cells.duration(
      fmt::format("{:02}:{:06.3f}", millis / 60'000, amount(millis % 60'000) / 1000), read));
  RC_ASSERT(read == Millis(millis));
}

RC_GTEST_PROP(Cells, ReadThousandsInEveryStyle, ()) {
  const int64_t number = pick(1'000'000, int64_t{1} << 50);
  const char* mark = *rc::gen::element<const char*>(",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf");
  std::optional<int64_t> read;
  must(Cells().whole(replaced(format_number(amount(number)), ",", mark), kMaxBytes, read));
  RC_ASSERT(read == number);
}

RC_GTEST_PROP(Dates, ReadBackToTheSameWallClock, ()) {
  const char* zone = *rc::gen::element<const char*>("UTC", "+05:45", "Europe/Oslo",
                                                    "America/St_Johns", "Australia/Lord_Howe");
  Cells cells{.timezone = must(Timezone::named(zone))};
  const Time instant = at(2'000'000'000 - pick(0, 1'900'000'000));
  const std::string iso = cells.timezone.format(instant);
  const std::string german = fmt::format("{}.{}.{} {}", iso.substr(8, 2), iso.substr(5, 2),
                                         iso.substr(0, 4), iso.substr(11));
  for (const std::string& text : {iso, german}) {
    std::optional<Time> read;
    must(cells.time(text, read));
    RC_ASSERT(cells.timezone.format(read.value()) == iso);
    RC_ASSERT(read <= instant);
  }
}

RC_GTEST_PROP(Hostlist, ExpandsToItsHosts, ()) {
  std::vector<std::string> patterns;
  std::vector<std::string> hosts;
  for (int64_t rack = pick(1, 4); rack > 0; --rack) {
    const int64_t first = pick(0, 120);
    const int64_t last = first + pick(0, 30);
    const int64_t width = pick(1, 4);
    patterns.push_back(fmt::format("r{}-n[{:0{}}-{:0{}},900]x", rack, first, width, last, width));
    for (int64_t number = first; number <= last; ++number) {
      hosts.push_back(fmt::format("r{}-n{:0{}}x", rack, number, width));
    }
    hosts.push_back(fmt::format("r{}-n900x", rack));
  }
  RC_ASSERT(expand_hosts(join(patterns, ",")).value() == hosts);
}

TEST(Hostlist, RefusesWhatIsMalformedCutOrHuge) {
  for (const char* list : {"", "n[1-", "n[3-1]", "n[a]", "n[1-4],g+", "n[1-999][1-999]"}) {
    EXPECT_EQ(expand_hosts(list), std::nullopt) << list;
  }
}

RC_GTEST_PROP(Steps, FoldTheSameInAnyRowOrder, ()) {
  const std::string text = fixture(pick(0, 1) == 0 ? "slurm-22.05.txt" : "slurm-24.11.txt");
  const auto views = split(trim(text), '\n');
  std::vector<std::string> rows(views.begin(), views.end());
  const auto read = [&] {
    auto jobs = jobs_in(join(rows, "\n"));
    std::ranges::sort(jobs, {}, [](const Job& job) { return std::pair(job.id, job.submit); });
    return jobs;
  };
  const auto ordered = read();
  std::shuffle(rows.begin() + 1, rows.end(), std::mt19937_64(pick(0, kMaxSeconds)));
  RC_ASSERT(read() == ordered);
}

RC_GTEST_PROP(Steps, PeakIsThatOfTheFullestSecond, ()) {
  std::string text = "JobID|State|Start|End|NTasks|MaxRSS\n1|COMPLETED|1000|1100||\n";
  std::vector<int64_t> held(100);
  for (int64_t step = pick(1, 12); step > 0; --step) {
    const int64_t start = pick(0, 99);
    const int64_t end = pick(start + 1, 100);
    const int64_t bytes = pick(1, kTiB);
    text += fmt::format("1.{}|COMPLETED|{}|{}|1|{}\n", step, 1000 + start, 1000 + end, bytes);
    std::for_each(held.begin() + start, held.begin() + end, [&](int64_t& sum) { sum += bytes; });
  }
  RC_ASSERT(job_in(text).usage.peak_memory == Bytes(std::ranges::max(held)));
}

}  // namespace
}  // namespace jobfit::formats
