#pragma once

#include <optional>

#include "base/file.h"

namespace jobfit {

/// A name that one process on this machine holds at a time, until it lets go or dies. It needs no
/// file, since a home folder's file system may have no locks.
class Claim {
 public:
  /// Nullopt if another has it.
  static std::optional<Claim> take(std::string_view name);

 private:
  explicit Claim(File socket) : socket_(std::move(socket)) {}

  File socket_;
};

/// This machine's name, without its domain.
std::string host_name();

}  // namespace jobfit
