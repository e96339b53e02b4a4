#pragma once

#include <sys/socket.h>

#include <vector>

#include "base/process.h"
#include "net/url.h"

// TCP sockets. All are non-blocking, and closed when another program is started.
namespace jobfit::net {

struct Address {
  sockaddr_storage bytes{};
  socklen_t size = sizeof(bytes);

  [[nodiscard]] sockaddr* raw() { return reinterpret_cast<sockaddr*>(&bytes); }
  [[nodiscard]] const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&bytes); }
  [[nodiscard]] HostPort numeric() const;
  [[nodiscard]] bool is_loopback() const;
};

/// Nullopt if the host is a name. It asks no name server.
std::optional<Address> literal_address(const HostPort& place);
/// At least one address.
Result<std::vector<Address>> resolve(const HostPort& place, Deadline deadline);

/// Tries each address in turn, with a share of the time.
Result<File> connect_to(const std::vector<Address>& addresses, Deadline deadline);
/// Sets the port in `address` to the one in use.
Result<File> listen_on(Address& address);
/// Not open, with `errno` set, if there is no connection to take.
File accept_from(int listener, Address& peer);

/// Waits for any of poll's `events`, or for an error. False at the deadline.
bool wait_ready(int socket, int events, Deadline deadline);

/// Raises this process's soft limit towards `wanted`, and returns the limit.
size_t allow_descriptors(size_t wanted);

}  // namespace jobfit::net
