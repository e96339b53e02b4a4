#pragma once

#include <span>

#include "insight/tally.h"
#include "store/store.h"

// Which jobs make a page of a list, in what order.
namespace jobfit::service {

struct JobsQuery {
  JobFilter filter;
  bool fold_arrays = true;
  /// A place in sort_names(). Lines of which it is unknown come last either way.
  size_t sort = 0;
  bool ascending = false;
  /// 0 for all.
  size_t limit = 0;
  /// How many lines to pass over, and how many of the store's first rows to look at.
  size_t offset = 0;
  int64_t rows = INT64_MAX;
  insight::Prices prices;
};

/// "submit", "waste" and so on.
std::span<const std::string_view> sort_names();
constexpr std::array<std::string_view, 2> kOrderNames = {"desc", "asc"};

/// Visits the rows of each line of the page in order, and returns how many lines there would be
/// with no limit.
Result<int64_t> visit_page(store::Store& store, const JobsQuery& query,
                           const std::function<Status(std::span<const int64_t> rows)>& visit);

}  // namespace jobfit::service
