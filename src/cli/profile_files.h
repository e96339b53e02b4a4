#pragma once

#include "cli/command.h"
#include "job/profile.h"

// The files of --folded, --speedscope, --trace and --html.
namespace jobfit::cli {

/// Any but the page, which needs only some of the profiles.
bool wants_exports(const Arguments& arguments);
/// Wrong usage if two of them are given one name. It touches no file system.
Status check_file_names(const Arguments& arguments);
/// Whether each could be written, and to a file of its own. It changes no file.
Status check_files(const Arguments& arguments);
/// Returns what went wrong. `document` is that of the profiles.
std::vector<std::string> write_files(const Arguments& arguments, const std::string& document,
                                     std::vector<Profile> profiles);

}  // namespace jobfit::cli
