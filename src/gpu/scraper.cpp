#include "gpu/scraper.h"

#include <condition_variable>
#include <mutex>
#include <thread>

#include "net/client.h"

namespace jobfit::gpu {
namespace {

constexpr size_t kLargestPage = 4 * kMiB;

Result<DcgmFigures> scrape(net::Client& client) {
  TRY_ASSIGN(const net::Response response, client.send({.path = "/metrics"}));
  if (response.status != 200) {
    return fail("dcgm-exporter answered {}", response.status);
  }
  return parse_dcgm(response.body);
}

}  // namespace

struct Scraper::State {
  net::Client client;
  Millis period;
  std::mutex mutex;
  std::condition_variable changed;
  bool over = false;
  std::shared_ptr<const Latest> latest = std::make_shared<Latest>();

  void run() {
    Latest next;
    std::unique_lock lock(mutex);
    do {
      lock.unlock();
      auto figures = scrape(client);
      next.trouble = figures.ok() ? "" : figures.error().message;
      if (!figures.ok()) {
        ++(figures.error().cause == Cause::kTimeout ? next.hangs : next.failures);
      }
      next.figures = figures.ok() ? *std::move(figures) : DcgmFigures();
      lock.lock();
      latest = std::make_shared<Latest>(next);
    } while (!changed.wait_for(lock, period, [&] { return over; }));
  }
};

Result<std::unique_ptr<Scraper>> Scraper::open(std::string url, Millis period, Millis patience) {
  if (constexpr std::string_view kPath = "/metrics"; url.ends_with(kPath)) {
    url.resize(url.size() - kPath.size());
  }
  TRY_ASSIGN(auto client,
             net::Client::open(
                 {.url = std::move(url), .timeout = patience, .most_response_bytes = kLargestPage})
                 .within("dcgm_url"));
  return std::unique_ptr<Scraper>(
      new Scraper(std::shared_ptr<State>(new State{std::move(client), period})));
}

Scraper::~Scraper() {
  const std::scoped_lock lock(state_->mutex);
  state_->over = true;
  state_->changed.notify_all();
}

std::shared_ptr<const Scraper::Latest> Scraper::latest() {
  if (!std::exchange(started_, true)) {
    std::thread([state = state_] { state->run(); }).detach();
  }
  const std::scoped_lock lock(state_->mutex);
  return state_->latest;
}

}  // namespace jobfit::gpu
