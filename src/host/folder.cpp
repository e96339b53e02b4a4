#include "host/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"

namespace jobfit::host {
namespace {

constexpr size_t kLargestFile = 4 * kMiB;

Error cannot_read(int code, std::string_view path) {
  errno = code;
  const Error error = fail("cannot read {}: {}", printable(path), system_error_text());
  if (code == ENOENT || code == ENODEV || code == ESRCH) {
    return error.because(Cause::kNotFound);
  }
  return code == EACCES || code == EPERM ? error.because(Cause::kForbidden) : error;
}

}  // namespace

Result<std::string> KernelFile::read(bool to_the_end) const {
  std::string text;
  std::array<char, 8192> buffer;
  while (text.size() < kLargestFile) {
    const ssize_t count =
        pread(file_.descriptor(), buffer.data(), buffer.size(), static_cast<off_t>(text.size()));
    if (count < 0) {
      return cannot_read(errno, path_);
    }
    text.append(buffer.data(), count);
    if (count == 0 || (!to_the_end && static_cast<size_t>(count) < buffer.size())) {
      return text;
    }
  }
  return cannot_read(EFBIG, path_);
}

Result<std::string> KernelFile::read() const {
  return read(false);
}

Result<std::string> KernelFile::read_list() const {
  return read(true);
}

Result<Folder> Folder::open(const std::string& path) {
  File file(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!file.is_open()) {
    return cannot_read(errno, path);
  }
  return Folder(std::move(file), path);
}

std::string Folder::path_of(std::string_view name) const {
  return name == "." ? path_ : (path_ + '/').append(name);
}

Result<File> Folder::open_within(const std::string& name, int flags) const {
  File file(openat(file_.descriptor(), name.c_str(), flags | O_CLOEXEC));
  if (!file.is_open()) {
    const int code = errno;
    return cannot_read(code, path_of(name));
  }
  return file;
}

Result<Folder> Folder::folder(const std::string& name) const {
  TRY_ASSIGN(File opened, open_within(name, O_PATH | O_DIRECTORY));
  return Folder(std::move(opened), path_of(name));
}

Result<KernelFile> Folder::file(const std::string& name) const {
  TRY_ASSIGN(File opened, open_within(name, O_RDONLY));
  return KernelFile(std::move(opened), path_of(name));
}

Result<std::string> Folder::read(const std::string& name) const {
  TRY_ASSIGN(const KernelFile opened, file(name));
  return opened.read();
}

Result<std::string> Folder::read_list(const std::string& name) const {
  TRY_ASSIGN(const KernelFile opened, file(name));
  return opened.read_list();
}

Result<Folder::Facts> Folder::facts(const std::string& name) const {
  struct stat status {};
  if (fstatat(file_.descriptor(), name.c_str(), &status, 0) != 0) {
    const int code = errno;
    return cannot_read(code, path_of(name));
  }
  const Millis changed(status.st_ctim.tv_sec * 1000 + status.st_ctim.tv_nsec / 1'000'000);
  return Facts{status.st_ino, Instant(changed), status.st_nlink != 2};
}

Result<std::vector<Folder::Entry>> Folder::folders(const std::string& name) const {
  TRY_ASSIGN(const File opened, open_within(name, O_RDONLY | O_DIRECTORY));
  std::vector<Entry> entries;
  // opendir would allocate 32 KiB and make two more calls for each listing.
  alignas(dirent64) std::array<char, 8192> buffer;
  while (true) {
    const auto size = syscall(SYS_getdents64, opened.descriptor(), buffer.data(), buffer.size());
    if (size < 0) {
      const int code = errno;
      return cannot_read(code, path_of(name));
    }
    if (size == 0) {
      return entries;
    }
    for (int64_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      if (entry->d_type == DT_DIR && entry->d_name[0] != '.') {
        entries.push_back({entry->d_name, entry->d_ino});
      }
      at += entry->d_reclen;
    }
  }
}

}  // namespace jobfit::host
