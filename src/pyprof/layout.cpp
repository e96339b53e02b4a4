#include "pyprof/layout.h"

#include <array>

#include "pyprof/offset_tables.h"

namespace jobfit::pyprof {
namespace {

constexpr int kFirstPublishing = 13;
/// _Py_DebugOffsets is 64-bit words: this cookie, the version, a flag, and then the offsets.
using Published = std::array<uint64_t, 96>;
constexpr std::string_view kCookie = "xdebugpy";
constexpr size_t kFreeThreadedWord = 2;
constexpr uint64_t kLargestInterpreter = 1 << 24;

struct Word {
  int Layout::*field;
  /// Its place in 3.13 and in 3.14.
  std::array<uint8_t, 2> place;
  uint64_t most = kLargestHeader - sizeof(Address);
};
constexpr Word kWords[] = {
    {&Layout::runtime_interpreters, {5, 5}, kLargestInterpreter},
    {&Layout::interpreter_next, {8, 8}, kLargestInterpreter},
    {&Layout::interpreter_threads, {9, 9}, kLargestInterpreter},
    {&Layout::interpreter_gil, {14, 15}, kLargestInterpreter},
    {&Layout::gil_locked, {17, 18}, kLargestInterpreter},
    {&Layout::gil_holder, {18, 19}, kLargestInterpreter},
    {&Layout::thread_next, {21, 24}},
    {&Layout::thread_interpreter, {22, 25}},
    {&Layout::thread_frame, {23, 26}},
    {&Layout::thread_pthread, {24, 27}},
    {&Layout::thread_native_id, {25, 28}},
    {&Layout::frame_previous, {29, 32}},
    {&Layout::frame_code, {30, 33}},
    {&Layout::frame_instruction, {31, 34}},
    {&Layout::frame_owner, {33, 36}},
    {&Layout::code_file, {35, 40}},
    {&Layout::code_name, {37, 42}},
    {&Layout::code_lines, {38, 43}},
    {&Layout::code_first_line, {39, 44}},
    {&Layout::code_instructions, {43, 48}},
    {&Layout::object_type, {45, 51}},
    {&Layout::object_size, {65, 75}},
    {&Layout::bytes_data, {66, 76}},
    {&Layout::text_state, {68, 78}},
    {&Layout::text_length, {69, 79}},
    {&Layout::ascii_data, {70, 80}},
};
/// The GIL's fields are published as offsets in the interpreter, where the GIL is at this word.
constexpr std::array<uint8_t, 2> kGilWord = {15, 16};

std::optional<Published> read_published(const Memory& memory, Address runtime) {
  const auto words = memory.read<Published>(runtime);
  if (!words || std::memcmp(words->data(), kCookie.data(), kCookie.size()) != 0) {
    return std::nullopt;
  }
  return words;
}

}  // namespace

std::optional<Layout> layout_of(int minor, const Memory& memory, Address runtime) {
  if (minor < kOldestMinor || minor > kNewestMinor) {
    return std::nullopt;
  }
  if (minor < kFirstPublishing) {
    return kOffsetTables[minor - kOldestMinor];
  }
  const auto words = read_published(memory, runtime);
  if (!words) {
    return std::nullopt;
  }
  const size_t column = minor - kFirstPublishing;
  Layout layout{.minor = minor};
  for (const Word& word : kWords) {
    const uint64_t offset = (*words)[word.place[column]];
    if (offset > word.most) {
      return std::nullopt;
    }
    layout.*word.field = static_cast<int>(offset);
  }
  const uint64_t gil = (*words)[kGilWord[column]];
  for (int* field : {&layout.gil_locked, &layout.gil_holder}) {
    if (*field - gil > kLargestHeader) {
      return std::nullopt;
    }
    *field -= static_cast<int>(gil);
  }
  // Neither is published. A length and a pointer follow the header of a string that is not ASCII,
  // and an int and 16 bits come before the owner of a frame.
  layout.wide_data = layout.ascii_data + 16;
  if (minor == kFirstPublishing && layout.frame_owner >= 6) {
    layout.frame_stack_top = layout.frame_owner - 6;
  }
  return layout;
}

bool is_free_threaded(const Memory& memory, Address runtime) {
  const auto words = read_published(memory, runtime);
  return words && (*words)[kFreeThreadedWord] != 0;
}

}  // namespace jobfit::pyprof
