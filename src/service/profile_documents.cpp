#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "insight/odd_rank.h"
#include "insight/stacks.h"
#include "insight/stretches.h"
#include "service/profiles.h"
#include "service/series_json.h"

namespace jobfit::service {
namespace {

using insight::HotLine;

/// By Doing.
constexpr std::array<const char*, kDoings> kDoingKeys = {"running_s", "gil_s",    "io_s",
                                                         "waiting_s", "kernel_s", "copy_s"};

Json code_line_json(const CodeLine& line) {
  return {{"function", line.function},
          {"file", text(line.file)},
          {"line", line.line > 0 ? Json(line.line) : Json()}};
}

Json stack_json(const CallStack& stack) {
  Json list = Json::array();
  std::ranges::transform(stack, std::back_inserter(list), code_line_json);
  return list;
}

Json hot_json(const std::vector<HotLine>& lines, const char* unit = "time_s") {
  Json list = Json::array();
  for (const HotLine& hot : lines) {
    Json& entry = list.emplace_back(code_line_json(hot.line));
    entry["leaf"] = hot.leaf ? code_line_json(*hot.leaf) : Json();
    entry[unit] = rate_figure(hot.amount);
    entry["share"] = rate_figure(hot.share);
  }
  return list;
}

Json stretch_json(const insight::Stretch& stretch) {
  Json entry = {{"from", time_figure(stretch.from)},
                {"until", time_figure(stretch.until)},
                {"bound", insight::name_of(stretch.bound)},
                {"summary", insight::phrase_of(stretch.bound)},
                {"gpu_idle", stretch.gpu_idle ? Json(*stretch.gpu_idle) : Json()}};
  for (size_t place = 0; place < kGauges; ++place) {
    entry[std::string(kGaugeKeys[place])] = rate_figure(stretch.levels[place].value_or(NAN));
  }
  entry["functions"] = hot_json(stretch.functions);
  entry["lines"] = hot_json(stretch.lines);
  entry["kernels"] = hot_json(stretch.kernels);
  return entry;
}

Json head_json(const Profile& head) {
  return {{"id", profile_id(head)},
          {"rank", head.rank ? Json(head.rank->number) : Json()},
          {"rank_variable", head.rank ? Json(kRankVariables[head.rank->variable]) : Json()},
          {"node", head.stream.node},
          {"start", time_figure(head.stream.began)},
          {"rate_hz", head.rate},
          {"stacks", head.stacks},
          {"torn_stacks", head.torn},
          {"end", nullptr},
          {"resolution_s", nullptr},
          {"stretches", nullptr},
          {"memory_peak", nullptr},
          {"gpu_idle", nullptr}};
}

void add_details(const Profile& profile, Json& entry) {
  const auto [stretches, memory, gpu] = insight::account_of(profile);
  entry["end"] = time_figure(profile.end());
  entry["resolution_s"] = figure(amount(profile.width));
  entry["stretches"] = Json::array();
  std::ranges::transform(stretches, std::back_inserter(entry["stretches"]), stretch_json);
  if (memory) {
    entry["memory_peak"] = {{"memory_bytes", memory->bytes.count()},
                            {"time", time_figure(memory->at)},
                            {"functions", hot_json(memory->functions, "grown_bytes")}};
  }
  if (gpu) {
    entry["gpu_idle"] = {{"idle_s", figure(amount(gpu->idle))},
                         {"known_s", figure(amount(gpu->known))},
                         {"functions", hot_json(gpu->functions)}};
  }
}

Json odd_json(const insight::OddRank& odd) {
  return {{"rank", odd.rank},
          {"node", odd.node},
          {"since", time_figure(odd.since)},
          {"certain", odd.certain},
          {"stack", stack_json(odd.stack)},
          {"usual_ranks", odd.usual_ranks},
          {"usual_stack", stack_json(odd.usual_stack)},
          {"other_ranks", odd.other_ranks}};
}

}  // namespace

Status check_ranks(std::span<const Profile> heads, std::span<const std::string> ranks) {
  std::set<int64_t> known;
  for (const Profile& head : heads) {
    if (head.rank) {
      known.insert(head.rank->number);
    }
  }
  const auto unknown = std::ranges::find_if(ranks, [&](const std::string& rank) {
    const int64_t number = parse_integer(rank).value_or(-1);
    return !known.contains(number) || rank != std::to_string(number);
  });
  if (heads.empty() || unknown == ranks.end()) {
    return {};
  }
  std::vector<std::string> runs;
  for (const int64_t first : known) {
    if (!known.contains(first - 1)) {
      int64_t last = first;
      while (known.contains(last + 1)) {
        ++last;
      }
      runs.push_back(first == last ? std::to_string(first) : fmt::format("{} to {}", first, last));
    }
  }
  return misuse("there is no profile of rank {}: {}", quote(*unknown),
                runs.empty() ? "no process had a rank" : "the ranks are " + join(runs, ", "));
}

Result<std::string> profiles_document(
    std::string_view job, std::optional<Time> start, std::span<const Profile> heads,
    const std::function<Result<Profile>(const Profile& head)>& load,
    std::optional<Millis> stillness, std::span<const std::string> ranks) {
  TRY(check_ranks(heads, ranks));
  std::optional<Instant> origin = start;
  for (const Profile& head : start ? std::span<const Profile>() : heads) {
    origin = std::min(origin.value_or(Instant::max()), head.stream.began);
  }
  const auto odd = stillness ? insight::odd_rank_of(heads, *stillness) : std::nullopt;
  Json entries = Json::array();
  int64_t stacks = 0;
  int64_t torn = 0;
  size_t detailed = 0;
  for (const Profile& head : heads) {
    stacks = std::min(stacks + head.stacks, kMaxBytes);
    torn = std::min(torn + head.torn, kMaxBytes);
    Json& entry = entries.emplace_back(head_json(head));
    const bool is_named =
        head.rank && std::ranges::count(ranks, std::to_string(head.rank->number)) > 0;
    if ((ranks.empty() || is_named) && ++detailed <= kMostDetailed) {
      TRY_ASSIGN(const Profile profile, load(head));
      add_details(profile, entry);
    }
  }
  return compact({{"version", kJsonVersion},
                  {"id", text(job)},
                  {"job_start", origin ? time_figure(*origin) : Json()},
                  {"stacks", stacks},
                  {"torn_stacks", torn},
                  {"odd_rank", odd ? odd_json(*odd) : Json()},
                  {"profiles", std::move(entries)}}) +
         '\n';
}

std::string profile_id(const Profile& head) {
  return fmt::format("{:016x}", head.stream.id);
}

std::string flame_document(Profile profile, Instant from, Instant until) {
  std::erase_if(profile.slices, [&](const auto& slice) {
    return slice.first + profile.width <= from || slice.first >= until;
  });
  profile = insight::without_idle_threads(std::move(profile));
  std::vector<std::array<double, kDoings>> totals(profile.calls.size());
  for (const auto& [start, slice] : profile.slices) {
    for (const auto& [where, spent] : slice.spent) {
      totals[where.stack][static_cast<size_t>(where.doing)] += amount(spent.time.count()) / 1e6;
    }
  }
  for (size_t stack = totals.size() - 1; stack > 0; --stack) {
    auto& outer = totals[profile.calls[stack].caller];
    std::ranges::transform(outer, totals[stack], outer.begin(), std::plus());
  }
  // Each line is given once: a long name may be in thousands of nodes.
  Json lines = Json::array();
  Json nodes = Json::array();
  std::map<uint32_t, size_t> line_places;
  std::vector<size_t> places(totals.size());
  for (size_t stack = 1; stack < totals.size(); ++stack) {
    if (std::ranges::max(totals[stack]) <= 0) {
      continue;
    }
    const auto [caller, line] = profile.calls[stack];
    const auto [known, is_new] = line_places.try_emplace(line, lines.size());
    if (is_new) {
      lines.push_back(code_line_json(profile.lines[line]));
    }
    places[stack] = nodes.size();
    Json& node = nodes.emplace_back(
        Json{{"caller", caller == 0 ? Json() : Json(places[caller])}, {"line", known->second}});
    for (size_t doing = 0; doing < kDoings; ++doing) {
      node[kDoingKeys[doing]] = figure(totals[stack][doing]);
    }
  }
  const bool is_empty = profile.slices.empty();
  return compact({{"version", kJsonVersion},
                  {"profile", profile_id(profile)},
                  {"from", is_empty ? Json() : time_figure(profile.slices.begin()->first)},
                  {"until", is_empty ? Json() : time_figure(profile.end())},
                  {"lines", std::move(lines)},
                  {"nodes", std::move(nodes)}}) +
         '\n';
}

}  // namespace jobfit::service
