#include "net/wire.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "base/text.h"

namespace jobfit::net {
namespace {

/// The first of OpenSSL's errors is the cause, and the others follow from it.
std::string tls_error_text() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_GET_LIB(code) == ERR_LIB_SYS) {
    errno = ERR_GET_REASON(code);
    return system_error_text();
  }
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown error";
}

Error lost() {
  return fail("the connection was lost: {}", errno != 0 ? system_error_text() : "it was closed")
      .because(Cause::kBusy);
}

Result<Moved> plain_outcome(ssize_t count, int wait) {
  if (count >= 0) {
    return Moved{.bytes = static_cast<size_t>(count)};
  }
  return errno == EAGAIN || errno == EINTR ? Result<Moved>(Moved{.wait = wait}) : lost();
}

int send_quietly(BIO* bio, const char* bytes, int size) {
  const auto sent = send(static_cast<int>(BIO_get_fd(bio, nullptr)), bytes, size, MSG_NOSIGNAL);
  BIO_clear_retry_flags(bio);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
    BIO_set_retry_write(bio);
  }
  return static_cast<int>(sent);
}

/// OpenSSL's socket, but for its write(), which raises SIGPIPE.
const BIO_METHOD* quiet_socket() {
  static const BIO_METHOD* const kMethod = [] {
    const BIO_METHOD* usual = BIO_s_socket();
    BIO_METHOD* method = BIO_meth_new(BIO_TYPE_SOCKET, "quiet socket");
    BIO_meth_set_create(method, BIO_meth_get_create(usual));
    BIO_meth_set_destroy(method, BIO_meth_get_destroy(usual));
    BIO_meth_set_ctrl(method, BIO_meth_get_ctrl(usual));
    BIO_meth_set_read(method, BIO_meth_get_read(usual));
    BIO_meth_set_write(method, send_quietly);
    return method;
  }();
  return kMethod;
}

/// An OpenSSL that is bundled does not know where this system keeps its certificates.
int trust_the_system(SSL_CTX* tls) {
  const auto exists = [](const char* path) { return access(path, R_OK) == 0; };
  if (!exists(X509_get_default_cert_dir()) && !environment_value("SSL_CERT_FILE")) {
    for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt",
                               "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
      if (exists(bundle) && SSL_CTX_load_verify_file(tls, bundle) == 1) {
        break;
      }
    }
    ERR_clear_error();
  }
  return SSL_CTX_set_default_verify_paths(tls);
}

Result<Tls> new_tls(const SSL_METHOD* method) {
  const Tls tls(SSL_CTX_new(method), SSL_CTX_free);
  if (!tls) {
    return fail("cannot set up TLS: {}", tls_error_text());
  }
  // The system's policy may ask for more.
  if (SSL_CTX_get_min_proto_version(tls.get()) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  }
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // Clients keep their connection, and never resume a session.
  SSL_CTX_set_session_cache_mode(tls.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(tls.get(), 0);
  return tls;
}

/// Without it, OpenSSL asks the terminal for the passphrase of an encrypted key.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*for_writing*/, void* /*data*/) {
  return 0;
}

template <class T>
std::shared_ptr<T> read_pem(BIO* from, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                            void (*release)(T*)) {
  return {read(from, nullptr, no_passphrase, nullptr), release};
}

std::shared_ptr<BIO> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

Result<std::vector<std::shared_ptr<X509>>> certificates_in(const std::string& text) {
  std::vector<std::shared_ptr<X509>> all;
  const auto reader = reader_of(text);
  while (auto each = read_pem(reader.get(), PEM_read_bio_X509, X509_free)) {
    all.push_back(std::move(each));
  }
  ERR_clear_error();
  if (all.empty()) {
    return fail("it holds no certificate in PEM");
  }
  return all;
}

Status present(SSL_CTX* tls, const TlsDetails& details) {
  TRY_ASSIGN(const auto chain, certificates_in(details.certificate));
  const auto key = read_pem(reader_of(details.key).get(), PEM_read_bio_PrivateKey, EVP_PKEY_free);
  bool good = key && SSL_CTX_use_certificate(tls, chain.front().get()) == 1 &&
              SSL_CTX_use_PrivateKey(tls, key.get()) == 1 && SSL_CTX_check_private_key(tls) == 1;
  for (size_t place = 1; good && place < chain.size(); ++place) {
    good = SSL_CTX_add1_chain_cert(tls, chain[place].get()) == 1;
  }
  return good ? Status() : fail("its key is missing, encrypted or another's: {}", tls_error_text());
}

}  // namespace

