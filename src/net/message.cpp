#include "net/message.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "base/text.h"

namespace jobfit::net {
namespace {

namespace http = boost::beast::http;
using Code = boost::beast::error_code;
using BeastText = boost::beast::string_view;

template <bool kIsRequest>
class Filler final : public http::basic_parser<kIsRequest> {
 public:
  explicit Filler(Message& message) : message_(message) {
    this->header_limit(kMostHeadBytes);
    this->body_limit(UINT64_MAX);
  }

 private:
  void on_request_impl(http::verb, BeastText method, BeastText target, int version,
                       Code&) override {
    message_.method = method;
    message_.target = target;
    message_.old = version < 11;
  }
  void on_response_impl(int status, BeastText, int, Code&) override { message_.status = status; }
  void on_field_impl(http::field, BeastText name, BeastText value, Code&) override {
    if (message_.has_head) {
      return;  // A trailer must not pass for a header that was screened.
    }
    std::string key(name);
    std::ranges::transform(key, key.begin(), boost::beast::detail::ascii_tolower);
    const auto [field, fresh] = message_.headers.try_emplace(key, value);
    if (!fresh) {
      field->second.append(key == "cookie" ? "; " : ", ").append(value);
    }
  }
  void on_header_impl(Code& code) override {
    // A proxy could disagree with us on where such a message ends.
    const auto coding = message_.headers.find("transfer-encoding");
    if (coding != message_.headers.end() &&
        (message_.old || !same_letters(coding->second, "chunked"))) {
      code = http::error::bad_transfer_encoding;
      return;
    }
    message_.has_head = true;
    message_.keep_alive = !message_.old && this->keep_alive();
    if (const auto length = this->content_length()) {
      message_.length = *length;
    }
  }
  void on_body_init_impl(const boost::optional<uint64_t>&, Code&) override {}
  size_t on_body_impl(BeastText bytes, Code&) override {
    message_.body.append(bytes);
    return bytes.size();
  }
  void on_chunk_header_impl(uint64_t, BeastText, Code&) override {}
  size_t on_chunk_body_impl(uint64_t, BeastText bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }
  void on_finish_impl(Code&) override { message_.complete = true; }

  Message& message_;
};

}  // namespace

struct MessageReader::Parser {
  std::optional<Filler<true>> request;
  std::optional<Filler<false>> response;
};

MessageReader::MessageReader(Kind kind) : parser_(std::make_unique<Parser>()) {
  if (kind == Kind::kRequest) {
    parser_->request.emplace(message);
  } else {
    parser_->response.emplace(message).skip(kind == Kind::kResponseToHead);
  }
}

MessageReader::~MessageReader() = default;

Status MessageReader::take(std::string& input) {
  const bool had_head = message.has_head;
  size_t used = 0;
  Code code;
  while (!code && used < input.size() && !message.complete && message.has_head == had_head) {
    const boost::asio::const_buffer rest(input.data() + used, input.size() - used);
    used +=
        parser_->request ? parser_->request->put(rest, code) : parser_->response->put(rest, code);
  }
  input.erase(0, used);
  // Beast sets no bound on the line before a chunk, or on trailers.
  if (code == http::error::header_limit ||
      (code == http::error::need_more && input.size() > kMostHeadBytes)) {
    message.head_too_large = true;
    return fail("the headers are larger than {} bytes", kMostHeadBytes);
  }
  if (code && code != http::error::need_more) {
    return fail("the message is not valid HTTP: {}", code.message());
  }
  return {};
}

Status MessageReader::take_end() {
  if (message.has_head && !message.complete && parser_->response) {
    Code ignored;
    parser_->response->put_eof(ignored);
  }
  message.keep_alive = false;
  if (!message.complete) {
    return fail("the connection was closed before the answer was complete").because(Cause::kBusy);
  }
  return {};
}

Result<std::string> head_text(std::string_view first_line, const Headers& headers) {
  const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '-' || c == '_'; };
  const auto is_control = [](char c) { return c != '\t' && (uint8_t(c) < ' ' || c == '\x7f'); };
  if (std::ranges::any_of(first_line, is_control)) {
    return fail("{} has a control character", quote(first_line));
  }
  std::string head = fmt::format("{}\r\n", first_line);
  for (const auto& [name, value] : headers) {
    if (name.empty() || !std::ranges::all_of(name, in_name) ||
        std::ranges::any_of(value, is_control)) {
      return fail("the header {} has a character that HTTP does not allow", quote(name));
    }
    head.append(name).append(": ").append(value).append("\r\n");
  }
  return head + "\r\n";
}

std::string status_line(int status) {
  const BeastText reason = http::obsolete_reason(http::int_to_status(status));
  return fmt::format("HTTP/1.1 {} {}", status, std::string_view(reason.data(), reason.size()));
}

}  // namespace jobfit::net
