#include "cli/profile_files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "cli/html.h"
#include "formats/profile_export.h"
#include "insight/stretches.h"
#include "script/secrets.h"

namespace jobfit::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::pair<std::string_view, decltype(&formats::write_folded)> kOutputs[] = {
    {"folded", formats::write_folded},
    {"speedscope", formats::write_speedscope},
    {"trace", formats::write_trace},
    {"html", nullptr}};

Status write_file(const std::string& path, decltype(&formats::write_folded) write,
                  std::span<const formats::Exhibit> exhibits) {
  TRY_ASSIGN(const File file, File::create(path));
  Status status;
  std::string pending;
  write(exhibits, [&](std::string_view text) {
    pending += text;
    if (pending.size() > 64 * kKiB) {
      status = status.ok() ? file.write(pending) : status;
      pending.clear();
    }
  });
  return (status.ok() ? file.write(pending) : status).within(printable(path));
}

bool is_same_name(const fs::path& one, const fs::path& other) {
  return one.lexically_normal() == other.lexically_normal();
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code error;
  const auto resolved = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, error), error);
  };
  return one != "-" && other != "-" &&
         (fs::equivalent(one, other, error) || (resolved(one) == resolved(other) && !error));
}

/// Fails if an earlier format has the same file.
Status check_own(const Arguments& arguments, std::string_view flag,
                 decltype(&is_same_file) is_same) {
  const auto path = arguments.value(flag);
  for (const auto& [earlier, write] : kOutputs) {
    if (earlier == flag || !path || path == "/dev/null") {
      break;
    }
    if (const auto other = arguments.value(earlier); other && is_same(*path, *other)) {
      return misuse("{} is the file of --{} too: give each format its own", quote(*path), earlier);
    }
  }
  return {};
}

Status check_writable(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || fs::is_directory(path, ignored)) {
    return fail("{} is not the name of a file", quote(path));
  }
  const fs::path folder = fs::path(path).parent_path() / ".";
  if (path == "-" || access(path.c_str(), W_OK) == 0 ||
      (errno == ENOENT && access(folder.c_str(), W_OK | X_OK) == 0)) {
    return {};
  }
  const std::string cause = system_error_text();
  return fail("cannot write {}: {}", printable(path), cause);
}

std::string file_title(const Arguments& arguments) {
  if (const auto job = arguments.value("job")) {
    return "Job " + *job;
  }
  if (const auto pid = arguments.value("pid")) {
    return "Process " + *pid;
  }
  std::vector<std::string> words;
  std::ranges::transform(arguments.operands, std::back_inserter(words), shell_word);
  // A page is made to be passed on.
  return script::without_secrets(join(words, " "));
}

Status write_profile_page(const Arguments& arguments, const std::string& document,
                          std::span<const Profile> profiles) {
  TRY(check_own(arguments, "html", is_same_file).within("--html"));
  TRY_ASSIGN(const service::Json listed, service::parse_document(document));
  return write_html(arguments, "profile", clean_text(file_title(arguments)),
                    {{"profiles", listed}, {"flames", flames_of(listed, profiles)}});
}

}  // namespace

bool wants_exports(const Arguments& arguments) {
  return std::ranges::any_of(kOutputs, [&](const auto& each) {
    return each.second != nullptr && arguments.has(each.first);
  });
}

Status check_file_names(const Arguments& arguments) {
  for (const auto& [flag, write] : kOutputs) {
    TRY(check_own(arguments, flag, is_same_name).within(fmt::format("--{}", flag)));
  }
  return {};
}

Status check_files(const Arguments& arguments) {
  for (const auto& [flag, write] : kOutputs) {
    if (const auto path = arguments.value(flag)) {
      TRY(check_writable(*path).within(fmt::format("--{}", flag)));
      TRY(check_own(arguments, flag, is_same_file).within(fmt::format("--{}", flag)));
    }
  }
  return {};
}

std::vector<std::string> write_files(const Arguments& arguments, const std::string& document,
                                     std::vector<Profile> profiles) {
  const Status page =
      arguments.has("html") ? write_profile_page(arguments, document, profiles) : Status();
  std::vector<formats::Exhibit> exhibits;
  for (Profile& profile : wants_exports(arguments) ? std::span(profiles) : std::span<Profile>()) {
    formats::Exhibit& exhibit = exhibits.emplace_back();
    for (const insight::Stretch& stretch : insight::account_of(profile).stretches) {
      exhibit.stretches.push_back(
          {stretch.from, stretch.until, std::string(name_of(stretch.bound))});
    }
    exhibit.profile = insight::without_idle_threads(std::move(profile));
  }
  std::vector<std::string> troubles;
  for (const auto& [flag, write] : kOutputs) {
    if (write == nullptr) {
      continue;
    }
    const auto path = arguments.value(flag);
    const Status own = check_own(arguments, flag, is_same_file);
    if (const Status status = path && own.ok() ? write_file(*path, write, exhibits) : own;
        !status.ok()) {
      troubles.push_back(status.error().within(fmt::format("--{}", flag)).message);
    }
  }
  if (!page.ok()) {
    troubles.push_back(page.error().message);
  }
  return troubles;
}

}  // namespace jobfit::cli
