#include <malloc.h>

#include <limits>
#include <thread>

#include "store/location.h"
#include "store/schema.h"
#include "store/store.h"
#include "support/test_store.h"

// What the seam promises, on either engine.
namespace jobfit::store {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
bool is_busy(const Result<T>& result) {
  return !result.ok() && result.error().cause == Cause::kBusy;
}

Words texts(Database& database, std::string_view sql) {
  Words found;
  must(database.query(sql, {}, [&](Values row) {
    found.emplace_back(bytes_in(row[0]));
    return Status();
  }));
  return found;
}

class DatabaseTest : public testing::Test {
 protected:
  void SetUp() override {
    one = connect();
    Transaction making = must(Transaction::begin(*one, Access::kWrite));
    must(one->run(one->with_types("CREATE TABLE t (n {ROW_KEY}, word TEXT, bytes {BYTES})")));
    must(making.commit());
    two = connect();
  }

  std::unique_ptr<Database> connect(Millis patience = Millis(200)) {
    return must(open_database(place.location(), patience));
  }
  static Status add(Database& database, int64_t number) {
    return database.run("INSERT INTO t (n) VALUES (?)", {number});
  }
  static int64_t rows(Database& database) {
    return must(database.integer("SELECT count(*) FROM t")).value_or(-1);
  }

