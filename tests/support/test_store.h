#pragma once

#include "support/command.h"
#include "support/scratch.h"

namespace jobfit {

/// This run's engine is the PostgreSQL of tests/lab/postgres-lab.
inline bool on_postgres() {
  return environment_value("POSTGRES_LAB_DIR").has_value();
}

/// A place for a store that is one test's own, on the engine of this run: a file that does not
/// exist yet, or a blank database. Where PostgreSQL is wanted and cannot run, the test is skipped.
class TestStore {
 public:
  TestStore() {
    if (!on_postgres()) {
      return;
    }
    const Outcome made = run_command({kLab, "create"});
    if (made.code == 0) {
      location_ = made.out.substr(0, made.out.find('\n'));
      made_ = true;
    } else if (environment_value("JOBFIT_NO_SKIP") == "1" ||
               run_command({kLab, "check"}).code == 0) {
      throw std::runtime_error(made.err);
    } else {
      [&] { GTEST_SKIP() << made.err; }();
    }
  }
  TestStore(const TestStore&) = delete;
  TestStore& operator=(const TestStore&) = delete;
  ~TestStore() {
    if (made_) {
      run_command({kLab, "drop", location_});
    }
  }

  /// For Store::open, or --db.
  [[nodiscard]] const std::string& location() const { return location_; }

 private:
  static constexpr const char* kLab = JOBFIT_SOURCE_DIR "/tests/lab/postgres-lab";

  Scratch scratch_;
  std::string location_ = scratch_.path("new/jobs.db");
  bool made_ = false;
};

}  // namespace jobfit
