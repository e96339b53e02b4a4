#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace jobfit::insight {

enum class FailureCause : uint8_t {
  kHostOom,
  kGpuOom,
  kTimeLimit,
  kNodeFailure,
  kPreempted,
  kCancelled,
  kGpuFault,
  kCommunication,
  kDiskFull,
  kMissingSoftware,
  kMissingFile,
  kPermission,
  kCrash,
  kProgramError,
};

struct CauseWords {
  /// Stable: stores and documents hold it.
  std::string_view name;
  std::string_view summary;
  std::string_view fix;
};

const CauseWords& words_of(FailureCause cause);
std::optional<FailureCause> parse_cause(std::string_view name);

}  // namespace jobfit::insight
