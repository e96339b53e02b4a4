#pragma once

#include <span>

#include "campaign/document.h"
#include "campaign/spec.h"

// Reading the members of a spec, with errors that name their line.
namespace jobfit::campaign {

/// " (did you mean NAME?)", or else a list of the few that there are.
std::string hint(std::string_view given, std::span<const std::string_view> known);

/// `keys` are apart by spaces.
Status check_table(const Node& table, std::string_view what, std::string_view keys);

// Each of these leaves its target alone if the table lacks the key.
Status read_text(const Node& table, std::string_view key, std::string& target);
/// One text is a list of one.
Status read_texts(const Node& table, std::string_view key, Texts& target);
Status read_count(const Node& table, std::string_view key, int64_t least, int64_t most,
                  int64_t& target);

/// A list of tables, or a table of tables whose keys are their names. Each comes with its `name`.
Result<std::vector<Node>> named_tables(const Node& root, std::string_view key);

}  // namespace jobfit::campaign
