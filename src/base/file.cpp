#include "base/file.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/text.h"

namespace jobfit {
namespace {

Result<File> open_or_copy(const std::string& path, int flags, int standard_stream) {
  File file(path == "-" ? fcntl(standard_stream, F_DUPFD_CLOEXEC, 3)
                        : ::open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (!file.is_open()) {
    return fail("cannot open {}: {}", printable(path), system_error_text());
  }
  return file;
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

void File::close() {
  if (is_open()) {
    ::close(std::exchange(descriptor_, -1));
  }
}

Result<File> File::open(const std::string& path) {
  return open_or_copy(path, O_RDONLY, STDIN_FILENO);
}

Result<File> File::create(const std::string& path) {
  return open_or_copy(path, O_WRONLY | O_CREAT | O_TRUNC, STDOUT_FILENO);
}

Result<File> File::scratch() {
  const std::string folder = environment_value("TMPDIR").value_or("/tmp");
  std::string path = folder + "/jobfit-XXXXXX";
  File file(mkostemp(path.data(), O_CLOEXEC));
  if (!file.is_open()) {
    return fail("cannot make a temporary file in {}: {}", printable(folder), system_error_text());
  }
  unlink(path.c_str());
  return file;
}

Result<size_t> File::read(std::span<char> into) const {
  while (true) {
    const ssize_t count = ::read(descriptor_, into.data(), into.size());
    if (count >= 0) {
      return static_cast<size_t>(count);
    }
    if (errno != EINTR) {
      return fail("cannot read: {}", system_error_text());
    }
  }
}

Status File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      return fail("cannot write: {}", system_error_text());
    }
  }
  return {};
}

Result<std::string> read_file(const std::string& path, size_t most) {
  TRY_ASSIGN(const File file, File::open(path));
  std::string text;
  std::array<char, 16384> buffer{};
  while (true) {
    TRY_ASSIGN(const size_t count, file.read(buffer).within(printable(path)));
    if (count == 0) {
      return text;
    }
    text.append(buffer.data(), count);
    if (text.size() > most) {
      return fail("{} is larger than the limit of {} bytes", printable(path), most);
    }
  }
}

Status replace_file(const std::string& path, std::string_view bytes) {
  const auto cannot = [&] {
    return fail("cannot write {}: {}", printable(path), system_error_text());
  };
  std::error_code ignored;
  const std::string target = std::filesystem::weakly_canonical(path, ignored);
  struct stat old {};
  const bool existed = stat(target.c_str(), &old) == 0;
  if (existed && !S_ISREG(old.st_mode)) {
    return fail("{} is not a plain file", printable(path));
  }
  if (existed && access(target.c_str(), W_OK) != 0) {
    return cannot();
  }
  std::string draft = target + ".XXXXXX";
  const File file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.is_open()) {
    return cannot();
  }
  // Only root may give a file away, but the group is for any member to keep.
  if (existed && fchown(file.descriptor(), old.st_uid, old.st_gid) != 0) {
    [[maybe_unused]] const int kept = fchown(file.descriptor(), getuid(), old.st_gid);
  }
  if ((existed && fchmod(file.descriptor(), old.st_mode & 07777) != 0) || !file.write(bytes).ok() ||
      fsync(file.descriptor()) != 0 || rename(draft.c_str(), target.c_str()) != 0) {
    const Error error = cannot();
    unlink(draft.c_str());
    return error;
  }
  return {};
}

std::string system_error_text() {
  return std::generic_category().message(errno);
}

std::optional<std::string> environment_value(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<std::string> user_name(unsigned uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? std::nullopt : std::optional<std::string>(found->pw_name);
}

std::string current_user() {
  return user_name(getuid()).value_or(environment_value("USER").value_or(std::to_string(getuid())));
}

}  // namespace jobfit
