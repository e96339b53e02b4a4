#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "job/series.h"

// Reading the kernel's files. What has gone, as cgroups and processes do in mid-read, fails with
// Cause::kNotFound.
namespace jobfit::host {

inline bool is_gone(const Error& error) {
  return error.cause == Cause::kNotFound;
}

/// A file that is kept open, to be read again and again without the cost of finding it.
class KernelFile {
 public:
  KernelFile(File file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  /// For a file that the kernel makes whole for each read. A list comes a page at a time.
  [[nodiscard]] Result<std::string> read() const;
  [[nodiscard]] Result<std::string> read_list() const;

 private:
  [[nodiscard]] Result<std::string> read(bool to_the_end) const;

  File file_;
  std::string path_;
};

/// An open directory. It stays the same one if another takes its name.
class Folder {
 public:
  struct Entry {
    std::string name;
    uint64_t inode = 0;
  };
  struct Facts {
    uint64_t inode = 0;
    Instant changed;
    /// False only if it is certain that there are none.
    bool has_folders = true;
  };

  static Result<Folder> open(const std::string& path);

  // Names are relative to this folder, and may have several parts.
  [[nodiscard]] Result<Folder> folder(const std::string& name) const;
  [[nodiscard]] Result<KernelFile> file(const std::string& name) const;
  [[nodiscard]] Result<std::string> read(const std::string& name) const;
  [[nodiscard]] Result<std::string> read_list(const std::string& name) const;
  [[nodiscard]] Result<Facts> facts(const std::string& name = ".") const;
  /// The folders in one, in no order. Links are left out.
  [[nodiscard]] Result<std::vector<Entry>> folders(const std::string& name = ".") const;

  [[nodiscard]] std::string path_of(std::string_view name) const;

 private:
  Folder(File file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}
  [[nodiscard]] Result<File> open_within(const std::string& name, int flags) const;

  File file_;
  std::string path_;
};

}  // namespace jobfit::host
