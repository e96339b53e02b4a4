#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobfit::script {

/// An absolute path without "." and "..". One that starts with a hole is taken to be absolute.
std::string path_from(std::string_view folder, std::string_view path);
std::string_view base_name(std::string_view path);
/// "/" for a path at the top, and "." for a bare name.
std::string_view folder_name(std::string_view path);
/// `path` is `folder` or lies below it.
bool is_within(std::string_view path, std::string_view folder);
/// As the shell matches a pattern.
bool matches(const std::string& pattern, const std::string& text, int flags = 0);

enum class FileKind { kUnknown, kMissing, kRegular, kFolder, kSpecial };

struct FileFacts {
  FileKind kind = FileKind::kUnknown;
  int64_t size = 0;
  /// The same for each name of one file.
  std::pair<uint64_t, uint64_t> inode;
  bool executable = false;
};

/// The file system, by absolute paths, within bounds of size and count. Each question is asked of
/// it once, and what is returned lives as long as this object.
class Files {
 public:
  using Listing = std::vector<std::pair<std::string, FileFacts>>;

  /// If it is blind, every answer is unknown and no file is touched.
  explicit Files(bool blind) : blind_(blind) {}
  [[nodiscard]] bool blind() const { return blind_; }

  FileFacts facts(const std::string& path);
  /// All of a small regular file, or null.
  const std::string* text(const std::string& path);
  /// The first few kilobytes of a regular file, or none.
  const std::string& start(const std::string& path);
  /// An executable's build id or, for any other file, its size and start, as a digest. 0 if it
  /// cannot be read.
  uint64_t identity(const std::string& path);
  /// The regular files below a folder, or null.
  const Listing* below(const std::string& folder);
  /// The paths that a pattern matches, spelt as the shell would.
  std::optional<std::vector<std::string>> glob(const std::string& folder, std::string_view pattern);

 private:
  std::optional<std::string> read(const std::string& path, size_t most);
  const std::vector<std::string>* names(const std::string& folder);
  bool list(const std::string& folder, int depth, Listing& into);

  bool blind_;
  size_t bytes_ = 0;
  size_t entries_ = 0;
  std::map<std::string, FileFacts> facts_;
  std::map<std::string, std::optional<std::string>> texts_;
  std::map<std::string, std::string> starts_;
  std::map<std::string, uint64_t> identities_;
  std::map<std::string, std::optional<std::vector<std::string>>> names_;
  std::map<std::string, std::optional<Listing>> listings_;
};

}  // namespace jobfit::script
