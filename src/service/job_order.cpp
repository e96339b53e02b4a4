#include "service/job_order.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/natural_order.h"
#include "base/pack.h"

namespace jobfit::service {
namespace {

using insight::Prices;
using insight::ResourceTally;
using insight::Tally;

/// A figure is `part` over `whole`, so that an array's efficiency is that of all its elements.
struct Key {
  double part = NAN;
  double whole = 1;
  std::string_view text;
};

/// What an array's line shows of its elements' keys.
enum class Fold : uint8_t { kFirst, kMost, kSum, kRatio, kIfAlike };

struct Sort {
  std::string_view name;
  Key (*key)(const JobSummary& job, const Prices& prices);
  Fold fold = Fold::kFirst;
};

template <auto field>
Key figure_key(const JobSummary& job, const Prices& /*prices*/) {
  return {amount(job.*field).value_or(NAN)};
}

Key key_of(std::string_view text) {
  return {text.empty() ? NAN : 0.0, 1, text};
}

template <auto field>
Key text_key(const JobSummary& job, const Prices& /*prices*/) {
  return key_of(job.*field);
}

Key state_key(const JobSummary& job, const Prices& /*prices*/) {
  return key_of(name_of(job.state));
}

Key waste_key(const JobSummary& job, const Prices& prices) {
  Tally tally;
  tally.add(job);
  return {tally.any_allocated() ? tally.cost(prices, &ResourceTally::avoidable) : NAN};
}

template <ResourceTally Tally::*field>
Key efficiency_key(const JobSummary& job, const Prices& /*prices*/) {
  Tally tally;
  tally.add(job);
  const ResourceTally& resource = tally.*field;
  return {resource.used, resource.used + resource.wasted};
}

constexpr auto kSorts = std::to_array<Sort>({
    {"submit", figure_key<&JobSummary::date>},
    {"waste", waste_key, Fold::kSum},
    {"elapsed", figure_key<&JobSummary::elapsed>, Fold::kMost},
    {"cpus", figure_key<&JobSummary::cpus>},
    {"memory", figure_key<&JobSummary::memory>},
    {"gpus", figure_key<&JobSummary::gpus>},
    {"cpu_efficiency", efficiency_key<&Tally::cpu>, Fold::kRatio},
    {"mem_efficiency", efficiency_key<&Tally::memory>, Fold::kRatio},
    {"gpu_efficiency", efficiency_key<&Tally::gpu>, Fold::kRatio},
    {"name", text_key<&JobSummary::name>},
    {"user", text_key<&JobSummary::user>},
    {"account", text_key<&JobSummary::account>},
    {"state", state_key, Fold::kIfAlike},
});

constexpr size_t kNone = SIZE_MAX;

/// A line of the list. `Text` is borrowed while it is only being judged.
template <class Text>
struct Line {
  double figure = NAN;
  Text text;
  Time date;
  /// Its first.
  int64_t row = 0;
  /// Of an array, the place of its last element among the links.
  size_t last = kNone;
};

/// Keeps only lines that may yet be on the page, so a million jobs take little memory.
class Page {
 public:
  explicit Page(const JobsQuery& query)
      : query_(query),
        sort_(kSorts[query.sort]),
        wanted_(query.limit == 0 ? kNone : query.offset + query.limit) {}

  void add(const JobSummary& job) {
    const Key key = sort_.key(job, query_.prices);
    const Time date = job.date.value_or(Time::min());
    if (!query_.fold_arrays || job.array.empty()) {
      offer({key.part / key.whole, key.text, date, job.row});
      return;
    }
    // Ids come round again, so an array is known by its owner and name too.
    identity_.bytes.clear();
    for (const std::string_view part : {job.array, job.cluster, job.user, job.name}) {
      identity_.text(part);
    }
    const auto [place, added] = arrays_.try_emplace(identity_.bytes);
    Array& array = place->second;
    if (added) {
      array = {{key.part, std::string(key.text), date, job.row}, key.whole};
    } else {
      fold(key, array);
    }
    links_.push_back({job.row, std::exchange(array.line.last, links_.size())});
  }

