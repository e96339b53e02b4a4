#include <fcntl.h>
#include <poll.h>

#include <atomic>
#include <semaphore>
#include <thread>

#include "net/client.h"
#include "net/server.h"
#include "net/socket.h"
#include "net/wire.h"
#include "support/command.h"
#include "support/eventually.h"
#include "support/tls.h"

namespace jobfit::net {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

Deadline soon() {
  return deadline_in(Seconds(60));
}

/// One end of a connection that says exactly what the test wants.
class Peer {
 public:
  explicit Peer(Wire wire) : wire_(std::move(wire)) {}
  explicit Peer(const std::string& url, const Tls& tls = {})
      : Peer(must(Wire::connected(
            must(connect_to({*literal_address(must(parse_url(url)).server)}, soon())), tls,
            "127.0.0.1"))) {}

  Peer& say(std::string_view bytes) {
    while (!bytes.empty()) {
      bytes.remove_prefix(settle(must(wire_.write(bytes))));
    }
    return *this;
  }

  /// Up to the mark, or with none, to the connection's end.
  std::string hear(std::string_view mark = {}) {
    std::string heard;
    std::array<char, 1> byte{};
    while (mark.empty() || !heard.ends_with(mark)) {
      const auto got = wire_.read(byte);
      if (!got.ok() || got->ended()) {
        break;
      }
      heard.append(byte.data(), settle(*got));
    }
    return heard;
  }

 private:
  size_t settle(Moved moved) {
    if (moved.wait != 0 && !wait_ready(wire_.descriptor(), moved.wait, soon())) {
      throw std::runtime_error("the other side is silent");
    }
    return moved.bytes;
  }

  Wire wire_;
};

class Http : public testing::Test {
 public:
  Scratch folder;
  ServerOptions options = {.listen = "127.0.0.1:0"};
  std::counting_semaphore<> gate{0};
  std::atomic<int> at_gate = 0;
  Handlers handlers = {.handle = [this](const Request& request) {
    if (request.path == "/gate") {
      ++at_gate;
      std::ignore = gate.try_acquire_until(soon());
    } else if (request.path == "/throw") {
      throw std::runtime_error("a \"fault\"");
    }
    return Response{.body = fmt::format("<{} {} {}>", request.method, request.path, request.body)};
  }};
  std::optional<Server> server;

