#pragma once

#include <cstdint>
#include <optional>

#include "pyprof/memory.h"

namespace jobfit::pyprof {

constexpr int kOldestMinor = 9;
constexpr int kNewestMinor = 14;
/// The offset of what a version does not have.
constexpr int kAbsent = -1;

/// Where one version of CPython 3 keeps what is read, in bytes from the start of each structure.
struct Layout {
  int minor = 0;
  int runtime_interpreters = kAbsent;
  /// The one GIL, until 3.11.
  int runtime_gil = kAbsent;
  int interpreter_next = kAbsent;
  int interpreter_threads = kAbsent;
  /// A pointer, from 3.12.
  int interpreter_gil = kAbsent;
  int gil_holder = kAbsent;
  int gil_locked = kAbsent;
  int thread_next = kAbsent;
  int thread_interpreter = kAbsent;
  int thread_pthread = kAbsent;
  int thread_native_id = kAbsent;
  /// It points at the innermost frame, or in 3.11 and 3.12 at a "C frame" that does.
  int thread_frame = kAbsent;
  int cframe_frame = kAbsent;
  int cframe_previous = kAbsent;
  int frame_previous = kAbsent;
  int frame_code = kAbsent;
  /// An index until 3.10, and then a pointer into the code object.
  int frame_instruction = kAbsent;
  /// Until 3.10, the generator or coroutine that owns the frame, if one does.
  int frame_generator = kAbsent;
  /// A byte that equals `executing` from a frame's start to its return, until 3.10.
  int frame_state = kAbsent;
  int executing = 0;
  int frame_owner = kAbsent;
  /// In 3.11 to 3.13 it is -1 while the frame runs its own instructions, or calls C.
  int frame_stack_top = kAbsent;
  /// In 3.11, whether C called the frame. Later versions put a shim frame before it.
  int frame_is_entry = kAbsent;
  int code_instructions = kAbsent;
  int code_name = kAbsent;
  int code_file = kAbsent;
  int code_first_line = kAbsent;
  int code_lines = kAbsent;
  int object_type = kAbsent;
  int object_size = kAbsent;
  int bytes_data = kAbsent;
  int text_length = kAbsent;
  int text_state = kAbsent;
  int ascii_data = kAbsent;
  int wide_data = kAbsent;
};

/// No field of a thread state, frame, code object or string that is read ends later than this.
constexpr int kLargestHeader = 512;

/// From the tables, or from 3.13 on from the _Py_DebugOffsets with which `runtime` starts. Nullopt
/// if those cannot be read or make no sense.
std::optional<Layout> layout_of(int minor, const Memory& memory, Address runtime);

bool is_free_threaded(const Memory& memory, Address runtime);

}  // namespace jobfit::pyprof
