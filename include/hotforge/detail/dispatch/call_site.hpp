#pragma once

#include <cstdint>
#include <hotforge/detail/host/stack.hpp>

namespace hotforge::detail {

/// Names the stack frame of the function that calls a program, by which LeftCalls knows that call. It is a local
/// variable of a function that is always inlined there.
///
/// Two unfinished calls must never have one frame, so user code that a call runs must be in a function of its own.
class CallSite {
 public:
  CallSite() = default;
  CallSite(const CallSite&) = delete;
  CallSite& operator=(const CallSite&) = delete;
  /// This keeps the frame until the call is over, which a tail call would not.
  [[gnu::always_inline]] ~CallSite() { asm volatile(""); }

  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is right only while the object lives.
  [[nodiscard, gnu::always_inline]] std::uintptr_t frame() const { return ThisFrame(); }
};

}  // namespace hotforge::detail
