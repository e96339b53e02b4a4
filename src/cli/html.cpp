#include "cli/html.h"

#include <algorithm>
#include <cmath>

#include <filesystem>
#include "base/calendar.h"
#include "cli/output_file.h"
#include "formats/profile_codec.h"
#include "server/page.h"
#include "service/fetch.h"
#include "service/profiles.h"

namespace jobfit::cli {
namespace {

using service::Json;
using service::member;

Instant instant_at(const Json& object, const char* key, Instant otherwise) {
  const auto seconds = service::number_at(object, key);
  return seconds ? Instant(Millis(std::llround(*seconds * 1000))) : otherwise;
}

/// The page finds a stretch's by its `from` and `until`, and the whole's are null.
Json flame_of(const Profile& profile, const Json& stretch) {
  Json flame =
      Json::parse(service::flame_document(profile, instant_at(stretch, "from", Instant::min()),
                                          instant_at(stretch, "until", Instant::max())));
  flame["from"] = member(stretch, "from");
  flame["until"] = member(stretch, "until");
  return flame;
}

Status write_whole(const std::string& path, std::string_view text) {
  std::error_code ignored;
  if (path != "-" && !std::filesystem::is_other(path, ignored)) {
    return replace_file(path, text);
  }
  // A pipe or a device cannot be replaced.
  TRY_ASSIGN(const File file, File::create(path));
  return file.write(text);
}

}  // namespace

Status check_html_alone(const Invocation& call) {
  const auto path = call.arguments.value("html");
  for (const char* other : {"json", "csv", "script"}) {
    if (path && call.arguments.has(other)) {
      return misuse("give --html or --{}, not both", other);
    }
  }
  return path ? check_output(call, *path).within("--html") : Status();
}

Status write_html(const Arguments& arguments, std::string_view page, std::string_view title,
                  Json documents) {
  const Json data = {{"version", service::kJsonVersion},
                     {"page", page},
                     {"made", service::figure(amount(current_time()))},
                     {"title", title},
                     {"documents", std::move(documents)}};
  return write_whole(arguments.value("html").value_or("-"),
                     server::page_file(service::compact(data)))
      .within("--html");
}

bool is_detailed(const Json& entry) {
  return member(entry, "stretches").is_array();
}

Json flames_of(const Json& document, std::span<const Profile> profiles) {
  Json flames = Json::array();
  for (const Json& entry : member(document, "profiles")) {
    if (!is_detailed(entry)) {
      continue;
    }
    const auto profile =
        std::ranges::find(profiles, service::text_at(entry, "id"), service::profile_id);
    if (profile != profiles.end()) {
      flames.push_back(flame_of(*profile, Json()));
      for (const Json& stretch : member(entry, "stretches")) {
        flames.push_back(flame_of(*profile, stretch));
      }
    }
  }
  return flames;
}

Result<Profile> fetch_profile(service::Api& api, std::string_view job, net::Query place,
                              const Json& entry) {
  place.emplace("profile", service::text_at(entry, "id"));
  TRY_ASSIGN(const std::string packed,
             api.get(service::job_path(job, "profiles/data"), std::move(place)));
  return formats::decode_profile(packed);
}

}  // namespace jobfit::cli
