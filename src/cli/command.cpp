#include "cli/command.h"

#include "base/text.h"
#include "store/cursors.h"
#include "store/location.h"

namespace jobfit::cli {
namespace {

void tell_of_upgrade(const store::Store& store, Console& console) {
  if (const auto note = store.upgrade_note()) {
    console.note("jobfit: " + *note);
  }
}

}  // namespace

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
  return given ? service::choose(*given, choices).within(fmt::format("--{}", flag)) : 0;
}

Result<service::Settings> settings_for(const Arguments& arguments) {
  std::map<std::string, std::string> flags;
  for (const auto& [name, values] : arguments.flags) {
    flags.emplace(name, values.back());
  }
  return service::load_settings(flags);
}

Result<store::Store> Invocation::open_store(store::Store::IfAbsent if_absent) const {
  if (!settings.server.empty()) {
    return fail(
        "a server is set, but this command works on a store itself: name that with --db, "
        "or pass --server '' for your own");
  }
  TRY_ASSIGN(store::Store store, service::open_store(settings, if_absent));
  tell_of_upgrade(store, console);
  return store;
}

Result<service::Api> Invocation::api(store::Store::IfAbsent if_absent) const {
  // Training, or a large report, keeps a server silent for a while.
  const Seconds patience(settings.server.empty() ? 30 : 300);
  TRY_ASSIGN(service::Api opened, service::Api::open(settings, if_absent, patience));
  if (const store::Store* store = opened.local_store()) {
    tell_of_upgrade(*store, console);
  }
  return opened;
}

Result<service::Api> Invocation::history() const {
  TRY_ASSIGN(service::Api opened, api());
  if (store::Store* store = opened.local_store()) {
    TRY_ASSIGN(const int64_t jobs, store->job_count());
    if (jobs == 0) {
      TRY_ASSIGN(const auto synced, store::last_synced(store->database()));
      console.warn(fmt::format("there is no history in {} yet: {}", store::shown(settings.db),
                               synced ? "sync found no jobs; sync again once some have run, or "
                                        "reach further back with --since"
                                      : "run jobfit sync, or jobfit import FILE"));
    }
  }
  return opened;
}

}  // namespace jobfit::cli
