#pragma once

#include "insight/failure_cause.h"
#include "insight/log_line.h"
#include "insight/phrases.h"

// What the lines of a log mean, each taken alone.
namespace jobfit::insight {

/// How much a line says of why the job ended.
enum class Weight : uint8_t {
  /// A launcher saw that something failed.
  kEcho,
  /// How a process ended: its exit code or signal.
  kExit,
  /// Something went wrong, and the job may well have gone on.
  kComplaint,
  /// Another process is gone, for a reason of its own.
  kLostPeer,
  /// A program's own account of what stopped it.
  kError,
  /// Slurm's.
  kVerdict,
};

struct LogRule {
  FailureCause cause;
  Weight weight;
  std::string_view phrases;
  /// Where the cause's usual fix would not do.
  std::string_view fix = {};
};

struct RuleFound {
  const LogRule* rule = nullptr;
  size_t at = 0;
};

RuleFound rule_for(std::string_view line, const LineShape& shape);
std::span<const LogRule> log_rules();

}  // namespace jobfit::insight