  TestStore place;
  std::unique_ptr<Database> one;
  std::unique_ptr<Database> two;
};

TEST_F(DatabaseTest, KeepsAnyValue) {
  const Words odd = {"", "it's ?", "a\0b"s, "\xff\xc3", "\xed\xa0\x80", "\U0010f041\u00e9"};
  must(one->run("INSERT INTO t VALUES (?, ?, ?)", {int64_t{1}, Value(), Value()}));
  for (int64_t key = std::numeric_limits<int64_t>::min(); const std::string& text : odd) {
    must(one->run("INSERT INTO t VALUES (?, ?, ?)", {key, text, Blob{text}}));
    EXPECT_EQ(must(one->integer("SELECT n FROM t WHERE word = ? AND word <> '?'", {text})), key++);
  }
  EXPECT_EQ(texts(*one, "SELECT word FROM t WHERE word IS NOT NULL ORDER BY n"), odd);
  EXPECT_EQ(texts(*one, "SELECT bytes FROM t WHERE bytes IS NOT NULL ORDER BY n"), odd);
  EXPECT_EQ(must(one->integer("SELECT 7 WHERE ? IS NULL", {Value()})), 7);
}

TEST_F(DatabaseTest, SumsAreIntegers) {
  EXPECT_EQ(must(one->integer("SELECT sum(n) FROM t")), std::nullopt);
  for (const int64_t total : {0L, 7L, -12345L, 100'000'000L, -9'000'000'000'000'000'001L}) {
    must(one->run("DELETE FROM t"));
    must(add(*one, total));
    EXPECT_EQ(must(one->integer("SELECT sum(n) FROM t")), total);
  }
}

TEST_F(DatabaseTest, TextComparesByteByByte) {
  for (int64_t key = 0; const std::string_view word : {"a", "\u00e9", "B", "1_2", "12", "1+2"}) {
    must(one->run("INSERT INTO t (n, word) VALUES (?, ?)", {++key, word}));
  }
  EXPECT_THAT(texts(*one, "SELECT word FROM t ORDER BY word"),
              ElementsAre("1+2", "12", "1_2", "B", "a", "\u00e9"));
}

TEST_F(DatabaseTest, WritersExcludeEachOtherButNotReaders) {
  Transaction writing = must(Transaction::begin(*one, Access::kWrite));
  must(add(*one, 1));
  EXPECT_TRUE(is_busy(Transaction::begin(*two, Access::kWrite)));
  EXPECT_TRUE(is_busy(add(*two, 2)));
  EXPECT_EQ(rows(*two), 0);
  must(writing.commit());
  must(add(*two, 2));
  EXPECT_EQ(rows(*one), 2);
}

TEST_F(DatabaseTest, AWriterSeesWhatItWaitedFor) {
  const auto count_up = [&] {
    const auto database = connect(Seconds(60));
    for (int turn = 0; turn < 25; ++turn) {
      Transaction writing = must(Transaction::begin(*database, Access::kWrite));
      EXPECT_TRUE(add(*database, rows(*database)).ok());
      EXPECT_TRUE(writing.commit().ok());
    }
  };
  std::thread other(count_up);
  count_up();
  other.join();
  EXPECT_EQ(rows(*one), 50);
}

TEST_F(DatabaseTest, AReaderSeesOneSnapshot) {
  Transaction reading = must(Transaction::begin(*one, Access::kRead));
  EXPECT_EQ(rows(*one), 0);
  must(add(*two, 1));
  EXPECT_EQ(rows(*one), 0);
  must(reading.commit());
  EXPECT_EQ(rows(*one), 1);
}

TEST_F(DatabaseTest, OneAtATimeHoldsALock) {
  {
    const Turn turn = must(Turn::take(*one, "sync", Millis(0)));
    EXPECT_FALSE(must(one->try_lock("sync")));
    EXPECT_TRUE(is_busy(Turn::take(*two, "sync", Millis(0))));
    EXPECT_TRUE(Turn::take(*two, "train", Millis(0)).ok());
  }
  EXPECT_TRUE(must(two->try_lock("sync")));
  two.reset();
  EXPECT_TRUE(Turn::take(*one, "sync", Seconds(60)).ok());
}

TEST_F(DatabaseTest, ALargeResultIsNotHeldWholeWhileItsVisitorRunsOthers) {
  constexpr int64_t kRows = 400;
  const auto filling = [](int64_t key) { return std::string(100'000, static_cast<char>(key)); };
  Transaction writing = must(Transaction::begin(*one, Access::kWrite));
  for (int64_t key = 0; key < kRows; ++key) {
    must(one->run("INSERT INTO t (n, bytes) VALUES (?, ?)", {key, Blob{filling(key)}}));
  }
  must(writing.commit());
  const auto heap = [] { return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const int64_t before = heap();
  int64_t most = before;
  int64_t next = 0;
  must(two->query("SELECT n, bytes, word FROM t ORDER BY n", {}, [&](Values row) {
    if (next >= kRows / 4) {
      EXPECT_EQ(must(two->integer("SELECT n FROM t WHERE n = ?", {row[0]})), next);
    }
    EXPECT_EQ(integer_in(row[0]), next);
    EXPECT_TRUE(bytes_in(row[1]) == filling(next++));
    EXPECT_TRUE(std::holds_alternative<std::monostate>(row[2]));
    most = std::max(most, heap());
    return Status();
  }));
  EXPECT_EQ(next, kRows);
  EXPECT_LT(most - before, 12 * kMiB);
  EXPECT_EQ(error_of(two->query("SELECT n FROM t", {}, [](Values) { return fail("enough"); })),
            "enough");
  EXPECT_EQ(rows(*two), kRows);
}

TEST(Migration, SeveralMayOpenANewStoreAtOnce) {
  const TestStore place;
  std::vector<std::jthread> openers(4);
  for (std::jthread& opener : openers) {
    opener = std::jthread([&] {
      EXPECT_EQ(error_of(Store::open(place.location(), Store::IfAbsent::kCreate)), "(no error)");
    });
  }
  openers.clear();
  EXPECT_EQ(must(must(open_database(place.location(), Seconds(1)))
                     ->integer("SELECT sum(version) FROM jobfit_schema")),
            std::ssize(migrations()));
}

class PostgresTest : public DatabaseTest {
 protected:
  void SetUp() override {
    if (!on_postgres()) {
      GTEST_SKIP() << "this run is on SQLite";
    }
    DatabaseTest::SetUp();
  }

  /// Has the server end the first connection.
  void cut() {
    const int64_t process = must(one->integer("SELECT pg_backend_pid()")).value_or(0);
    ASSERT_EQ(must(two->integer(fmt::format("SELECT pg_terminate_backend({}, 60000)", process))),
              1);
  }
};

TEST_F(PostgresTest, ALostConnectionIsMadeAgainForTheNextUse) {
  must(add(*one, 1));
  cut();
  EXPECT_TRUE(is_busy(one->integer("SELECT 1")));
  must(add(*one, 2));
  EXPECT_EQ(rows(*two), 2);
}

TEST_F(PostgresTest, ALostTransactionDoesNotGoOn) {
  {
    Transaction writing = must(Transaction::begin(*one, Access::kWrite));
    must(add(*one, 1));
    cut();
    EXPECT_TRUE(is_busy(add(*one, 2)));
    EXPECT_TRUE(is_busy(add(*one, 3)));
    EXPECT_TRUE(is_busy(writing.commit()));
  }
  EXPECT_EQ(rows(*one), 0);
}

TEST_F(PostgresTest, ALostLockStopsItsHolder) {
  {
    const Turn turn = must(Turn::take(*one, "sync", Millis(0)));
    cut();
    EXPECT_TRUE(must(two->try_lock("sync")));
    EXPECT_TRUE(is_busy(add(*one, 1)));
    EXPECT_THAT(error_of(add(*one, 1)), HasSubstr("the turn to sync"));
  }
  EXPECT_FALSE(must(one->try_lock("sync")));
  EXPECT_EQ(rows(*one), 0);
}

TEST_F(PostgresTest, AFailedTransactionIsNotCalledCommitted) {
  must(one->try_lock("sync"));
  {
    Transaction writing = must(Transaction::begin(*one, Access::kWrite));
    must(add(*one, 1));
    EXPECT_FALSE(add(*one, 1).ok());
    one->unlock("sync");
    EXPECT_THAT(error_of(writing.commit()), HasSubstr("undone"));
  }
  EXPECT_EQ(rows(*one), 0);
  EXPECT_TRUE(must(two->try_lock("sync")));
}

TEST_F(PostgresTest, CommitsAreWaitedForWhateverTheServersDefault) {
  EXPECT_THAT(texts(*one,
                    "SELECT reset_val || ' ' || setting FROM pg_settings "
                    "WHERE name = 'synchronous_commit'"),
              ElementsAre("off on"));
}

TEST_F(PostgresTest, RefusesAnotherProgramsDatabase) {
  EXPECT_THAT(error_of(Store::open(place.location(), Store::IfAbsent::kCreate)),
              HasSubstr("another program"));
  EXPECT_FALSE(must(one->has_table("jobs")));
}

}  // namespace
}  // namespace jobfit::store
