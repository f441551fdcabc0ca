#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

// The plugin, the compiler and the runtime agree on these for each interpreter that has `HOTFORGE_LOOP`.
//
// The plugin copies the interpreter's dispatch loop into a function of its own, the *body*, which only the compiler
// reads. A *stop* is a numbered place at which the body hands back to the host's interpreter. Each marker is one, and
// so is each way out of the loop. The values that are live there travel in a *frame*, which is on the host's stack.
//
//     int body(int marker, void* frame);    // starts at that marker, and returns the stop that it has reached
//
// Where the guest's code jumps, the host's interpreter gets a *gate*:
//
//     if (gates.is_entry[uint16_t(pc)] || --stripe->countdown < 0) {
//       store the live values in the frame;
//       stop = hotforge_enter_loop(&record, pc, marker, frame, stripe);
//       load the live values of that stop, and go on there;
//     }
namespace hotforge::cpu::detail {

inline constexpr std::string_view kEnterLoopName = "hotforge_enter_loop";

/// A body has two operations of its own. Each is a call that has one of these attributes, whatever its callee.
///
///     i1 marker(ptr base, i64 offset, i32 number)   is true if the body is to stop here; `pc` is `base + offset`
///     i32 choice(ptr target, ptr ...)               gives the position of a label or function among the others, or
///     else -1
inline constexpr std::string_view kMarkerAttribute = "hotforge.marker";
inline constexpr std::string_view kChoiceAttribute = "hotforge.choice";
/// In a body, this metadata is on each load that may read the guest's instruction.
inline constexpr std::string_view kFetchMetadata = "hotforge.fetch";

/// What one interpreter's gates use. It starts as zeros, and any thread may change it. A lost update does no harm.
struct Gates {
  static constexpr unsigned kStripeBits = 6;

  /// A thread picks a stripe by its stack's address, so that threads seldom share one.
  struct alignas(64) Stripe {
    std::atomic<std::int32_t> countdown;
    std::atomic<std::int32_t> period;       // The runtime last set the countdown to this,
    std::atomic<std::int64_t> nanoseconds;  // at this time.
  };

  std::array<std::uint8_t, 1 << 16> is_entry;  // It is not 0 if an address with those low bits may have code.
  std::array<Stripe, 1 << kStripeBits> stripes;
  std::atomic<class Interpreter*> interpreter;
};

/// Describes one interpreter. It is constant.
struct LoopRecord {
  const void* body;
  const char* name;
  Gates* gates;
};

}  // namespace hotforge::cpu::detail
