#pragma once

#include <string>

#include "store/database.h"

// The table `audit`. Rows are only ever added, and each one's hash covers all before it.
namespace jobfit::store {

struct AuditEntry {
  /// From 1, with no gaps.
  int64_t number = 0;
  Time at;
  std::string actor;
  std::string role;
  std::string proof;
  std::string peer;
  /// A request's method and path, or an event such as "advice.applied".
  std::string action;
  std::string detail;
  /// The HTTP status.
  int64_t status = 0;
  std::string hash;
};

/// SHA-256 of the hash before ("" for the first) and the entry's other fields in order, each as its
/// length in bytes, a colon and its text.
std::string audit_hash(std::string_view previous, const AuditEntry& entry);

/// Gives the entry its number and hash. Call it within a write transaction.
Status append_audit(Database& database, AuditEntry entry);

/// Visits, in order, up to `most` entries after number `after`. An empty `actor` is anyone.
Status read_audit(Database& database, int64_t after, std::string_view actor, int64_t most,
                  const std::function<Status(AuditEntry&&)>& visit);

/// The number after which the last `count` entries of `actor` before number `end` lie.
Result<int64_t> audit_tail(Database& database, std::string_view actor, int64_t count, int64_t end);

}  // namespace jobfit::store
