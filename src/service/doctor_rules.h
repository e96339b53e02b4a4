#pragma once

#include "service/doctor.h"

// For the sources that hold doctor's rules.
namespace jobfit::service {

/// For what a person or cron refreshes.
constexpr Seconds kStaleAfter = std::chrono::days(7);

/// Facts are gathered once, and each rule judges them.
template <class Facts>
struct Rule {
  std::string_view id;
  /// Why the rule cannot be judged; empty if it can.
  std::string_view (*obstacle)(const Facts& facts);
  Finding (*judge)(Facts& facts);
};

template <class Facts, class Rules>
void apply_rules(const Rules& rules, Facts& facts, std::vector<Check>& checks) {
  for (const Rule<Facts>& rule : rules) {
    const std::string_view obstacle = rule.obstacle != nullptr ? rule.obstacle(facts) : "";
    checks.push_back({rule.id, obstacle.empty()
                                   ? rule.judge(facts)
                                   : Finding{Verdict::kSkipped, std::string(obstacle)}});
  }
}

/// Returns whether this machine is set up to use a Slurm cluster.
bool check_slurm(Seconds timeout, std::vector<Check>& checks);
/// `settings` is null if they cannot be read.
void check_store(const Settings* settings, bool beside_slurm, std::vector<Check>& checks);

}  // namespace jobfit::service
