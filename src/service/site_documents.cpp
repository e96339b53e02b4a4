#include "formats/site_keys.h"
#include "service/json.h"
#include "service/site.h"

// The site file's keys, with the unit added to those of sizes and durations.
namespace jobfit::service {
namespace {

template <class T>
Json object_of(const T& object);

template <class T>
Json list_of(const std::vector<T>& objects) {
  Json list = Json::array();
  for (const T& object : objects) {
    list.push_back(object_of(object));
  }
  return list;
}

Json amounts_json(const Amounts& amounts, bool are_weights) {
  Json object = Json::object();
  for (const auto& [resource, value] : amounts) {
    if (resource == "mem" && are_weights) {
      object["mem_per_byte"] = value;
    } else {
      object[resource == "mem" ? "mem_bytes" : resource] = figure(value);
    }
  }
  return object;
}

template <class Field>
void add_field(Json& object, const std::string& key, const Field& field) {
  using std::is_same_v;
  using std::optional;
  if constexpr (is_same_v<Field, Bytes> || is_same_v<Field, optional<Bytes>>) {
    object[key + "_bytes"] = figure(optional<Bytes>(field));
  } else if constexpr (is_same_v<Field, optional<Seconds>>) {
    object[key + "_s"] = figure(field);
  } else if constexpr (is_same_v<Field, optional<int64_t>> || is_same_v<Field, optional<double>> ||
                       is_same_v<Field, double> || is_same_v<Field, optional<Time>>) {
    object[key] = figure(field);
  } else if constexpr (is_same_v<Field, std::string>) {
    object[key] = text(field);
  } else if constexpr (is_same_v<Field, Amounts>) {
    object[key] = amounts_json(field, key == formats::kWeightsKey);
  } else if constexpr (is_same_v<Field, formats::GpuSizes>) {
    Json& sizes = object[key + "_bytes"] = Json::object();
    for (const auto& [type, size] : field) {
      sizes[type] = size.count();
    }
  } else if constexpr (is_same_v<Field, Defaults>) {
    object[key] = object_of(field);
  } else if constexpr (is_same_v<Field, std::vector<NodeShape>>) {
    object[key] = list_of(field);
  } else {
    object[key] = field;
  }
}

template <class T>
Json object_of(const T& object) {
  Json json = Json::object();
  formats::for_each_key(
      [&](std::string_view key, const auto& field) { add_field(json, std::string(key), field); },
      object);
  return json;
}

}  // namespace

std::string site_json(const Site& site, const std::string& user) {
  Json document = {{"user", text(user)}};
  document.update(object_of(site));
  document["partitions"] = list_of(site.partitions);
  document["qos"] = list_of(site.qos);
  document["associations"] = list_of(site.associations);
  return finish(document);
}

}  // namespace jobfit::service
