#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>

namespace test {

/// A function with a stack of its own, which can be suspended and then resumed on any thread. It tells the sanitizers
/// of each switch. One thread may resume it at a time, and it must have ended before it is destroyed.
class Fiber {
 public:
  /// Running past the stack is a fault.
  explicit Fiber(std::function<void()> body, std::size_t stack_bytes = 256 << 10);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Runs the body until it suspends itself or ends.
  void Resume();
  [[nodiscard]] bool ended() const { return ended_; }

  /// Returns from the `Resume` of the fiber that calls it. Outside a fiber it does nothing.
  static void Suspend();

 private:
  static void Main();
  void SwitchOut();

  std::function<void()> body_;
  std::size_t stack_bytes_;
  char* mapping_;
  ucontext_t context_{};
  ucontext_t resumer_{};
  bool ended_ = false;

  // The sanitizers need these.
  void* thread_sanitizer_fiber_ = nullptr;
  void* thread_sanitizer_resumer_ = nullptr;
  const void* resumer_stack_ = nullptr;
  std::size_t resumer_stack_bytes_ = 0;
};

}  // namespace test
