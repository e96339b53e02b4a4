#include "cli/command.h"

#include "base/text.h"
#include "store/location.h"

namespace jobfit::cli {

std::optional<std::string> Arguments::value(std::string_view flag) const {
  const auto found = flags.find(flag);
  return found == flags.end() ? std::nullopt : std::optional(found->second.back());
}

std::vector<std::string> Arguments::list(std::string_view flag) const {
  std::vector<std::string> items;
  if (const auto found = flags.find(flag); found != flags.end()) {
    for (const std::string& given : found->second) {
      for (const std::string_view item : split(given, ',')) {
        items.push_back(clean_text(trim(item)));
      }
    }
  }
  return items;
}

Result<size_t> Arguments::count(std::string_view flag, size_t otherwise) const {
  const auto given = value(flag);
  if (!given) {
    return otherwise;
  }
  const auto number = parse_integer(*given);
  if (number < 0) {
    return misuse("--{}: {} is not a whole number of 0 or more", flag, quote(*given));
  }
  return static_cast<size_t>(*number);
}

Result<size_t> Arguments::choice(std::string_view flag,
                                 std::span<const std::string_view> choices) const {
  const auto given = value(flag);
  for (size_t place = 0; place < choices.size(); ++place) {
    if (!given || same_letters(*given, choices[place])) {
      return place;
    }
  }
  return misuse("--{}: {} is not one of {}", flag, quote(*given),
                join(std::vector<std::string>(choices.begin(), choices.end()), ", "));
}

Result<service::Settings> settings_for(const Arguments& arguments) {
  std::map<std::string, std::string> flags;
  for (const auto& [name, values] : arguments.flags) {
    flags.emplace(name, values.back());
  }
  return service::load_settings(flags);
}

Result<store::Store> open_store(const service::Settings& settings, store::Store::IfAbsent if_absent,
                                Millis patience) {
  if (!settings.server.empty()) {
    return fail(
        "a server is configured, but this version works only on a local store: unset it, or pass "
        "--server ''");
  }
  if (settings.db.empty()) {
    return misuse(
        "the store has no place, as when there is no home folder: name a file with --db or "
        "JOBFIT_DB");
  }
  return store::Store::open(settings.db, if_absent, patience);
}

Result<store::Store> Invocation::open_store(store::Store::IfAbsent if_absent) const {
  return cli::open_store(settings, if_absent);
}

Result<store::Store> Invocation::open_history() const {
  TRY_ASSIGN(store::Store store, open_store(store::Store::IfAbsent::kPretend));
  TRY_ASSIGN(const int64_t jobs, store.job_count());
  if (jobs == 0) {
    console.warn(
        fmt::format("there is no history in {} yet: run jobfit sync, or jobfit import FILE",
                    store::shown(settings.db)));
  }
  return store;
}

}  // namespace jobfit::cli
