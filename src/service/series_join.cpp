#include <algorithm>

#include "base/calendar.h"
#include "service/series.h"
#include "service/series_figures.h"
#include "service/series_match.h"
#include "store/gpus.h"

namespace jobfit::service {
namespace {

using store::StoredStream;
using Observer = Stream::Observer;

constexpr int64_t kStreamsAtOnce = 2000;
constexpr Seconds kTimeAtOnce(1);

/// Of a node that both watched, it takes the `preferred` observer's streams.
Result<Figures> add_up(store::Store& store, const Job& job, const NodeStreams& nodes,
                       Observer preferred) {
  FigureSum sum(job);
  for (const auto& [node, streams] : nodes) {
    const auto is_preferred = [&](auto& each) { return each.stream.observer == preferred; };
    const bool choose = std::ranges::any_of(streams, is_preferred);
    for (const StoredStream& each : streams) {
      if (!choose || is_preferred(each)) {
        TRY_ASSIGN(const Chunk whole, store::read_stream(store.database(), each));
        sum.add(whole);
      }
    }
    sum.end_node();
  }
  return sum.figures();
}

Result<Figures> figures_of(store::Store& store, const Job& job, const NodeStreams& nodes) {
  TRY_ASSIGN(const Figures figures, add_up(store, job, nodes, Observer::kAgent));
  const auto has_both = [](const auto& node) {
    return std::ranges::adjacent_find(node.second, std::not_equal_to(), [](auto& each) {
             return each.stream.observer;
           }) != node.second.end();
  };
  if ((figures.memory_whole && figures.cpu_whole) || std::ranges::none_of(nodes, has_both)) {
    return figures;
  }
  TRY_ASSIGN(const Figures second, add_up(store, job, nodes, Observer::kRun));
  return best_of(figures, second);
}

/// One round of joins. It reads in one transaction and writes in another, so that the long part
/// keeps no writer waiting.
class Joining {
 public:
  explicit Joining(store::Store& store) : store_(store) {}

  Status read() {
    const auto deadline = std::chrono::steady_clock::now() + kTimeAtOnce;
    TRY_ASSIGN(const auto snapshot, store_.snapshot());
    TRY_ASSIGN(const auto due, store::due_streams(store_.database(), kStreamsAtOnce));
    for (const StoredStream& stream : due) {
      // A stream that cannot be read must not hold up the rest. It is tried after the next sync.
      if (settled_.emplace(stream.key, stream).second) {
        fault_ = look_at(stream);
      }
      if (!fault_.ok() || std::chrono::steady_clock::now() > deadline) {
        break;
      }
    }
    return {};
  }

  Result<int64_t> write() {
    if (!figures_.empty()) {
      TRY_ASSIGN(auto writer, store_.write_jobs());
      for (const auto& [row, figures] : figures_) {
        TRY_ASSIGN(Job job, store_.job_at(row));
        job.usage = usage_with(job, figures);
        TRY(writer.add(std::move(job)));
      }
      TRY(settle());
      TRY(writer.commit());
    } else if (!settled_.empty()) {
      TRY_ASSIGN(auto transaction,
                 store::Transaction::begin(store_.database(), store::Access::kWrite));
      TRY(settle());
      TRY(transaction.commit());
    }
    TRY(fault_);
    return std::ssize(settled_);
  }

 private:
  Status look_at(const StoredStream& stream) {
    TRY_ASSIGN(const auto attempt, attempt_of(store_, stream.stream));
    if (!attempt) {
      return stream.ended && stream.stream.job_id.starts_with('s') ? number(stream) : Status();
    }
    if (is_active(attempt->job.state) || !attempt->job.end) {
      return {};
    }
    TRY_ASSIGN(const NodeStreams nodes, streams_of(store_, *attempt));
    TRY_ASSIGN(const Figures figures, figures_of(store_, attempt->job, nodes));
    if (usage_with(attempt->job, figures) != attempt->job.usage) {
      figures_[attempt->row] = figures;
    }
    for (auto& [node, card] : insight::stragglers(attempt->job, figures.gpus)) {
      stragglers_.push_back({attempt->job.cluster, std::move(node), std::move(card)});
    }
    settled_[stream.key].job = attempt->row;
    for (const auto& [node, streams] : nodes) {
      for (const StoredStream& each : streams) {
        (settled_[each.key] = each).job = attempt->row;
      }
    }
    return {};
  }

  /// Gives a stream its job's number in place of a SLUID, and leaves it due for the next round.
  Status number(const StoredStream& stream) {
    TRY_ASSIGN(const auto attempt, attempt_by_time(store_, stream));
    if (attempt && numbered_.emplace(attempt->row, stream.stream.node).second) {
      settled_[stream.key].stream.job_id = number_of(attempt->job);
      settled_[stream.key].due = 0;
    }
    return {};
  }

  Status settle() {
    for (const store::StoredCard& card : stragglers_) {
      TRY(store::save_card(store_.database(), card));
    }
    for (const auto& [key, stream] : settled_) {
      TRY(store::settle_stream(store_.database(), stream));
    }
    return {};
  }

  store::Store& store_;
  std::map<int64_t, StoredStream> settled_;
  /// By the job's row.
  std::map<int64_t, Figures> figures_;
  std::vector<store::StoredCard> stragglers_;
  std::set<std::pair<int64_t, std::string>> numbered_;
  Status fault_;
};

}  // namespace

Result<int64_t> join_series(store::Store& store) {
  Joining joining(store);
  TRY(joining.read());
  return joining.write();
}

Status join_waiting_series(store::Store& store) {
  store::Database& database = store.database();
  TRY_ASSIGN(const auto any, database.integer("SELECT max(seq) FROM series_streams"));
  if (!any) {
    return {};
  }
  TRY_ASSIGN(auto transaction, store::Transaction::begin(database, store::Access::kWrite));
  TRY(store::mark_waiting_streams(database, current_time() - std::chrono::hours(6)));
  TRY(transaction.commit());
  // On a busy server there is always more. Twice what is due now covers those that are renamed.
  TRY_ASSIGN(const auto due, database.integer("SELECT count(*) FROM series_streams WHERE due > 0"));
  for (int64_t left = 2 * due.value_or(0); left > 0;) {
    TRY_ASSIGN(const int64_t done, join_series(store));
    left = done == 0 ? 0 : left - done;
  }
  return {};
}

}  // namespace jobfit::service
