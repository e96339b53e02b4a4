#pragma once

#include "base/file.h"
#include "pyprof/memory.h"

namespace jobfit::pyprof {

/// What a program or library tells of the CPython in it. Addresses count from the start of its
/// first mapping, and are 0 for what it lacks.
struct Symbols {
  /// It is ELF for another kind of machine, such as a 32-bit one.
  bool foreign = false;
  Address runtime = 0;
  Address code_type = 0;
  /// From 3.11.
  Address version = 0;
  /// The newest minor version that its functions prove, up to 10.
  int at_least_minor = 0;
  /// Built with Py_TRACE_REFS, which moves the fields of every object.
  bool traces_references = false;
  /// Its variables that start as zeros.
  Region zeroed;
};

/// A damaged file gives what could be read of it.
Symbols read_symbols(const File& file);

}  // namespace jobfit::pyprof
