#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "script/submission.h"

namespace jobfit::script {

/// A whole number from 1 to kMaxCount. As for strtol, blanks and a plus sign may lead.
Result<int64_t> parse_count(std::string_view text);

struct NodeRange {
  int64_t least = 1;
  int64_t most = 1;
};

/// --nodes: "2", "2-4", "1k", or a list of allowed sizes such as "2,4" or "2-8:2".
Result<NodeRange> parse_node_count(std::string_view text);

/// --extra-node-info's SOCKETS[:CORES[:THREADS]] as the least CPUs that it allows a node.
Result<int64_t> parse_node_shape(std::string_view text);

/// Counts by model. The empty model is any GPU.
using Gpus = std::map<std::string, int64_t>;

/// --gpus and its kin: "2" or "a100:2,v100:1".
Result<Gpus> parse_gpus(std::string_view text);
/// The GPUs in --gres or --tres-per-task: "gpu:a100:2,scratch:10G", "cpu=4,gres/gpu=1".
Result<Gpus> parse_gres(std::string_view text);
/// The CPUs in --tres-per-task, or 0.
Result<int64_t> parse_tres_cpus(std::string_view text);

/// The value of the option of that name that is in force. Empty for one that has no value.
std::string value_of(const Submission& job, std::string_view name, std::string_view absent = "");

/// An option and where it was given, for a message: "--mem (line 3)", "SBATCH_GRES".
std::string describe(const Option& option);

/// Checks an sbatch option's value, as sbatch does even when a later option replaces it.
Status check_value(const Option& option);

}  // namespace jobfit::script
