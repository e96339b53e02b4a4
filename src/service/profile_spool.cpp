#include "service/profile_spool.h"

#include <filesystem>

#include "base/text.h"
#include "formats/profile_codec.h"
#include "service/json.h"
#include "service/profiles.h"
#include "service/run_spool.h"

namespace jobfit::service {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "profile-";
constexpr std::string_view kProfileSuffix = ".spool";
/// Of pieces, after the whole.
constexpr int64_t kRoom = kMiB;
constexpr size_t kLargestProfileSpool = 16 * kMiB;

struct Read {
  Profile profile;
  bool finished = false;
  int64_t lost = 0;
};

/// Nullopt if it is not wanted.
Result<std::optional<Read>> read_profile_spool(const std::string& path,
                                               const ProfileFilter& wanted) {
  TRY_ASSIGN(const formats::SpoolContents contents,
             formats::read_spool(path, kLargestProfileSpool));
  if (contents.unknown > 0 || contents.records.empty() || !contents.records[0].starts_with('P')) {
    return fail("it is damaged, or was written by a later jobfit");
  }
  TRY_ASSIGN(const Profile first, formats::decode_profile(contents.records[0].substr(1)));
  if (first.rate == 0) {
    return fail("its start is damaged");
  }
  if (!wanted(first.stream)) {
    return std::optional<Read>();
  }
  ProfileBuilder sum;
  sum.add(first);
  Read read{.lost = contents.damaged};
  for (const std::string_view record : std::span(contents.records).subspan(1)) {
    read.finished = read.finished || record == "E";
    if (record.starts_with('P')) {
      const auto piece = formats::decode_profile(record.substr(1));
      sum.add(piece.ok() ? *piece : Profile());
      read.lost += piece.ok() ? 0 : 1;
    }
  }
  read.profile = std::move(sum.profile);
  return std::optional(std::move(read));
}

/// True if the job has ended. The cause is kNotFound if it is not known yet.
using Put = std::function<Result<bool>(const Profile&)>;

Status collect_spooled(const fs::path& path, const ProfileFilter& wanted, const Put& put,
                       Collected& collected) {
  std::error_code error;
  const auto idle = fs::file_time_type::clock::now() - fs::last_write_time(path, error);
  TRY_ASSIGN(const auto read, read_profile_spool(path, wanted));
  if (!read || error) {
    return {};
  }
  const Result<bool> ended = put(read->profile);
  collected.stored += ended.ok() ? 1 : 0;
  const bool done =
      idle > kSpoolAbandoned || (ended.ok() && (read->finished || (*ended && idle > kSpoolQuiet)));
  if (!ended.ok() && ended.error().cause != Cause::kNotFound &&
      !(done && ended.error().wrong_usage)) {
    return ended.error();
  }
  if (done && !fs::remove(path, error) && error) {
    return fail("cannot remove it: {}", error.message());
  }
  if (done && read->lost > 0) {
    collected.troubles.push_back(fmt::format("{} was damaged in {}", printable(path.string()),
                                             count_of(read->lost, "place")));
  }
  return {};
}

Collected collect_all(const ProfileFilter& wanted, const Put& put) {
  Collected collected;
  collect_files(
      [](std::string_view name) {
        return name.starts_with(kPrefix) && name.ends_with(kProfileSuffix);
      },
      [&](const fs::path& path) { return collect_spooled(path, wanted, put, collected); },
      collected.troubles);
  return collected;
}

}  // namespace

Status ProfileSpool::add(const Profile& piece) {
  const std::string record = 'P' + formats::encode_profile(piece);
  const Status status = writer_ ? writer_->append(record) : fail("its file is not open");
  // What could not be added is in the next whole.
  room_ = status.ok() ? room_ - std::ssize(record) : -1;
  return status;
}

Status ProfileSpool::replace(const Profile& whole, bool finished) {
  writer_.reset();
  TRY_ASSIGN(const std::string folder, make_spool_folder());
  const std::string path =
      fmt::format("{}/{}{:016x}{}", folder, kPrefix, whole.stream.id, kProfileSuffix);
  TRY(replace_file(path, formats::spool_record('P' + formats::encode_profile(whole)) +
                             (finished ? formats::spool_record("E") : "")));
  if (!finished) {
    TRY_ASSIGN(writer_, formats::SpoolWriter::open(path));
  }
  room_ = kRoom;
  return {};
}

bool is_of_slurm(const Stream& stream) {
  return all_digits(stream.job_id);
}

Collected collect_profiles(store::Store& store, const ProfileFilter& wanted) {
  return collect_all(wanted, [&](const Profile& profile) -> Result<bool> {
    TRY_ASSIGN(auto transaction,
               store::Transaction::begin(store.database(), store::Access::kWrite));
    TRY_ASSIGN(const bool ended, put_profile(store, profile, nullptr));
    TRY(transaction.commit());
    return ended;
  });
}

Collected send_profiles(Api& api, const ProfileFilter& wanted) {
  return collect_all(wanted, [&](const Profile& profile) -> Result<bool> {
    TRY_ASSIGN(const net::Response response,
               api.send({.method = "PUT",
                         .path = fmt::format("/api/v1/jobs/{}/profiles", profile.stream.job_id),
                         .headers = {{"content-type", std::string(formats::kProfileContentType)}},
                         .body = formats::encode_profile(profile)}));
    TRY_ASSIGN(const Json answer, parse_document(response.body));
    return member(answer, "job_ended") == true;
  });
}

}  // namespace jobfit::service
