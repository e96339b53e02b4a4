#include "formats/jobs_csv.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/csv.h"

namespace jobfit::formats {
namespace {

using Cell = std::string_view;

const std::vector<std::string>& field_names() {
  static const auto names = [] {
    std::vector<std::string> all;
    for_each_field([&](std::string_view name) { all.emplace_back(name); });
    return all;
  }();
  return names;
}

Status read_cell(Cells& /*cells*/, Cell cell, std::string& text) {
  text = clean_text(unguard(cell));
  return {};
}

Status read_cell(Cells& cells, Cell cell, std::optional<int64_t>& count) {
  return cells.whole(cell, kMaxCount, count);
}

Status read_cell(Cells& cells, Cell cell, std::optional<Bytes>& size) {
  return cells.size(cell, 1, size);
}

Status read_cell(Cells& cells, Cell cell, std::optional<Time>& time) {
  return cells.time(cell, time);
}

Status read_cell(Cells& cells, Cell cell, std::optional<Millis>& span) {
  return cells.seconds(cell, span);
}

Status read_cell(Cells& cells, Cell cell, std::optional<Seconds>& span) {
  std::optional<int64_t> count;
  TRY(cells.whole(cell, kMaxSeconds, count));
  if (count) {
    span = Seconds(*count);
  }
  return {};
}

Status read_cell(Cells& /*cells*/, Cell cell, State& state) {
  const auto parsed = parse_state(cell);
  state = parsed.value_or(State::kUnknown);
  return parsed || is_unknown_word(cell) ? Status() : fail("not a Slurm state");
}

Status read_cell(Cells& /*cells*/, Cell cell, Source& source) {
  const auto parsed = parse_source(cell);
  source = parsed.value_or(Source::kUnknown);
  return parsed ? Status() : fail("not a source of usage figures");
}

std::string written(const std::string& text) {
  return csv_text(text);
}
std::string written(State state) {
  return std::string(name_of(state));
}
std::string written(Source source) {
  return std::string(name_of(source));
}
std::string written(int64_t count) {
  return std::to_string(count);
}
std::string written(Bytes size) {
  return written(size.count());
}
std::string written(Seconds span) {
  return written(span.count());
}
std::string written(Time time) {
  return written(time.time_since_epoch());
}
std::string written(Millis span) {
  const int64_t fraction = span.count() % 1000;
  return written(span.count() / 1000) + (fraction == 0 ? "" : fmt::format(".{:03}", fraction));
}
template <class T>
std::string written(const std::optional<T>& value) {
  return value ? written(*value) : "";
}

class JobsCsvDialect : public Dialect {
 public:
  explicit JobsCsvDialect(std::span<const std::string> keys) {
    for (const auto& name : field_names()) {
      const auto found = std::ranges::find(keys, column_key(name));
      places_.push_back(found == keys.end() ? std::nullopt
                                            : std::optional<size_t>(found - keys.begin()));
    }
  }

  Status check_columns(Reading& /*reading*/) const override {
    std::vector<std::string> lacking;
    for (size_t field = 0; field < places_.size(); ++field) {
      const std::string& name = field_names()[field];
      if (!places_[field] && (name == "id" || name == "submit" || name == "start" ||
                              name == "end" || name == "state")) {
        lacking.push_back(name);
      }
    }
    if (!lacking.empty()) {
      return fail("the jobs CSV lacks the column {}; it needs id, submit, start, end and state",
                  join(lacking, " and "));
    }
    return {};
  }

  Status parse(Row row, Reading& reading, Record& record) const override {
    Job& job = record.job;
    Status status;
    auto place = places_.begin();
    for_each_field(
        [&](std::string_view name, auto& field) {
          const Cell cell = *place ? row[**place] : Cell();
          ++place;
          if (!cell.empty() && status.ok()) {
            if (const Status parsed = read_cell(reading.cells, cell, field); !parsed.ok()) {
              status = bad_cell(name, cell, parsed.error());
            }
          }
        },
        job);
    TRY(status);
    return complete(job);
  }

  Status accept(Record&& record, Reading& reading) const override {
    return reading.add_whole_job(std::move(record.job));
  }

 private:
  static Status complete(Job& job) {
    if (job.id.empty()) {
      return fail("id is empty");
    }
    if (job.state == State::kUnknown && !job.submit) {
      return fail("state and submit are both empty, so this is not a job");
    }
    if (job.state == State::kUnknown && std::ranges::none_of(job.id, is_digit)) {
      return fail("id is {} and state is empty, so this looks like a row of totals", quote(job.id));
    }
    if (!job.elapsed && job.start && job.end && job.end < job.start) {
      return fail("end is before start");
    }
    // Tools that hold a column as floating point write id 12 as "12.0".
    if (job.id.ends_with(".0") && all_digits(Cell(job.id).substr(0, job.id.size() - 2))) {
      job.id.resize(job.id.size() - 2);
    }
    for (Source* source : {&job.usage.memory_source, &job.usage.cpu_source}) {
      *source = *source == Source::kUnknown ? Source::kTrace : *source;
    }
    return {};
  }

  /// The column of each field, in the order of for_each_field().
  std::vector<std::optional<size_t>> places_;
};

}  // namespace

bool is_jobs_csv_column(std::string_view key) {
  static const auto keys = [] {
    std::set<std::string, std::less<>> all;
    for_each_field([&](std::string_view name) { all.insert(column_key(name)); });
    return all;
  }();
  return keys.contains(key);
}

std::unique_ptr<Dialect> jobs_csv_dialect(std::span<const std::string> keys) {
  return std::make_unique<JobsCsvDialect>(keys);
}

std::string jobs_csv_header() {
  return join(field_names(), ",") + '\n';
}

std::string jobs_csv_row(const Job& job) {
  std::string row;
  for_each_field([&](std::string_view, const auto& field) { row.append(written(field)) += ','; },
                 job);
  row.back() = '\n';
  return row;
}

}  // namespace jobfit::formats
