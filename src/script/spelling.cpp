#include "script/spelling.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/text.h"

namespace jobfit::script {
namespace {

bool alike(char a, char b) {
  return to_upper(a) == to_upper(b) || (a == '_' && b == '-');
}

// The fewest letters added, lost, changed or swapped with a neighbour.
size_t slips(std::string_view typed, std::string_view meant) {
  std::vector rows(typed.size() + 1, std::vector<size_t>(meant.size() + 1));
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (size_t i = 1; i <= typed.size(); ++i) {
    rows[i][0] = i;
    for (size_t j = 1; j <= meant.size(); ++j) {
      const size_t changed = rows[i - 1][j - 1] + (alike(typed[i - 1], meant[j - 1]) ? 0 : 1);
      rows[i][j] = std::min({rows[i - 1][j] + 1, rows[i][j - 1] + 1, changed});
      if (i > 1 && j > 1 && alike(typed[i - 1], meant[j - 2]) &&
          alike(typed[i - 2], meant[j - 1])) {
        rows[i][j] = std::min(rows[i][j], rows[i - 2][j - 2] + 1);
      }
    }
  }
  return rows.back().back();
}

}  // namespace

bool is_slip_for(std::string_view typed, std::string_view meant) {
  // Two slips turn many a short word into another.
  const size_t allowed = meant.size() < 8 ? 1 : 2;
  return typed.size() <= meant.size() + allowed && meant.size() <= typed.size() + allowed &&
         slips(typed, meant) <= allowed;
}

const OptionSpec* misspelt_option(std::string_view name, std::span<const OptionSpec> table) {
  const OptionSpec* nearest = nullptr;
  size_t fewest = SIZE_MAX;
  for (const OptionSpec& spec : table) {
    if (is_slip_for(name, spec.name) && slips(name, spec.name) < fewest) {
      nearest = &spec;
      fewest = slips(name, spec.name);
    }
  }
  return nearest;
}

}  // namespace jobfit::script
