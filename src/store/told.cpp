#include "store/told.h"

#include <algorithm>

#include "store/values.h"

namespace jobfit::store {
namespace {

/// Marks outlast a short interval, so that a longer one holds from the day it is set.
constexpr Seconds kKept = std::chrono::days(366);

}  // namespace

Result<DigestClaim> claim_topics(Database& database, std::span<const uint64_t> keys, Time now,
                                 Seconds interval) {
  TRY_ASSIGN(const auto last, database.integer("SELECT max(claim) FROM digest_marks"));
  TRY(database.run("DELETE FROM digest_marks WHERE sent < ?",
                   {stored(now - std::max(interval, kKept))}));
  DigestClaim claim{.id = last.value_or(0) + 1};
  for (size_t place = 0; place < keys.size(); ++place) {
    const auto key = static_cast<int64_t>(keys[place]);
    TRY_ASSIGN(const auto sent,
               database.integer("SELECT sent FROM digest_marks WHERE topic = ?", {key}));
    if (!sent || Time(Seconds(*sent)) <= now - interval) {
      TRY(database.run(
          "INSERT INTO digest_marks VALUES (?, ?, ?) ON CONFLICT (topic) DO UPDATE SET "
          "claim = excluded.claim, sent = excluded.sent",
          {key, claim.id, stored(now)}));
      claim.taken.push_back(place);
    }
  }
  return claim;
}

Status release_topics(Database& database, int64_t claim) {
  return database.run("DELETE FROM digest_marks WHERE claim = ?", {claim});
}

Result<bool> has_finding_mark(Database& database, int64_t row, std::string_view finding) {
  TRY_ASSIGN(const auto told,
             database.integer("SELECT told FROM finding_marks WHERE job = ? AND finding = ?",
                              {row, finding}));
  return told.has_value();
}

Result<bool> mark_finding(Database& database, int64_t row, std::string_view finding, Time now) {
  TRY_ASSIGN(const bool marked, has_finding_mark(database, row, finding));
  if (!marked) {
    TRY(database.run("INSERT INTO finding_marks VALUES (?, ?, ?)", {row, finding, stored(now)}));
  }
  return !marked;
}

Status drop_finding_marks(Database& database, Time before) {
  return database.run(
      "DELETE FROM finding_marks WHERE told < ? AND NOT EXISTS "
      "(SELECT 1 FROM jobs WHERE seq = job AND ended IS NULL)",
      {stored(before)});
}

}  // namespace jobfit::store
