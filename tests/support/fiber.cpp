#include "fiber.hpp"

#include <sys/mman.h>

#include <utility>

#include "support.hpp"

// Each is null in a program without its sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** old_bottom, std::size_t* old_size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-redundant-declaration)

namespace test {
namespace {

constexpr std::size_t kGuardBytes = 1 << 20;

// It is never inlined, since a fiber's thread can change within one function.
[[gnu::noinline]] Fiber*& RunningFiber() {
  thread_local Fiber* fiber = nullptr;
  asm volatile("");
  return fiber;
}

}  // namespace

Fiber::Fiber(std::function<void()> body, std::size_t stack_bytes)
    : body_(std::move(body)),
      stack_bytes_(stack_bytes),
      mapping_(
          static_cast<char*>(mmap(nullptr, kGuardBytes + stack_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
  Require(mapping_ != MAP_FAILED && mprotect(mapping_ + kGuardBytes, stack_bytes, PROT_READ | PROT_WRITE) == 0,
          "make a stack");
  getcontext(&context_);
  context_.uc_stack = {mapping_ + kGuardBytes, 0, stack_bytes};
  makecontext(&context_, Main, 0);
  if (__tsan_create_fiber != nullptr) thread_sanitizer_fiber_ = __tsan_create_fiber(0);
}

Fiber::~Fiber() {
  if (__tsan_destroy_fiber != nullptr) __tsan_destroy_fiber(thread_sanitizer_fiber_);
  munmap(mapping_, kGuardBytes + stack_bytes_);
}

void Fiber::Resume() {
  Require(!ended_, "resume a fiber that has ended");
  Fiber* const outer = std::exchange(RunningFiber(), this);
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(&saved, mapping_ + kGuardBytes, stack_bytes_);
  if (__tsan_switch_to_fiber != nullptr) {
    thread_sanitizer_resumer_ = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(thread_sanitizer_fiber_, 0);
  }
  swapcontext(&resumer_, &context_);
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
  RunningFiber() = outer;
}

void Fiber::Suspend() {
  if (Fiber* self = RunningFiber()) self->SwitchOut();
}

void Fiber::Main() {
  Fiber& self = *RunningFiber();
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(nullptr, &self.resumer_stack_, &self.resumer_stack_bytes_);
  self.body_();
  self.ended_ = true;
  self.SwitchOut();
}

void Fiber::SwitchOut() {
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(ended_ ? nullptr : &saved, resumer_stack_, resumer_stack_bytes_);
  if (__tsan_switch_to_fiber != nullptr) __tsan_switch_to_fiber(thread_sanitizer_resumer_, 0);
  swapcontext(&context_, &resumer_);
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(saved, &resumer_stack_, &resumer_stack_bytes_);
}

}  // namespace test