  std::string start() { return server.emplace(must(Server::start(options, handlers))).url(); }
  void use_tls(const std::string& hosts = "IP:127.0.0.1") {
    const Certificate made = make_certificate(folder, "server", hosts);
    options.certificate_file = made.certificate_file;
    options.key_file = made.key_file;
  }
  Client client() { return must(Client::open({server->url(), options.certificate_file})); }
  Response get(const std::string& path) { return must(client().send({.path = path})); }
  Response post(size_t bytes) {
    return must(client().send({.method = "POST", .path = "/", .body = std::string(bytes, 'x')}));
  }
  std::jthread hold_gate(const std::string& body = "") {
    std::jthread holder([this, body] {
      EXPECT_EQ(must(client().send({.method = "PUT", .path = "/gate", .body = body})).status, 200);
    });
    eventually([&] { return at_gate == 1; });
    return holder;
  }
};

class Both : public Http, public testing::WithParamInterface<bool> {
  void SetUp() override {
    if (GetParam()) {
      use_tls();
    }
  }
};
INSTANTIATE_TEST_SUITE_P(PlainAndTls, Both, testing::Bool());

TEST_P(Both, RequestsArriveWholeOnOneConnection) {
  Request seen;
  handlers.handle = [&](const Request& request) {
    seen = request;
    return Response{201, "text/plain", request.body + request.body, {{"x-answer", "yes"}}};
  };
  Client one = must(Client::open({start() + "/prefix/", options.certificate_file}));
  for (const size_t size : {size_t{0}, size_t{5}, options.most_body_bytes}) {
    const Request sent = {
        "POST", "/a b/ü", {{"q", "1&2"}}, {{"X-Name", "v"}}, std::string(size, 'b')};
    const Response response = must(one.send(sent));
    EXPECT_EQ(response.status, 201);
    EXPECT_EQ(response.content_type, "text/plain");
    EXPECT_EQ(response.headers.at("x-answer"), "yes");
    EXPECT_TRUE(response.body == sent.body + sent.body);
    EXPECT_EQ(seen.path, "/prefix/a b/ü");
    EXPECT_EQ(seen.query, sent.query);
    EXPECT_EQ(seen.headers.at("x-name"), "v");
    EXPECT_EQ(seen.peer, "127.0.0.1");
    EXPECT_EQ(server->counts().open_connections, 1);
  }
}

TEST_P(Both, AClientHearsARefusalThatComesInMidBody) {
  start();
  EXPECT_EQ(post(8 * options.most_body_bytes).status, 413);
}

TEST_P(Both, AClientOutlivesARestart) {
  options.listen = start().substr(GetParam() ? 8 : 7);
  Client kept = client();
  must(kept.send({.path = "/"}));
  server.reset();
  start();
  EXPECT_EQ(must(kept.send({.method = "POST", .path = "/"})).body, "<POST / >");
  server.reset();
  EXPECT_EQ(kept.send({.path = "/"}).error().cause, Cause::kBusy);
}

TEST_P(Both, AFeedFlowsUntilItEnds) {
  handlers.handle = [](const Request&) {
    return Response{.body = "0", .feed = [step = 0]() mutable {
                      return std::array<std::optional<std::string>, 4>{"1", "", "2"}.at(step++);
                    }};
  };
  start();
  std::string text;
  const Response response = must(client().stream({.path = "/"}, [&](std::string_view piece) {
    text += piece;
    return Status();
  }));
  EXPECT_EQ(text, "012");
  EXPECT_EQ(response.body, "");
}

TEST_P(Both, AFeedIsDroppedWhenItsClientGoes) {
  const auto token = std::make_shared<int>();
  handlers.handle = [&](const Request& request) {
    const size_t size = request.path == "/busy" ? kMiB : 0;
    return Response{.body = "0", .feed = [token, size] { return std::string(size, 'x'); }};
  };
  start();
  for (const char* path : {"/quiet", "/busy"}) {
    EXPECT_EQ(error_of(client().stream({.path = path}, [](auto) { return fail("enough"); })),
              "enough");
    eventually([&] { return token.use_count() == 1; });
  }
}

TEST_P(Both, ConnectionsBeyondTheLimitAreToldSo) {
  options.most_connections = 1;
  start();
  std::optional<Client> first = client();
  must(first->send({.path = "/"}));
  const Response refused = get("/");
  EXPECT_EQ(refused.status, 503);
  EXPECT_TRUE(refused.headers.contains("retry-after"));
  EXPECT_EQ(server->counts().refused_connections, 1);
  first.reset();
  eventually([&] { return server->counts().open_connections == 0; });
  EXPECT_EQ(get("/").status, 200);
}

TEST_F(Http, FeedsHoldNoThreadAndEndWithTheServer) {
  options.lanes = {{.threads = 1, .most_waiting = 0}};
  handlers.handle = [](const Request&) {
    return Response{.body = "hi", .feed = [] { return ""; }};
  };
  const std::string url = start();
  std::vector<Peer> peers;
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(peers.emplace_back(url).say("GET / HTTP/1.1\r\n\r\n").hear("hi\r\n"),
                StartsWith("HTTP/1.1 200 OK"));
  }
  server.reset();
  EXPECT_EQ(peers.front().hear(), "0\r\n\r\n");
}

