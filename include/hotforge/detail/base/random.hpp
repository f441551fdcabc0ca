#pragma once

#include <cstdint>

namespace hotforge::detail {

/// A quick generator of poor quality, which is good enough for sampling. Its state is one word, so that it fits beside
/// other counters. One thread may use it at a time.
class Random {
 public:
  explicit Random(std::uint64_t seed = 1) : state_(seed) {}

  std::uint32_t Below(std::uint32_t bound) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>((state_ >> 32) * bound >> 32);
  }

 private:
  std::uint64_t state_;
};

}  // namespace hotforge::detail
