#include <glob.h>

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "base/utf8.h"
#include "campaign/campaign.h"
#include "script/patterns.h"

namespace jobfit::campaign {
namespace {

namespace fs = std::filesystem;

/// A shared file system takes about a second for this many.
constexpr int64_t kMostEntries = 10'000;

std::string with_home(const std::string& path) {
  const auto home = environment_value("HOME");
  return home && path.starts_with("~/") ? *home + path.substr(1) : path;
}

/// glob() has no "**", but it has braces.
std::string with_depths(std::string pattern) {
  constexpr int kDeepest = 16;
  pattern += pattern.ends_with("**") ? "/*" : "";
  std::string depths = "{";
  for (std::string level; std::ssize(level) < 2L * kDeepest;) {
    depths += ',' + (level += "*/");
  }
  const size_t at = pattern.find("**/");
  return at == std::string::npos ? pattern : pattern.replace(at, 3, depths + '}');
}

std::optional<int64_t> size_at(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    const auto size = static_cast<int64_t>(fs::file_size(path, error));
    return error ? std::nullopt : std::optional(size);
  }
  int64_t size = 0;
  int64_t entries = 0;
  for (fs::recursive_directory_iterator at(path, error), end; !error && at != end;
       at.increment(error)) {
    if (++entries > kMostEntries) {
      return std::nullopt;
    }
    std::error_code ignored;
    size += at->is_regular_file(ignored) ? size_at(at->path()).value_or(0) : 0;
  }
  return error ? std::nullopt : std::optional(size);
}

}  // namespace

std::optional<int64_t> size_of_inputs(const std::string& work_folder, const Texts& inputs,
                                      std::set<std::string>& unsized) {
  std::optional<int64_t> total;
  for (const std::string& input : inputs) {
    auto size = size_at(fs::path(work_folder) / with_home(input));
    if (!size && input.find_first_of("*?[") != std::string::npos) {
      const auto files = files_matching(work_folder, input);
      for (const std::string& file : files.ok() ? *files : Texts()) {
        size = size.value_or(0) + size_at(fs::path(work_folder) / file).value_or(0);
      }
    }
    if (!size) {
      unsized.insert(input);
      continue;
    }
    total = std::min(total.value_or(0) + *size, kMaxBytes);
  }
  return total;
}

Result<Texts> files_matching(const std::string& work_folder, const std::string& pattern) {
  const std::string plain = with_depths(with_home(pattern));
  if (plain.find("**") != std::string::npos) {
    return fail("{} may have ** once, as a whole folder's name", quote(pattern));
  }
  const std::string start = plain.starts_with('/') ? "" : (fs::path(work_folder) / "").string();
  const std::string whole = script::escaped(start, "*?[]{}\\") + plain;
  glob_t found{};
  const int fault = glob(whole.c_str(), GLOB_BRACE | GLOB_NOSORT, nullptr, &found);
  Texts files;
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (path.size() > start.size()) {
      const std::string_view name = path.substr(start.size());
      // A name that begins with a dash would be an option to the command.
      files.push_back(fmt::format("{}{}", name.starts_with('-') ? "./" : "", name));
    }
  }
  globfree(&found);
  if (fault != 0 && fault != GLOB_NOMATCH) {
    return fail("cannot list {}", quote(pattern));
  }
  if (const auto odd = std::ranges::find_if_not(files, is_utf8); odd != files.end()) {
    return fail("the name {} is not UTF-8: rename the file", quote(*odd));
  }
  std::ranges::sort(files);
  files.erase(std::ranges::unique(files).begin(), files.end());
  return files;
}

}  // namespace jobfit::campaign
