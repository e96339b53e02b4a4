#pragma once

#include <unistd.h>

#include <vector>

#include "base/text.h"
#include "formats/history.h"
#include "support/expect.h"

namespace jobfit::formats {

struct History {
  std::vector<Job> jobs;
  ReadSummary summary;
};

inline ReadOptions in_utc(ReadOptions options = {}) {
  options.timezone = must(Timezone::named("UTC"));
  return options;
}

inline Result<History> read_input(Input input, const ReadOptions& options = in_utc()) {
  History history;
  const auto add = [&](Job&& job) {
    history.jobs.push_back(std::move(job));
    return Status();
  };
  const auto restart = [&] {
    history.jobs.clear();
    return Status();
  };
  TRY_ASSIGN(history.summary, read_history(input, options, {.add = add, .restart = restart}));
  return history;
}

inline Result<History> read_text(std::string_view text, const ReadOptions& options = in_utc()) {
  TRY_ASSIGN(File file, File::scratch());
  TRY(file.write(text));
  lseek(file.descriptor(), 0, SEEK_SET);
  return read_input(Input(std::move(file)), options);
}

inline std::string fixture(std::string_view name) {
  return must(read_file(fmt::format("{}/tests/fixtures/{}", JOBFIT_SOURCE_DIR, name), kMiB));
}

/// The jobs of a text that has no bad row.
inline std::vector<Job> jobs_in(std::string_view text, ReadOptions options = in_utc()) {
  options.strict = true;
  return must(read_text(text, options)).jobs;
}

inline Job job_in(std::string_view text) {
  const auto jobs = jobs_in(text);
  EXPECT_EQ(jobs.size(), 1U) << text;
  return jobs.at(0);
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

}  // namespace jobfit::formats
