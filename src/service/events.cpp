#include "service/events.h"

#include "base/text.h"
#include "net/reply.h"
#include "service/event_poll.h"
#include "service/parameters.h"
#include "slurm/accounting.h"
#include "store/events.h"
#include "store/told.h"

namespace jobfit::service {
namespace {

constexpr int64_t kUsualPage = 1000;

/// A slow slurmdbd must not hold the feed up: sync brings the same records later.
constexpr Seconds kAccountingTimeout{10};

std::vector<Job> ask_accounting(const std::vector<std::string>& ids, Time since) {
  const slurm::Client client(kAccountingTimeout);
  std::vector<Job> jobs;
  if (const auto accounting = slurm::Accounting::open(client, ""); accounting.ok()) {
    std::ignore = accounting->jobs(since - Seconds(1), current_time() + Seconds(1), ids,
                                   [&](slurm::Accounted&& accounted) {
                                     jobs.push_back(std::move(accounted.job));
                                     return Status();
                                   });
  }
  return jobs;
}

struct EventsPage {
  std::vector<store::StoredEvent> events;
  int64_t next = 0;
  int64_t latest = 0;
};

Result<EventsPage> read_page(store::Database& database, int64_t after, int64_t most) {
  // The feed is read last, so that events which expire meanwhile are noticed.
  TRY_ASSIGN(auto events, store::events_after(database, after, most));
  TRY_ASSIGN(const auto stored, store::read_feed(database));
  const store::Feed feed = stored.value_or(store::Feed());
  if (after >= 0 && (after < feed.expired || after > feed.cursor)) {
    return fail(
               "{}: take a snapshot, and go on from its cursor",
               after < feed.expired
                   ? fmt::format("events {} to {} have expired", after + 1, feed.expired)
                   : fmt::format("the feed has only reached cursor {}, not {}", feed.cursor, after))
        .because(Cause::kNotFound);
  }
  const int64_t next = events.empty() ? std::max(after, feed.expired) : events.back().cursor;
  return EventsPage{std::move(events), next, feed.cursor};
}

}  // namespace

Status watch_queue(store::Store& store, const Settings& settings) {
  const slurm::Client client(settings.slurm_timeout);
  TRY_ASSIGN(const auto feed, store::read_feed(store.database()));
  Look look = {.attempts = ask_accounting};
  if (!feed || feed->polls == 0) {
    TRY_ASSIGN(const slurm::Config config, slurm::read_config(client));
    look.cluster = clean_text(config.value("ClusterName"));
  }
  TRY_ASSIGN(look.stored_jobs, store.job_count());
  look.taken = current_time();
  TRY_ASSIGN(look.jobs, slurm::read_watched_jobs(client));
  TRY_ASSIGN(look.nodes, slurm::read_watched_nodes(client));
  return record_look(store, settings, look, feed ? feed->polls : 0);
}

Status expire_events(store::Store& store, Time before) {
  TRY_ASSIGN(auto transaction, store::Transaction::begin(store.database(), store::Access::kWrite));
  TRY(store::drop_events_before(store.database(), before));
  TRY(store::drop_finding_marks(store.database(), before));
  return transaction.commit();
}

Result<net::Response> events_route(const Call& call) {
  TRY_ASSIGN(const int64_t after, call.number("after", -1));
  TRY_ASSIGN(const int64_t limit, call.number("limit", kUsualPage, kLargestPage));
  const auto page = read_page(call.store.database(), after, limit);
  if (!page.ok() && page.error().cause == Cause::kNotFound) {
    return net::refusal(410, page.error().message);
  }
  TRY(page);
  std::string lines;
  for (const store::StoredEvent& event : page->events) {
    lines.append(lines.empty() ? "\n" : ",\n").append(event.text);
  }
  return json_response(
      fmt::format("{{\"version\":1,\"events\":[{}\n],\"next\":{},\"latest\":{},\"more\":{}}}\n",
                  lines, page->next, page->latest, page->next < page->latest));
}

Result<net::Response> snapshot_route(const Call& call) {
  TRY_ASSIGN(auto document, store::read_snapshot(call.store.database()));
  if (!document) {
    return fail("there is no snapshot yet: jobfit serve takes them, where it can run squeue")
        .because(Cause::kNotFound);
  }
  return json_response(*std::move(document));
}

Result<std::string> event_stream_text(store::Store& store, int64_t& after) {
  TRY_ASSIGN(const EventsPage page, read_page(store.database(), after, kUsualPage));
  std::string text;
  for (const store::StoredEvent& event : page.events) {
    text += fmt::format("id: {}\nevent: {}\ndata: {}\n\n", event.cursor, event.kind, event.text);
  }
  after = page.next;
  return text;
}

}  // namespace jobfit::service
