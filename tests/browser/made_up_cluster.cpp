// made_up_cluster STORE NODES [--live]
//
// Fills a new store with a made-up site whose history ends now, and prints "ready". With --live it
// then goes on as the site's agents and its Slurm would, until it is ended.

#include <algorithm>
#include <thread>

#include "base/calendar.h"
#include "base/text.h"
#include "browser/made_up_site.h"
#include "job/clock.h"
#include "service/event_poll.h"
#include "service/finding_round.h"
#include "service/pulses.h"
#include "service/series.h"
#include "service/site.h"
#include "service/train.h"
#include "service/views.h"
#include "store/events.h"

namespace jobfit::made_up {
namespace {

using std::chrono::minutes;

constexpr int64_t kFewestNodes = 20;
constexpr int64_t kMostNodes = 100'000;
constexpr int64_t kCpusANode = 64;

struct Running {
  Job job;
  Load load;
  std::vector<Gpu> gpus;
  Stream stream;
  Sample last;
};

struct Node {
  enum class Trouble : uint8_t { kNone, kIdle, kPressure, kSilent, kDown, kNoAgent, kSickCard };

  std::string name;
  std::string partition;
  Bytes memory;
  Trouble trouble = Trouble::kNone;
  bool small_gpus = false;
  std::vector<Gpu> gpus;
  std::vector<Running> jobs;

