#pragma once

#include <span>
#include <string>
#include <vector>

#include "service/settings.h"

namespace jobfit::service {

enum class Verdict { kOk, kWarning, kFailed, kSkipped };
std::string_view name_of(Verdict verdict);

/// Its text is printable.
struct Finding {
  Verdict verdict = Verdict::kOk;
  std::string seen;
  std::string mend;
};

struct Check {
  /// Scripts match on these: add, never change.
  std::string_view id;
  Finding finding;
};

/// Every check, always in one order. It changes nothing, and creates no store.
std::vector<Check> doctor(const Result<Settings>& settings);

int64_t count_checks(std::span<const Check> checks, Verdict verdict);
std::string to_json(std::span<const Check> checks);

}  // namespace jobfit::service
