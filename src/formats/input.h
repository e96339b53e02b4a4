#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/result.h"

namespace jobfit::formats {

/// The text of a file, a piece at a time: unzipped, and turned from UTF-16 or UTF-32 into UTF-8.
class Input {
 public:
  /// "-" is standard input.
  static Result<Input> open(const std::string& path);
  /// A log is read once, may have any bytes in it, and may be as repetitive as it likes.
  enum class Content { kHistory, kLog };
  explicit Input(File file, Content content = Content::kHistory);
  Input(Input&&) noexcept;
  ~Input();

  /// Adds the next piece to `text`. False at the end.
  Result<bool> append_to(std::string& text);
  /// Starts again. A pipe is copied to a temporary file as it is read, so that this works on it.
  Status rewind();
  /// How much has been read, from 0 to 1, if the size is known.
  [[nodiscard]] std::optional<double> progress() const;

 private:
  class Unzipper;
  class Transcoder;

  Result<std::string> read_raw();
  Result<std::string> read_unzipped();
  Status detect_encoding(std::string& first);

  File file_;
  Content content_;
  /// Where the data starts in a file that can seek.
  std::optional<int64_t> origin_;
  int64_t size_ = 0;
  int64_t position_ = 0;
  Result<File> copy_;
  bool started_ = false;
  std::unique_ptr<Unzipper> unzipper_;
  std::unique_ptr<Transcoder> transcoder_;
};

}  // namespace jobfit::formats
