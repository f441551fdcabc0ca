#pragma once

#include <array>
#include <hotforge/detail/host/stack.hpp>
#include <memory>
#include <optional>

#include "backend/unit.hpp"
#include "guest_profile.hpp"

namespace hotforge::cpu::detail {

class Interpreter;
class Recorder;

/// One stay in compiled code, as the runtime sees it. It owns nothing, so `longjmp` may skip it. Only the calling
/// thread uses it.
struct Stay : LoopCall {
  Stay(Interpreter& owner, void* hosts_frame, std::uint32_t at_marker, std::uint32_t first) : interpreter(owner) {
    frame = hosts_frame;
    marker = at_marker;
    start = first;
  }

  Interpreter& interpreter;
  Recorder* recorder = nullptr;  // Without one, the stepper stops at the next marker.
  std::int32_t cost = 0;         // This is the time of the way out, in guest instructions.
  Place stopped_at{};            // The stepper sets this at its last marker.
  std::uintptr_t stack_top = hotforge::detail::ThisFrame();
};

/// Takes the stepper's reports, and hands the interpreter each step. It owns nothing either, and only the calling
/// thread uses it.
class Recorder {
 public:
  /// Returns the LoopPart of every stepper.
  static std::shared_ptr<const LoopPart> MakeStepperPart();

  /// The stepper may start `steps` guest instructions. It may begin in the middle of the one at `current`.
  Recorder(Interpreter& interpreter, std::int32_t steps, std::optional<Place> current)
      : interpreter_(interpreter), steps_left_(steps), current_(current) {}

  /// Hands over what has been reported of the current instruction.
  void Flush(std::optional<Place> next);

 private:
  static void OnBlock(Stay& stay, std::uint32_t block) noexcept;
  static void OnProbe(Stay& stay, std::uint32_t block, std::uint64_t bits, std::uintptr_t address,
                      std::uint32_t size) noexcept;
  static int OnMarker(Stay& stay, std::uintptr_t pc, std::uint32_t marker) noexcept;

  Interpreter& interpreter_;
  std::int32_t steps_left_;
  std::optional<Place> current_;
  std::uint32_t block_count_ = 0;
  std::uint32_t probe_count_ = 0;
  std::array<std::uint32_t, 64> blocks_{};
  std::array<Step::Probe, 8> probes_{};
};

}  // namespace hotforge::cpu::detail