  Result<int64_t> finish(const std::function<Status(std::span<const int64_t>)>& visit) {
    for (const auto& [identity, array] : arrays_) {
      const auto& [part, text, date, row, last] = array.line;
      offer({part / array.whole, text, date, row, last});
    }
    std::ranges::sort(kept_, [&](const auto& a, const auto& b) { return before(a, b); });
    std::vector<int64_t> rows;
    for (size_t place = query_.offset; place < std::min(wanted_, kept_.size()); ++place) {
      rows.assign(kept_[place].last == kNone ? 1 : 0, kept_[place].row);
      for (size_t link = kept_[place].last; link != kNone; link = links_[link].earlier) {
        rows.push_back(links_[link].row);
      }
      std::ranges::reverse(rows);
      TRY(visit(rows));
    }
    return lines_;
  }

 private:
  struct Array {
    Line<std::string> line;
    double whole = 1;
  };
  struct Link {
    int64_t row;
    size_t earlier;
  };

  void fold(const Key& key, Array& array) const {
    double& part = array.line.figure;
    if (sort_.fold == Fold::kMost) {
      part = std::fmax(part, key.part);
    } else if (sort_.fold == Fold::kSum && !std::isnan(key.part)) {
      part = std::fmax(part, 0) + key.part;
    } else if (sort_.fold == Fold::kRatio) {
      part += key.part;
      array.whole += key.whole;
    } else if (sort_.fold == Fold::kIfAlike && key.text != array.line.text) {
      part = NAN;
    }
  }

  template <class Text>
  [[nodiscard]] bool before(const Line<Text>& a, const Line<std::string>& b) const {
    if (std::isnan(a.figure) != std::isnan(b.figure)) {
      return std::isnan(b.figure);
    }
    if (!std::isnan(a.figure)) {
      if (a.figure != b.figure) {
        return (a.figure < b.figure) == query_.ascending;
      }
      if (a.text != b.text) {
        return std::is_lt(natural_order(a.text, b.text)) == query_.ascending;
      }
    }
    // Of equals, the latest first, unless the earliest are what is asked for.
    return query_.sort == 0 && query_.ascending ? a.row < b.row
                                                : std::tie(a.date, a.row) > std::tie(b.date, b.row);
  }

  void offer(const Line<std::string_view>& line) {
    constexpr size_t kFewestToPrune = 1024;
    ++lines_;
    if (pruned_ && !before(line, kept_[wanted_ - 1])) {
      return;
    }
    kept_.push_back({line.figure, std::string(line.text), line.date, line.row, line.last});
    if (kept_.size() / 2 >= std::max(wanted_, kFewestToPrune)) {
      std::ranges::nth_element(kept_, kept_.begin() + static_cast<int64_t>(wanted_ - 1),
                               [&](const auto& a, const auto& b) { return before(a, b); });
      kept_.resize(wanted_);
      pruned_ = true;
    }
  }

  const JobsQuery& query_;
  const Sort& sort_;
  const size_t wanted_;
  int64_t lines_ = 0;
  /// Once it is pruned, no line after the one at `wanted_` - 1 is on the page.
  std::vector<Line<std::string>> kept_;
  bool pruned_ = false;
  std::unordered_map<std::string, Array> arrays_;
  std::vector<Link> links_;
  Packer identity_;
};

}  // namespace

std::span<const std::string_view> sort_names() {
  static const auto kNames = [] {
    std::array<std::string_view, kSorts.size()> names;
    std::ranges::transform(kSorts, names.begin(), &Sort::name);
    return names;
  }();
  return kNames;
}

Result<int64_t> visit_page(store::Store& store, const JobsQuery& query,
                           const std::function<Status(std::span<const int64_t> rows)>& visit) {
  Page page(query);
  TRY(store.scan(query.filter, [&](const JobSummary& job) {
    if (job.row < query.rows) {
      page.add(job);
    }
  }));
  return page.finish(visit);
}

}  // namespace jobfit::service
