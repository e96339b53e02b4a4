#pragma once

#include "cli/command.h"
#include "job/profile.h"
#include "service/json.h"

// The files of --html: the dashboard's page, with the API's answers inside.
namespace jobfit::cli {

constexpr Flag kHtmlFlag = {"html", "FILE", "Write a page that needs no server"};

/// For a command whose page takes the place of its other output.
Status check_html_alone(const Invocation& call);

/// To the file of --html, whole or not at all. `page` is "report", "job" or "profile".
Status write_html(const Arguments& arguments, std::string_view page, std::string_view title,
                  service::Json documents);

/// The entries of a document of profiles for which a page has flame graphs.
bool is_detailed(const service::Json& entry);
/// Of each of those that is among `profiles`: the whole, then each stretch.
service::Json flames_of(const service::Json& document, std::span<const Profile> profiles);
/// One entry's profile. `place` names the job's cluster.
Result<Profile> fetch_profile(service::Api& api, std::string_view job, net::Query place,
                              const service::Json& entry);

}  // namespace jobfit::cli
