#include "pyprof/stack.h"

#include <algorithm>
#include <bit>

namespace jobfit::pyprof {
namespace {

constexpr uint8_t kOwnedByGenerator = 1;
/// From 3.12, these owners mark the shim with which C enters the interpreter.
constexpr uint8_t kFirstShimOwner = 3;
constexpr uint8_t kLastOwner = 4;
/// 3.14 keeps flags in the low bits of a frame's reference to its code.
constexpr Address kFlagBits = 3;

/// One frame, in terms that hold for every version.
struct Link {
  RawFrame frame;
  bool is_shim = false;
  bool has_returned = false;
  /// It is in no call straight to a Python function.
  bool calls_no_python = false;
  bool called_from_c = false;
  /// A generator that has yielded points at no caller, and must not pass for a whole stack.
  bool may_be_outermost = false;
};

std::optional<Link> decode(const Layout& layout, const char* bytes) {
  Link link{.frame = {.code = field<Address>(bytes, layout.frame_code) & ~kFlagBits}};
  if (layout.frame_state != kAbsent) {
    const int64_t index = field<int32_t>(bytes, layout.frame_instruction);
    link.frame.offset = layout.minor == 9 ? index : 2 * index;
    link.has_returned = field<int8_t>(bytes, layout.frame_state) != layout.executing;
    link.may_be_outermost =
        !link.has_returned && field<Address>(bytes, layout.frame_generator) == 0;
    return link;
  }
  const auto owner = field<uint8_t>(bytes, layout.frame_owner);
  if (owner > kLastOwner) {
    return std::nullopt;
  }
  link.frame.offset = static_cast<int64_t>(field<Address>(bytes, layout.frame_instruction) -
                                           link.frame.code - layout.code_instructions);
  link.is_shim = owner >= kFirstShimOwner;
  link.has_returned = !link.is_shim && link.frame.code == 0;
  link.calls_no_python = !link.is_shim && layout.frame_stack_top != kAbsent &&
                         field<int32_t>(bytes, layout.frame_stack_top) == -1;
  link.called_from_c =
      layout.frame_is_entry == kAbsent ? link.is_shim : bytes[layout.frame_is_entry] != 0;
  link.may_be_outermost = link.called_from_c && owner != kOwnedByGenerator;
  return link;
}

}  // namespace

Walk walk_frames(const Memory& memory, const Layout& layout, Snapshot& snapshot, Address innermost,
                 std::vector<RawFrame>& frames) {
  const size_t size =
      std::max({layout.frame_previous + 8, layout.frame_code + 8, layout.frame_instruction + 8,
                layout.frame_generator + 8, layout.frame_state + 1, layout.frame_owner + 1});
  std::array<char, kLargestHeader> bytes;
  frames.clear();
  Link inner{.called_from_c = true, .may_be_outermost = true};
  // A loop comes back to the frame that was met at the last power of two.
  Address landmark = 0;
  size_t steps = 0;
  for (Address address = innermost; address != 0;
       address = field<Address>(bytes.data(), layout.frame_previous)) {
    if (frames.size() == kMostFrames) {
      return Walk::kCut;
    }
    if (address == landmark || ++steps > 4 * kMostFrames ||
        !snapshot.read(memory, {address, size}, bytes.data())) {
      return Walk::kTorn;
    }
    if (std::has_single_bit(steps)) {
      landmark = address;
    }
    const auto link = decode(layout, bytes.data());
    if (!link) {
      return Walk::kTorn;
    }
    if (link->has_returned || (link->calls_no_python && !inner.called_from_c)) {
      frames.clear();
    }
    if (!link->has_returned && !link->is_shim) {
      frames.push_back(link->frame);
    }
    inner = *link;
  }
  return inner.may_be_outermost ? Walk::kWhole : Walk::kTorn;
}

}  // namespace jobfit::pyprof
