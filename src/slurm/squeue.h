#pragma once

#include <algorithm>
#include <array>

#include "base/text.h"
#include "formats/tres.h"
#include "slurm/queue_cells.h"
#include "slurm/tables.h"

// Reading squeue's jobs into entries: QueuedJob, or WatchedJob.

namespace jobfit::slurm::squeue {

template <class Entry>
struct Field {
  Text name;
  void (*read)(Text cell, Entry& entry);
};

template <class Entry, std::string Entry::*field>
void read_text(Text cell, Entry& entry) {
  entry.*field = text_of(cell);
}

template <class Entry, std::string Request::*field>
void read_request(Text cell, Entry& entry) {
  entry.job.request.*field = text_of(cell);
}

template <class Entry, std::optional<Time> Job::*field>
void read_time(Text cell, Entry& entry) {
  entry.job.*field = time_of(cell);
}

template <class Entry>
void read_time_limit(Text cell, Entry& entry) {
  const auto limit = parse_time_option(cell);
  entry.job.request.time_limit = limit.ok() ? *limit : std::nullopt;
}

/// The field "tres-alloc".
template <class Entry>
void read_allocation(Text cell, Entry& entry) {
  formats::Cells cells;
  if (formats::Tres tres; formats::parse_tres(cell, cells, tres).ok()) {
    formats::apply_tres(tres, tres, entry.job);
  }
}

template <class Entry>
constexpr auto kCommonFields = std::to_array<Field<Entry>>({
    {"JobID", [](Text cell, Entry& entry) { entry.job.raw_id = cell; }},
    {"Reason", read_text<Entry, &Entry::reason>},
    {"UserName", read_request<Entry, &Request::user>},
    {"Account", read_request<Entry, &Request::account>},
    {"QOS", read_request<Entry, &Request::qos>},
    {"Partition", read_request<Entry, &Request::partition>},
    {"Name", read_request<Entry, &Request::name>},
    {"Feature", read_request<Entry, &Request::features>},
    {"PriorityLong",
     [](Text cell, Entry& entry) { entry.priority = parse_integer(cell).value_or(0); }},
    {"SubmitTime", read_time<Entry, &Job::submit>},
    {"StartTime", read_time<Entry, &Job::start>},
    {"EndTime", read_time<Entry, &Job::end>},
    {"TimeLimit", read_time_limit<Entry>},
    {"Dependency", read_text<Entry, &Entry::dependency>},
    {"Reservation", read_text<Entry, &Entry::reservation>},
    {"ReqNodes", read_text<Entry, &Entry::required_nodes>},
    {"Licenses", read_text<Entry, &Entry::licenses>},
});

/// Reads the common fields, and then `own_fields` in their order.
template <class Entry>
Result<std::vector<Entry>> read_jobs(const Client& client, Words options,
                                     std::span<const Field<Entry>> own_fields) {
  std::vector<Field<Entry>> fields(kCommonFields<Entry>.begin(), kCommonFields<Entry>.end());
  std::ranges::copy(own_fields, std::back_inserter(fields));
  std::vector<Text> names;
  std::ranges::transform(fields, std::back_inserter(names), &Field<Entry>::name);
  options.insert(options.begin(), {"squeue", "--noconvert"});
  std::vector<Entry> entries;
  TRY(read_formatted_rows(client, std::move(options), names, [&](Row row) {
    Entry& entry = entries.emplace_back();
    for (size_t place = 0; place < row.size(); ++place) {
      fields[place].read(trim(row[place]), entry);
    }
    return Status();
  }));
  return entries;
}

}  // namespace jobfit::slurm::squeue
