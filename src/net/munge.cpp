#include "net/munge.h"

#include <munge.h>

#include <cstdlib>
#include <memory>

#include "base/library.h"

namespace jobfit::net {
namespace {

struct Munge : Library {
  Munge() : Library("libmunge.so.2") {}

  decltype(&munge_ctx_create) create = find<decltype(&munge_ctx_create)>("munge_ctx_create");
  decltype(&munge_ctx_destroy) destroy = find<decltype(&munge_ctx_destroy)>("munge_ctx_destroy");
  decltype(&munge_ctx_set) set = find<decltype(&munge_ctx_set)>("munge_ctx_set");
  decltype(&munge_ctx_strerror) why = find<decltype(&munge_ctx_strerror)>("munge_ctx_strerror");
  decltype(&munge_encode) encode = find<decltype(&munge_encode)>("munge_encode");
  decltype(&munge_decode) decode = find<decltype(&munge_decode)>("munge_decode");
};

const Munge& library() {
  static const Munge kLibrary;
  return kLibrary;
}

using Context = std::unique_ptr<munge_ctx, decltype(&munge_ctx_destroy)>;
template <class T>
using Owned = std::unique_ptr<T, decltype(&std::free)>;

Result<Context> open_context(const std::string& socket) {
  if (library().decode == nullptr) {
    return fail("MUNGE is not installed");
  }
  Context context(library().create(), library().destroy);
  if (!context || (!socket.empty() && library().set(context.get(), MUNGE_OPT_SOCKET,
                                                    socket.c_str()) != EMUNGE_SUCCESS)) {
    return fail("MUNGE cannot be set up");
  }
  return context;
}

Error fault_of(const Context& context) {
  const char* why = library().why(context.get());
  return fail("MUNGE: {}", why == nullptr ? "failed" : why);
}

}  // namespace

Result<std::string> munge_credential(std::string_view payload, const std::string& socket) {
  TRY_ASSIGN(const Context context, open_context(socket));
  char* text = nullptr;
  const munge_err_t outcome =
      library().encode(&text, context.get(), payload.data(), static_cast<int>(payload.size()));
  const Owned<char> credential(text, std::free);
  return outcome == EMUNGE_SUCCESS ? Result<std::string>(std::string(text)) : fault_of(context);
}

Result<MungeIdentity> munge_identity(const std::string& credential, const std::string& socket) {
  TRY_ASSIGN(const Context context, open_context(socket));
  void* bytes = nullptr;
  int length = 0;
  MungeIdentity identity;
  const munge_err_t outcome =
      library().decode(credential.c_str(), context.get(), &bytes, &length, &identity.uid, nullptr);
  const Owned<void> payload(bytes, std::free);
  if (outcome != EMUNGE_SUCCESS) {
    return fault_of(context);
  }
  if (length > 0) {
    identity.payload.assign(static_cast<const char*>(bytes), length);
  }
  return identity;
}

}  // namespace jobfit::net
