#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace jobfit {

/// An open file descriptor, closed when the object goes.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept;
  ~File() { close(); }

  /// Opens for reading; "-" is standard input.
  static Result<File> open(const std::string& path);
  /// Creates or empties a file for writing; "-" is standard output.
  static Result<File> create(const std::string& path);
  /// A private file under $TMPDIR that has no name, and so cannot be left behind.
  static Result<File> scratch();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }
  /// The number of bytes read, which is 0 only at the end.
  Result<size_t> read(std::span<char> into) const;
  Status write(std::string_view bytes) const;
  void close();

 private:
  int descriptor_ = -1;
};

/// All of a file ("-" is standard input), which may be no larger than `most` bytes.
Result<std::string> read_file(const std::string& path, size_t most);

/// Gives a file, or the one that a link points to, new content: all of it or none, and with the
/// file's mode and group. It is created, private, if it is not there.
Status replace_file(const std::string& path, std::string_view bytes);

/// The text for the current `errno`.
std::string system_error_text();

/// The value of an environment variable; an empty one counts as unset.
std::optional<std::string> environment_value(const char* name);

std::optional<std::string> user_name(unsigned uid);

/// The login name of the user who runs this process.
std::string current_user();

}  // namespace jobfit
