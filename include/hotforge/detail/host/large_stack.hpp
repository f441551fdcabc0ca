#pragma once

#include <absl/functional/function_ref.h>
#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hotforge/detail/host/stack.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)
extern "C" {
// AddressSanitizer must be told when the stack changes. These are null in a program without it.
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_bottom, std::size_t* old_size);

/// Calls `function(argument)` with the stack pointer at `top`.
[[gnu::visibility("hidden")]] void hotforge_call_on_stack(void* argument, void (*function)(void*), void* top);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)

// This is written in assembly, and not with `makecontext`, because its unwind table must lead back to the first stack.
// Exceptions, thread cancellation and debuggers then pass through it as through any call. The x86 instructions are
// given as bytes, so that they mean the same under -masm=intel.
#if defined(__x86_64__) || defined(__aarch64__)
#define HOTFORGE_CAN_SWITCH_STACKS
asm(R"(
  .ifndef hotforge_call_on_stack
  .pushsection .text.hotforge_call_on_stack,"axG",%progbits,hotforge_call_on_stack,comdat
  .weak hotforge_call_on_stack
  .hidden hotforge_call_on_stack
  .type hotforge_call_on_stack,%function
  .p2align 2
hotforge_call_on_stack:
  .cfi_startproc)"
#if defined(__x86_64__)
    R"(
  .byte 0x55              # push rbp
  .cfi_def_cfa_offset 16
  .cfi_offset 6, -16
  .byte 0x48, 0x89, 0xe5  # mov rbp, rsp
  .cfi_def_cfa_register 6
  .byte 0x48, 0x89, 0xd4  # mov rsp, rdx
  .byte 0xff, 0xd6        # call rsi
  leave
  .cfi_def_cfa 7, 8)"
#else
    R"(
  hint #34  // bti c, for a linker's long branch
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset 29, -16
  .cfi_offset 30, -8
  mov x29, sp
  .cfi_def_cfa_register 29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], #16
  .cfi_def_cfa 31, 0
  .cfi_restore 29
  .cfi_restore 30)"
#endif
    R"(
  ret
  .cfi_endproc
  .size hotforge_call_on_stack, .-hotforge_call_on_stack
  .popsection
  .endif
)");
#endif

namespace hotforge::detail {

/// A stack that is large enough for a compiler, for a caller whose own may be small. The work stays on the calling
/// thread, so it sees the same thread-locals and holds the same locks. One caller may use it at a time.
class LargeStack {
 public:
  LargeStack() : memory_(Spare().memory.exchange(nullptr)) {
    if (memory_ != nullptr || !kCanSwitch) return;
    // Only the pages that are touched take memory. The lowest part stays inaccessible, so an overflow is a fault.
    void* mapped = mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapped == MAP_FAILED) return;
    memory_ = static_cast<char*>(mapped);
    if (mprotect(memory_ + kGuardBytes, kBytes - kGuardBytes, PROT_READ | PROT_WRITE) != 0) {
      Unmap(memory_);
      memory_ = nullptr;
    }
  }
  LargeStack(const LargeStack&) = delete;
  LargeStack& operator=(const LargeStack&) = delete;
  ~LargeStack() { Unmap(Spare().memory.exchange(memory_)); }

  /// The range is empty if there was no memory for the stack. `Run` then uses the caller's.
  [[nodiscard]] StackRange range() const {
    const auto low = reinterpret_cast<std::uintptr_t>(memory_);
    return {low, memory_ != nullptr ? low + kBytes : 0};
  }

  void Run(absl::FunctionRef<void()> work) const {
#ifdef HOTFORGE_CAN_SWITCH_STACKS
    if (memory_ == nullptr) return work();
    Switch change{work};
    if (IsSanitized()) __sanitizer_start_switch_fiber(&change.saved, memory_, kBytes);
    hotforge_call_on_stack(&change, Enter, memory_ + kBytes);
#else
    work();
#endif
  }

 private:
#ifdef HOTFORGE_CAN_SWITCH_STACKS
  static constexpr bool kCanSwitch = true;
#else
  static constexpr bool kCanSwitch = false;
#endif
  static constexpr std::size_t kBytes = std::size_t{16} << 20;
  static constexpr std::size_t kGuardBytes = std::size_t{1} << 20;

  /// Keeps the last stack for the next user, since touching new pages would add a fiftieth to a small compile.
  struct SpareStack {
    ~SpareStack() { Unmap(memory.exchange(nullptr)); }
    std::atomic<char*> memory{nullptr};
  };

  /// One call of `Run`. Its destructor runs on the caller's stack again, even if the work throws.
  struct Switch {
    [[gnu::no_sanitize_address]] ~Switch() {
      if (IsSanitized()) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
    }
    absl::FunctionRef<void()> work;
    void* saved = nullptr;
  };

  [[gnu::visibility("hidden")]] static SpareStack& Spare() {
    static SpareStack spare;
    return spare;
  }

  static void Unmap(char* memory) {
    if (memory != nullptr) munmap(memory, kBytes);
  }

  [[gnu::always_inline]] static bool IsSanitized() { return __sanitizer_start_switch_fiber != nullptr; }

  [[gnu::no_sanitize_address]] static void Enter(void* change) {
    // This tells AddressSanitizer of the switch back, even if the work throws.
    struct Return {
      [[gnu::no_sanitize_address]] ~Return() {
        if (IsSanitized()) __sanitizer_start_switch_fiber(nullptr, bottom, size);
      }
      const void* bottom = nullptr;
      std::size_t size = 0;
    } to_caller;
    if (IsSanitized()) __sanitizer_finish_switch_fiber(nullptr, &to_caller.bottom, &to_caller.size);
    static_cast<Switch*>(change)->work();
  }

  char* memory_;
};

}  // namespace hotforge::detail
