#include "store/job_rows.h"

#include <type_traits>

#include "base/text.h"
#include "job/program_key.h"
#include "job/task.h"
#include "job/traits.h"
#include "store/schema.h"
#include "store/values.h"

namespace jobfit::store {
namespace {

/// The fields' columns, quoted since some are words of SQL.
const std::string& field_columns() {
  static const std::string kColumns = [] {
    std::vector<std::string> names;
    const Job job;
    for_each_field(
        [&]<class T>(std::string_view name, const T& /*field*/) {
          const bool in_millis = std::is_same_v<T, std::optional<Millis>>;
          names.push_back(fmt::format("\"{}{}\"", name.substr(0, name.size() - (in_millis ? 1 : 0)),
                                      in_millis ? "ms" : ""));
        },
        job);
    return join(names, ", ");
  }();
  return kColumns;
}

void append_row(const StoredJob& entry, std::vector<Value>& values) {
  const Job& job = entry.job;
  values.emplace_back(entry.row);
  for (const uint64_t key :
       is_engine(job.cluster) ? task_keys(job) : circle_keys(as_submitted(job))) {
    values.emplace_back(static_cast<int64_t>(key));
  }
  values.push_back(is_active(job.state) ? Value() : stored(job.end.value_or(Time())));
  const std::string& traits = job.request.traits;
  const uint64_t program = traits.empty() ? 0 : program_key_of(job.request, parse_traits(traits));
  values.push_back(program == 0 ? Value() : Value(static_cast<int64_t>(program)));
  for_each_field([&](std::string_view, const auto& field) { values.push_back(stored(field)); },
                 job);
}

std::string insert_statement(size_t rows, size_t columns) {
  const std::string row = "(" + join(std::vector<std::string>(columns, "?"), ",") + ")";
  return fmt::format("INSERT INTO jobs (seq, {}, {}, {}, ended, program_key, {}) VALUES {}",
                     kCircleColumns[0], kCircleColumns[1], kCircleColumns[2], field_columns(),
                     join(std::vector(rows, row), ","));
}

}  // namespace

Status select_jobs(Database& database, std::string_view clauses,
                   std::initializer_list<Value> parameters, const JobVisitor& visit) {
  const std::string sql = fmt::format("SELECT seq, {} FROM jobs {}", field_columns(), clauses);
  return database.query(sql, parameters, [&](Values row) {
    StoredJob entry{.row = integer_in(row[0]).value_or(0)};
    size_t place = 0;
    for_each_field([&](std::string_view, auto& field) { load(row[++place], field); }, entry.job);
    return visit(std::move(entry));
  });
}

Result<int64_t> count_jobs(Database& database) {
  TRY_ASSIGN(const auto last, database.integer("SELECT max(seq) FROM jobs"));
  return last.value_or(-1) + 1;
}

Status insert_jobs(Database& database, std::span<const StoredJob> jobs) {
  // Many rows a statement spare the engine from finding its place in each index again.
  constexpr size_t kRowsAtOnce = 32;
  std::vector<Value> values;
  std::string sql;
  size_t sql_rows = 0;
  while (!jobs.empty()) {
    const size_t rows = jobs.size() >= kRowsAtOnce ? kRowsAtOnce : 1;
    values.clear();
    for (const StoredJob& entry : jobs.first(rows)) {
      append_row(entry, values);
    }
    if (std::exchange(sql_rows, rows) != rows) {
      sql = insert_statement(rows, values.size() / rows);
    }
    TRY(database.query(sql, values, nullptr));
    jobs = jobs.subspan(rows);
  }
  return {};
}

}  // namespace jobfit::store
