#pragma once

#include <string_view>

#include "formats/dialect.h"
#include "formats/tres.h"

namespace jobfit::formats {

/// A sacct row while its cells are being read. Figures that several columns can give wait here.
struct SacctRow {
  Cells& cells;
  Job& job;
  Step& step;
  Tres allocated;
  Tres requested;
  /// ReqMem, and its suffix: 'c' for each CPU, 'n' for each node, or 0 for a total.
  std::optional<Bytes> requested_memory;
  char memory_scope = 0;
  std::optional<int64_t> requested_nodes;
};

struct SacctColumn {
  /// What an unescaped value can hold beyond a plain word.
  enum class Holds { kWord, kWords, kList, kAnything };

  std::string_view name;
  /// In sacct's fixed-width table.
  size_t width;
  Holds holds;
  /// Whether step rows are read too.
  bool for_steps;
  /// Null for a column that is known but not used. The cell is never empty.
  Status (*read)(SacctRow& row, std::string_view cell);
};

/// Those that jobfit asks sacct for, as --format takes them.
constexpr std::string_view kWantedSacctColumns =
    "JobID,JobIDRaw,Cluster,User,Account,Partition,QOS,State,ExitCode,Submit,Start,End,ElapsedRaw,"
    "TimelimitRaw,ReqCPUS,AllocCPUS,NNodes,NTasks,ReqMem,ReqTRES,AllocTRES,TotalCPU,MaxRSS,AveRSS,"
    "TRESUsageInTot,NodeList,JobName";

/// The column with this column_key(), or null.
const SacctColumn* find_sacct_column(std::string_view key);

}  // namespace jobfit::formats
