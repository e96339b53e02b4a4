#include "store/profiles.h"

#include <algorithm>

#include "formats/profile_codec.h"
#include "store/instants.h"

namespace jobfit::store {
namespace {

constexpr int64_t kMostProfiles = 4096;
constexpr int64_t kMostBytes = 256 * kMiB;
constexpr size_t kHeadCalls = 64;
constexpr size_t kLongestHeadText = 256;

/// With the innermost of its last stack, since all the heads of a job are in memory at once.
Profile head_of(const Profile& profile) {
  ProfileBuilder head;
  head.add({profile.stream, profile.rank, profile.rate, profile.stacks, profile.torn});
  head.profile.stream = profile.stream;
  if (profile.last) {
    const std::vector<uint32_t> path = profile.path(profile.last->stack);
    StackId stack = 0;
    for (const uint32_t place : std::span(path).last(std::min(path.size(), kHeadCalls))) {
      const auto& [function, file, line] = profile.lines[place];
      stack = head.call(stack,
                        {function.substr(0, kLongestHeadText),
                         file.substr(file.size() - std::min(file.size(), kLongestHeadText)), line});
    }
    head.profile.last = {stack, profile.last->since, profile.last->until};
  }
  return std::move(head.profile);
}

}  // namespace

Status save_profile(Database& database, int64_t job, const Profile& profile) {
  const std::string packed = formats::encode_profile(profile);
  const int64_t id = profile.stream.id;
  int64_t others = 0;
  int64_t bytes = std::ssize(packed);
  bool is_stale = false;
  TRY(database.query("SELECT id, bytes, stacks FROM profiles WHERE job = ?",
                     std::array<Value, 1>{job}, [&](Values row) {
                       if (integer_in(row[0]) == id) {
                         is_stale = integer_in(row[2]) > profile.stacks;
                       } else {
                         ++others;
                         bytes += integer_in(row[1]).value_or(0);
                       }
                       return Status();
                     }));
  if (is_stale) {
    return {};
  }
  if (others >= kMostProfiles || bytes > kMostBytes) {
    return misuse("a job has at most {} profiles, of {} in all", kMostProfiles,
                  format_size(Bytes(kMostBytes)));
  }
  TRY(database.run("DELETE FROM profiles WHERE job = ? AND id = ?", {job, id}));
  return database.run(
      "INSERT INTO profiles VALUES (?, ?, ?, ?, ?, ?, ?)",
      {job, id, millis_of(not_ahead(profile.end())), profile.stacks, int64_t{std::ssize(packed)},
       Blob{formats::encode_profile(head_of(profile))}, Blob{packed}});
}

Result<std::vector<Profile>> profile_heads(Database& database, int64_t job) {
  std::vector<Profile> heads;
  TRY(database.query("SELECT head FROM profiles WHERE job = ?", std::array<Value, 1>{job},
                     [&](Values row) -> Status {
                       TRY_ASSIGN(heads.emplace_back(), formats::decode_profile(bytes_in(row[0])));
                       return {};
                     }));
  std::ranges::sort(heads, {}, [](const Profile& each) {
    return std::tuple(!each.rank, each.rank, each.stream.began, each.stream.id);
  });
  return heads;
}

Result<std::string> packed_profile(Database& database, int64_t job, int64_t id) {
  std::string packed;
  TRY(database.query("SELECT packed FROM profiles WHERE job = ? AND id = ?",
                     std::array<Value, 2>{job, id}, [&](Values row) {
                       packed = bytes_in(row[0]);
                       return Status();
                     }));
  if (packed.empty()) {
    return fail("the job has no such profile").because(Cause::kNotFound);
  }
  return packed;
}

Result<int64_t> drop_profiles(Database& database, Instant before, int64_t most) {
  std::vector<std::pair<int64_t, int64_t>> old;
  TRY(database.query("SELECT job, id FROM profiles WHERE latest_ms < ? LIMIT ?",
                     std::array<Value, 2>{millis_of(before), most}, [&](Values row) {
                       old.emplace_back(integer_in(row[0]).value_or(0),
                                        integer_in(row[1]).value_or(0));
                       return Status();
                     }));
  for (const auto& [job, id] : old) {
    TRY(database.run("DELETE FROM profiles WHERE job = ? AND id = ?", {job, id}));
  }
  return std::ssize(old);
}

}  // namespace jobfit::store
