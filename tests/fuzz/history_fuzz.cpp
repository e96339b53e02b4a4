// The input is a history file. Its content chooses the parser, so each parser's target is this
// program with seeds of that format.

#include <sys/mman.h>
#include <unistd.h>

#include <vector>

#include "formats/history.h"
#include "formats/jobs_csv.h"
#include "require.h"

namespace {

using namespace jobfit;

/// No jobs if the text is refused.
std::vector<Job> jobs_in(std::string_view text, formats::ReadOptions options) {
  File file(memfd_create("fuzz", 0));
  require(file.write(text).ok() && lseek(file.descriptor(), 0, SEEK_SET) == 0);
  formats::Input input(std::move(file));
  std::vector<Job> jobs;
  const auto add = [&](Job&& job) {
    jobs.push_back(std::move(job));
    return Status();
  };
  const auto restart = [&] {
    jobs.clear();
    return Status();
  };
  options.timezone = *Timezone::named("UTC");
  const auto summary = read_history(input, options, {.add = add, .restart = restart});
  require(summary.ok() ? summary->jobs == std::ssize(jobs) : !summary.error().message.empty());
  return summary.ok() ? jobs : std::vector<Job>();
}

/// Whatever jobs a text holds, their export imports to the same jobs.
void check_history(std::string_view text, const formats::ReadOptions& options) {
  const std::vector<Job> jobs = jobs_in(text, options);
  std::string exported = formats::jobs_csv_header();
  for (const Job& job : jobs) {
    exported += formats::jobs_csv_row(job);
  }
  require(jobs.empty() || jobs_in(exported, {.strict = true}) == jobs);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  formats::ReadOptions options{.path = "/benchmarks/rule/sample.tsv"};
  if (size % 8 == 0) {
    options.columns = {"JobID", "JobName", "State", "Elapsed", "MaxRSS"};
  }
  check_history(text, options);
  return 0;
}
