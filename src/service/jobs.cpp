#include "service/jobs.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::service {
namespace {

void add_to(JobLine& line, Job&& job) {
  line.tally.add(summarise(job, ""));
  ++line.states[job.state];
  if (line.tally.jobs == 1) {
    line.job = std::move(job);
    return;
  }
  line.job.elapsed = std::max(line.job.elapsed, job.elapsed);
  line.job.usage.peak_memory = std::max(line.job.usage.peak_memory, job.usage.peak_memory);
}

}  // namespace

Error no_such_job(std::string_view id) {
  return fail("the store has no job {}; jobfit jobs lists those that it has", quote(id))
      .because(Cause::kNotFound);
}

JobLine line_of(Job job) {
  JobLine line;
  add_to(line, std::move(job));
  return line;
}

Result<int64_t> list_jobs(store::Store& store, const JobsQuery& query,
                          const std::function<void(JobLine&&)>& visit) {
  TRY_ASSIGN(const auto snapshot, store.snapshot());
  return visit_page(store, query, [&](std::span<const int64_t> rows) -> Status {
    JobLine line;
    for (const int64_t row : rows) {
      TRY_ASSIGN(Job job, store.job_at(row));
      add_to(line, std::move(job));
    }
    if (rows.size() > 1) {
      line.is_array = true;
      line.job.id = std::string(array_of(line.job.id));
    }
    visit(std::move(line));
    return {};
  });
}

Result<std::vector<JobLine>> show_job(store::Store& store, std::string_view id,
                                      const JobFilter& filter) {
  TRY_ASSIGN(auto jobs, store.find(id));
  std::vector<JobLine> lines;
  int64_t last_row = 0;
  for (auto& [row, job] : jobs) {
    if (filter.admits(summarise(job, ""))) {
      lines.push_back(line_of(std::move(job)));
      last_row = row;
    }
  }
  if (lines.empty()) {
    return no_such_job(id);
  }
  TRY_ASSIGN(lines.back().texts, store::texts_of(store.database(), last_row));
  return lines;
}

}  // namespace jobfit::service
