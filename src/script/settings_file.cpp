#include "script/settings_file.h"

#include <fmt/core.h>
#include <toml++/toml.h>
#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

#include "base/units.h"
#include "script/holes.h"

namespace jobfit::script {
namespace {

constexpr size_t kLargestSettings = 64 * kKiB;
/// YAML's aliases can make a small text stand for a tree of any size.
constexpr int kMostNodes = 2'000;
constexpr int kDeepestSetting = 8;

class Flattener {
 public:
  Pairs pairs;

  void add(const std::string& key, const YAML::Node& node, int depth) {
    if (!within_bounds(depth)) {
      return;
    }
    if (node.IsScalar()) {
      // Hydra and OmegaConf fill these in.
      const bool refers = node.Scalar().find("${") != std::string::npos;
      pairs.emplace_back(key, refers ? anything(node.Scalar()) : node.Scalar());
    }
    for (const auto& item : node) {
      if (node.IsMap()) {
        add(below(key, item.first.Scalar()), item.second, depth + 1);
      } else {
        add(key, item, depth + 1);
      }
    }
  }

  void add(const std::string& key, const nlohmann::json& node, int depth) {
    if (!within_bounds(depth) || node.is_null()) {
      return;
    }
    if (node.is_primitive()) {
      pairs.emplace_back(key, node.is_string() ? node.get<std::string>() : node.dump());
      return;
    }
    for (auto item = node.begin(); item != node.end(); ++item) {
      add(node.is_object() ? below(key, item.key()) : key, *item, depth + 1);
    }
  }

  void add(const std::string& key, const toml::node& node, int depth) {
    if (!within_bounds(depth)) {
      return;
    }
    if (const auto* table = node.as_table()) {
      for (const auto& [name, item] : *table) {
        add(below(key, name.str()), item, depth + 1);
      }
    } else if (const auto* array = node.as_array()) {
      for (const toml::node& item : *array) {
        add(key, item, depth + 1);
      }
    } else if (node.is_string()) {
      pairs.emplace_back(key, node.value_or(std::string()));
    } else if (node.is_boolean()) {
      pairs.emplace_back(key, node.value_or(false) ? "true" : "false");
    } else if (node.is_number()) {
      pairs.emplace_back(key, fmt::format("{}", node.value_or(0.0)));
    }
  }

 private:
  bool within_bounds(int depth) { return ++nodes_ <= kMostNodes && depth <= kDeepestSetting; }

  static std::string below(const std::string& section, std::string_view name) {
    return (section.empty() ? "" : section + '.').append(name.substr(0, 100));
  }

  int nodes_ = 0;
};

}  // namespace

bool has_settings_ending(std::string_view path) {
  return path.ends_with(".yaml") || path.ends_with(".yml") || path.ends_with(".json") ||
         path.ends_with(".toml");
}

std::optional<Pairs> parse_settings(std::string_view path, const std::string& text) {
  if (text.size() > kLargestSettings) {
    return std::nullopt;
  }
  Flattener flat;
  try {
    if (path.ends_with(".toml")) {
      const toml::table table = toml::parse(text);
      flat.add("", static_cast<const toml::node&>(table), 0);
    } else if (path.ends_with(".json")) {
      const auto document = nlohmann::json::parse(text);
      if (!document.is_object()) {
        return std::nullopt;
      }
      flat.add("", document, 0);
    } else {
      const YAML::Node document = YAML::Load(text);
      if (!document.IsMap()) {
        return std::nullopt;
      }
      flat.add("", document, 0);
    }
  } catch (const std::exception&) {
    return std::nullopt;
  }
  return std::move(flat.pairs);
}

}  // namespace jobfit::script
