#pragma once

#include <atomic>
#include <cstdint>

namespace hotforge::cpu::detail {

/// Counts how many more times something may be done. It is thread-safe, and writes nothing once it is used up.
class Allowance {
 public:
  void Set(std::int32_t times) { left_.store(times); }
  /// Returns whether one was left.
  bool TakeOne() { return left_.load(std::memory_order_relaxed) > 0 && left_.fetch_sub(1) > 0; }

 private:
  std::atomic<std::int32_t> left_{0};
};

}  // namespace hotforge::cpu::detail
