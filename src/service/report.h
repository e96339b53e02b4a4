#pragma once

#include <string>
#include <vector>

#include "insight/gpu_split.h"
#include "insight/savings.h"
#include "insight/waste.h"
#include "service/settings.h"
#include "store/store.h"

namespace jobfit::service {

struct ReportQuery {
  JobFilter filter;
  insight::GroupBy group_by = insight::GroupBy::kUser;
  size_t top = 5;
};

/// A kind of job that wastes much, and what to change in its latest request.
struct Fix {
  insight::Kind kind;
  std::string latest_job;
  std::vector<std::string> sbatch_flags;
  /// The price of the memory and CPUs that the flags would have spared these jobs.
  double saving = 0;
  /// What flags alone cannot mend.
  std::vector<std::string> notes;
};

struct Report {
  insight::GroupBy group_by = insight::GroupBy::kUser;
  insight::Prices prices;
  std::optional<Time> first_date;
  std::optional<Time> last_date;
  insight::Tally total;
  insight::Savings savings;
  std::vector<Fix> fixes;
  std::vector<insight::Group> groups;
  std::vector<insight::GpuShare> gpu_sizes;
};

Result<Report> report(store::Store& store, const ReportQuery& query, const Settings& settings);

}  // namespace jobfit::service
