#include <algorithm>

#include "base/text.h"
#include "formats/jobs_csv.h"
#include "formats/series_codec.h"
#include "service/documents.h"
#include "service/parameters.h"
#include "service/pulses.h"
#include "service/routes.h"
#include "service/series.h"
#include "store/cursors.h"

namespace jobfit::service {

Result<net::Response> jobs_route(const Call& call) {
  JobsQuery query{.prices = call.settings.prices};
  TRY_ASSIGN(query.filter, filter_of(call));
  TRY_ASSIGN(query.limit, page_size(call, 100));
  TRY_ASSIGN(query.sort, call.choice("sort", sort_names()));
  TRY_ASSIGN(const size_t order, call.choice("order", kOrderNames));
  TRY_ASSIGN(query.fold_arrays, call.flag("fold", true));
  query.ascending = order == 1;
  // A cursor is "PLACE.JOBS": jobs that arrive after the first page would shift the later ones.
  TRY_ASSIGN(query.rows, call.store.job_count());
  if (const auto cursor = call.value("cursor")) {
    std::string_view rest = *cursor;
    const auto offset = parse_integer(take_until(rest, '.'));
    query.rows = parse_integer(rest).value_or(-1);
    if (offset < 0 || query.rows < 0) {
      return misuse("cursor: {} is not one that this route gave", quote(*cursor));
    }
    query.offset = *offset;
  }
  Json jobs = Json::array();
  TRY_ASSIGN(const int64_t total, list_jobs(call.store, query, [&](JobLine&& line) {
               jobs.push_back(job_json(line, query.prices));
             }));
  const size_t next = query.offset + jobs.size();
  return json_response(compact({{"version", kJsonVersion},
                                {"jobs", std::move(jobs)},
                                {"total", total},
                                {"currency", query.prices.currency},
                                {"next_cursor", next < static_cast<size_t>(total)
                                                    ? Json(fmt::format("{}.{}", next, query.rows))
                                                    : Json()}}));
}

Result<net::Response> job_route(const Call& call) {
  TRY_ASSIGN(const JobFilter filter, filter_of(call));
  TRY_ASSIGN(const auto lines, show_job(call.store, call.id, filter));
  Json jobs = Json::array();
  for (const JobLine& line : lines) {
    jobs.push_back(job_json(line, call.settings.prices));
  }
  return json_response(
      compact({{"version", kJsonVersion}, {"jobs", std::move(jobs)}, {"total", lines.size()}}));
}

Result<net::Response> export_route(const Call& call) {
  TRY_ASSIGN(const JobFilter filter, filter_of(call));
  TRY_ASSIGN(const int64_t limit, page_size(call, kLargestPage));
  TRY_ASSIGN(const int64_t first, call.number("cursor", 0));
  TRY_ASSIGN(const auto snapshot, call.store.snapshot());
  std::vector<int64_t> rows;
  TRY(call.store.scan(filter, [&](const JobSummary& job) {
    if (job.row >= first && std::ssize(rows) <= limit) {
      rows.push_back(job.row);
    }
  }));
  net::Response response{.content_type = "text/csv; charset=utf-8",
                         .body = formats::jobs_csv_header()};
  if (std::ssize(rows) > limit) {
    response.headers["jobfit-next-cursor"] = std::to_string(rows.back());
    rows.pop_back();
  }
  response.headers["jobfit-jobs"] = std::to_string(rows.size());
  for (const int64_t row : rows) {
    TRY_ASSIGN(const Job job, call.store.job_at(row));
    response.body += formats::jobs_csv_row(job);
  }
  return response;
}

Result<net::Response> report_route(const Call& call) {
  ReportQuery query;
  TRY_ASSIGN(query.filter, filter_of(call));
  TRY_ASSIGN(const size_t group_by, call.choice("by", insight::kGroupNames));
  query.group_by = static_cast<insight::GroupBy>(group_by);
  TRY_ASSIGN(query.top, call.number("top", 5));
  // Each costs an advice.
  query.top = call.request.peer.empty() ? query.top : std::min<size_t>(query.top, 1000);
  TRY_ASSIGN(const size_t limit, call.number("limit", 0));
  TRY_ASSIGN(const Report result, report(call.store, query, call.settings));
  return json_response(to_json(result, limit));
}

Result<net::Response> sync_route(const Call& call) {
  TRY_ASSIGN(const auto last, store::last_synced(call.store.database()));
  const Settings& settings = call.settings;
  return json_response(finish(
      {{"synced_at", last ? Json(last->time_since_epoch().count()) : Json()},
       {"age_s", last ? Json(std::max(current_time() - *last, Seconds(0)).count()) : Json()},
       {"interval_s", settings.serve.sync ? Json(settings.sync_interval.count()) : Json()}}));
}

Result<net::Response> ingest_route(const Call& call) {
  const auto batch = formats::decode_batch(call.request.body);
  if (!batch.ok()) {
    return misuse("{}", batch.error().message);
  }
  TRY(ingest(call.store, *batch));
  TRY(note_pulses(call.store.database(), *batch, net::heartbeat_in(call.request), current_time()));
  return json_response(compact({{"version", kJsonVersion}, {"chunks", batch->size()}}));
}

}  // namespace jobfit::service
