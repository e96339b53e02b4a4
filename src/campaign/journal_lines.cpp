#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "campaign/journal.h"

namespace jobfit::campaign {
namespace {

using Json = nlohmann::json;

/// In the order of Event's alternatives.
constexpr std::array<std::string_view, std::variant_size_v<Event>> kEventNames = {
    "globbed",   "changed", "fixed",    "planned", "submitted", "released",
    "withdrawn", "ended",   "reopened", "placed",  "forgotten"};

/// Calls `visit(key, field)` for each field. Journals hold the keys.
template <class T, class Visit>
void for_each_field(T& of, Visit visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (requires { of.batch; }) {
    visit("batch", of.batch);
  }
  if constexpr (requires { of.kind; }) {
    visit("class", of.kind);
  }
  if constexpr (requires { of.job; }) {
    visit("job", of.job);
  }
  if constexpr (requires { of.resource; }) {
    visit("resource", of.resource);
  }
  if constexpr (std::is_same_v<Plain, Globbed>) {
    visit("pattern", of.pattern);
    visit("files", of.files);
  } else if constexpr (std::is_same_v<Plain, Placed>) {
    visit("folder", of.folder);
    visit("spec", of.spec);
  } else if constexpr (std::is_same_v<Plain, Size>) {
    for (size_t place = 0; place < kResourceKeys.size(); ++place) {
      visit(kResourceKeys[place], of.amounts[place]);
    }
  } else if constexpr (std::is_same_v<Plain, Changed>) {
    visit("old", of.from);
    visit("new", of.to);
    visit("evidence", of.evidence);
    visit("time", of.at);
  } else if constexpr (std::is_same_v<Plain, Fixed>) {
    visit("value", of.value);
  } else if constexpr (std::is_same_v<Plain, Element>) {
    visit("pilot", of.is_pilot);
    visit("input_bytes", of.input_bytes);
  } else if constexpr (std::is_same_v<Plain, Planned>) {
    visit("local", of.is_local);
    visit("nodes", of.nodes);
    visit("size", of.size);
    visit("guess", of.guess);
    visit("elements", of.elements);
    visit("changes", of.changes);
    visit("time", of.at);
  } else if constexpr (std::is_same_v<Plain, Submitted>) {
    visit("id", of.id);
  } else if constexpr (std::is_same_v<Plain, Ended>) {
    visit("element", of.element);
    visit("outcome", of.outcome);
    visit("exit_code", of.exit_code);
    visit("elapsed_s", of.elapsed_s);
    visit("mem_peak_bytes", of.peak_bytes);
    visit("cpu_time_s", of.cpu_s);
    visit("gpus_used", of.gpus_used);
    visit("note", of.note);
  }
}

template <class T>
constexpr auto& names_of() {
  if constexpr (std::is_same_v<T, Outcome>) {
    return kOutcomeNames;
  } else {
    return kResourceNames;
  }
}

template <class T>
constexpr bool kIsPlain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json written(const T& value) {
  if constexpr (kIsPlain<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return names_of<T>()[static_cast<size_t>(value)];
  } else if constexpr (std::is_same_v<T, Time>) {
    return value.time_since_epoch().count();
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Json(*value) : Json();
  } else if constexpr (requires { value.front(); }) {
    Json list = Json::array();
    std::ranges::transform(value, std::back_inserter(list), written<typename T::value_type>);
    return list;
  } else {
    Json object = Json::object();
    for_each_field(value, [&](std::string_view key, const auto& field) {
      object[std::string(key)] = written(field);
    });
    return object;
  }
}

/// Throws if the value is not of the type.
template <class T>
void read(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, double>) {
    if (const double number = json.get<double>(); number < 0 || number > amount(kMaxBytes)) {
      throw std::out_of_range("a figure is out of range");
    }
  }
  if constexpr (kIsPlain<T>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<T>) {
    const auto* found = std::ranges::find(names_of<T>(), json.get<std::string>());
    value = found != names_of<T>().end() ? static_cast<T>(found - names_of<T>().begin())
                                         : throw std::out_of_range("a name is unknown");
  } else if constexpr (std::is_same_v<T, Time>) {
    value = Time(to_seconds(json.get<double>()));
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) {
      read(json, value.emplace());
    }
  } else if constexpr (requires { value.front(); }) {
    for (const Json& item : json) {
      read(item, value.emplace_back());
    }
  } else {
    for_each_field(
        value, [&](std::string_view key, auto& field) { read(json.at(std::string(key)), field); });
  }
}

template <size_t kPlace = 0>
Event event_named(const std::string& name) {
  if constexpr (kPlace == kEventNames.size()) {
    throw std::out_of_range("the event is unknown");
  } else {
    return name == kEventNames[kPlace] ? Event(std::in_place_index<kPlace>)
                                       : event_named<kPlace + 1>(name);
  }
}

Status apply_line(std::string_view line, bool is_first, Progress& progress) {
  try {
    const Json json = Json::parse(line);
    if (is_first) {
      return json.at("version") == 1 ? Status()
                                     : fail("it is from a later jobfit: upgrade this one");
    }
    Event event = event_named(json.at("event").get<std::string>());
    std::visit([&](auto& each) { read(json, each); }, event);
    return progress.apply(event);
  } catch (const std::exception& error) {
    return fail("it is damaged ({}); restore a copy, or cut it off before this line",
                shorten(error.what(), 100));
  }
}

}  // namespace

std::string line_of(const Event& event) {
  Json json = std::visit([](const auto& each) { return written(each); }, event);
  json["event"] = kEventNames[event.index()];
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Result<Progress> parse_journal(std::string_view text) {
  Progress progress;
  text = text.substr(0, text.rfind('\n') + 1);
  for (int64_t line = 1; !text.empty(); ++line) {
    TRY(apply_line(take_until(text, '\n'), line == 1, progress)
            .within(fmt::format("line {}", line)));
  }
  return progress;
}

}  // namespace jobfit::campaign