Result<Tls> server_tls(const std::string& certificate_file, const std::string& key_file) {
  TRY_ASSIGN(const Tls tls, new_tls(TLS_server_method()));
  SSL_CTX_set_default_passwd_cb(tls.get(), no_passphrase);
  if (SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()) != 1) {
    return fail("cannot use the certificate {}: {}", quote(certificate_file), tls_error_text());
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return fail("cannot use the key {}: {}", quote(key_file), tls_error_text());
  }
  return tls;
}

Result<Tls> client_tls(const std::string& ca_file, const TlsDetails& details) {
  TRY_ASSIGN(const Tls tls, new_tls(TLS_client_method()));
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  if (!details.certificate.empty() || !details.key.empty()) {
    TRY(present(tls.get(), details).within("cannot use the client's certificate"));
  }
  if (!details.authorities.empty()) {
    TRY_ASSIGN(const auto trusted,
               certificates_in(details.authorities).within("cannot use the certificate authority"));
    for (const auto& each : trusted) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(tls.get()), each.get());
    }
  } else if ((ca_file.empty()
                  ? trust_the_system(tls.get())
                  : SSL_CTX_load_verify_locations(tls.get(), ca_file.c_str(), nullptr)) != 1) {
    return fail("cannot use the certificates in {}: {}", quote(ca_file), tls_error_text());
  }
  return tls;
}

void Wire::Free::operator()(ssl_st* session) const {
  SSL_free(session);
}

Result<Wire> Wire::over(File socket, const Tls& tls) {
  Wire wire(std::move(socket));
  if (tls) {
    wire.session_.reset(SSL_new(tls.get()));
    BIO* bio = wire.session_ ? BIO_new(quiet_socket()) : nullptr;
    if (bio == nullptr) {
      return fail("cannot set up TLS: {}", tls_error_text());
    }
    BIO_set_fd(bio, wire.descriptor(), BIO_NOCLOSE);
    SSL_set_bio(wire.session_.get(), bio, bio);
  }
  return wire;
}

Result<Wire> Wire::accepted(File socket, const Tls& tls) {
  TRY_ASSIGN(Wire wire, over(std::move(socket), tls));
  if (tls) {
    SSL_set_accept_state(wire.session_.get());
  }
  return wire;
}

Result<Wire> Wire::connected(File socket, const Tls& tls, const std::string& host) {
  TRY_ASSIGN(Wire wire, over(std::move(socket), tls));
  if (SSL* session = wire.session_.get()) {
    SSL_set_connect_state(session);
    SSL_set_hostflags(session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1 &&
        (SSL_set1_host(session, host.c_str()) != 1 ||
         SSL_set_tlsext_host_name(session, host.c_str()) != 1)) {
      return fail("cannot set up TLS for {}: {}", quote(host), tls_error_text());
    }
    ERR_clear_error();
  }
  return wire;
}

Result<Moved> Wire::outcome(int code, size_t bytes) {
  switch (SSL_get_error(session_.get(), code)) {
    case SSL_ERROR_NONE:
      return Moved{.bytes = bytes};
    case SSL_ERROR_WANT_READ:
      return Moved{.wait = POLLIN};
    case SSL_ERROR_WANT_WRITE:
      return Moved{.wait = POLLOUT};
    case SSL_ERROR_ZERO_RETURN:
      return Moved{};
    case SSL_ERROR_SYSCALL:
      ERR_clear_error();
      return lost();
    default:
      break;
  }
  const std::string reason = tls_error_text();
  if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
    return fail("its certificate is not trusted: {}", X509_verify_cert_error_string(verdict));
  }
  errno = 0;
  return SSL_is_init_finished(session_.get()) == 1 || reason.starts_with("unexpected eof")
             ? lost()
             : fail("TLS failed: {}", reason);
}

Result<Moved> Wire::handshake() {
  if (!session_) {
    return Moved{};
  }
  errno = 0;
  return outcome(SSL_do_handshake(session_.get()), 0);
}

Result<Moved> Wire::read(std::span<char> into) {
  if (!session_) {
    return plain_outcome(recv(descriptor(), into.data(), into.size(), 0), POLLIN);
  }
  errno = 0;
  size_t count = 0;
  const int code = SSL_read_ex(session_.get(), into.data(), into.size(), &count);
  return outcome(code, count);
}

Result<Moved> Wire::write(std::string_view bytes) {
  if (!session_) {
    return plain_outcome(send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL), POLLOUT);
  }
  errno = 0;
  size_t count = 0;
  const int code = SSL_write_ex(session_.get(), bytes.data(), bytes.size(), &count);
  TRY_ASSIGN(const Moved moved, outcome(code, count));
  return moved.ended() ? Result<Moved>(lost()) : moved;
}

void Wire::finish() {
  if (session_) {
    SSL_shutdown(session_.get());
    ERR_clear_error();
  }
  shutdown(descriptor(), SHUT_WR);
}

}  // namespace jobfit::net
