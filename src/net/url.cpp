#include "net/url.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace jobfit::net {
namespace {

bool is_plain(char c, std::string_view others) {
  return is_letter(c) || is_digit(c) || others.find(c) != std::string_view::npos;
}

bool all_plain(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](char c) { return is_plain(c, others); });
}

std::string encode(std::string_view text, std::string_view kept) {
  std::string coded;
  for (const char c : text) {
    coded += is_plain(c, kept) ? std::string(1, c) : fmt::format("%{:02X}", uint8_t(c));
  }
  return coded;
}

/// A plus stands for a space in a query only.
Result<std::string> decode(std::string_view coded, char plus) {
  std::string text;
  for (size_t i = 0; i < coded.size(); ++i) {
    if (coded[i] != '%') {
      text += coded[i] == '+' ? plus : coded[i];
      continue;
    }
    const std::string_view digits = coded.substr(i + 1, 2);
    uint8_t byte = 0;
    const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
    if (end - digits.data() != 2 || byte == 0) {
      return fail("the URL has the bad escape {}", quote(coded.substr(i, 3)));
    }
    text += static_cast<char>(byte);
    i += 2;
  }
  return text;
}

}  // namespace

std::string HostPort::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<HostPort> parse_host_port(std::string_view text, std::optional<uint16_t> usual_port) {
  const Error wrong = misuse("{} is not HOST:PORT, such as 127.0.0.1:8642", quote(text));
  const bool bracketed = text.starts_with('[');
  const size_t end = std::min(text.find(bracketed ? ']' : ':'), text.size());
  if (bracketed && end == text.size()) {
    return wrong;
  }
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(bracketed ? end + 1 : end);
  std::optional<int64_t> port = usual_port;
  if (!rest.empty()) {
    port =
        rest[0] == ':' && all_digits(rest.substr(1)) ? parse_integer(rest.substr(1)) : std::nullopt;
  }
  if (host.empty() || !all_plain(host, bracketed ? ":." : "-._") || !port || *port > UINT16_MAX) {
    return wrong;
  }
  return HostPort{std::string(host), static_cast<uint16_t>(*port)};
}

Result<Url> parse_url(std::string_view text) {
  if (text.find('@') != std::string_view::npos) {
    return misuse("a server's URL may not hold a user or a password");
  }
  const Error wrong =
      misuse("{} is not a server's URL, such as https://jobfit.example.org:8642", quote(text));
  const std::string_view scheme = take_until(text, ':');
  const bool tls = same_letters(scheme, "https");
  if ((!tls && !same_letters(scheme, "http")) || !text.starts_with("//")) {
    return wrong;
  }
  text.remove_prefix(2);
  const size_t slash = std::min(text.find('/'), text.size());
  const auto server = parse_host_port(text.substr(0, slash), tls ? 443 : 80);
  std::string_view prefix = text.substr(slash);
  if (!server.ok() || !all_plain(prefix, "-._~/%")) {
    return wrong;
  }
  while (prefix.ends_with('/')) {
    prefix.remove_suffix(1);
  }
  return Url{tls, *server, std::string(prefix)};
}

std::string encode_target(std::string_view path, const Query& query) {
  std::string target = (path.starts_with('/') ? "" : "/") + encode(path, "-._~/");
  char separator = '?';
  for (const auto& [name, value] : query) {
    target += std::exchange(separator, '&') + encode(name, "-._~") + '=' + encode(value, "-._~");
  }
  return target;
}

Status decode_target(std::string_view target, Request& request) {
  if (!target.starts_with('/')) {
    return fail("the request's target {} is not a path", quote(target));
  }
  TRY_ASSIGN(request.path, decode(take_until(target, '?'), '+'));
  while (!target.empty()) {
    if (std::string_view pair = take_until(target, '&'); !pair.empty()) {
      TRY_ASSIGN(std::string name, decode(take_until(pair, '='), ' '));
      TRY_ASSIGN(std::string value, decode(pair, ' '));
      request.query.emplace(std::move(name), std::move(value));
    }
  }
  return {};
}

}  // namespace jobfit::net
