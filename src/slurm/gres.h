#pragma once

#include "job/site.h"

// A node's generic resources, as scontrol and sinfo list them:
// "gpu:a100:2(S:0-1),gpu:1g.5gb:7(S:0,2),shard:8". In use, a GPU of no type is
// "gpu:(null):1(IDX:0)".

namespace jobfit::slurm {

/// By type; "" for those that have none.
std::map<std::string, int64_t> gpus_in(std::string_view gres);

/// As "gres/gpu", and as "gres/gpu:TYPE" for those that have a type.
Amounts free_gpus(std::string_view gres, std::string_view gres_used);

}  // namespace jobfit::slurm
