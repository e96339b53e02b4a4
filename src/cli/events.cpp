#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/snapshot_text.h"
#include "cli/table.h"
#include "service/fetch.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::member;
using service::text_at;

/// The server speaks every 10 s, even with nothing to tell.
constexpr Seconds kLongestSilence(45);
constexpr Seconds kLongestEventPause(30);
constexpr size_t kLongestLine = kMiB;

std::string finding_cell(const Json& finding) {
  return fmt::format("{}: {}", text_at(finding, "id"), text_at(finding, "evidence"));
}

std::string event_line(const Json& event, const Timezone& zone) {
  const Json& job = member(event, "job");
  const std::string kind = text_at(event, "event");
  const std::string detail = kind == "ended"     ? text_at(job, "state")
                             : kind == "finding" ? finding_cell(member(event, "finding"))
                             : kind == "submitted" || kind == "requeued"
                                 ? need_cell(event)
                                 : text_at(job, "node_list");
  const std::string line =
      fmt::format("{:>7}  {}  {:<9}  {:<10}  {:<10}  {}  {}", service::count_at(event, "cursor"),
                  zone.format(Time(Seconds(service::count_at(event, "time")))), kind, id_cell(job),
                  text_cell(text_at(job, "user")), text_cell(text_at(job, "name")), detail);
  return printable(line.substr(0, line.find_last_not_of(' ') + 1)) + '\n';
}

class Reader {
 public:
  Reader(Invocation& call, service::Api& api, std::optional<int64_t> after)
      : call_(call), api_(api), after_(after) {}

  /// Prints all that there is, a page at a time.
  Status catch_up() {
    for (bool more = true; more;) {
      TRY_ASSIGN(const Json page, service::fetch(api_, "/api/v1/events", query()));
      for (const Json& event : member(page, "events")) {
        print(event);
      }
      after_ = service::count_at(page, "next");
      more = member(page, "more") == true;
      TRY(flush());
    }
    return {};
  }

  /// Ends what catch_up() printed.
  void finish() {
    if (call_.json()) {
      call_.console.print(fmt::format("{0}\n],\"next\":{1},\"latest\":{1},\"more\":false}}\n",
                                      printed_ ? "" : kHead, *after_));
    } else if (!printed_) {
      call_.console.note(*after_ == 0 ? "There are no events: jobfit serve records them."
                                      : fmt::format("There are no events after {}.", *after_));
    }
  }

  Status follow() {
    const bool local = api_.local_store() != nullptr;
    for (Seconds pause(1);;) {
      const Status status = local ? catch_up() : listen(pause);
      if (status.ok()) {
        std::this_thread::sleep_for(Millis(250));
        continue;
      }
      const Error& error = status.error();
      if (unwritable_ || error.wrong_usage || error.cause == Cause::kNotFound ||
          error.cause == Cause::kForbidden) {
        return error;
      }
      call_.console.warn(fmt::format("{}; trying again in {} s", error.message, pause.count()));
      std::this_thread::sleep_for(std::exchange(pause, std::min(2 * pause, kLongestEventPause)));
    }
  }

 private:
  static constexpr std::string_view kHead = R"({"version":1,"events":[)";

  [[nodiscard]] net::Query query() const {
    return after_ ? net::Query{{"after", std::to_string(*after_)}} : net::Query();
  }

  /// An event that the connection cuts short is dropped, and comes again on the next.
  Status listen(Seconds& pause) {
    std::string unread;
    return api_.stream(
        {.path = "/api/v1/events/stream", .query = query()}, [&](std::string_view piece) -> Status {
          pause = Seconds(1);
          std::string_view rest = unread.append(piece);
          while (rest.find('\n') != std::string_view::npos) {
            const std::string_view line = take_until(rest, '\n');
            if (line.starts_with("data:")) {
              TRY_ASSIGN(const Json event, service::parse_document(line.substr(5)));
              print(event);
            }
          }
          unread.erase(0, unread.size() - rest.size());
          return unread.size() > kLongestLine ? fail("an event is too long") : flush();
        });
  }

  void print(const Json& event) {
    if (!call_.json()) {
      call_.console.print(event_line(event, call_.settings.timezone));
    } else if (call_.arguments.has("follow")) {
      call_.console.print(service::compact(event) + '\n');
    } else {
      call_.console.print(fmt::format("{}\n{}", printed_ ? "," : kHead, service::compact(event)));
    }
    printed_ = true;
    after_ = service::count_at(event, "cursor");
  }

  Status flush() {
    Status status = call_.console.flush();
    unwritable_ = !status.ok();
    return status;
  }

  Invocation& call_;
  service::Api& api_;
  std::optional<int64_t> after_;
  bool printed_ = false;
  bool unwritable_ = false;
};

Status run_events(Invocation& call) {
  const Arguments& arguments = call.arguments;
  const bool follows = arguments.has("follow");
  std::optional<int64_t> after;
  if (arguments.has("after")) {
    if (arguments.has("snapshot")) {
      return misuse("give --after or --snapshot, not both");
    }
    TRY_ASSIGN(after, arguments.count("after", 0));
  }
  // A follower may start before the server that fills the store.
  using IfAbsent = store::Store::IfAbsent;
  TRY_ASSIGN(service::Api api,
             service::Api::open(call.settings, follows ? IfAbsent::kCreate : IfAbsent::kPretend,
                                kLongestSilence));
  if (arguments.has("snapshot")) {
    TRY_ASSIGN(const std::string text, api.get("/api/v1/snapshot"));
    TRY_ASSIGN(const Json snapshot, service::parse_document(text));
    call.console.print(
        call.json() ? text : snapshot_text(snapshot, call.settings.timezone, call.console.style()));
    if (!follows) {
      return {};
    }
    after = service::count_at(snapshot, "cursor");
  }
  Reader reader(call, api, after);
  if (follows) {
    for (const int signal : {SIGINT, SIGTERM}) {
      std::signal(signal, [](int) { _exit(0); });
    }
  }
  TRY(reader.catch_up());
  if (follows) {
    return reader.follow();
  }
  reader.finish();
  return {};
}

}  // namespace

Command events_command() {
  return {.name = "events",
          .summary = "Print what has happened to jobs, or the cluster's present state",
          .flags = {{"follow", "", "Go on until stopped, through any outage", "-f"},
                    {"after", "CURSOR", "Only later events (default: all that are kept)"},
                    {"snapshot", "", "Free resources, pending and preemptable jobs, and limits"},
                    kTimezoneFlag},
          .examples =
              "  jobfit events --after 1200\n"
              "  jobfit events --snapshot --follow --json    # the present, then each change",
          .run = run_events};
}

}  // namespace jobfit::cli
