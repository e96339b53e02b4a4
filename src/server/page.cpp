#include "server/page.h"

#include "net/digest.h"
#include "server/web_assets.h"
#include "service/identity.h"

namespace jobfit::server {
namespace {

/// Without one, a browser asks for /favicon.ico.
constexpr std::string_view kIcon =
    "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E"
    "%3Crect width='16' height='16' rx='3' fill='%230072b2'/%3E"
    "%3Cpath d='M4 13V9M8 13V6M12 13V3' stroke='%23fff' stroke-width='2.4'/%3E%3C/svg%3E";

/// What holds for the served page and for a file alike.
std::string policy() {
  return fmt::format(
      "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; "
      "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
      net::sha256_base64(web_script()), net::sha256_base64(web_style()));
}

std::string document(std::string_view meta, std::string_view data) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
{}<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>jobfit</title>
<link rel="icon" href="{}">
<style>{}</style>
</head>
<body>
<noscript>This page needs JavaScript. In a terminal, jobfit report has the same figures.</noscript>
<div id="app"></div>
{}<script>{}</script>
</body>
</html>
)",
                     meta, kIcon, web_style(), data, web_script());
}

net::Response served_page() {
  net::Response page{.content_type = "text/html; charset=utf-8", .body = document("", "")};
  const std::string rules = policy() + "; connect-src 'self'; frame-ancestors 'none'";
  page.headers = {{"content-security-policy", rules},
                  {"referrer-policy", "no-referrer"},
                  {"cache-control", "no-cache"},
                  {"etag", fmt::format("\"{}\"", net::sha256(rules + page.body).substr(0, 32))}};
  return page;
}

}  // namespace

net::Response page_response(const net::Request& request) {
  static const net::Response kPage = served_page();
  // The header is a list, and a proxy that compresses the page marks the tag as weak.
  const bool is_known =
      service::header_of(request, "if-none-match").find(kPage.headers.at("etag")) !=
      std::string_view::npos;
  return is_known ? net::Response{.status = 304, .headers = kPage.headers} : kPage;
}

std::string page_file(std::string_view data) {
  std::string element = R"(<script type="application/json" id="jobfit-data">)";
  // In JSON these occur only within strings, where an escape means the same.
  for (const char c : data) {
    if (c == '<' || c == '>' || c == '&') {
      element += fmt::format("\\u{:04x}", int{c});
    } else {
      element += c;
    }
  }
  // A browser refuses frame-ancestors in a <meta>.
  return document(fmt::format("<meta http-equiv=\"Content-Security-Policy\" content=\"{}\">\n"
                              "<meta name=\"referrer\" content=\"no-referrer\">\n",
                              policy()),
                  element + "</script>\n");
}

}  // namespace jobfit::server
