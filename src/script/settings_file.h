#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobfit::script {

/// Keys with their sections ("train.batch_size") and their values. A list repeats its key.
using Pairs = std::vector<std::pair<std::string, std::string>>;

/// It ends as the name of a YAML, JSON or TOML file does.
bool has_settings_ending(std::string_view path);

/// The format is that of the path's ending. Nullopt unless the text is a small table.
std::optional<Pairs> parse_settings(std::string_view path, const std::string& text);

}  // namespace jobfit::script
