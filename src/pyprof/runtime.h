#pragma once

#include <map>

#include "pyprof/layout.h"
#include "pyprof/symbols.h"

namespace jobfit::pyprof {

/// A CPython that has started in a process.
struct Runtime {
  std::string version;
  Layout layout;
  Address address = 0;
  Address code_type = 0;
  /// The kernel gives each program random bytes (AT_RANDOM). Others there mean an exec.
  Address token_address = 0;
  uint64_t token = 0;
};

struct Trouble {
  /// The same for all processes that have this trouble.
  std::string cause;
  std::string message;
  /// A process that is starting or ending may look like this for a moment.
  bool may_pass = false;
};

/// Neither, for a process in which no CPython has started.
struct Finding {
  std::optional<Runtime> runtime;
  std::optional<Trouble> trouble;
};

class RuntimeFinder {
 public:
  /// A process that may not even be looked at is a trouble only if it is `expected` to be an
  /// interpreter, or is named as one.
  Finding find(int pid, bool expected);

 private:
  struct Mapping;
  std::optional<Symbols> symbols_of(int pid, const Mapping& mapping);

  /// By device, inode and path.
  std::map<std::string, Symbols> symbols_;
};

/// Why the memory of a process of one's own may not be read, and the fix, given Yama's setting.
Trouble refusal(int pid, std::optional<int64_t> ptrace_scope);

}  // namespace jobfit::pyprof
