#pragma once

#include <string_view>

namespace jobfit {

// In core-hours and GB-hours:
//
//   job   CPU held  used   memory held  used   GPU held
//   1            4     1             8     2
//   2            8     2            16     4
//   3            2     1             4     3          1   failed
//   4_0          1     1             2     1
//   4_1          2     1             4     2              timed out
//   5            6     ?            12     ?              still running
//
// 2 March 2026 is a Monday.
constexpr std::string_view kSixJobs =
    R"(JobID|User|Account|Partition|JobName|State|Submit|Start|Elapsed|Timelimit|NTasks|AllocTRES|TotalCPU|MaxRSS
1|ann|physics|cpu|fold_1|COMPLETED|2026-03-02T10:00:00|2026-03-02T10:05:00|01:00:00|04:00:00||cpu=4,mem=8G,node=1|01:00:00|
1.batch||||batch|COMPLETED|2026-03-02T10:05:00|2026-03-02T10:05:00|01:00:00||1|cpu=4,mem=8G,node=1|01:00:00|2G
2|ann|physics|cpu|fold_2|COMPLETED|2026-03-03T10:00:00|2026-03-03T10:00:00|02:00:00|04:00:00||cpu=4,mem=8G,node=1|02:00:00|
2.batch||||batch|COMPLETED|2026-03-03T10:00:00|2026-03-03T10:00:00|02:00:00||1|cpu=4,mem=8G,node=1|02:00:00|2G
3|bob|biology|gpu|train|FAILED|2026-03-08T23:30:00|2026-03-08T23:30:00|01:00:00|02:00:00||cpu=2,gres/gpu=1,mem=4G,node=1|01:00:00|
3.batch||||batch|FAILED|2026-03-08T23:30:00|2026-03-08T23:30:00|01:00:00||1|cpu=2,gres/gpu=1,mem=4G,node=1|01:00:00|3G
4_0|bob|biology|cpu|scan|COMPLETED|2026-03-09T08:00:00|2026-03-09T08:00:00|01:00:00|02:00:00||cpu=1,mem=2G,node=1|01:00:00|
4_0.batch||||batch|COMPLETED|2026-03-09T08:00:00|2026-03-09T08:00:00|01:00:00||1|cpu=1,mem=2G,node=1|01:00:00|1G
4_1|bob|biology|cpu|scan|TIMEOUT|2026-03-09T08:00:00|2026-03-09T08:00:00|02:00:00|02:00:00||cpu=1,mem=2G,node=1|01:00:00|
4_1.batch||||batch|CANCELLED|2026-03-09T08:00:00|2026-03-09T08:00:00|02:00:00||1|cpu=1,mem=2G,node=1|01:00:00|1G
5|cy|physics|cpu|watch|RUNNING|2026-03-10T08:00:00|2026-03-10T08:00:00|03:00:00|04:00:00||cpu=2,mem=4G,node=1|00:00:00|
)";

}  // namespace jobfit
