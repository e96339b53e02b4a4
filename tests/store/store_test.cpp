#include "store/store.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "store/location.h"
#include "store/schema.h"
#include "support/expect.h"
#include "support/test_store.h"

namespace jobfit::store {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using Jobs = std::vector<Job>;

Job finished(int64_t number) {
  return {.cluster = "tern",
          .id = std::to_string(number),
          .request = {.user = fmt::format("user{}", number % 3),
                      .name = fmt::format("run_{}", number),
                      .cpus = 4,
                      .gpus = 0,
                      .memory = Bytes(kGiB)},
          .submit = at(1000 + number),
          .start = at(1010 + number),
          .end = at(1070 + number),
          .elapsed = Seconds(60),
          .state = State::kCompleted,
          .usage = {.peak_memory = Bytes(1 + number), .memory_source = Source::kAccounting}};
}

Job running(int64_t number) {
  Job job = finished(number);
  job.state = State::kRunning;
  job.end.reset();
  job.elapsed = Seconds(5);
  job.usage = {};
  return job;
}

Jobs many(Job (*make)(int64_t), int64_t from, int64_t to) {
  Jobs jobs;
  for (; from < to; ++from) {
    jobs.push_back(make(from));
  }
  return jobs;
}

JobWriter writer_with(Store& store, Jobs jobs) {
  JobWriter writer = must(store.write_jobs());
  for (Job& job : jobs) {
    must(writer.add(std::move(job)));
  }
  return writer;
}

/// Added, updated and unchanged.
std::array<int64_t, 3> write(Store& store, Jobs jobs) {
  const WriteCounts counts = must(writer_with(store, std::move(jobs)).commit());
  return {counts.added, counts.updated, counts.unchanged};
}

JobVisitor into(Jobs& jobs) {
  return [&](StoredJob&& stored) {
    jobs.push_back(std::move(stored.job));
    return Status();
  };
}

Jobs all_of(Store& store, const JobFilter& filter = {}) {
  Jobs jobs;
  must(store.read(filter, into(jobs)));
  return jobs;
}

auto parts(const JobSummary& job) {
  return std::tuple(job.cluster, job.user, job.account, job.partition, job.name, job.stem,
                    job.array, job.state, job.date, job.elapsed, job.time_limit,
                    job.cpus_chargeable, job.cpus, job.gpus, job.memory, job.peak_memory,
                    job.cpu_time, job.gpu_time);
}

void expect_holds(Store& store, const Jobs& jobs) {
  ASSERT_EQ(all_of(store), jobs);
  int64_t row = 0;
  must(store.scan({}, [&](const JobSummary& summary) {
    const Job& job = jobs.at(row);
    EXPECT_EQ(summary.row, row++);
    EXPECT_TRUE(parts(summary) == parts(summarise(job, name_stem(job.request.name)))) << job;
  }));
  EXPECT_EQ(row, std::ssize(jobs));
}

std::string first_column(Database& database, std::string_view sql) {
  std::string text;
  must(database.query(sql, {}, [&](Values row) {
    text += bytes_in(row[0]);
    return Status();
  }));
  return text;
}

class StoreTest : public testing::Test {
 protected:
  Store open() { return must(Store::open(path, Store::IfAbsent::kCreate, Millis(10))); }

