#include "server/tally.h"

#include "base/calendar.h"
#include "formats/prometheus.h"

namespace jobfit::server {

void Tally::count_request(std::string_view method, std::string_view route, int status,
                          double seconds) {
  const std::scoped_lock lock(mutex_);
  Requests& requests = requests_[{std::string(method), std::string(route)}];
  ++requests.by_status[status];
  requests.seconds += seconds;
}

void Tally::count_task(std::string_view task, bool succeeded) {
  const std::scoped_lock lock(mutex_);
  Runs& runs = tasks_[std::string(task)];
  runs.failures += succeeded ? 0 : 1;
  runs.last_success = succeeded ? current_time() : runs.last_success;
}

void Tally::set_leading(std::string_view duty, bool leads) {
  const std::scoped_lock lock(mutex_);
  leading_[std::string(duty)] = leads;
}

std::string Tally::metrics(const net::ServerCounts& counts, std::optional<int64_t> jobs) const {
  const std::scoped_lock lock(mutex_);
  formats::PrometheusText text;
  text.counter("jobfit_server_requests_total", "Requests answered.");
  for (const auto& [route, requests] : requests_) {
    for (const auto& [status, count] : requests.by_status) {
      text.add(
          amount(count),
          {{"method", route.first}, {"route", route.second}, {"status", std::to_string(status)}});
    }
  }
  text.counter("jobfit_server_request_seconds_total", "Time spent answering requests.");
  for (const auto& [route, requests] : requests_) {
    text.add(requests.seconds, {{"method", route.first}, {"route", route.second}});
  }
  text.counter("jobfit_server_shed_requests_total", "Requests refused with 503 for a full queue.")
      .add(amount(counts.shed_requests));
  text.gauge("jobfit_server_connections", "Open connections.").add(amount(counts.open_connections));
  text.counter("jobfit_server_refused_connections_total", "Connections refused at the limit.")
      .add(amount(counts.refused_connections));
  if (jobs) {
    text.gauge("jobfit_server_stored_jobs", "Job attempts in the store.").add(amount(*jobs));
  }
  text.gauge("jobfit_server_leading", "1 if this server is the one that does a background duty.");
  for (const auto& [duty, leads] : leading_) {
    text.add(leads ? 1 : 0, {{"duty", duty}});
  }
  text.counter("jobfit_server_task_failures_total", "Runs of a background task that failed.");
  for (const auto& [task, runs] : tasks_) {
    text.add(amount(runs.failures), {{"task", task}});
  }
  text.gauge("jobfit_server_task_success_timestamp_seconds", "When a background task last worked.");
  for (const auto& [task, runs] : tasks_) {
    if (runs.last_success) {
      text.add(amount(*runs.last_success), {{"task", task}});
    }
  }
  return text.text();
}

}  // namespace jobfit::server
