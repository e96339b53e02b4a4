#include "net/digest.h"

// The newer interface first loads OpenSSL's providers, which a submission has no time for.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "base/file.h"

namespace jobfit::net {
namespace {

std::string hexadecimal(const std::vector<unsigned char>& bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

std::vector<unsigned char> digest_of(std::string_view bytes) {
  std::vector<unsigned char> digest(SHA256_DIGEST_LENGTH);
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &context);
  return digest;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  return hexadecimal(digest_of(bytes));
}

std::string sha256_base64(std::string_view bytes) {
  std::array<unsigned char, size_t{2} * SHA256_DIGEST_LENGTH> text{};
  const int length = EVP_EncodeBlock(text.data(), digest_of(bytes).data(), SHA256_DIGEST_LENGTH);
  return {text.begin(), text.begin() + length};
}

bool same_secret(std::string_view one, std::string_view other) {
  return CRYPTO_memcmp(digest_of(one).data(), digest_of(other).data(), SHA256_DIGEST_LENGTH) == 0;
}

Result<std::string> random_hex(size_t bytes) {
  std::vector<unsigned char> drawn(bytes);
  if (getentropy(drawn.data(), drawn.size()) != 0) {
    return fail("cannot get random bytes: {}", system_error_text());
  }
  return hexadecimal(drawn);
}

}  // namespace jobfit::net