  TestStore place;
  std::string path = place.location();
};

using SqliteStoreTest = StoreTest;

TEST_F(StoreTest, KeepsEveryField) {
  Job job;
  int64_t next = 0;
  for_each_field(
      [&]<class T>(std::string_view name, T& field) {
        if constexpr (std::is_same_v<T, std::string>) {
          field = name;
        } else if constexpr (std::is_same_v<T, std::optional<Time>>) {
          field = at(++next);
        } else if constexpr (std::is_enum_v<T>) {
          field = static_cast<T>(10);
        } else {
          field.emplace(kMaxCount - ++next);
        }
      },
      job);
  Store store = open();
  write(store, {job, {.id = "007"}});
  expect_holds(store, {job, {.id = "007"}});
}

TEST_F(StoreTest, ImportingAgainChangesNothing) {
  Store store = open();
  const Jobs jobs = many(finished, 0, 300);
  EXPECT_THAT(write(store, jobs), ElementsAre(300, 0, 0));
  EXPECT_THAT(write(store, jobs), ElementsAre(0, 0, 300));
  expect_holds(store, jobs);
}

TEST_F(StoreTest, TheLaterStateWinsInEitherOrder) {
  Store store = open();
  EXPECT_THAT(write(store, {running(1), finished(1), finished(2), running(2), running(3)}),
              ElementsAre(3, 1, 1));
  EXPECT_THAT(write(store, {running(1), finished(3)}), ElementsAre(0, 1, 1));
  expect_holds(store, many(finished, 1, 4));
}

TEST_F(StoreTest, MatchesRecordsWithNoClusterOrOnlyARawId) {
  Job whole = finished(9);
  whole.raw_id = std::exchange(whole.id, "4_1");
  Job poor = finished(9);
  poor.cluster = "";
  for (const Jobs& order : {Jobs{whole, poor}, Jobs{poor, whole}}) {
    Store together = must(Store::open(path, Store::IfAbsent::kPretend));
    write(together, order);
    expect_holds(together, {whole});
    Store apart = must(Store::open(path, Store::IfAbsent::kPretend));
    write(apart, {order[0]});
    write(apart, {order[1]});
    expect_holds(apart, {whole});
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(StoreTest, KeepsAttemptsAndClustersApartAndFindsThem) {
  Jobs jobs(5, finished(12));
  jobs[1].cluster = "other";
  jobs[1].start = at(1023);
  jobs[2].submit = at(5000);
  jobs[3].id = "12_1";
  jobs[4].id = "120";
  Store store = open();
  EXPECT_THAT(write(store, jobs), ElementsAre(5, 0, 0));
  std::vector<Job> found;
  for (StoredJob& stored : must(store.find("12"))) {
    found.push_back(std::move(stored.job));
  }
  EXPECT_THAT(found, ElementsAre(jobs[0], jobs[1], jobs[3], jobs[2]));
  EXPECT_THAT(all_of(store, {.clusters = {"other"}}), ElementsAre(jobs[1]));
  EXPECT_EQ(must(store.job_at(4)), jobs[4]);
}

TEST_F(StoreTest, SummariesFollowTheRowsAcrossBlocks) {
  Store store = open();
  Jobs expected;
  for (const int64_t size : {kJobsABlock - 1, kJobsABlock, kJobsABlock + 5, 2 * kJobsABlock + 1}) {
    const int64_t before = std::ssize(expected);
    Jobs batch = many(running, before, size);
    expected.insert(expected.end(), batch.begin(), batch.end());
    for (const int64_t row : {size % 7, before, size - 2}) {
      batch.push_back(expected[row] = finished(row));
    }
    write(store, batch);
    expect_holds(store, expected);
  }
}

TEST_F(StoreTest, GivesACirclesHistoryAsItStoodAtATime) {
  Store store = open();
  write(store, {finished(0), finished(1), finished(3), finished(6), finished(9), running(12),
                running(900)});
  const uint64_t key = circle_keys(finished(0).request)[1];
  Jobs recent;
  must(store.recent(Circle::kKind, key, at(1079), 2, into(recent)));
  EXPECT_THAT(recent, ElementsAre(finished(6), finished(3)));
  Jobs active;
  must(store.active(Circle::kKind, key, at(1079), 9, into(active)));
  EXPECT_THAT(active, ElementsAre(running(12), finished(9)));
}

TEST_F(StoreTest, AFirstLoadLeavesTheSchemaAsItWas) {
  Store store = open();
  const auto schema = [&] {
    return first_column(store.database(), on_postgres()
                                              ? "SELECT indexdef FROM pg_indexes ORDER BY 1"
                                              : "SELECT sql FROM sqlite_master ORDER BY name");
  };
  const std::string before = schema();
  writer_with(store, many(finished, 0, 600));
  expect_holds(store, {});
  EXPECT_EQ(schema(), before);
  write(store, many(finished, 0, 600));
  EXPECT_EQ(schema(), before);
}

TEST_F(StoreTest, AKilledWriterLeavesTheStoreWhole) {
  Jobs committed;
  // A first load uses a rollback journal, and later ones the write-ahead log.
  for (const int64_t size : {100, 200}) {
    open();
    const pid_t child = fork();
    if (child == 0) {
      Store store = open();
      JobWriter writer = must(store.write_jobs());
      if (!on_postgres()) {
        must(store.database().run("PRAGMA cache_size = 8"));  // So that pages reach the disk.
      }
      for (Job& job : many(finished, 0, 3 * kJobsABlock)) {
        must(writer.add(std::move(job)));
      }
      raise(SIGKILL);
    }
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    ASSERT_EQ(WTERMSIG(status), SIGKILL);
    EXPECT_TRUE(on_postgres() || fs::exists(path + "-journal") || fs::file_size(path + "-wal") > 0);
    // A server takes a moment to see that its client has gone.
    Store store = must(Store::open(path, Store::IfAbsent::kCreate));
    EXPECT_TRUE(on_postgres() || first_column(store.database(), "PRAGMA integrity_check") == "ok");
    expect_holds(store, committed);
    write(store, committed = many(running, 0, size));
  }
}

TEST_F(StoreTest, ASecondWriterIsToldOfTheFirst) {
  Store first = open();
  write(first, {finished(1)});
  const JobWriter writer = writer_with(first, {finished(2)});
  Store second = open();
  EXPECT_THAT(error_of(second.write_jobs()), HasSubstr("locked by another process"));
  expect_holds(second, {finished(1)});
}

TEST_F(SqliteStoreTest, IsPrivateToItsOwner) {
  Store store = open();
  write(store, {finished(1)});
  write(store, {finished(2)});
  const fs::path folder = fs::path(path).parent_path();
  EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
  for (const auto& file : fs::directory_iterator(folder)) {
    EXPECT_EQ(file.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << file;
  }
}

TEST_F(StoreTest, MigratesAllAtOnceOrNotAtAll) {
  Store store = open();
  write(store, {finished(1)});
  Database& database = store.database();
  std::vector<Migration> steps = migrations();
  steps.push_back({"CREATE TABLE later (id {ROW_KEY})"});
  steps.push_back({"not SQL"});
  EXPECT_FALSE(migrate(database, steps).ok());
  EXPECT_FALSE(must(database.has_table("later")));
  steps.pop_back();
  must(migrate(database, steps));
  EXPECT_TRUE(must(database.has_table("later")));
  EXPECT_EQ(must(database.integer("SELECT version FROM jobfit_schema")), std::ssize(steps));
  expect_holds(store, {finished(1)});
}

TEST_F(SqliteStoreTest, RefusesUntouchedWhatIsNotItsOwn) {
  const auto expect_refused = [&](const char* reason) {
    const std::string before = must(read_file(path, kGiB));
    EXPECT_THAT(error_of(Store::open(path, Store::IfAbsent::kCreate)), HasSubstr(reason));
    EXPECT_TRUE(must(read_file(path, kGiB)) == before);
  };
  must(open().database().run("UPDATE jobfit_schema SET version = version + 1"));
  expect_refused("upgrade jobfit");
  const Scratch scratch;
  path = scratch.path("other.db");
  must(must(open_database(path, Millis(10)))->run("CREATE TABLE recipes (name)"));
  expect_refused("another program");
  path = scratch.write("sacct.txt", "JobID|State|Elapsed\n");
  expect_refused("not a jobfit store");
}

TEST_F(StoreTest, ReportsDamagedSummaries) {
  Store store = open();
  write(store, {finished(1)});
  must(store.database().run("UPDATE summaries SET packed = substr(packed, 1, 9)"));
  EXPECT_THAT(error_of(store.scan({}, [](const JobSummary&) {})), HasSubstr("damaged"));
}

}  // namespace
}  // namespace jobfit::store