  /// What its jobs leave.
  [[nodiscard]] Amounts free() const {
    Amounts left = {
        {"cpu", kCpusANode}, {"mem", amount(memory)}, {"gres/gpu", amount(std::ssize(gpus))}};
    for (const Running& each : jobs) {
      const Request& request = each.job.request;
      left["cpu"] -= amount(*request.cpus);
      left["mem"] -= amount(*request.memory);
      left["gres/gpu"] -= amount(*request.gpus);
    }
    return left;
  }
};
using Trouble = Node::Trouble;

/// The nodes with GPUs come first, so that the first round of findings reaches their jobs.
std::vector<Node> make_nodes(int64_t count) {
  const int64_t with_gpus = (count + 9) / 10;
  const int64_t large = count / 12;
  std::vector<Node> nodes;
  for (int64_t number = 1; number <= with_gpus; ++number) {
    Node& node =
        nodes.emplace_back(Node{fmt::format("gpu{:03}", number), "gpu", Bytes(512 * kGiB)});
    node.trouble = number % 40 == 3 ? Trouble::kSickCard : Trouble::kNone;
    node.small_gpus = number % 5 == 0;
    for (int64_t index = 0; index < kGpusANode; ++index) {
      node.gpus.push_back(gpu_of(node.name, index, node.small_gpus));
    }
  }
  for (int64_t number = 1; number <= large; ++number) {
    nodes.push_back({fmt::format("mem{:03}", number), "bigmem", Bytes(1536 * kGiB)});
  }
  for (int64_t number = 1; number <= count - with_gpus - large; ++number) {
    nodes.push_back({fmt::format("c{:03}", number), "cpu", Bytes(256 * kGiB),
                     number % 61 == 7     ? Trouble::kPressure
                     : number % 151 == 12 ? Trouble::kSilent
                     : number % 97 == 15  ? Trouble::kDown
                     : number % 211 == 30 ? Trouble::kNoAgent
                     : number % 9 == 5    ? Trouble::kIdle
                                          : Trouble::kNone});
  }
  return nodes;
}

void start_job(const Kind& kind, int64_t id, Time now, Dice& dice, Node& node) {
  const Time start = now - to_seconds(dice.between(20, 55) * 60);
  const auto taken = node.gpus.end() - std::llround(node.free()["gres/gpu"]);
  Running each{
      .job = {.cluster = kCluster,
              .id = std::to_string(id),
              .request = request_of(kind, id),
              .submit = start - minutes(4),
              .start = start,
              .elapsed = now - start,
              .state = State::kRunning,
              .node_list = node.name},
      .load = {kind.program, amount(kind.cpus) * kind.cpu_share,
               std::min(dice.around(kind.usual_memory, 0.15), 0.9 * kind.memory), kind.gpu_busy,
               kind.gpu_memory, dice.around(20, 1), dice.around(4, 1), dice.around(0.015, 0.5)},
      .gpus = {taken, taken + kind.gpus},
      .stream = {.id = id,
                 .cluster = kCluster,
                 .node = node.name,
                 .job_id = std::to_string(id),
                 .began = start},
      .last = {start}};
  if (node.small_gpus) {
    each.job.request.gpu_model = "t4";
  }
  if (node.trouble == Trouble::kPressure) {
    each.load.io_pressure = 0.55;
    each.load.memory_pressure = 0.3;
  }
  normalise(each.job);
  node.jobs.push_back(std::move(each));
}

/// Each node tries the kinds in turn, from a place of its own.
void start_jobs(Time now, Dice& dice, std::vector<Node>& nodes) {
  int64_t id = 900'001;
  for (size_t place = 0; Node & node : nodes) {
    const bool empty = node.trouble == Trouble::kIdle || node.trouble == Trouble::kDown;
    for (size_t turn = 0; turn < kinds().size() && !empty; ++turn) {
      const Kind& kind = kinds()[(place + turn) % kinds().size()];
      Amounts free = node.free();
      if (kind.partition == node.partition && kind.nodes == 1 && amount(kind.cpus) <= free["cpu"] &&
          kind.memory * kGiB <= free["mem"] && amount(kind.gpus) <= free["gres/gpu"] &&
          (!node.small_gpus || kind.gpu_memory < 12)) {
        start_job(kind, ++id, now, dice, node);
      }
    }
    ++place;
  }
}

Site site_of(const std::vector<Node>& nodes) {
  Site site{.cluster = kCluster, .enforces_associations = false};
  site.gpu_memory = {{"a100", Bytes(40 * kGiB)}, {"t4", Bytes(16 * kGiB)}};
  for (const Node& node : nodes) {
    if (site.find_partition(node.partition) == nullptr) {
      site.partitions.push_back({.name = node.partition,
                                 .is_default = node.partition == "cpu",
                                 .max_time = std::chrono::days(7)});
    }
    NodeShape shape{.count = 0, .cpus = kCpusANode, .memory = node.memory};
    if (!node.gpus.empty()) {
      shape.gpus[node.small_gpus ? "t4" : "a100"] = kGpusANode;
    }
    std::vector<NodeShape>& shapes = site.partitions.back().nodes;
    const auto known = std::ranges::find(shapes, shape.gpus, &NodeShape::gpus);
    ++(known != shapes.end() ? *known : shapes.emplace_back(shape)).count;
  }
  return site;
}

Chunk report_on_cards(const Node& node, Instant at) {
  Chunk report{.stream = {.cluster = kCluster, .node = node.name, .began = at}, .last = true};
  for (const Gpu& gpu : node.gpus) {
    report.cards.push_back({gpu.uuid, gpu.model, std::ssize(report.cards), gpu.size, at});
  }
  if (node.trouble == Trouble::kSickCard) {
    report.cards[2].flags = {{"ecc", "3 uncorrectable memory errors since the driver was loaded",
                              at - minutes(190), at}};
  }
  return report;
}

/// Samples up to `until`, at most `apart` from one another, and pushes them as an agent would.
Status push(store::Store& store, Node& node, Instant until, Millis apart, Dice& dice) {
  Batch batch;
  for (Running& each : node.jobs) {
    Chunk& chunk = batch.emplace_back(Chunk{each.stream});
    while (each.last.at < until) {
      const bool is_first = !each.last[Metric::kCpu];
      const Instant at = is_first                               ? each.last.at
                         : until - each.last.at < apart * 3 / 2 ? until
                                                                : each.last.at + apart;
      each.last = next_sample(each.last, at, each.load, each.gpus, dice);
      chunk.samples.push_back(each.last);
    }
  }
  if (!node.gpus.empty()) {
    batch.push_back(report_on_cards(node, until));
  }
  TRY(service::ingest(store, batch));
  return service::note_pulses(store.database(), batch,
                              net::Heartbeat{kCluster, node.name, Seconds(40)},
                              floor<Seconds>(until));
}

Status push_all(store::Store& store, std::vector<Node>& nodes, bool first, Dice& dice) {
  // A large cluster's past is sampled thinly, to be quick.
  const Seconds apart(nodes.size() > 500 ? 120 : 10);
  TRY_ASSIGN(auto transaction, store::Transaction::begin(store.database(), store::Access::kWrite));
  for (Node& node : nodes) {
    const bool silent = node.trouble == Trouble::kSilent || node.trouble == Trouble::kDown;
    if (node.trouble != Trouble::kNoAgent && (first || !silent)) {
      TRY(push(store, node, wall_clock() - minutes(silent ? 14 : 0), apart, dice));
    }
  }
  return transaction.commit();
}

Status look_at_slurm(store::Store& store, const std::vector<Node>& nodes) {
  service::Look look{.cluster = kCluster, .taken = current_time(), .attempts = [](auto&&...) {
                       return std::vector<Job>();
                     }};
  TRY_ASSIGN(look.stored_jobs, store.job_count());
  for (const Node& node : nodes) {
    const bool down = node.trouble == Trouble::kDown;
    Amounts free = node.free();
    const char* state = down                ? "down+not_responding"
                        : node.jobs.empty() ? "idle"
                        : free["cpu"] > 0   ? "mixed"
                                            : "allocated";
    free["cpu"] = down ? 0 : free["cpu"];
    look.nodes.push_back(
        {{node.name, node.partition, state, down ? "Not responding" : "", !down, free},
         {node.partition},
         {},
         kCpusANode,
         node.memory});
    for (const Running& each : node.jobs) {
      look.jobs.push_back({each.job});
    }
  }
  TRY_ASSIGN(const auto feed, store::read_feed(store.database()));
  return service::record_look(store, {}, look, feed ? feed->polls : 0);
}

Status fill(store::Store& store, std::vector<Node>& nodes, Dice& dice) {
  const Time now = current_time();
  const service::Settings settings;
  TRY(service::save_site(store, site_of(nodes)));
  TRY(add_history(store, now, dice));
  TRY(add_showcase(store, now, dice));
  TRY(service::train(store, false));
  TRY(service::replay_if_due(store, settings));
  start_jobs(now, dice, nodes);
  TRY_ASSIGN(auto writer, store.write_jobs());
  for (const Node& node : nodes) {
    for (const Running& each : node.jobs) {
      TRY(writer.add(Job(each.job)));
    }
  }
  TRY(writer.commit());
  TRY(look_at_slurm(store, nodes));
  TRY(push_all(store, nodes, true, dice));
  TRY(service::FindingRound().step(store, settings, minutes(10)));
  return push_all(store, nodes, false, dice);
}

Status run(std::span<const std::string> words) {
  const auto count = words.size() > 1 ? parse_integer(words[1]) : std::nullopt;
  const bool live = words.size() == 3 && words[2] == "--live";
  if (!count || *count < kFewestNodes || *count > kMostNodes || words.size() != (live ? 3 : 2)) {
    return misuse("usage: made_up_cluster STORE NODES [--live], with {} to {} nodes", kFewestNodes,
                  kMostNodes);
  }
  TRY_ASSIGN(auto store, store::Store::open(words[0], store::Store::IfAbsent::kCreate));
  TRY_ASSIGN(const int64_t jobs, store.job_count());
  if (jobs > 0) {
    return fail("the store has jobs already: name a new one");
  }
  Dice dice;
  std::vector<Node> nodes = make_nodes(*count);
  TRY(fill(store, nodes, dice));
  std::puts("ready");
  std::fflush(stdout);
  if (!live) {
    return {};
  }
  while (true) {
    std::this_thread::sleep_for(Seconds(5 + *count / 200));
    TRY(push_all(store, nodes, false, dice));
    TRY(look_at_slurm(store, nodes));
  }
}

}  // namespace
}  // namespace jobfit::made_up

int main(int argc, char** argv) {
  const jobfit::Status status =
      jobfit::made_up::run(std::vector<std::string>(argv + 1, argv + argc));
  if (!status.ok()) {
    fmt::print(stderr, "made_up_cluster: {}\n", status.error().message);
  }
  return status.ok() ? 0 : status.error().wrong_usage ? 2 : 1;
}
