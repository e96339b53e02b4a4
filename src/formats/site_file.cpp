#include "formats/site_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "formats/input.h"
#include "formats/site_keys.h"
#include "formats/site_values.h"

namespace jobfit::formats {
namespace {

using Node = toml::node;
using Table = toml::table;
using Keys = std::initializer_list<std::string_view>;

constexpr size_t kMostFileBytes = 64 * kMiB;
/// toml++ recurses for each part of a dotted key.
constexpr ptrdiff_t kMostDotsInALine = 1000;
/// Slurm's counts and priorities have 32 bits.
constexpr int64_t kMostWhole = int64_t{1} << 32;
/// Those without a '/'.
constexpr auto kPlainResources =
    std::to_array<std::string_view>({"cpu", "mem", "node", "billing", "energy", "vmem", "pages"});

Error at(const Node& node, std::string_view key, const Error& error) {
  return error.within(fmt::format("line {}: {}", node.source().begin.line, shorten(key, 60)));
}

/// A fault in the value of `key`, which the table has.
Error at(const Table& table, std::string_view key, const Error& error) {
  return at(*table.get(key), key, error);
}

Result<std::string_view> text_in(const Node& node, std::string_view example) {
  if (const auto* text = node.as_string()) {
    return std::string_view(text->get());
  }
  return fail("must be text in quotes, such as \"{}\"", example);
}

Status read(const Node& node, std::string& field) {
  TRY_ASSIGN(const auto text, text_in(node, "name"));
  field = clean_text(text);
  return {};
}

Status read(const Node& node, bool& field) {
  field = node.value_or(false);
  return node.is_boolean() ? Status() : fail("must be true or false, without quotes");
}

Status read(const Node& node, int64_t& field) {
  field = node.is_integer() ? node.as_integer()->get() : -1;
  return field >= 0 && field <= kMostWhole
             ? Status()
             : fail("must be a whole number from 0 to {}, without quotes", kMostWhole);
}

Status read(const Node& node, double& field) {
  field = node.is_integer() ? amount(node.as_integer()->get()) : node.value_or(-1.0);
  return field >= 0 && field <= 0x1p64 ? Status()
                                       : fail("must be a number of at least 0, without quotes");
}

Status read(const Node& node, Bytes& field) {
  TRY_ASSIGN(const auto text, text_in(node, "8G"));
  TRY_ASSIGN(field, parse_site_size(trim(text)));
  return {};
}

Status read(const Node& node, std::optional<Seconds>& field) {
  TRY_ASSIGN(const auto text, text_in(node, "1-12:00:00"));
  TRY_ASSIGN(field, parse_site_time(trim(text)));
  return {};
}

Status read(const Node& node, std::optional<Time>& field) {
  using namespace std::chrono;
  const auto stamp = node.value_exact<toml::date_time>();
  if (!stamp || !stamp->offset) {
    return fail("must be a time with its offset and no quotes, such as 2026-03-01T14:05:00Z");
  }
  field = sys_days(year(stamp->date.year) / stamp->date.month / stamp->date.day) +
          hours(stamp->time.hour) + minutes(stamp->time.minute - stamp->offset->minutes) +
          seconds(stamp->time.second);
  return field >= Time() && field < sys_days(year(9999) / 1 / 1)
             ? Status()
             : fail("must be in the years 1970 to 9998");
}

template <class T>
Status read(const Node& node, std::optional<T>& field) {
  field.reset();
  return is_unlimited(node.value_or(std::string_view())) ? Status() : read(node, field.emplace());
}

Status read(const Node& node, Names& field) {
  const auto* items = node.as_array();
  if (items == nullptr || !std::all_of(items->begin(), items->end(),
                                       [](const Node& item) { return item.is_string(); })) {
    return fail(R"(must be a list of text, such as ["a", "b"])");
  }
  field.clear();
  for (const Node& item : *items) {
    TRY(read(item, field.emplace_back()));
  }
  return {};
}

Status read(const Node& node, std::map<std::string, int64_t>& gpus) {
  if (node.is_integer()) {
    return node.value_or(1) == 0 ? Status() : read(node, gpus[""]);
  }
  if (!node.is_table()) {
    return fail(R"(must be a count, or counts by type such as {{ a100 = 4, "2g.10gb" = 3 }})");
  }
  for (const auto& [type, count] : *node.as_table()) {
    if (count.is_table()) {
      return fail(R"(a type with a dot needs quotes, as in "2g.10gb" = 3)");
    }
    TRY(read(count, gpus[clean_text(type)]).within(shorten(type, 60)));
  }
  return {};
}

Status read(const Node& node, GpuSizes& sizes) {
  if (!node.is_table()) {
    return fail(R"(must be sizes by type, such as {{ a100 = "80G" }})");
  }
  for (const auto& [type, size] : *node.as_table()) {
    if (size.is_table()) {
      return fail(R"(a type with a dot needs quotes, as in "2g.10gb" = "10G")");
    }
    Bytes& field = sizes[clean_text(type)];
    TRY(read(size, field).within(shorten(type, 60)));
    if (field == Bytes(0)) {
      return fail("must be above 0").within(shorten(type, 60));
    }
  }
  return {};
}

Result<double> read_amount(const Node& node, std::string_view resource, bool is_weight) {
  if (resource != "mem") {
    double value = 0;
    TRY(read(node, value));
    return value;
  }
  TRY_ASSIGN(const auto text, text_in(node, is_weight ? "0.25G" : "8G"));
  if (is_weight) {
    return parse_memory_weight(trim(text));
  }
  TRY_ASSIGN(const Bytes size, parse_site_size(trim(text)));
  return amount(size);
}

Status read_amounts(const Node& node, Amounts& field, bool are_weights) {
  if (!node.is_table()) {
    return fail(R"(must be a table, such as {{ cpu = 12, "gres/gpu" = 1 }})");
  }
  for (const auto& [key, value] : *node.as_table()) {
    const std::string resource = clean_text(key);
    const size_t slash = resource.find('/');
    if (slash == std::string::npos ? !std::ranges::count(kPlainResources, resource)
                                   : !std::ranges::all_of(resource.substr(0, slash), [](char c) {
                                       return c >= 'a' && c <= 'z';
                                     })) {
      return fail(R"({} is not a resource: write cpu, mem, node, "gres/gpu" or "gres/gpu:TYPE")",
                  quote(resource));
    }
    TRY_ASSIGN(field[resource],
               read_amount(value, resource, are_weights).within(shorten(resource, 60)));
  }
  return {};
}

Status read_defaults(const Node& node, Defaults& defaults);
Status read_nodes(const Node& node, std::vector<NodeShape>& shapes);

template <class Field>
Status read_field(const Node& node, std::string_view key, Field& field) {
  Status status;
  if constexpr (std::is_same_v<Field, Defaults>) {
    return read_defaults(node, field);
  } else if constexpr (std::is_same_v<Field, std::vector<NodeShape>>) {
    return read_nodes(node, field);
  } else if constexpr (std::is_same_v<Field, Amounts>) {
    status = read_amounts(node, field, key == kWeightsKey);
  } else {
    status = read(node, field);
  }
  return status.ok() ? status : at(node, key, status.error());
}

/// Sets the fields that the table has keys for. The caller reads the `others` itself.
template <class T>
Status read_table(const Table& table, std::string_view what, T& object, Keys needed = {},
                  Keys others = {}) {
  for (const auto& entry : table) {
    const std::string_view name = entry.first;
    std::optional<Status> status;
    for_each_key(
        [&](std::string_view key, auto& field) {
          if (key == name) {
            status = read_field(entry.second, key, field);
          }
        },
        object);
    if (!status && !std::ranges::count(others, name)) {
      Names keys(others.begin(), others.end());
      for_each_key([&](std::string_view key, const auto&) { keys.emplace_back(key); }, object);
      return at(entry.second, name, fail("not a key of {}, which has {}", what, join(keys, ", ")));
    }
    TRY(status.value_or(Status()));
  }
  for (const std::string_view key : needed) {
    if (!table.contains(key)) {
      return fail("line {}: {} needs {}", table.source().begin.line, what, key);
    }
  }
  return {};
}

Result<std::vector<const Table*>> tables_in(const Node* node, std::string_view name) {
  std::vector<const Table*> tables;
  if (node == nullptr) {
    return tables;
  }
  const auto* items = node->as_array();
  if (items == nullptr || !(items->empty() || items->is_array_of_tables())) {
    return at(*node, name, fail("begin each with [[{}]], in double brackets", name));
  }
  for (const Node& item : *items) {
    tables.push_back(item.as_table());
  }
  return tables;
}

/// `defaults` comes with those that these outrank.
Status read_defaults(const Node& node, Defaults& defaults) {
  const Table* table = node.as_table();
  if (table == nullptr) {
    return at(node, "defaults", fail(R"(must be a table, such as {{ memory_per_cpu = "8G" }})"));
  }
  if (table->contains("memory_per_cpu") || table->contains("memory_per_node")) {
    defaults.memory_per_cpu = defaults.memory_per_node = std::nullopt;
  }
  TRY(read_table(*table, "defaults", defaults));
  if (defaults.memory_per_cpu && defaults.memory_per_node) {
    return at(*table, "memory_per_node", fail("give this or memory_per_cpu, not both"));
  }
  return {};
}

Status read_nodes(const Node& node, std::vector<NodeShape>& shapes) {
  TRY_ASSIGN(const auto tables, tables_in(&node, "partition.nodes"));
  for (const Table* table : tables) {
    TRY(read_table(*table, "[[partition.nodes]]", shapes.emplace_back(), {"cpus", "memory"}));
    for (const std::string_view key : {"count", "cpus", "cpu_step"}) {
      if ((*table)[key].value<int64_t>() == 0) {
        return at(*table, key, fail("must be at least 1"));
      }
    }
  }
  return {};
}

/// Each of the keys that the table has holds a name of a QoS, or a list of them.
Status check_qos_names(const Table& table, Keys keys, const Site& site) {
  const auto check = [&](const Node& node, std::string_view key) -> Status {
    const std::string name = clean_text(node.value_or(std::string_view()));
    return site.find_qos(name) != nullptr
               ? Status()
               : at(node, key, fail("no [[qos]] is named {}", quote(name)));
  };
  for (const std::string_view key : keys) {
    if (const auto* items = table[key].as_array()) {
      for (const Node& item : *items) {
        TRY(check(item, key));
      }
    } else if (!table[key].value_or(std::string_view()).empty()) {
      TRY(check(*table.get(key), key));
    }
  }
  return {};
}

Status check_name(const Table& table, const std::string& name, bool taken) {
  if (name.empty() || taken) {
    return at(table, "name", taken ? fail("{} is given twice", quote(name)) : fail("is empty"));
  }
  return {};
}

Status read_qos(const Table& root, Site& site) {
  TRY_ASSIGN(const auto tables, tables_in(root.get("qos"), "qos"));
  for (const Table* table : tables) {
    Qos qos;
    TRY(read_table(*table, "[[qos]]", qos, {"name"}));
    TRY(check_name(*table, qos.name, site.find_qos(qos.name) != nullptr));
    site.qos.push_back(std::move(qos));
  }
  return {};
}

Status read_partitions(const Table& root, Site& site) {
  Defaults defaults;
  if (const Node* node = root.get("defaults")) {
    TRY(read_defaults(*node, defaults));
  }
  TRY_ASSIGN(const auto tables, tables_in(root.get("partition"), "partition"));
  for (const Table* table : tables) {
    Partition partition{.defaults = defaults};
    TRY(read_table(*table, "[[partition]]", partition, {"name"}));
    TRY(check_name(*table, partition.name, site.find_partition(partition.name) != nullptr));
    TRY(check_qos_names(*table, {"qos", "allow_qos", "deny_qos"}, site));
    if (partition.is_default && std::ranges::any_of(site.partitions, &Partition::is_default)) {
      return at(*table, "default", fail("another partition is the default already"));
    }
    site.partitions.push_back(std::move(partition));
  }
  return {};
}

Status read_associations(const Table& root, Site& site) {
  std::set<std::array<std::string, 3>> seen;
  TRY_ASSIGN(const auto tables, tables_in(root.get("association"), "association"));
  for (const Table* table : tables) {
    Association association;
    if (!table->contains("qos")) {
      std::ranges::transform(site.qos, std::back_inserter(association.qos), &Qos::name);
    }
    TRY(read_table(*table, "[[association]]", association));
    TRY(check_qos_names(*table, {"qos", "default_qos"}, site));
    if (!association.partition.empty() && site.find_partition(association.partition) == nullptr) {
      return at(*table, "partition",
                fail("no [[partition]] is named {}", quote(association.partition)));
    }
    if (association.fair_share > 1) {
      return at(*table, "fair_share", fail("must be from 0 to 1"));
    }
    if (!seen.insert({association.user, association.account, association.partition}).second) {
      return fail("line {}: another [[association]] has this user, account and partition",
                  table->source().begin.line);
    }
    site.associations.push_back(std::move(association));
  }
  return {};
}

Result<Site> read_root(const Table& root) {
  if (!root.contains("version")) {
    return fail("line 1: a site file begins with version = {}", kSiteVersion);
  }
  const auto version = root["version"].value_exact<int64_t>();
  if (version != kSiteVersion) {
    return at(root, "version",
              version > kSiteVersion
                  ? fail("the file has version {}, and this jobfit knows up to {}: upgrade jobfit",
                         *version, kSiteVersion)
                  : fail("must be {}, without quotes", kSiteVersion));
  }
  Site site{.enforces_associations = root["association"].is_array_of_tables()};
  TRY(read_table(root, "a site file", site, {},
                 {"version", "defaults", "partition", "qos", "association"}));
  TRY(read_qos(root, site));
  TRY(read_partitions(root, site));
  TRY(read_associations(root, site));
  return site;
}

Result<Site> read_text(std::string_view text) {
  std::string_view rest = text;
  for (int line = 1; !rest.empty(); ++line) {
    if (std::ranges::count(take_until(rest, '\n'), '.') > kMostDotsInALine) {
      return fail("line {}: more than {} dots: split the line", line, kMostDotsInALine);
    }
  }
  try {
    return read_root(toml::parse(text));
  } catch (const toml::parse_error& error) {
    return fail("line {}: {}", error.source().begin.line, printable(error.description()));
  }
}

}  // namespace

Result<Site> parse_site(std::string_view toml) {
  if (Result<Site> site = read_text(toml); site.ok()) {
    return site;
  }
  // Windows-1252 and bare carriage returns are mended only now, as composing the text could join
  // an accent to the last digit of an escape.
  std::string text = clean_text(toml);
  if (text.find('\n') == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');
  }
  return read_text(text);
}

Result<Site> read_site_file(const std::string& path) {
  TRY_ASSIGN(Input input, Input::open(path));
  std::string text;
  for (bool more = true; more;) {
    TRY_ASSIGN(more, input.append_to(text).within(printable(path)));
    if (text.size() > kMostFileBytes) {
      return fail("{} is larger than a site file may be, {}", printable(path),
                  format_size(Bytes(kMostFileBytes)));
    }
  }
  return parse_site(text).within(printable(path));
}

}  // namespace jobfit::formats
