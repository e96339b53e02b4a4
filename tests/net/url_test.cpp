#include "net/url.h"

#include "support/expect.h"

namespace jobfit::net {
namespace {

TEST(Target, AnyTextSurvivesTheTrip) {
  std::string all;
  for (int byte = 1; byte < 256; ++byte) {
    all += static_cast<char>(byte);
  }
  const Query query = {{all, all}, {"user", "b"}, {"user", "a"}, {"empty", ""}};
  Request request;
  must(decode_target(encode_target("/" + all, query), request));
  EXPECT_EQ(request.path, "/" + all);
  EXPECT_EQ(request.query, query);
}

TEST(Target, PlusIsASpaceInTheQueryOnly) {
  Request request;
  must(decode_target("/jobs/12+0?name=a+b&&flag", request));
  EXPECT_EQ(request.path, "/jobs/12+0");
  EXPECT_EQ(request.query, (Query{{"name", "a b"}, {"flag", ""}}));
}

TEST(Target, BadOnesAreRefused) {
  for (const char* target : {"", "*", "jobs", "/%", "/%4", "/%4g", "/%00", "/?a=%-1"}) {
    Request request;
    EXPECT_FALSE(decode_target(target, request).ok()) << target;
  }
}

TEST(Url, HasAHostAPortAndAPrefix) {
  const Url url = must(parse_url("HTTPS://[::1]/jobfit/"));
  EXPECT_TRUE(url.tls);
  EXPECT_EQ(url.server.host, "::1");
  EXPECT_EQ(url.server.text(), "[::1]:443");
  EXPECT_EQ(url.prefix, "/jobfit");
  EXPECT_EQ(must(parse_url("http://localhost:8642")).server.port, 8642);
}

TEST(Url, BadOnesAreRefused) {
  for (const char* url :
       {"", "host:80", "ftp://host", "http://", "http://h:65536", "http://h:", "http://h:-1",
        "http://[::1", "http://h/a b", "http://h?x", "http://a b"}) {
    EXPECT_FALSE(parse_url(url).ok()) << url;
  }
  EXPECT_EQ(error_of(parse_url("https://me:secret@host")),
            "a server's URL may not hold a user or a password");
}

}  // namespace
}  // namespace jobfit::net