TEST_F(Http, BadRequestsAreRefusedAtOnce) {
  options.most_body_bytes = 4;
  const std::string url = start();
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n";
  for (const auto& [request, status] : std::vector<std::pair<std::string, int>>{
           {"hello\r\n\r\n", 400},
           {"GET /%zz HTTP/1.1\r\n\r\n", 400},
           {"POST / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", 400},
           {chunked + "Content-Length: 1\r\n\r\n", 400},
           {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 400},
           {"POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\n", 413},
           {"POST / HTTP/1.1\r\nContent-Length: 5\r\nExpect: 100-continue\r\n\r\n", 413},
           {chunked + "\r\n5\r\n12345\r\n", 413},
           {chunked + "\r\n1;" + std::string(40'000, 'x'), 431},
           {"GET / HTTP/1.1\r\nX: " + std::string(40'000, 'x'), 431}}) {
    const std::string answer = Peer(url).say(request).hear("}\n");
    EXPECT_THAT(answer, StartsWith(fmt::format("HTTP/1.1 {} ", status))) << request.substr(0, 80);
    EXPECT_THAT(answer, HasSubstr(R"({"version":1,"error":")"));
  }
}

TEST_F(Http, HeadContinueChunksAndPipelining) {
  Peer peer(start());
  EXPECT_THAT(peer.say("HEAD /a HTTP/1.1\r\n\r\n").hear("\r\n\r\n"), HasSubstr("length: 10\r\n"));
  peer.say("POST /b HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
  EXPECT_EQ(peer.hear("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  peer.say("2\r\nab\r\n1\r\nc\r\n0\r\n\r\nGET /c HTTP/1.0\r\n\r\n");
  EXPECT_THAT(peer.hear(">"), EndsWith("<POST /b abc>"));
  EXPECT_THAT(peer.hear(), EndsWith("<GET /c >"));
}

TEST_F(Http, AScreenedOutBodyIsNotTakenForARequest) {
  handlers.screen = [](const Request& head, size_t&) {
    return head.method == "POST" ? std::optional(Response{.status = 401, .body = "no>"})
                                 : std::nullopt;
  };
  Peer peer(start());
  EXPECT_THAT(peer.say("POST / HTTP/1.1\r\nContent-Length: 19\r\n\r\n").hear(">"),
              StartsWith("HTTP/1.1 401 "));
  EXPECT_THAT(peer.say("GET /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n").hear(">"),
              EndsWith("<GET /b >"));
}

TEST_F(Http, AnExceptionIsA500) {
  start();
  const Response response = get("/throw");
  EXPECT_EQ(response.status, 500);
  EXPECT_EQ(response.body, "{\"version\":1,\"error\":\"the server failed: a \\\"fault\\\"\"}\n");
}

TEST_F(Http, AHeaderCannotBreakItsLine) {
  handlers.handle = [](const Request&) { return Response{.headers = {{"x", "a\r\nb: c"}}}; };
  start();
  EXPECT_EQ(get("/").status, 500);
  EXPECT_THAT(error_of(client().send({.headers = {{"x", "a\nb"}}})), HasSubstr("does not allow"));
}

TEST_F(Http, AFullLaneShedsOnlyItsOwnRequests) {
  options.lanes = {{.threads = 1, .most_waiting = 0}, {}};
  handlers.screen = [](const Request& head, size_t& lane) {
    lane = head.path == "/other" ? 1 : 0;
    return std::nullopt;
  };
  start();
  const std::jthread holder = hold_gate();
  EXPECT_EQ(get("/").headers.at("retry-after"), "2");
  EXPECT_EQ(get("/other").status, 200);
  EXPECT_EQ(server->counts().shed_requests, 1);
  gate.release();
}

TEST_F(Http, WaitingBodiesAreBoundedTogether) {
  options.most_waiting_bytes = 1000;
  start();
  std::jthread holder = hold_gate(std::string(600, 'x'));
  EXPECT_EQ(post(600).status, 503);
  EXPECT_EQ(post(400).status, 200);
  gate.release();
  holder.join();
  EXPECT_EQ(post(1000).status, 200);
}

TEST_F(Http, SlowAndIdleClientsAreDropped) {
  options.transfer_timeout = options.idle_timeout = Seconds(1);
  const std::string url = start();
  Peer silent(url);
  Peer slow(url);
  Peer idle(url);
  slow.say("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nx");
  EXPECT_THAT(idle.say("GET / HTTP/1.1\r\n\r\n").hear(), EndsWith("<GET / >"));
  EXPECT_EQ(silent.hear(), "");
  EXPECT_EQ(slow.hear(), "");
}

TEST_F(Http, StoppingLetsARequestFinish) {
  Peer idle(start());
  const std::jthread holder = hold_gate();
  Server stopping = std::move(*server);
  const std::jthread stopper([&] { const Server gone = std::move(stopping); });
  EXPECT_EQ(idle.hear(), "");
  gate.release();
}

TEST_F(Http, SocketsAreNotInherited) {
  const auto sockets = [] { return run_command({"ls", "/proc/self/fd"}).out; };
  const std::string before = sockets();
  start();
  Client kept = client();
  must(kept.send({.path = "/"}));
  EXPECT_EQ(sockets(), before);
}

TEST_F(Http, ThousandsOfTlsConnectionsStayOpen) {
  constexpr int kCount = 2000;
  if (allow_descriptors(3 * size_t{kCount}) < 3 * size_t{kCount}) {
    SKIP_OR_FAIL("the hard limit on descriptors is too low");
  }
  use_tls();
  const std::string url = start();
  const Tls tls = must(client_tls(options.certificate_file));
  std::vector<Peer> peers;
  for (int i = 0; i < kCount; ++i) {
    ASSERT_THAT(peers.emplace_back(url, tls).say("GET / HTTP/1.1\r\n\r\n").hear(">"),
                EndsWith(">"));
  }
  EXPECT_EQ(server->counts().open_connections, kCount);
  EXPECT_THAT(peers.front().say("GET /a HTTP/1.1\r\n\r\n").hear(">"), EndsWith("<GET /a >"));
}

TEST_F(Http, TheCertificateMustBeTrustedAndForTheHost) {
  use_tls("DNS:localhost");
  options.listen = "localhost:0";
  const std::string by_address = start();
  const std::string by_name = "https://localhost" + by_address.substr(by_address.rfind(':'));
  const auto outcome = [](const std::string& url, const std::string& ca_file) {
    return error_of(must(Client::open({url, ca_file})).send({.path = "/"}));
  };
  EXPECT_EQ(outcome(by_name, options.certificate_file), "(no error)");
  EXPECT_THAT(outcome(by_address, options.certificate_file), HasSubstr("IP address mismatch"));
  EXPECT_THAT(outcome(by_name, ""), HasSubstr("its certificate is not trusted"));
  server.reset();
  use_tls("DNS:other.invalid");
  const std::string other = start();
  EXPECT_THAT(
      outcome("https://localhost" + other.substr(other.rfind(':')), options.certificate_file),
      HasSubstr("ostname mismatch"));
}

// None of these opens a socket.
TEST_F(Http, UnsafeOrBrokenOptionsAreRefused) {
  EXPECT_THAT(error_of(Client::open({"http://jobfit.invalid"})), HasSubstr("needs https"));
  EXPECT_THAT(error_of(Client::open({"https://localhost", folder.path("none")})),
              HasSubstr("No such file"));
  EXPECT_THAT(error_of(Server::start({.listen = "0.0.0.0:0"}, handlers)), HasSubstr("needs a TLS"));
  use_tls();
  options.key_file = make_certificate(folder, "other").key_file;
  EXPECT_THAT(error_of(Server::start(options, handlers)), HasSubstr("cannot use the key"));
}

TEST_F(Http, AnAnswerIsBoundedInTimeAndSize) {
  const std::string url = start();
  EXPECT_EQ(must(Client::open({url, "", Millis(50)})).send({.path = "/gate"}).error().cause,
            Cause::kTimeout);
  gate.release();
  EXPECT_THAT(error_of(must(Client::open({.url = url, .most_response_bytes = 3})).send({})),
              HasSubstr("larger than 3 bytes"));
}

TEST(Client, RepeatsOnlyAReadThatWasNotAnswered) {
  Address address = *literal_address({"127.0.0.1", 0});
  const File listener = must(listen_on(address));
  std::jthread flaky([&] {
    // Each connection answers one request, and is cut on the next.
    for (const char* second : {"GET /again", "POST /once"}) {
      wait_ready(listener.descriptor(), POLLIN, soon());
      Address from;
      Peer peer(must(Wire::accepted(accept_from(listener.descriptor(), from), {})));
      peer.hear("\r\n\r\n");
      peer.say("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 302 Found\r\nContent-Length: 0\r\n\r\n");
      EXPECT_THAT(peer.hear("\r\n\r\n"), StartsWith(second));
    }
  });
  Client client = must(Client::open({"http://" + address.numeric().text()}));
  EXPECT_EQ(must(client.send({.path = "/"})).status, 302);
  EXPECT_EQ(must(client.send({.path = "/again"})).status, 302);
  EXPECT_EQ(client.send({.method = "POST", .path = "/once"}).error().cause, Cause::kBusy);
  flaky.join();
  EXPECT_FALSE(wait_ready(listener.descriptor(), POLLIN, deadline_in(Millis(1))));
}

}  // namespace
}  // namespace jobfit::net
