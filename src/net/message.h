#pragma once

#include <memory>

#include "base/result.h"
#include "net/http.h"

// HTTP/1.1 messages as they travel.
namespace jobfit::net {

constexpr size_t kMostHeadBytes = size_t{16} * 1024;

/// A request or a response, as far as it has come.
struct Message {
  std::string method;
  std::string target;
  int status = 0;
  /// HTTP/1.0, which knows no chunks.
  bool old = false;
  bool keep_alive = false;
  Headers headers;
  /// Nullopt if the body's size is not known beforehand.
  std::optional<uint64_t> length;
  /// It may be emptied as it comes.
  std::string body;
  bool has_head = false;
  bool complete = false;
  /// Why reading failed, if that is why.
  bool head_too_large = false;
};

/// Reads one message.
class MessageReader {
 public:
  enum class Kind : unsigned char { kRequest, kResponse, kResponseToHead };

  explicit MessageReader(Kind kind);
  ~MessageReader();

  /// Removes from `input` what it can use. It stops once at the end of the head.
  Status take(std::string& input);
  /// The connection has closed, which completes some messages and cuts others short.
  Status take_end();

  Message message;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

/// The first line, the headers and the empty line. A header that would break out of its line is
/// an error.
Result<std::string> head_text(std::string_view first_line, const Headers& headers);
/// "HTTP/1.1 404 Not Found".
std::string status_line(int status);

}  // namespace jobfit::net
