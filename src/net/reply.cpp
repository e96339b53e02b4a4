#include "net/reply.h"

#include <array>
#include <ctime>

#include "base/text.h"
#include "net/message.h"

namespace jobfit::net {
namespace {

std::string date_now() {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 40> text{};
  strftime(text.data(), text.size(), "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &parts));
  return text.data();
}

}  // namespace

Response refusal(int status, std::string_view why) {
  std::string escaped;
  for (const char c : printable(clean_text(why))) {
    escaped.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  }
  Response response = {.status = status,
                       .body = fmt::format("{{\"version\":1,\"error\":\"{}\"}}\n", escaped)};
  if (status == 503) {
    response.headers["retry-after"] = "2";
  }
  return response;
}

Result<std::string> response_text(const Response& response, const Framing& framing) {
  Headers headers = response.headers;
  headers["date"] = date_now();
  if (!framing.keep_alive) {
    headers["connection"] = "close";
  }
  if (response.status == 204 || response.status == 304) {
    return head_text(status_line(response.status), headers);
  }
  if (!response.content_type.empty()) {
    headers["content-type"] = response.content_type;
  }
  if (!response.feed) {
    headers["content-length"] = std::to_string(response.body.size());
  } else if (framing.chunks) {
    headers["transfer-encoding"] = "chunked";
  }
  TRY_ASSIGN(std::string text, head_text(status_line(response.status), headers));
  if (!framing.head_only) {
    text += response.feed ? feed_text(response.body, framing) : response.body;
  }
  return text;
}

std::string feed_text(const std::optional<std::string>& text, const Framing& framing) {
  if (!text) {
    return framing.chunks ? "0\r\n\r\n" : "";
  }
  return framing.chunks && !text->empty() ? fmt::format("{:x}\r\n{}\r\n", text->size(), *text)
                                          : *text;
}

}  // namespace jobfit::net
