// Usage: agent_load STORE AGENTS ROUNDS
// Plays many agents against a server. bench/server.py runs it.
//
// It first fills the store as if the agents had been pushing for a while, and prints "ready". Then
// it reads a line "URL CA_FILE TOKEN", pushes, and counts the samples that the store holds.

#include <sys/resource.h>

#include <atomic>
#include <iostream>
#include <mutex>
#include <thread>

#include "base/calendar.h"
#include "base/text.h"
#include "busy_node.h"
#include "formats/series_codec.h"
#include "net/client.h"
#include "service/series.h"

namespace jobfit::bench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Millis kRound = BusyNode::kSamplesAPush * BusyNode::kInterval;
constexpr int64_t kSamplesABatch = int64_t{BusyNode::kSamplesAPush} * BusyNode::kJobs;
/// About the pushes between two sealings of a node.
constexpr int64_t kCycle = 64;
constexpr int kThreads = 200;

struct Agent {
  BusyNode node;
  std::optional<net::Client> client;
};

class Load {
 public:
  /// Each agent is at another place in its cycle, so that as many seal as in a long run.
  Status prepare(store::Store& store, int64_t count) {
    TRY_ASSIGN(auto transaction,
               store::Transaction::begin(store.database(), store::Access::kWrite));
    for (int64_t number = 1; number <= count; ++number) {
      agents_.push_back({BusyNode(number, current_time() - number % kCycle * kRound)});
      for (int64_t push = 0; push < number % kCycle; ++push) {
        TRY(service::ingest(store, agents_.back().node.push()));
        ++batches_;
      }
    }
    return transaction.commit();
  }

  Status run(const net::ClientOptions& server, const std::string& token, int64_t rounds) {
    for (Agent& agent : agents_) {
      TRY_ASSIGN(agent.client, net::Client::open(server));
    }
    const auto start = Clock::now();
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    // An agent always falls to the same thread.
    for (int first = 0; first < kThreads; ++first) {
      threads.emplace_back([&, first] {
        for (int64_t round = 0; round < rounds; ++round) {
          for (int64_t place = first; place < std::ssize(agents_); place += kThreads) {
            const auto due = start + round * kRound + kRound * place / std::ssize(agents_);
            std::this_thread::sleep_until(due);
            push(agents_[place], token, (place + round) % 61 == 0, due);
          }
        }
      });
    }
    return {};
  }

  Status report(store::Store& store) {
    int64_t stored = 0;
    TRY(store.database().query(
        "SELECT packed FROM series_recent UNION ALL SELECT packed FROM series_blocks", {},
        [&](store::Values row) -> Status {
          TRY_ASSIGN(const Batch batch, formats::decode_batch(store::bytes_in(row[0])));
          for (const Chunk& chunk : batch) {
            stored += std::ssize(chunk.samples);
          }
          return {};
        }));
    std::ranges::sort(delays_);
    const auto delay = [&](size_t percent) {
      return delays_[(delays_.size() - 1) * percent / 100];
    };
    fmt::print(
        "{} pushes, {} retries; from due to durable: median {:.0f} ms, 99% {:.0f} ms, slowest "
        "{:.0f} ms\n",
        delays_.size(), retries_.load(), delay(50), delay(99), delay(100));
    fmt::print("{} samples made, {} stored\n", batches_ * kSamplesABatch, stored);
    if (stored != batches_ * kSamplesABatch) {
      return fail("samples were lost or doubled. {}", last_refusal_);
    }
    return delay(100) < amount(kRound.count()) ? Status() : fail("the server fell behind");
  }

 private:
  void push(Agent& agent, const std::string& token, bool turn_over, Clock::time_point due) {
    const net::Request request{.method = "POST",
                               .path = "/api/v1/series",
                               .headers = {{"authorization", "Bearer " + token},
                                           {"content-type", "application/vnd.jobfit.series"}},
                               .body = formats::encode_batch(agent.node.push(turn_over))};
    ++batches_;
    for (; Clock::now() < due + kRound; ++retries_, std::this_thread::sleep_for(Seconds(1))) {
      const auto answer = agent.client.value().send(request);
      if (answer.ok() && answer->status == 200) {
        break;
      }
      const std::scoped_lock lock(mutex_);
      last_refusal_ = answer.ok() ? answer->body : answer.error().message;
    }
    const std::scoped_lock lock(mutex_);
    delays_.push_back(std::chrono::duration<double, std::milli>(Clock::now() - due).count());
  }

  std::vector<Agent> agents_;
  std::atomic<int64_t> batches_ = 0;
  std::atomic<int64_t> retries_ = 0;
  std::mutex mutex_;
  std::vector<double> delays_;
  std::string last_refusal_;
};

Status measure(const std::string& location, int64_t agents, int64_t rounds) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  TRY_ASSIGN(auto store, store::Store::open(location, store::Store::IfAbsent::kCreate));
  Load load;
  TRY(load.prepare(store, agents));
  std::cout << "ready\n" << std::flush;
  net::ClientOptions server;
  std::string token;
  if (!(std::cin >> server.url >> server.ca_file >> token)) {
    return fail("expected URL CA_FILE TOKEN on standard input");
  }
  TRY(load.run(server, token, rounds));
  std::cout << "done\n" << std::flush;
  return load.report(store);
}

}  // namespace
}  // namespace jobfit::bench

int main(int count, char** words) {
  const auto number = [&](int place) { return jobfit::parse_integer(words[place]).value_or(0); };
  if (count != 4 || number(2) < 1 || number(3) < 1) {
    fmt::print(stderr, "usage: agent_load STORE AGENTS ROUNDS\n");
    return 2;
  }
  const auto status = jobfit::bench::measure(words[1], number(2), number(3));
  if (!status.ok()) {
    fmt::print(stderr, "agent_load: {}\n", status.error().message);
  }
  return status.ok() ? 0 : 1;
}
