#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "formats/site_file.h"
#include "formats/site_keys.h"
#include "formats/site_values.h"

// toml++ would sort the keys and give each small table a heading. People read and edit this text.
namespace jobfit::formats {
namespace {

constexpr size_t kLongList = 80;

std::string literal(const std::string& text) {
  const std::string clean = clean_text(text);
  std::string out = "\"";
  for (size_t i = 0; i < clean.size(); ++i) {
    // The text is printed too, so it has no control character: those from U+0080 take two bytes.
    const bool wide_control = clean[i] == '\xc2' && static_cast<uint8_t>(clean[i + 1]) < 0xa0;
    const auto byte = static_cast<uint8_t>(clean[wide_control ? ++i : i]);
    if (wide_control || byte < 0x20 || byte == 0x7f) {
      out += fmt::format("\\u{:04x}", byte);
    } else {
      out.append(byte == '"' || byte == '\\' ? 1 : 0, '\\') += clean[i];
    }
  }
  return out + '"';
}

std::string literal(bool value) {
  return value ? "true" : "false";
}

std::string literal(int64_t value) {
  return std::to_string(value);
}

std::string literal(double value) {
  return fmt::format("{}", value);
}

std::string literal(Bytes size) {
  return literal(format_site_size(size));
}

std::string literal(Seconds span) {
  return literal(format_duration(span));
}

std::string literal(Time time) {
  return Timezone::named("UTC")->format(time) + 'Z';
}

template <class T>
std::string literal(const std::optional<T>& value) {
  return literal(*value);
}

std::string literal(const Names& names) {
  Names items;
  std::ranges::transform(names, std::back_inserter(items),
                         [](const std::string& name) { return literal(name); });
  const std::string line = join(items, ", ");
  return line.size() <= kLongList ? "[" + line + "]" : "[\n  " + join(items, ",\n  ") + ",\n]";
}

std::string entry(std::string_view key, std::string_view value) {
  const bool bare = !key.empty() && std::ranges::all_of(key, [](char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == '-';
  });
  return fmt::format("{} = {}", bare ? std::string(key) : literal(std::string(key)), value);
}

std::string inline_table(const Names& entries) {
  return "{ " + join(entries, ", ") + " }";
}

std::string literal(const std::map<std::string, int64_t>& gpus) {
  if (gpus.size() == 1 && gpus.contains("") && gpus.at("") > 0) {
    return literal(gpus.at(""));
  }
  Names entries;
  for (const auto& [type, count] : gpus) {
    entries.push_back(entry(type, literal(count)));
  }
  return inline_table(entries);
}

std::string literal(const GpuSizes& sizes) {
  Names entries;
  for (const auto& [type, size] : sizes) {
    entries.push_back(entry(type, literal(size)));
  }
  return inline_table(entries);
}

std::string amounts_literal(const Amounts& amounts, bool are_weights) {
  Names entries;
  for (const auto& [resource, value] : amounts) {
    entries.push_back(entry(resource, resource != "mem" ? literal(value)
                                      : are_weights     ? literal(format_memory_weight(value))
                                                        : literal(to_bytes(value))));
  }
  return inline_table(entries);
}

/// An entry for each field that is `needed`, or that differs from what its absence stands for.
template <class T>
Names entries_of(const T& object, std::initializer_list<std::string_view> needed = {}) {
  static const T kBlank;
  std::vector<const void*> blanks;
  for_each_key([&](std::string_view, const auto& field) { blanks.push_back(&field); }, kBlank);
  Names entries;
  auto blank = blanks.begin();
  for_each_key(
      [&]<class Field>(std::string_view key, const Field& field) {
        if (field == *static_cast<const Field*>(*blank++) && !std::ranges::count(needed, key)) {
          return;
        }
        if constexpr (std::is_same_v<Field, Amounts>) {
          entries.push_back(entry(key, amounts_literal(field, key == kWeightsKey)));
        } else if constexpr (std::is_same_v<Field, Defaults>) {
          entries.push_back(entry(key, inline_table(entries_of(field))));
        } else if constexpr (!std::is_same_v<Field, std::vector<NodeShape>>) {
          entries.push_back(entry(key, literal(field)));
        }
      },
      object);
  return entries;
}

std::string section(std::string_view name, const Names& entries) {
  return fmt::format("\n[[{}]]\n{}\n", name, join(entries, "\n"));
}

}  // namespace

std::string association_toml(const Association& association) {
  return section("association", entries_of(association, {"qos"}));
}

std::string site_toml(const Site& site) {
  std::string text = fmt::format("version = {}\n{}\n", kSiteVersion,
                                 join(entries_of(site, {"enforces_associations"}), "\n"));
  for (const Partition& partition : site.partitions) {
    text += section("partition", entries_of(partition, {"name"}));
    for (const NodeShape& shape : partition.nodes) {
      text += section("partition.nodes", entries_of(shape, {"count", "cpus", "memory"}));
    }
  }
  for (const Qos& qos : site.qos) {
    text += section("qos", entries_of(qos, {"name"}));
  }
  for (const Association& association : site.associations) {
    text += association_toml(association);
  }
  return text;
}

}  // namespace jobfit::formats
