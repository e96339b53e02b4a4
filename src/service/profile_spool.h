#pragma once

#include <functional>

#include "formats/spool.h"
#include "job/profile.h"
#include "service/api_client.h"

// The files in which `jobfit profile` keeps profiles until a store has them: one for each, beside
// those of service/run_spool.h. A record's first byte says what the rest is:
//   P   a profile, which adds to those before it
//   E   nothing; the writer has finished
namespace jobfit::service {

class ProfileSpool {
 public:
  /// It is time to write the whole profile in place of the pieces.
  [[nodiscard]] bool wants_whole() const { return !writer_ || room_ < 0; }
  Status add(const Profile& piece);
  Status replace(const Profile& whole, bool finished);

 private:
  std::optional<formats::SpoolWriter> writer_;
  int64_t room_ = 0;
};

struct Collected {
  int64_t stored = 0;
  std::vector<std::string> troubles;
};
using ProfileFilter = std::function<bool(const Stream&)>;
bool is_of_slurm(const Stream& stream);

// Each stores those of this user's files that are wanted and whose job is known, and removes the
// files that can get no more.
Collected collect_profiles(store::Store& store, const ProfileFilter& wanted);
Collected send_profiles(Api& api, const ProfileFilter& wanted);

}  // namespace jobfit::service
