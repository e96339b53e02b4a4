#include "service/jobs.h"

#include <algorithm>

#include "base/text.h"

namespace jobfit::service {
namespace {

struct Entry {
  std::optional<Time> date;
  double waste = 0;
  std::vector<int64_t> rows;
};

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

Result<std::vector<Entry>> find_entries(store::Store& store, const JobsQuery& query) {
  std::vector<Entry> entries;
  // Ids come round again, so an array is known by its owner and name too.
  std::map<std::string, size_t> arrays;
  TRY(store.scan(query.filter, [&](const JobSummary& job) {
    if (job.row >= query.rows) {
      return;
    }
    size_t place = entries.size();
    if (query.fold_arrays && !job.array.empty()) {
      place = arrays
                  .emplace(fmt::format("{} {} {} {}", job.array, job.cluster, job.user, job.name),
                           place)
                  .first->second;
    }
    Entry& entry = place == entries.size() ? entries.emplace_back(Entry{job.date}) : entries[place];
    entry.rows.push_back(job.row);
    if (query.by_waste) {
      insight::Tally tally;
      tally.add(job);
      entry.waste += tally.cost(query.prices, &insight::ResourceTally::avoidable);
    }
  }));
  return entries;
}

}  // namespace

Result<int64_t> list_jobs(store::Store& store, const JobsQuery& query,
                          const std::function<void(JobLine&&)>& visit) {
  TRY_ASSIGN(const auto snapshot, store.snapshot());
  TRY_ASSIGN(auto entries, find_entries(store, query));
  const auto shown = std::span(entries).first(
      query.limit == 0 ? entries.size() : std::min(query.offset + query.limit, entries.size()));
  std::ranges::partial_sort(
      entries, entries.begin() + std::ssize(shown), std::greater(),
      [](const Entry& entry) { return std::tie(entry.waste, entry.date, entry.rows.front()); });
  for (const Entry& entry : shown.subspan(std::min(query.offset, shown.size()))) {
    JobLine line;
    for (const int64_t row : entry.rows) {
      TRY_ASSIGN(Job job, store.job_at(row));
      add_to(line, std::move(job));
    }
    if (entry.rows.size() > 1) {
      line.is_array = true;
      line.job.id = std::string(array_of(line.job.id));
    }
    visit(std::move(line));
  }
  return std::ssize(entries);
}

Result<std::vector<JobLine>> show_job(store::Store& store, std::string_view id,
                                      const JobFilter& filter) {
  TRY_ASSIGN(auto jobs, store.find(id));
  std::vector<JobLine> lines;
  int64_t last_row = 0;
  for (auto& [row, job] : jobs) {
    if (filter.admits(summarise(job, ""))) {
      add_to(lines.emplace_back(), std::move(job));
      last_row = row;
    }
  }
  if (lines.empty()) {
    return fail("the store has no job {}; jobfit jobs lists those that it has", quote(id))
        .because(Cause::kNotFound);
  }
  TRY_ASSIGN(lines.back().texts, store::texts_of(store.database(), last_row));
  return lines;
}

}  // namespace jobfit::service
