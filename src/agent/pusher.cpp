#include "agent/pusher.h"

#include <algorithm>
#include <random>

#include "agent/log.h"
#include "base/calendar.h"
#include "formats/series_codec.h"
#include "net/heartbeat.h"
#include "net/munge.h"

namespace jobfit::agent {

Millis push_delay(Millis interval, int failures, std::optional<Seconds> retry_after,
                  double chance) {
  const auto part = [](Millis whole, double share) {
    return std::chrono::round<Millis>(whole * share);
  };
  const Millis backed_off = interval * (1 << std::clamp(failures - 1, 0, 3));
  const Millis asked = std::clamp(retry_after.value_or(Seconds(0)), Seconds(0), Seconds(3600));
  return std::max(part(backed_off, 0.75 + chance / 2), part(asked, 1 + chance / 2));
}

Result<std::shared_ptr<Pusher>> Pusher::open(const Settings& settings,
                                             std::shared_ptr<Outbox> outbox) {
  TRY_ASSIGN(auto client, net::Client::open({.url = settings.server, .ca_file = settings.ca_file}));
  std::shared_ptr<Pusher> pusher(new Pusher(settings, std::move(outbox), std::move(client)));
  // MUNGE may start later than the agent, but a token will not mend itself.
  if (!settings.token_file.empty() || !settings.token.empty()) {
    TRY(pusher->authorization());
  }
  return pusher;
}

Result<std::string> Pusher::authorization() const {
  std::string token = settings_.token;
  if (!settings_.token_file.empty()) {
    // Each time, so that a token can be replaced without a restart.
    TRY_ASSIGN(token, read_file(settings_.token_file, 4 * kKiB));
  } else if (token.empty()) {
    TRY_ASSIGN(const std::string credential, net::munge_credential("jobfit agent"));
    return "MUNGE " + credential;
  }
  const std::string_view word = trim(token);
  if (word.empty() || !std::ranges::all_of(word, [](char c) { return c > ' ' && c <= '~'; })) {
    return fail("{} does not hold a token: make one with `jobfit token create --role agent NAME`",
                settings_.token_file.empty() ? "JOBFIT_TOKEN" : printable(settings_.token_file));
  }
  return fmt::format("Bearer {}", word);
}

Status Pusher::send(const Batch& batch) {
  TRY_ASSIGN(const std::string credentials, authorization());
  net::Request request{.method = "POST",
                       .path = "/api/v1/series",
                       .headers = {{"authorization", credentials},
                                   {"content-type", "application/vnd.jobfit.series"}},
                       .body = formats::encode_batch(batch)};
  net::add_heartbeat(
      {settings_.cluster, node_, ceil<Seconds>(settings_.push_interval + settings_.interval)},
      request);
  TRY_ASSIGN(const net::Response response, client_.send(request));
  if (response.status == 200) {
    next_heartbeat_ = deadline_in(net::Heartbeat::kLeastGap);
    sent_samples += samples_in(batch);
    last_success = current_time().time_since_epoch().count();
    return {};
  }
  const Error refusal =
      fail("the server answered {}: {}", response.status, shorten(trim(response.body), 200));
  if (batch.empty() || (response.status != 400 && response.status != 413)) {
    if (const auto header = response.headers.find("retry-after");
        header != response.headers.end()) {
      retry_after_ = Seconds(parse_integer(header->second).value_or(0));
    }
    return refusal;
  }
  if (batch.size() == 1 && !batch.front().cards.empty()) {
    log("a report on the GPUs is dropped: {}", refusal.message);
    return {};
  }
  if (batch.size() == 1) {
    refused_samples += samples_in(batch);
    log("job {}: {} dropped: {}", batch.front().stream.job_id,
        count_of(samples_in(batch), "sample"), refusal.message);
    return {};
  }
  // One job's fault is not to cost the others their samples.
  const auto middle = batch.begin() + std::ssize(batch) / 2;
  TRY(send({batch.begin(), middle}));
  return send({middle, batch.end()});
}

Status Pusher::drain() {
  while (true) {
    TRY_ASSIGN(const auto parcel, outbox_->oldest());
    if (!parcel) {
      return {};
    }
    if (!parcel->batch.empty()) {
      TRY(send(parcel->batch));
    }
    outbox_->remove(parcel->segment);
  }
}

Status Pusher::push() {
  retry_after_.reset();
  TRY(drain());
  outbox_->seal();
  return drain();
}

void Pusher::run() {
  std::random_device random;
  std::uniform_real_distribution<double> chance(0, 1);
  Millis delay = std::chrono::round<Millis>(settings_.push_interval * chance(random));
  int failures_in_a_row = 0;
  std::string last_error;
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    last = changed_.wait_for(lock, delay, [&] { return finishing_; });
    lock.unlock();
    const Deadline heartbeat_before = next_heartbeat_;
    Status pushed = push();
    // An empty batch tells the server that the node is idle, and not that its agent has died.
    if (pushed.ok() && !last && std::chrono::steady_clock::now() >= next_heartbeat_) {
      pushed = send({});
    }
    if (!pushed.ok()) {
      ++failures;
      ++failures_in_a_row;
      if (std::exchange(last_error, pushed.error().message) != pushed.error().message) {
        log("cannot push, and will keep the samples: {}", last_error);
      }
      // What the server takes at once need never reach this disk.
      if (const Status synced = outbox_->sync(); !synced.ok()) {
        log("{}", synced.error().message);
      }
    } else if (std::exchange(failures_in_a_row, 0) > 0) {
      last_error.clear();
      // Only an answer of 200 moves it. With nothing to send, the server was not asked.
      if (next_heartbeat_ != heartbeat_before) {
        log("the server has all the samples again");
      }
    }
    delay = push_delay(settings_.push_interval, failures_in_a_row, retry_after_, chance(random));
    lock.lock();
  }
  finished_ = true;
  changed_.notify_all();
}

void Pusher::finish(Millis patience) {
  std::unique_lock lock(mutex_);
  finishing_ = true;
  changed_.notify_all();
  changed_.wait_for(lock, patience, [&] { return finished_; });
}

}  // namespace jobfit::agent
