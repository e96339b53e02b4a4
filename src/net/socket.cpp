#include "net/socket.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <future>
#include <thread>

#include "base/text.h"

namespace jobfit::net {
namespace {

using Clock = std::chrono::steady_clock;
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

void switch_on(const File& socket, int level, int option) {
  const int on = 1;
  setsockopt(socket.descriptor(), level, option, &on, sizeof(on));
}

Result<std::vector<Address>> look_up(const HostPort& place, int flags) {
  const addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code =
      getaddrinfo(place.host.c_str(), std::to_string(place.port).c_str(), &hints, &found);
  if (code != 0) {
    return fail("cannot find the host {}: {}", quote(place.host), gai_strerror(code))
        .because(code == EAI_AGAIN ? Cause::kBusy : Cause::kOther);
  }
  std::vector<Address> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Address& address = addresses.emplace_back();
    address.size = each->ai_addrlen;
    std::memcpy(&address.bytes, each->ai_addr, each->ai_addrlen);
  }
  freeaddrinfo(found);
  return addresses;
}

Result<File> connect_one(const Address& address, Deadline deadline) {
  File file(socket(address.bytes.ss_family, SOCK_STREAM | kSocketFlags, 0));
  int code =
      file.is_open() && connect(file.descriptor(), address.raw(), address.size) == 0 ? 0 : errno;
  if (code == EINPROGRESS) {
    if (!wait_ready(file.descriptor(), POLLOUT, deadline)) {
      return fail("timed out while connecting").because(Cause::kTimeout);
    }
    socklen_t size = sizeof(code);
    getsockopt(file.descriptor(), SOL_SOCKET, SO_ERROR, &code, &size);
  }
  if (code != 0) {
    errno = code;
    return fail("cannot connect: {}", system_error_text()).because(Cause::kBusy);
  }
  switch_on(file, IPPROTO_TCP, TCP_NODELAY);
  return file;
}

}  // namespace

HostPort Address::numeric() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(raw(), size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), static_cast<uint16_t>(parse_integer(port.data()).value_or(0))};
}

bool Address::is_loopback() const {
  const std::string host = numeric().host;
  return host.starts_with("127.") || host == "::1" || host.starts_with("::ffff:127.");
}

std::optional<Address> literal_address(const HostPort& place) {
  const auto found = look_up(place, AI_NUMERICHOST);
  return found.ok() ? std::optional(found->front()) : std::nullopt;
}

Result<std::vector<Address>> resolve(const HostPort& place, Deadline deadline) {
  if (const auto address = literal_address(place)) {
    return std::vector{*address};
  }
  // getaddrinfo cannot be interrupted, so a slow one is left to end on a thread of its own.
  struct Search {
    Result<std::vector<Address>> found;
    std::promise<void> ended;
  };
  const auto search = std::make_shared<Search>();
  const std::future<void> ended = search->ended.get_future();
  try {
    std::thread([search, place] {
      search->found = look_up(place, 0);
      search->ended.set_value();
    }).detach();
  } catch (const std::system_error& error) {
    return fail("cannot look up the host {}: {}", quote(place.host), error.what());
  }
  if (ended.wait_until(deadline) != std::future_status::ready) {
    return fail("timed out while looking up the host {}", quote(place.host))
        .because(Cause::kTimeout);
  }
  return search->found;
}

Result<File> connect_to(const std::vector<Address>& addresses, Deadline deadline) {
  Result<File> connected = fail("the host has no address that may be used");
  for (size_t i = 0; i < addresses.size() && !connected.ok(); ++i) {
    const auto now = Clock::now();
    connected = connect_one(addresses[i], now + (deadline - now) / int64_t(addresses.size() - i));
  }
  return connected;
}

Result<File> listen_on(Address& address) {
  File file(socket(address.bytes.ss_family, SOCK_STREAM | kSocketFlags, 0));
  if (file.is_open()) {
    switch_on(file, SOL_SOCKET, SO_REUSEADDR);
    // Accepted sockets inherit it.
    switch_on(file, IPPROTO_TCP, TCP_NODELAY);
  }
  // The kernel cuts the backlog to net.core.somaxconn.
  if (!file.is_open() || bind(file.descriptor(), address.raw(), address.size) != 0 ||
      listen(file.descriptor(), UINT16_MAX) != 0 ||
      getsockname(file.descriptor(), address.raw(), &address.size) != 0) {
    const std::string why = system_error_text();
    return fail("cannot listen on {}: {}", address.numeric().text(), why);
  }
  return file;
}

File accept_from(int listener, Address& peer) {
  return File(accept4(listener, peer.raw(), &peer.size, kSocketFlags));
}

bool wait_ready(int socket, int events, Deadline deadline) {
  pollfd wanted = {.fd = socket, .events = static_cast<short>(events)};
  for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
    const int64_t left = std::chrono::ceil<Millis>(deadline - now).count();
    if (poll(&wanted, 1, static_cast<int>(std::min<int64_t>(left, INT32_MAX))) > 0) {
      return true;
    }
  }
  return false;
}

size_t allow_descriptors(size_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised = {std::min<rlim_t>(wanted, limit.rlim_max), limit.rlim_max};
  const bool changed = raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0;
  return changed ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace jobfit::net
