#include "base/claim.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include "base/text.h"

namespace jobfit {

std::optional<Claim> Claim::take(std::string_view name) {
  // An abstract address, which starts with a NUL. Nothing listens on it.
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("jobfit/{}", name).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  File holder(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(holder.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return std::nullopt;
  }
  return Claim(std::move(holder));
}

std::string host_name() {
  utsname machine{};
  uname(&machine);
  std::string_view name = machine.nodename;
  return clean_text(take_until(name, '.'));
}

}  // namespace jobfit
