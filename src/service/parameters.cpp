#include "service/parameters.h"

#include <array>

#include "base/file.h"
#include "base/text.h"
#include "script/names.h"

namespace jobfit::service {
namespace {

using List = std::vector<std::string> JobFilter::*;
constexpr auto kLists = std::to_array<std::pair<std::string_view, List>>({
    {"cluster", &JobFilter::clusters},
    {"user", &JobFilter::users},
    {"account", &JobFilter::accounts},
    {"partition", &JobFilter::partitions},
    {"name", &JobFilter::names},
});

/// The parameter, and the setting's key.
constexpr auto kOverrides = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"risk", "risk"},
    {"timezone", "timezone"},
    {"currency", "prices.currency"},
    {"cpu_price", "prices.cpu_hour"},
    {"memory_price", "prices.memory_gb_hour"},
    {"gpu_price", "prices.gpu_hour"},
});

Result<std::optional<Time>> time_of(const Call& call, std::string_view name) {
  const auto given = call.value(name);
  const auto seconds = parse_integer(given.value_or("0"));
  if (seconds < -kMaxSeconds || seconds > kMaxSeconds) {
    return misuse("{}: {} is not a time in Unix seconds", name, quote(*given));
  }
  return given ? std::optional(Time(Seconds(*seconds))) : std::nullopt;
}

}  // namespace

Result<std::vector<std::string>> search_words(std::string_view text) {
  // Each is looked for in every job.
  constexpr size_t kMostWords = 16;
  const auto words = split_words(text);
  if (words.size() > kMostWords) {
    return misuse("give at most {} words", kMostWords);
  }
  return std::vector<std::string>(words.begin(), words.end());
}

net::Query query_of(const JobFilter& filter) {
  net::Query query;
  for (const auto& [name, list] : kLists) {
    for (const std::string& item : filter.*list) {
      query.emplace(name, item);
    }
  }
  if (!filter.words.empty()) {
    query.emplace("search", join(filter.words, " "));
  }
  for (const State state : filter.states) {
    query.emplace("state", name_of(state));
  }
  for (const auto& [name, time] :
       {std::pair("since", filter.since), std::pair("until", filter.until)}) {
    if (time) {
      query.emplace(name, std::to_string(time->time_since_epoch().count()));
    }
  }
  return query;
}

Result<JobFilter> filter_of(const Call& call) {
  JobFilter filter{.audience = call.caller.audience()};
  for (const auto& [name, list] : kLists) {
    filter.*list = call.list(name);
  }
  TRY_ASSIGN(filter.words, search_words(join(call.list("search"), " ")).within("search"));
  for (const std::string& name : call.list("state")) {
    const auto state = parse_state(name);
    if (!state) {
      return misuse("state: {} is not a Slurm state", quote(name));
    }
    filter.states.push_back(*state);
  }
  TRY_ASSIGN(filter.since, time_of(call, "since"));
  TRY_ASSIGN(filter.until, time_of(call, "until"));
  return filter;
}

void add_overrides(const Settings& settings, std::string_view parameters, net::Query& query) {
  for (const auto& [name, key] : kOverrides) {
    if (!script::listed(parameters, name)) {
      continue;
    }
    const auto given = settings.given.find(key);
    if (given != settings.given.end() && given->second != "local") {
      query.emplace(name, given->second);
    } else if (const auto zone = environment_value("TZ"); name == "timezone" &&
                                                          !settings.server.empty() && zone &&
                                                          Timezone::named(*zone).ok()) {
      query.emplace(name, *zone);
    }
  }
}

Result<Settings> with_overrides(Settings settings, const net::Query& query) {
  for (const auto& [name, key] : kOverrides) {
    for (auto [at, end] = query.equal_range(name); at != end; ++at) {
      TRY(change_setting(settings, key, at->second).within(name));
    }
  }
  return settings;
}

Result<int64_t> page_size(const Call& call, int64_t otherwise) {
  TRY_ASSIGN(const int64_t limit, call.number("limit", otherwise, kLargestPage));
  return limit == 0 ? kLargestPage : limit;
}

}  // namespace jobfit::service
