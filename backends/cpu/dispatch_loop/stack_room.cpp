#include "stack_room.hpp"

#include <algorithm>
#include <atomic>
#include <hotforge/detail/host/caller_state.hpp>
#include <hotforge/detail/host/stack.hpp>

namespace hotforge::cpu::detail {
namespace {

/// The frames that have asked lately, as far as they may be of one recursion. Nothing needs to be undone when a call
/// ends, so `longjmp` and fibers do no harm.
struct Recursion {
  std::uintptr_t outermost = 0;
  std::uintptr_t innermost = 0;
  std::uintptr_t room = 0;
};

// Beside a frame as large as this, a stay takes little. It may also be another fiber's.
constexpr std::uintptr_t kLargeFrame = 8 << 10;

constinit std::atomic<std::uintptr_t> largest_stay{0};

[[gnu::noinline]] Recursion StartingAt(std::uintptr_t frame) {
  constexpr std::uintptr_t kShare = 64;
  constexpr std::uintptr_t kLeastRoom = 2 << 10;
  const hotforge::detail::KeptErrno kept;
  const hotforge::detail::StackRange stack = hotforge::detail::ThreadStack();
  return {frame, frame, std::max(stack.Contains(frame) ? (stack.high - stack.low) / kShare : 0, kLeastRoom)};
}

}  // namespace

// It is never inlined, since a fiber's thread can change within one function.
[[gnu::noinline]] bool HasStackRoom() {
  // The address of a local variable would not do, since a sanitizer may keep those off the stack.
  const std::uintptr_t frame = hotforge::detail::ThisFrame();
  const std::uintptr_t far = kLargeFrame + largest_stay.load(std::memory_order_relaxed);
  thread_local constinit Recursion recursion;
  if (frame + far < recursion.innermost || frame > recursion.outermost + far) recursion = StartingAt(frame);
  recursion.outermost = std::max(recursion.outermost, frame);
  recursion.innermost = std::min(recursion.innermost, frame);
  return recursion.outermost - frame < recursion.room;
}

void NoteStackOfAStay(std::uintptr_t bytes) {
  for (std::uintptr_t known = largest_stay.load(); known < bytes;) largest_stay.compare_exchange_weak(known, bytes);
}

}  // namespace hotforge::cpu::detail
