#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <hotforge/clock.hpp>

namespace hotforge::detail {

/// Sets what a program's code saves against what finding that code costs, and says whether lookups pay. The balance
/// stays within an allowance, so it follows a change of workload, and no one sample can decide. It is thread-safe, and
/// racing threads may lose a sample.
class LookupAccount {
 public:
  [[nodiscard, gnu::always_inline]] bool is_closed() const { return is_closed_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_overdrawn() const { return is_overdrawn_.load(std::memory_order_relaxed); }

  /// A trial needs calls, so `is_on_trial` keeps lookups going until the next sample.
  void Add(Duration gain, bool is_on_trial) {
    const Duration step = std::clamp(gain, -kAllowance / 4, kAllowance / 4);
    const Duration balance = std::clamp(balance_.load() + step, -kAllowance, kAllowance);
    balance_.store(balance);
    if (balance == -kAllowance || balance > Duration()) is_overdrawn_.store(balance < Duration());
    if (const bool closes = is_overdrawn() && !is_on_trial; closes != is_closed()) is_closed_.store(closes);
  }

  /// Takes the program's count of failed guards, and returns how many of those are new since the last sample.
  std::uint32_t TakeNewExits(std::uint64_t exits) {
    const auto count = static_cast<std::uint32_t>(exits);
    return count - booked_exits_.exchange(count);
  }

  std::atomic<bool> has_warned{false};

 private:
  static constexpr Duration kAllowance = std::chrono::milliseconds(20);

  std::atomic<bool> is_closed_{false};
  std::atomic<bool> is_overdrawn_{false};
  std::atomic<std::uint32_t> booked_exits_{0};
  std::atomic<Duration> balance_{};
};

}  // namespace hotforge::detail
