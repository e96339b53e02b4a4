#pragma once

#include <span>
#include <vector>

#include "formats/jobs_csv.h"
#include "store/store.h"
#include "support/expect.h"

// The two ways of a test's jobs into a store.
namespace jobfit {

/// For `jobfit import`.
inline std::string csv_of(std::span<const Job> jobs) {
  std::string csv = formats::jobs_csv_header();
  for (const Job& job : jobs) {
    csv += formats::jobs_csv_row(job);
  }
  return csv;
}

inline void store_jobs(store::Store& store, std::vector<Job> jobs) {
  auto writer = must(store.write_jobs());
  for (Job& job : jobs) {
    must(writer.add(std::move(job)));
  }
  must(writer.commit());
}

}  // namespace jobfit
