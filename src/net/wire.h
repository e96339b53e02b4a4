#pragma once

#include <memory>
#include <span>

#include "base/file.h"

struct ssl_st;
struct ssl_ctx_st;

namespace jobfit::net {

/// Certificates and rules, for TLS 1.2 or later. Null stands for plain TCP. OpenSSL is not
/// initialised until one is made.
using Tls = std::shared_ptr<ssl_ctx_st>;

Result<Tls> server_tls(const std::string& certificate_file, const std::string& key_file);

/// Each may be empty.
struct TlsDetails {
  /// PEM texts: the certificates to trust, and the client's own chain and key.
  std::string authorities;
  std::string certificate;
  std::string key;
  /// What the server's certificate must be for, if not the URL's host.
  std::string server_name;
};

/// With no file and no authorities, it trusts the system's certificates.
Result<Tls> client_tls(const std::string& ca_file, const TlsDetails& details = {});

/// How far a step got.
struct Moved {
  size_t bytes = 0;
  /// POLLIN or POLLOUT, if the step must be tried again once the socket is ready for that.
  int wait = 0;

  /// Of a read: the other side has closed.
  [[nodiscard]] bool ended() const { return bytes == 0 && wait == 0; }
};

/// A non-blocking connection, plain or TLS, that never raises SIGPIPE. OpenSSL works on the socket
/// itself, and so holds no buffer while idle; Asio's TLS stream holds four of 17 KB.
class Wire {
 public:
  static Result<Wire> accepted(File socket, const Tls& tls);
  /// The certificate must be for `host`, a name or an address.
  static Result<Wire> connected(File socket, const Tls& tls, const std::string& host);

  [[nodiscard]] int descriptor() const { return socket_.descriptor(); }
  /// Complete when there is nothing to wait for. Reads and writes do it too, if need be.
  Result<Moved> handshake();
  Result<Moved> read(std::span<char> into);
  /// After a wait, it must be given the same bytes again.
  Result<Moved> write(std::string_view bytes);
  /// Tells the other side that nothing more will be written.
  void finish();

 private:
  struct Free {
    void operator()(ssl_st* session) const;
  };

  explicit Wire(File socket) : socket_(std::move(socket)) {}
  static Result<Wire> over(File socket, const Tls& tls);
  Result<Moved> outcome(int code, size_t bytes);

  File socket_;
  std::unique_ptr<ssl_st, Free> session_;
};

}  // namespace jobfit::net
